"""The import form in real Chromium."""

import pytest
from playwright.sync_api import expect

from browsing import enter, press, settle, visit
from crawlscope.api import Corpus
from crawlscope.runs import jobs

PATH_FIELD = "Or a file, folder or pattern on this machine"


@pytest.fixture
def corpus(site, page, workspace, request):
    """An empty corpus, whose form is open."""
    made = Corpus(request.node.name[5:40].strip("_"), workspace, "local")
    visit(page, f"{site}/add_data?corpus={made.store.name}")
    return made


def upload(page, *named):
    given = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in named]
    page.locator("input[type=file]").set_input_files(given)
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_enabled(timeout=120_000)
    settle(page)


def choose(page, role, column, picker=0):
    page.get_by_role("combobox", name=role).nth(picker).click()
    page.get_by_role("option", name=column, exact=True).click()
    settle(page)


def pages_of(corpus):
    return [(row["url"], row["text"], row["labels"]) for row in corpus.pages().to_pylist()]


def test_each_upload_has_a_picker_whose_choices_are_used(page, corpus):
    upload(
        page,
        ("t.csv", "Page #,Page,Page Copy,Category\n1,a.example,apple,Wrong\n"),
        ("t.csv", "url,label,Page\na.example,Fruit,b.example\n"),
    )
    expect(page.get_by_test_id("stDataFrame")).to_have_count(2)
    expect(page.get_by_text("t (2).csv", exact=True)).to_be_visible()
    choose(page, "URL", "Page")
    choose(page, "Text", "Page Copy")
    choose(page, "Label", "None")
    press(page, "Import")
    assert pages_of(corpus) == [("a.example", "apple", ["Fruit"])]
    expect(page.get_by_role("link", name="See the overview")).to_be_in_viewport()


def test_rows_become_links_if_the_picker_says_so(page, corpus):
    upload(page, ("t.csv", "url,text,Leads to\na.example,Go,b.example\n"))
    page.get_by_text("a link", exact=True).click()
    expect(page.get_by_text("Choose the columns of the links' source and target.")).to_be_visible()
    choose(page, "Source", "url")
    choose(page, "Target", "Leads to")
    press(page, "Import")
    assert corpus.referrers("b.example") == ["a.example"]


def test_an_upload_does_not_go_into_the_next_corpus(page, corpus, workspace, tmp_path):
    upload(page, ("first.csv", "url,text\na.example,apple\n"))
    press(page, "Import")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    (tmp_path / "second.csv").write_text("url,text\nb.example,pear\n")
    enter(page, PATH_FIELD, tmp_path / "second.csv")
    enter(page, "Into the corpus", "next")
    press(page, "Import")
    assert pages_of(Corpus("next", workspace, "local")) == [("b.example", "pear", [])]
    expect(page.get_by_label(PATH_FIELD)).to_be_empty()


@pytest.mark.parametrize("n_files", [2, 25])
def test_a_picker_serves_a_folders_like_tables(page, site, workspace, tmp_path, n_files):
    for n in range(n_files):
        (tmp_path / f"{n}.csv").write_text(f"url,text,Better\ns{n}.example,apple,pear\n")
    visit(page, f"{site}/add_data?corpus=folder{n_files}")
    enter(page, PATH_FIELD, tmp_path)
    choose(page, "Text", "Better")
    press(page, "Import")
    assert Corpus(f"folder{n_files}", workspace, "local").pages()["text"].to_pylist() == ["pear"] * n_files


def test_messages_name_controls_and_uploads_not_flags_and_paths(page, corpus, workspace):
    for name, text, advice in (
        ("dates.csv", "url,text,date\na.example,apple,01/02/2024\n", "Set “Date order” to day-first"),
        ("odd.csv", "where,what\nhome,hello\n", "Say which holds what with the column picker"),
        ("urls.txt", "http://a.example/\nhttp://b.example/\n", "give the file to the Common Crawl page"),
    ):
        upload(page, (name, text))
        expect(page.get_by_test_id("stAlertContentWarning")).to_contain_text(advice)
        press(page, "Import")
        error = page.get_by_test_id("stAlertContentError")
        expect(error).to_contain_text(advice)
        expect(error).to_be_in_viewport()
        assert error.inner_text().startswith(name) and str(workspace) not in error.inner_text()


def test_a_path_that_cannot_be_read_gives_a_message(page, corpus, tmp_path):
    for path, message in ((tmp_path / "none*.csv", "There is no file"), ("x" * 300, "x" * 30)):
        enter(page, PATH_FIELD, path)
        expect(page.get_by_test_id("stAlertContentError")).to_contain_text(message)
        expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()


def test_the_base_url_goes_with_one_import(page, corpus, workspace):
    upload(page, ("a.html", "<p>apple</p>"))
    enter(page, "Base URL", "https://example.org/docs/")
    press(page, "Import")
    assert jobs.listing(workspace)[0].arguments["options"]["base_url"] == "https://example.org/docs/"
    expect(page.get_by_label("Base URL", exact=True)).to_be_empty()
