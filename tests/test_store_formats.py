"""Stores as released versions wrote them. The files under `stores/` never change."""

import json
import shutil
from pathlib import Path

import pytest

import stored_sources
from crawlscope.api import Corpus
from crawlscope.explore import topics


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


@pytest.fixture
def worked(tmp_path, monkeypatch):
    """A corpus of format 1 with runs and topic names. The current folder holds the files that it came from."""
    stored_sources.write(tmp_path / "files")
    monkeypatch.chdir(tmp_path / "files")
    return Corpus("worked", shutil.copytree(Path(__file__).parent / "stores/format-1", tmp_path / "workspace"), "local")


def labels_by_text(corpus):
    return {row["text"]: row["labels"] for row in corpus.pages().to_pylist()}


def test_a_released_run_keeps_its_scores_and_says_who_made_it(worked, cli, tmp_path):
    settings = worked.store.notes()["settings"]
    assert (settings["positive"], settings["trees"], len(worked.pages())) == (["Sea"], 5, 46)
    worked.run(**settings)
    earlier = [run for run in cli(worked, "runs", "--json") if "An earlier version" in run["note"]]
    assert [(run["id"], run["version"]) for run in earlier] == [("c386e573", "0.1.0"), ("401d4619", "0.1.0")]
    assert (earlier[0]["scores"]["coherence"], earlier[1]["scores"]["f1"]) == (0.36783260141671403, 1.0)
    assert (
        len(worked.runs()) == 4
        and "0.1.0 (earlier)" in cli(worked, "runs", "--out", tmp_path / "r.csv") + (tmp_path / "r.csv").read_text()
    )
    cli(worked, "report", tmp_path / "report.html", "--run", "401d4619")
    assert "This report was computed anew" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("cleared", [False, True])
def test_topic_names_follow_their_topics_or_are_set_aside(worked, cleared):
    if cleared:
        worked.store.clear_results()
    view = worked.view(**worked.store.notes()["settings"] | {"topic_seed": 3})
    for _ in range(2):
        names = {"ship" in row["terms"][:10]: row["name"] for row in topics.overview(view).to_pylist()}
        assert (names == {True: "Boats", False: "Flowers"}) != cleared
        assert topics.names_set_aside(view) == ["Flowers", "Boats"] * cleared
        worked.store.clear_results()


def test_format_1_sources_are_matched_by_fingerprint_and_then_corrected(worked, engine):
    assert worked.add("pages.csv", "notes.csv", "site", "edges.csv").number is None
    edits = {
        "pages.csv": stored_sources.FILES["pages.csv"].replace("s0.example,Garden", "s0.example,Mended"),
        "notes.csv": "text,label\nfirst,\nnote number 0,\nnote number 2,\nnote number 3,\n",
        "edges.csv": "source,target\ns1.example,s3.example\n",
        "site/a.html": "<p>edited",
    }
    for name, content in edits.items():
        Path(name).write_text(content)
    imported = worked.add("pages.csv", "notes.csv", "site", "edges.csv")
    assert (imported.new, imported.changed, imported.unchanged, imported.withdrawn) == (1, 3, 42, 1)
    reader = Corpus("worked", worked.store.workspace, engine)
    found = labels_by_text(reader)
    assert len(found) == 46 and {"first", "edited", "more of it"} <= set(found) and "note number 1" not in found
    assert found["note number 2"] == ["Mine"] and reader.pages(label="Mended")["labels"].to_pylist() == [["Mended"]]
    assert reader.links()["target"].to_pylist() == ["s3.example"]
    worked.undo(imported.number)
    assert "note number 1" in labels_by_text(worked) and worked.links()["target"].to_pylist() == ["s2.example"]


@pytest.mark.parametrize("is_upload", [False, True])
def test_a_format_1_source_with_a_whole_path_is_corrected_at_once(worked, is_upload):
    path = worked.store.import_folders()[1] / "import.json"
    name = "/data/uploads/tmpab_12/0/pages.csv" if is_upload else str(Path("pages.csv").absolute())
    path.write_text(path.read_text().replace('"pages.csv"', json.dumps(name)))
    Path("pages.csv").write_text("url,text,label\ns0.example,edited,Mended\n")
    imported = worked.add(uploaded=["pages.csv"]) if is_upload else worked.add("pages.csv")
    assert (imported.unlisted, labels_by_text(worked)["edited"]) == (39, ["Mended"])


def test_a_format_1_folder_can_be_given_its_addresses(worked):
    worked.add("site", base_url="https://site.example")
    assert [url for url in worked.pages()["url"].to_pylist() if "site" in url] == [
        "https://site.example/a.html",
        "https://site.example/more/b.txt",
    ]


def test_format_2_opens_whole(tmp_path):
    workspace = shutil.copytree(Path(__file__).parent / "stores/format-2", tmp_path / "workspace")
    corpus = Corpus("worked", workspace, "local")
    labelled = dict(zip(*corpus.labels().select(["label", "pages"]).to_pydict().values(), strict=True))
    assert labelled == {"Garden": 19, "Mended": 1, "Other": 4, "Sea": 20, "Site": 2}
    assert corpus.pages(label="Site")["text"].to_pylist() == ["about the site", "more of it"]
    assert corpus.referrers("s2.example") == ["s1.example"]
    view = corpus.saved_view()
    assert view.settings.changed() == {"positive": ("Sea",), "trees": 5, "topics": 2, "min_sites": 2}
    assert [run.step for run in corpus.runs()] == ["topics", "classifier"]
    assert {"ship" in row["terms"][:10]: row["name"] for row in view.topic_list().to_pylist()} == {
        True: "Boats",
        False: "Flowers",
    }


def test_a_format_1_folder_that_is_edited_and_given_addresses_leaves_no_old_pages(worked):
    worked.add("site")
    Path("site/a.html").write_text("<p>edited")
    worked.add("site", base_url="https://site.example")
    assert [url for url in worked.pages()["url"].to_pylist() if url.startswith("file:")] == []
