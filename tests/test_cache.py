"""The cache's limit, and edits from two tabs at once."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlscope.api import Corpus, InputError, Vocabulary
from crawlscope.store.workspace import folder_bytes
from crawlscope.text import vocabulary


def is_cached(corpus, **settings):
    return corpus.view(**settings).node(Vocabulary).folder.exists()


def test_the_least_recently_used_result_goes_first(small_sample):
    for min_sites in (1, 2, 3, 1):
        small_sample.terms(min_sites=min_sites)
    small_sample.limit_cache((folder_bytes(small_sample.store.results) - 1) / 1e6)  # Takes the sample's link index.
    small_sample.limit_cache((folder_bytes(small_sample.store.results) - 1) / 1e6)
    assert [is_cached(small_sample, min_sites=min_sites) for min_sites in (1, 2, 3)] == [True, False, True]


def test_what_an_open_view_reads_stays_until_the_view_goes(small_sample):
    view = small_sample.view(min_sites=2)
    terms = view.get(Vocabulary)
    small_sample.limit_cache(0.001)
    small_sample.terms(min_sites=3)
    small_sample.limit_cache(0.001)
    assert len(terms.terms_table.read()) == terms.terms and not is_cached(small_sample, min_sites=3)
    assert all(folder.exists() for node in view.node(Vocabulary).walk() for folder in node.folders)
    del view
    small_sample.limit_cache(0.001)
    assert folder_bytes(small_sample.store.results) == 0


def test_what_a_running_job_reads_stays(small_sample, monkeypatch):
    expected, cut, calls = small_sample.terms(min_sites=2), vocabulary._cut, []
    small_sample.clear_cache()

    def trim_then_cut(task):
        calls.append(small_sample.limit_cache(0.001))
        return cut(task)

    monkeypatch.setattr(vocabulary, "_cut", trim_then_cut)
    small_sample.compute("vocabulary", min_sites=2)
    assert len(calls) == 1 and small_sample.terms(min_sites=2) == expected


HOLDER = """
import sys
from crawlscope.api import Corpus
view = Corpus(workspace=sys.argv[1]).view()
print(len(view.terms()), flush=True)
input()
"""


def test_another_process_holds_its_results_until_it_is_killed(small_sample):
    small_sample.terms()
    command = [sys.executable, "-c", HOLDER, small_sample.store.workspace]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        small_sample.limit_cache(0.001)
        assert is_cached(small_sample)
        holder.kill()
    small_sample.limit_cache(0.001)
    assert not is_cached(small_sample)


def test_only_drafts_that_were_left_long_ago_are_removed(small_sample):
    old, new = (small_sample.store.results / f"draft-{name}" for name in ("old", "new"))
    for draft in (old, new):
        draft.mkdir(parents=True)
    os.utime(old, (0, 0))
    small_sample.labels()
    assert (old.exists(), new.exists()) == (False, True)


def test_the_limit_is_set_and_reset_from_the_command_line(small_sample, cli):
    small_sample.terms()
    assert cli(small_sample, "cache", "--limit", 0.001, "--json") == []
    cli(small_sample, "cache", "--limit", 0)
    assert small_sample.space().results_limit_mb == 2_000
    with pytest.raises(InputError, match="number of megabytes"):
        small_sample.limit_cache(-1)


@pytest.mark.slow
def test_after_many_changes_the_cache_is_under_its_limit_and_the_answers_are_fresh(small_sample, add, tmp_path):
    draw, limit_mb = random.Random(0), 6
    small_sample.limit_cache(limit_mb)
    for turn in range(200):
        if turn % 4 == 0:
            add(url=[f"new{turn}.example"], text=[f"guitar dress word{turn}"], label=["Shopping"])
        settings = {"min_sites": draw.randint(1, 6), "stem": draw.choice(["none", "english"]), "positive": "Shopping"}
        small_sample.features(**settings)
        assert folder_bytes(small_sample.store.results) <= limit_mb * 1e6
    fresh = Corpus("fresh", small_sample.store.workspace, "local")
    fresh.add_sample(n_sites=60)
    fresh.add(tmp_path / "table-*.parquet")
    assert small_sample.features(**settings) == fresh.features(**settings)
    assert small_sample.terms() == fresh.terms() and small_sample.pages() == fresh.pages()


def test_edits_from_several_tabs_at_once_are_all_kept(small_sample):
    changes = {"trees": 7, "depth": 3, "min_sites": 2, "seed": 5, "passes": 9, "clusters": 4, "bins": 3, "topics": 8}
    small_sample.topics(topics=8)

    def edit(number):
        tab = Corpus(workspace=small_sample.store.workspace, engine="local")
        tab.save_settings(**dict([list(changes.items())[number]]))
        tab.name_topic(number + 1, f"Name {number}", topics=8)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(8)))
    assert small_sample.saved_view().settings.changed() == changes
    assert small_sample.view(topics=8).topic_list()["name"].to_pylist() == [f"Name {number}" for number in range(8)]
