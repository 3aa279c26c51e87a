"""Importing, undoing and deleting in real Chromium."""

import pytest
from playwright.sync_api import expect

import browsing
from browsing import press, settle, visit
from crawlscope.api import Corpus
from crawlscope.runs import jobs
from crawlscope.store.workspace import corpus_names


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def site(browser, workspace):
    with browsing.dashboard(workspace, "--engine", "local") as (address, _):
        yield address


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
    assert {one.status for one in jobs.listing(workspace) if one.corpus == "busy"} == {"cancelled"}
    assert not corpus.store.folder.exists()
