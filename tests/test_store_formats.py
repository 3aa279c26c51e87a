"""Stores as released versions wrote them. The files under `stores/` never change."""

import shutil
from pathlib import Path

from crawlscope.api import Corpus


def test_format_1_opens_whole_and_takes_new_imports(tmp_path):
    corpus = Corpus("kept", shutil.copytree(Path(__file__).parent / "stores/format-1", tmp_path / "workspace"), "local")

    def pages(**settings):
        return [(row["url"], row["text"], row["labels"]) for row in corpus.pages(**settings).to_pylist()]

    assert pages(as_of="2020-06-01") == [
        ("http://a.example/", "old words B", ["Food/Cafés"]),
        ("http://b.example/x", "soon gone", ["News"]),
        ("http://c.example/", "shared text", ["Mine"]),
        ("http://d.example/", None, []),
    ]
    assert [text for _, text, _ in pages()] == ["new words", "shared text", None]
    assert corpus.referrers("b.example/x", as_of="2020-06-01") == ["http://a.example/"]
    assert corpus.referrers("c.example") == ["http://d.example/"]
    assert corpus.labels(label_column="country", as_of="2020-06-01")["label"].to_pylist() == ["Chile", "Mine", "Peru"]
    assert corpus.store.notes() == {"settings": {"min_sites": 1}}
    (tmp_path / "more.csv").write_text("url,text,date\nhttps://www.c.example,new words,2022-01-01\n")
    assert corpus.add(tmp_path / "more.csv").number == 6 and corpus.store.snapshot().imports[-1].new_bytes == 0
    assert len(corpus.history("c.example")) == 2
