"""Importing, undoing and deleting in real Chromium."""

import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import browsing
from browsing import press, settle, visit
from crawlscope.api import Corpus
from crawlscope.runs import jobs
from crawlscope.store.workspace import corpus_names


@pytest.fixture
def filled(workspace, tmp_path):
    def corpus_of(name, n_imports=1):
        corpus = Corpus(name, workspace, "local")
        for number in range(n_imports):
            (tmp_path / f"{number}.csv").write_text(f"url,text\ns{number}.example,words of page{number}\n")
            corpus.add(tmp_path / f"{number}.csv")
        return corpus

    return corpus_of


def click_twice(page, name, gap_ms):
    box = page.get_by_role("button", name=name).bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(gap_ms)
    settle(page)


@pytest.mark.parametrize("gap_ms", [30, 350, 1_500])
def test_a_double_click_undoes_one_import_and_deletes_one_corpus(site, page, workspace, filled, gap_ms):
    filled(f"kept {gap_ms}")
    corpus = filled("doomed", 3)
    others = [name for name in corpus_names(workspace) if name != "doomed"]
    visit(page, f"{site}/storage?corpus=doomed")
    press(page, "Undo it")
    click_twice(page, "Undo import 3", gap_ms)
    assert list(corpus.store.import_ids()) == [1, 2]
    expect(page.get_by_text("Import 3 of doomed was undone.")).to_be_visible()
    expect(page.get_by_role("button", name="Undo import")).to_be_hidden()
    press(page, "Delete")
    click_twice(page, "Delete the corpus", gap_ms)
    assert corpus_names(workspace) == others
    expect(page.get_by_text("The corpus doomed was deleted.")).to_be_visible()
    expect(page.get_by_role("button", name="Delete the corpus")).to_be_hidden()


@pytest.mark.parametrize(("opener", "verb"), [("Undo it", "Undo import 1"), ("Delete", "Delete the corpus")])
def test_a_confirmation_never_hits_a_later_corpus_of_the_same_name(site, page, filled, opener, verb):
    first = filled(opener)
    visit(page, f"{site}/storage?corpus={opener}")
    press(page, opener)
    first.delete()
    second = filled(opener)
    press(page, verb)
    expect(page.get_by_text("had already been")).to_be_visible()
    assert len(second.pages()) == 1


def test_deleting_a_corpus_stops_its_jobs(site, page, workspace):
    corpus = Corpus("busy", workspace, "local")
    corpus.add_sample(n_sites=100)
    corpus.store.save_note("settings", {"topics": 500, "passes": 2_000})
    page.goto(f"{site}/topics?corpus=busy")
    expect(page.get_by_text("Topics: pass")).to_be_visible(timeout=240_000)
    visit(page, f"{site}/storage?corpus=busy")
    press(page, "Delete")
    press(page, "Delete the corpus")
    assert [one.status for one in jobs.listing(workspace) if (one.corpus, one.title) == ("busy", "Topics")] == [
        "cancelled"
    ]
    assert not corpus.store.folder.exists()


def test_storage_offers_clear_and_delete_after_the_only_import_is_undone(site, page, filled):
    corpus = filled("emptied")
    corpus.terms(min_sites=1)
    visit(page, f"{site}/storage?corpus=emptied")
    press(page, "Undo it")
    press(page, "Undo import 1")
    expect(page.get_by_text("Cached results: 0.0 MB")).to_be_visible()
    press(page, "Clear cached results")
    press(page, "Delete")
    press(page, "Delete the corpus")
    assert not corpus.store.folder.exists()


def test_damaged_files_are_named_and_storage_can_undo_the_import(site, page, filled):
    corpus = filled("harmed", 2)
    (corpus.store.import_folders()[2] / "import.json").write_text("{")
    (corpus.store.folder / "notes.json").write_text("{")
    visit(page, f"{site}/search?corpus=harmed")
    expect(page.get_by_text("import.json is damaged or missing")).to_be_visible()
    expect(page.get_by_text("notes.json is damaged")).to_be_visible()
    visit(page, f"{site}/storage?corpus=harmed")
    press(page, "Undo it")
    press(page, "Undo import 2")
    visit(page, f"{site}/search?corpus=harmed")
    expect(page.get_by_text("import.json is damaged")).to_be_hidden()
    assert len(corpus.pages()) == 1


def test_a_cancel_after_the_pages_have_landed_says_so(site, page, workspace, tmp_path):
    markup = "<p>A paragraph with <a href=/x>a link</a> in it.</p>" * 2_000
    pq.write_table(
        pa.table(
            {"url": [f"http://s{n}.example/" for n in range(1_500)], "html": [f"{n}{markup}" for n in range(1_500)]}
        ),
        tmp_path / "large.parquet",
    )
    visit(page, f"{site}/add_data?corpus=landed")
    browsing.enter(page, "Or a file, folder or pattern on this machine", str(tmp_path / "large.parquet"))
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text(re.compile("Text and links from HTML|Reference index"))).to_be_visible(timeout=240_000)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Every page had landed before you cancelled.")).to_be_visible(timeout=60_000)
    expect(page.get_by_text("Import 1: 1,500 pages (1,500 new")).to_be_visible()


def test_a_released_run_and_its_topic_names_are_shown(site, page, workspace):
    shutil.copytree(Path(__file__).parent / "stores/format-1/corpora/worked", workspace / "corpora/worked")
    visit(page, f"{site}/runs?corpus=worked")
    expect(page.get_by_text("An earlier version of Crawlscope (0.1.0) made run c386e573").first).to_be_visible()
    visit(page, f"{site}/topics?corpus=worked&tab=Topic")
    assert page.get_by_role("textbox", name="Name").input_value() in ("Boats", "Flowers")
