"""What holds for every step."""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlscope.api import STEPS, AllSettings, Catalog, Corpus, InputError, View
from crawlscope.runs import graph
from crawlscope.sources.sample import DATES

SETTINGS = {"topics": 4, "since": DATES[0], "vary": "trees", "value": ["2", "3"], "positive": "Shopping"}


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    made = Corpus(workspace=tmp_path_factory.mktemp("steps"), engine="local")
    made.add_sample(n_sites=60)
    return made.view(**SETTINGS)


def plain(kind):
    """A type, whatever the width of its offsets."""
    if pa.types.is_list(kind):
        return pa.list_(plain(kind.value_type))
    return pa.binary() if pa.types.is_fixed_size_binary(kind) else pa.string() if kind == pa.large_string() else kind


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_step_writes_the_tables_that_it_declares(view, step):
    result = view.get(step)
    for name, table in step.declared_tables().items():
        (first, *_) = getattr(result, f"{name}_table").files
        written = {field.name: plain(field.type) for field in pq.read_schema(first)}
        declared = {field.name: field.type for field in table.schema}
        assert list(written.items())[: len(declared)] == list(declared.items()), name
        assert len(written) == len(declared) or name in ("mixtures", "sweep")


def test_a_default_that_leaves_the_choice_open_is_none_inside():
    typed = AllSettings(depth="0", threshold=0, alpha=0.0, as_of=" ", shards=None)
    assert (typed.depth, typed.threshold, typed.alpha, typed.as_of, typed.shards, typed.seed) == (*[None] * 5, 0)
    assert typed == AllSettings() and typed.spelled()["depth"] == 0 and AllSettings(depth="3").changed() == {"depth": 3}


@pytest.mark.parametrize(
    ("library", "changed", "kept"),
    [
        ("stopwordsiso", "topics", "vocabulary"),
        ("selectolax", "vocabulary", "pages"),
        ("publicsuffixlist", "vocabulary", "counts"),
        ("scikit-learn", "linear", "forest"),
        ("pycld2", "catalog", "bag"),
    ],
)
def test_another_version_of_a_library_changes_the_keys_that_it_shapes(view, monkeypatch, library, changed, kept):
    def keys():
        fresh = Corpus(workspace=view.store.workspace).view()
        return fresh.node(changed).key, fresh.node(kept).key

    before, version_of = keys(), graph.version_of
    monkeypatch.setattr(graph, "version_of", lambda name: "0" if name == library else version_of(name))
    assert keys()[0] != before[0] and keys()[1] == before[1]


def test_every_method_of_the_door_says_what_it_does():
    methods = [one for door in (Corpus, View) for name, one in vars(door).items() if callable(one) and name[0] != "_"]
    assert len(methods) > 50 and [one.__name__ for one in methods if not one.__doc__] == []


def test_any_steps_figures_and_tables_can_be_printed(view, cli):
    corpus = Corpus(workspace=view.store.workspace)
    assert cli(corpus, "result", "catalog", "--json")["sites"] == view.get(Catalog).sites == 60
    assert len(cli(corpus, "result", "catalog", "--table", "sites", "--json")) == 60
    with pytest.raises(InputError, match=r"no table 'site'\. The tables are: labels, languages, pages, sites"):
        view.get(Catalog).table("site")


@pytest.mark.slow
def test_a_misspelt_field_fails_mypy(tmp_path):
    lines = [
        "view.get(Topics).coherance",
        "view.get(Topics).topic_table",
        "view.get(Classifier).even['f2']",
        "view.word('x').count",
    ]
    program = tmp_path / "program.py"
    program.write_text(
        "\n".join(["from crawlscope.api import *", "view = Corpus().view()", "view.get(Topics).coherence", *lines])
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", program],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        check=False,
    )
    assert [line.split(":")[1] for line in checked.stdout.splitlines() if ": error:" in line] == ["4", "5", "6", "7"]
