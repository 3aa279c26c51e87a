import json
import os
import random
import signal
import subprocess
import sys
import time

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlscope import tables, urls
from crawlscope.api import Corpus
from crawlscope.errors import InputError, MissingDataError, explain
from crawlscope.explore import captures
from crawlscope.sources import files
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.sample import DATES, FASHION, RISING_TERM
from crawlscope.store.importing import add_import


def texts(corpus, **settings):
    try:
        return {row["url"]: row["text"] for row in corpus.pages(**settings).to_pylist()}
    except MissingDataError:
        return {}


def test_reads_as_of_a_date_match_pandas_in_any_order_of_import(data, tmp_path, engine):
    frame = pd.read_parquet(data / "terms-history.parquet")
    corpus = Corpus(workspace=tmp_path, engine=engine)
    shuffled = frame.sample(frac=1, random_state=len(engine))
    for number in range(3):
        shuffled[number::3].to_parquet(tmp_path / f"{number}.parquet", index=False)
        add_import(
            corpus.store,
            files.sources_of(files.find_files([tmp_path / f"{number}.parquet"]), ImportOptions()),
            corpus.progress,
        )
    frame["page"], frame["at"] = frame["url"].map(urls.page_key), pd.to_datetime(frame["date"], utc=True)
    frame["body"] = frame["html"].map(lambda one: one.encode() if isinstance(one, str) else one)
    frame["size"] = frame["body"].map(len)
    bodies = dict(
        zip(
            *tables.read([pack.path for pack in corpus.store.snapshot().packs], ["content", "body"])
            .to_pydict()
            .values(),
            strict=True,
        )
    )
    for day, lookback in (("2013-01-15", 0), ("2015-06-30", 0), ("2018-05-25", 400), ("2030-01-01", 0)):
        end = pd.Timestamp(day, tz="UTC") + pd.Timedelta(days=1)
        latest = frame[frame["at"] < end].sort_values(["at", "size"]).groupby("page").tail(1)
        latest = latest[latest["at"] >= end - pd.Timedelta(days=lookback)] if lookback else latest
        found = corpus.result("pages", as_of=day, lookback=lookback).table("pages").to_pylist()
        assert len(found) > 10
        assert {row["page"]: bodies[row["content"]] for row in found} == dict(
            zip(latest["page"], latest["body"], strict=True)
        )


@pytest.mark.parametrize("seed", range(4))
def test_random_imports_undos_and_reads_match_a_dictionary(corpus, add, seed):
    draw, model = random.Random(seed), {}
    for turn in range(14):
        if model and draw.random() < 0.3:
            del model[corpus.undo(draw.choice(list(model))).number]
        else:
            rows = [
                (
                    f"p{page}.example",
                    draw.choice([None, "2020-01-01", "2020-01-02", "2020-01-03"]),
                    "w" * draw.randint(1, 5),
                    draw.choice([200, 200, 200, 404]),
                    draw.choice("ab"),
                )
                for page in draw.sample(range(6), 3)
            ]
            columns = {
                name: [row[i] for row in rows] for i, name in enumerate(("url", "date", "text", "status", "label"))
            }
            model[add(**columns | {"date": pa.array(columns["date"], pa.string())}, turn=[turn] * 3).number] = rows
        day, best, labels = draw.choice(["2019-12-31", "2020-01-01", "2020-01-02", "2020-01-03"]), {}, {}
        for number, rows in model.items():
            for url, date, text, status, label in rows:
                if (date or "") <= day:
                    best[url] = max(
                        best.get(url, ()), (date or "", 0 if date else number, text if status == 200 else "")
                    )
                    labels.setdefault(url, set()).add(label)
        expected = {url: (text, sorted(labels[url])) for url, (_, _, text) in best.items() if text}
        found = corpus.pages(as_of=day).to_pylist() if model else []
        assert {row["url"]: (row["text"], row["labels"]) for row in found} == expected


KILLED = """
import os, random, signal, sys, time
from pathlib import Path
from crawlscope.progress import Progress
from crawlscope.sources import files
from crawlscope.sources.options import ImportOptions
from crawlscope.store import contents, schema
from crawlscope.store.importing import add_import
from crawlscope.store.origins import Source
from crawlscope.store.workspace import Store
import pandas

for line in sys.stdin:
    if not (child := os.fork()):
        print(os.getpid(), flush=True)
        sources = files.sources_of(files.find_files([line.strip()]), ImportOptions())
        add_import(Store(Path(sys.argv[1])), sources, Progress())
        time.sleep(60)
    os.waitpid(child, 0)
    print("ended", flush=True)
"""


def test_a_kill_at_any_moment_leaves_the_old_state_or_the_new(corpus, add, tmp_path):
    def state():
        snapshot = corpus.store.snapshot()
        sql = "select count(*), count(distinct body) from {captures} join {contents} using (content)"
        return tuple(
            tables.select(sql, captures=snapshot.capture_files, contents=[pack.path for pack in snapshot.packs])
            .to_pylist()[0]
            .values()
        )

    add(url=["old.example"], text=["old"])
    path, draw, seen = tmp_path / "new.parquet", random.Random(0), []
    pq.write_table(
        pa.table({"url": [f"s{n}.example" for n in range(5_000)], "text": [f"text {n}" for n in range(5_000)]}), path
    )
    with subprocess.Popen(
        [sys.executable, "-c", KILLED, corpus.store.workspace], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as forker:
        longest = 0.05  # Grows after a kill that came early and shrinks after a late one, so the kills span the import.
        for _ in range(50):
            print(path, file=forker.stdin, flush=True)
            child = int(forker.stdout.readline())
            time.sleep(draw.uniform(0, longest))
            os.kill(child, signal.SIGKILL)
            forker.stdout.readline()
            seen.append(state())
            if seen[-1] == (5_001, 5_001):
                corpus.undo(corpus.store.snapshot().numbers[-1])
            longest *= 0.8 if seen[-1] == (5_001, 5_001) else 1.15
    assert set(seen) == {(1, 1), (5_001, 5_001)}


def test_two_imports_at_once_both_land(corpus, tmp_path):
    commands = []
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(
            "url,text\n" + "".join(f"{name}{n}.example,{name} {n}\n" for n in range(20_000))
        )
        commands.append(
            [
                sys.executable,
                "-m",
                "crawlscope",
                "import",
                tmp_path / f"{name}.csv",
                "--workspace",
                corpus.store.workspace,
            ]
        )
    assert [process.wait() for process in [subprocess.Popen(command) for command in commands]] == [0, 0]
    assert texts(corpus) == {f"{name}{n}.example": f"{name} {n}" for name in "ab" for n in range(20_000)}


def test_content_is_stored_once_and_outlives_an_undo(corpus, add, tmp_path):
    add(url=["a.example", "b.example"], text=["shared", "only the first"], date=["2020-01-01"] * 2)
    assert corpus.add(tmp_path / "table-0.parquet").number is None
    add(url=["a.example", "c.example"], text=["shared", "shared"], date=["2021-01-01"] * 2)
    assert corpus.store.snapshot().imports[1].new_bytes == 0
    corpus.undo(1)
    assert texts(corpus) == {"a.example": "shared", "c.example": "shared"}
    assert tables.read(list(corpus.store.folder.glob("imports/*/contents-*")))["body"].to_pylist() == [b"shared"]


def test_an_older_crawl_never_changes_a_past_run(small_sample, tmp_path, cli):
    import shlex

    before = small_sample.classifier(positive=FASHION, trees=5, as_of=DATES[0])
    (tmp_path / "older.csv").write_text(
        "url,text,label,date\n" + "".join(f"o{n}.example,dress w{n},{FASHION},2001-01-01\n" for n in range(40))
    )
    small_sample.add(tmp_path / "older.csv")
    small_sample.store.clear_results()
    again = cli(small_sample, *shlex.split(small_sample.runs()[0].command(small_sample.store))[1:], "--json")
    assert again["natural"] == before["natural"]
    assert small_sample.classifier(positive=FASHION, trees=5, as_of=DATES[0])["label_counts"] != before["label_counts"]


def test_only_what_lies_downstream_is_recomputed(small_sample, add):
    def to_do(**settings):
        return {
            entry.node.step.name for entry in small_sample.explain(positive=FASHION, **settings) if not entry.cached
        }

    small_sample.run(positive=FASHION)
    assert to_do() == set()
    assert to_do(trees=7) == {"forest", "classifier"}
    small_sample.label("Other", url=small_sample.pages(1)["url"][0].as_py())
    assert "classifier" in to_do() and not {"topics", "bag", "links"} & to_do()
    add(url=["new.example"], text=["new words"])
    assert [pack.n_bytes for pack in small_sample.view().node("counts").missing_packs()] == [len("new words")]


def test_labels_add_up_the_users_override_and_extra_columns_serve(corpus, add):
    add(url=["a.example"], text=["x"], label=["One"])
    add(url=["a.example"], label=["Two"], country=["Peru"])
    assert corpus.pages()["labels"].to_pylist() == [["One", "Two"]]
    assert corpus.labels(label_column="country")["label"].to_pylist() == ["Peru"]
    corpus.label("Mine", url="http://a.example/")
    corpus.store.clear_results()
    assert corpus.pages()["labels"].to_pylist() == [["Mine"]]


def test_a_newer_format_is_refused(corpus, add, tmp_path):
    add(url=["a.example"], text=["x"])
    record = next(corpus.store.folder.glob("imports/*/import.json"))
    (folder := record.parents[1] / "000002-0123456789ab").mkdir()
    (folder / "import.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match=r"store format 3.*Upgrade"):
        corpus.pages()


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(bytes(path.stat().st_size))]
)
def test_a_damaged_result_is_computed_again(small_sample, damage):
    before = small_sample.terms().to_pylist()
    damage(small_sample.result("vocabulary").terms_table.files[0])
    assert small_sample.terms().to_pylist() == before


def test_a_full_disk_changes_nothing(corpus, add, monkeypatch):
    add(url=["a.example"], text=["kept"])
    with monkeypatch.context() as patch, pytest.raises(OSError) as caught:
        patch.setattr(tables, "sync", lambda _: open("/dev/full", "wb", buffering=0).write(b"x"))  # noqa: PTH123, SIM115
        add(url=["b.example"], text=["lost"])
    assert explain(caught.value).startswith("The disk is full")
    assert texts(corpus) == {"a.example": "kept"}


@pytest.mark.parametrize("name", ["..", "../x", "a/b", "", ".hidden", "a\\b", "x" * 100])
def test_a_corpus_name_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a corpus"):
        Corpus(name, tmp_path)


def test_a_timeline_and_its_differences(corpus, add):
    dates = ["2020-01-01", "2020-02-01", "2020-03-01", "2020-04-01"]
    add(
        url=["a.example"] * 4,
        date=dates,
        text=["we keep your data", "we keep your data", "we sell your data", ""],
        status=[200, 200, 200, 410],
    )
    rows = corpus.history("https://www.a.example/")
    assert (
        rows["changed"].to_pylist() == [True, False, True, True]
        and rows["captured_at"][0].as_py() == "2020-01-01T00:00:00Z"
    )
    before, after = (captures.text_of(corpus.store.snapshot(), rows["content"][n].as_py()) for n in (0, 2))
    assert list(captures.differences(before, after)) == [
        ("same", "we"),
        ("removed", "keep"),
        ("added", "sell"),
        ("same", "your data"),
    ]
    assert len(corpus.history("a.example", "2020-02-01")) == 2


def test_changes_between_dates_match_two_plain_reads(sample):
    before, after = texts(sample, as_of=DATES[0]), texts(sample)
    result = sample.result("changes", since=DATES[0])
    changed = [url for url in before.keys() & after.keys() if before[url] != after[url]]
    assert result.summary["pages"] == {
        "added": len(after.keys() - before.keys()),
        "changed": len(changed),
        "gone": len(before.keys() - after.keys()),
    }
    old, new = (
        {(row["target"], one) for row in sample.links(as_of=day).to_pylist() for one in row["referrers"]}
        for day in DATES
    )
    assert result.summary["links"] == {"gained": len(new - old), "lost": len(old - new)}
    assert result.table("terms").select(["term", "change"]).to_pylist()[0] == {"term": RISING_TERM, "change": "rising"}
    shares = sample.result("topic_history").table("shares").to_pandas()
    mixtures = sample.result("topics").table("mixtures").to_pandas()
    assert shares[shares["date"] == DATES[1]]["share"].tolist() == pytest.approx(
        mixtures.iloc[:, 3:].mean().tolist(), abs=1e-4
    )
    assert sample.space().distinct_mb < 0.7 * sample.space().seen_mb


def test_a_rule_labels_pages_when_no_other_page_is_unlabelled(corpus, add, cli):
    add(url=["a.example/blog/1", "a.example/shop"], text=["x", "y"], label=["", "Shop"])
    assert cli(corpus, "label", "Blog", "--prefix", "/blog", "--otherwise", "Other", "--json") == {"labelled": 1}
    assert corpus.pages()["labels"].to_pylist() == [["Blog"], ["Shop"]]


def test_a_label_column_is_read_as_labels_are(corpus, add):
    add(url=[f"s{n}.example" for n in range(4)], text=["x"] * 4, grade=["1", "1.0", "N/A", "1; 2"])
    assert corpus.pages(label_column="grade")["labels"].to_pylist() == [["1"], ["1"], [], ["1", "2"]]
