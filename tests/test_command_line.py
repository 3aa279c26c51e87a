import csv
import io
import shlex
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlscope import exports
from crawlscope.sources.sample import DATES, FASHION

URL = "https://social.example/"
POSITIVE = ("--positive", "shopping/fashion")


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        (["pages", "--top", "3"], "url site title labels captured_at text"),
        (["pages", "--words", "silk dress", "--topic", "1", "--cluster", "1", "--top", "1"], ""),
        (["labels"], "label pages sites"),
        (["terms", "--min-sites", "9"], "term sites pages count"),
        (["features", *POSITIVE], "term chi2 p_value signals"),
        (
            ["classifier", *POSITIVE, "--balance", "--trees", "9"],
            "f1 precision recall roc_auc pr_auc label_counts fit_seconds",
        ),
        (["classifier", "--model", "linear"], "f1 precision recall roc_auc pr_auc label_counts fit_seconds"),
        (["topics", "-k", "4", "--seed", "2", *POSITIVE], "topic term weight"),
        (["links"], "target referrers"),
        (["links", URL], "target referrers"),
        (["word", "Wikileaks"], "related topics labels sites"),
        (["score", "--paste", "a silk dress", *POSITIVE], "predicted score drivers"),
        (["ranks", "--by", "pagerank"], "url pagerank"),
        (["ranks", "--by", "seeds", *POSITIVE], "site accepted_pages"),
        (["clusters"], "cluster pages topics"),
        (["sweep", "--vary", "trees", "--value", "2,4", *POSITIVE], "value f1"),
        (["changes", "--since", DATES[0], "--of", "links"], "target referrer change"),
        (["changes", "--of", "topics"], "date topic share"),
        (["explain", "forest", "--trees", "3"], "step cached engine reason local_estimate spark_estimate seconds"),
        (["run", *POSITIVE], "catalog classifier topics links"),
        (["runs"], "settings command"),
        (["imports"], "import pages"),
        (["corpora"], "corpus stored_mb"),
        (["cache"], "step mb"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_each_command_prints_for_people_and_as_json(sample, cli, arguments, fields):
    assert cli(sample, *arguments).strip()
    found = cli(sample, *arguments, "--json")
    assert set(fields.split()) <= set(found if isinstance(found, dict) else found[0] if found else ())


def test_top_out_and_as_of(sample, cli, tmp_path):
    every = cli(sample, "terms", "--json")
    assert (
        len(cli(sample, "terms").splitlines()) == 21
        and len(cli(sample, "terms", "--top", 0).splitlines()) == len(every) + 1
    )
    cli(sample, "terms", "--out", tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == every
    assert {row["captured_at"][:10] for row in cli(sample, "pages", "--as-of", DATES[0], "--json")} == {DATES[0]}
    assert (
        cli(sample, "topics", "-k", 3, "--seed", 1, "--json", "--top", 2)
        == sample.topics(2, topics=3, topic_seed=1).to_pylist()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["import", "nowhere.csv"], "There is no file or folder nowhere.csv"),
        (["features", "--positive", "Fashion"], "The labels include: Shopping/Fashion"),
        (["topics", "-k", "many"], "topics must be a whole number"),
        (["pages", "--as-of", "last week"], "'last week' is not a date"),
        (["terms", "--as-of", "1999-01-01"], "none was live at that date"),
        (["terms", "--out", "terms.xls"], "must end in .csv or .parquet"),
        (["links", "http://["], "is not a web address"),
        (["labels", "--imports", "9"], "has no import 9"),
        (["undo", "9"], "has no import 9"),
    ],
)
def test_a_mistake_gets_one_clear_line(sample, cli, arguments, message):
    assert message in cli(sample, *arguments, fails=True).splitlines()[-1]


@pytest.mark.parametrize("arguments", [["run", "--help"], ["links", URL], ["history", URL], ["pages", "--top", "1"]])
def test_help_and_look_ups_load_neither_spark_nor_numba(sample, arguments):
    sample.compute("links", "catalog")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "crawlscope",
        *arguments,
        "--workspace",
        sample.store.workspace,
    ]
    loaded = {
        line.rpartition("|")[2].strip()
        for line in subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    }
    assert "click" in loaded and not {"numba", "pyspark"} & loaded


def test_words_and_searches_match_the_texts(sample, cli):
    rows = sample.pages().to_pylist()
    holding = {row["url"] for row in rows if {"silk", "comet"} <= set(row["text"].lower().replace(".", " ").split())}
    assert {row["url"] for row in cli(sample, "pages", "--words", "Silk, comet", "--json")} == holding != set()
    assert {"embassy", "assange", "cables"} <= set(cli(sample, "word", "wikileaks", "--json")["related"])
    missing = cli(sample, "word", "wikileeks", "--json")
    assert (missing["reason"], missing["near"][0]) == ("No selected page holds it.", "wikileaks")
    assert cli(sample, "word", "of", "--json")["reason"] == "It is shorter than 3 characters."
    accepted = cli(sample, "pages", "--predicted", FASHION, *POSITIVE, "--json")
    assert len(accepted) == sample.classifier(positive=FASHION)["predicted_counts"][FASHION]


def test_an_unlabelled_crawl_gets_to_blog_against_the_rest_in_one_step(corpus, add, cli):
    paths = ["blog", "blog/1", "blog?p=2", "blogger", "about"]
    add(
        url=[f"http://s{n}.example/{path}" for n in range(20) for path in paths],
        text=[f"{path[:5].strip('/?')} own{n}x{i}" for n in range(20) for i, path in enumerate(paths)],
    )
    assert cli(corpus, "label", "Blog", "--prefix", "/blog/", "--otherwise", "Other", "--json") == {"labelled": 60}
    assert cli(corpus, "classifier", "--positive", "blog", "--json")["f1"] == 1
    cli(corpus, "undo", 2)
    assert cli(corpus, "labels", "--json") == []
    cli(corpus, "delete", "--yes")
    assert not corpus.store.folder.exists()


def test_exports_hold_no_formulas():
    cells = ["=1+1", "+x", "-x", "@x", "\tx", " =x", "a=b"]
    rows = list(
        csv.reader(
            io.StringIO(
                exports.as_csv(
                    pa.table({"=name": cells, "list": [[cell, "y"] for cell in cells], "n": [-1] * 7})
                ).decode()
            )
        )
    )
    assert rows == [
        ["'=name", "list", "n"],
        *([f"'{cell}", f"'{cell}; y", "-1"] for cell in cells[:-1]),
        ["a=b", "a=b; y", "-1"],
    ]


def test_hostile_text_stays_text_in_queries_and_terminals(corpus, add, cli):
    hostile = "') or true -- {catalog} \x1b[2J"
    add(url=["a.example/'{members}"], text=["some text"], label=[hostile], title=[hostile])
    assert len(cli(corpus, "pages", "--label", hostile, "--prefix", "a.example/'{members}", "--json")) == 1
    assert "or true" in cli(corpus, "pages") and "\x1b" not in cli(corpus, "pages") + cli(corpus, "labels")


def test_a_runs_command_has_its_settings_and_repeats_it(small_sample, cli):
    made = small_sample.classifier(positive="Shopping", trees=3, topics=7)
    (run,) = small_sample.runs()
    assert run.changed == {"positive": ("Shopping",), "trees": 3}
    small_sample.clear_cache()
    assert cli(small_sample, *shlex.split(small_sample.run_command(run))[1:], "--json")["roc_auc"] == made["roc_auc"]


def test_only_long_cells_are_cut_for_people(corpus, add, cli):
    add(url=["a.example", "b.example"], text=["x", "y"], title=["Short", "Long " * 100])
    assert [line.count("…") for line in cli(corpus, "pages").splitlines()] == [0, 0, 1]
