"""Every page of the dashboard, driven by Streamlit's `AppTest`, with a real worker on the local engine."""

import time
from pathlib import Path

import pytest
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from crawlscope.api import Corpus, Workspace
from crawlscope.sources.sample import DATES, FASHION

ROOT = Path(__file__).parents[1]
SAVED = {"positive": [FASHION], "topics": 6, "trees": 10}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    found = Workspace(tmp_path_factory.mktemp("pages"))
    found.change_engine(engine="local")
    Corpus("sample", found.folder, "local").add_sample(n_sites=100)
    return found


@pytest.fixture
def shown(workspace, monkeypatch):
    """The corpus that the pages show."""
    monkeypatch.setenv("CRAWLSCOPE_WORKSPACE", str(workspace.folder))
    corpus = Corpus("sample", workspace.folder, "local")
    corpus.store.save_note("settings", SAVED)
    return corpus


def settled(changed):
    """Run a page until it waits for no job."""
    app = changed.run()
    while app.get("progress"):
        time.sleep(0.1)
        app.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


@pytest.fixture
def opened(shown, tmp_path, monkeypatch):
    # As under `st.App`, the folder of pages is not to take the place of `main`.
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
    (tmp_path / "pages").symlink_to(ROOT / "pages")
    (tmp_path / "main.py").write_text("import app\napp.main()\n")

    def page(name, **parameters):
        app = AppTest.from_file(tmp_path / "main.py", default_timeout=120)
        app.query_params.update({"corpus": shown.name, **parameters})
        app.session_state["going"] = (f"pages/{name}.py", {"corpus": shown.name, **parameters})
        return settled(app)

    return page


def labelled(widgets, label):
    return next(one for one in widgets if one.label == label)


def figure(app, label):
    return labelled(app.metric, label).value


def words(app):
    return " ".join(one.value for one in [*app.markdown, *app.caption, *app.info]).replace("\\", "")


TABS = {name: [] for name in "overview vocabulary features word search page runs storage add_data".split()} | {
    "history": ["Topics over time", "One page"],
    "classifier": ["Terms and mistakes", "Sweep", "Try it"],
    "topics": ["Topic", "By label", "Clusters", "Sweep"],
    "links": ["Most referenced", "New seeds"],
    "jobs": ["Plan for the current settings", "One step"],
    "collect": ["Classify a crawl"],
}


def test_every_page_is_listed():
    assert {path.stem for path in ROOT.glob("pages/*.py")} == set(TABS)


@pytest.mark.parametrize(("name", "tab"), [(name, tab) for name, tabs in TABS.items() for tab in ["", *tabs]])
def test_every_view_is_drawn_from_an_empty_cache(opened, shown, name, tab):
    if not tab:
        shown.clear_cache()
    app = opened(name, **({"tab": tab} if tab else {}))
    assert len(app.title) == 1 and not app.error and not app.warning
    assert app.title[0].value.lower().replace(" ", "_") == {"collect": "common_crawl"}.get(name, name)


@pytest.mark.parametrize("name", TABS)
def test_every_page_says_what_an_empty_corpus_lacks(opened, name):
    app = opened(name, corpus="empty")
    assert not app.error and (name in ("overview", "add_data", "collect", "jobs") or app.info)


def test_a_changed_setting_shows_the_last_result_until_the_new_one_is_there(opened, shown, workspace):
    app = opened("topics")
    labelled(app.number_input, "Passes").set_value(2_000)
    labelled(app.number_input, "Topics").set_value(400).run()
    assert app.get("progress") and "Below is the last result" in words(app) and "6 topics over" in words(app)
    (slow,) = [job for job in workspace.jobs() if job.is_active]
    labelled(app.number_input, "Passes").set_value(0)
    labelled(app.number_input, "Topics").set_value(3)
    assert "3 topics over" in words(settled(app)) and slow.refreshed().status == "cancelled"
    assert shown.saved_view().settings.changed() == {"positive": (FASHION,), "topics": 3, "trees": 10}


def test_the_pages_show_what_python_gives(opened, shown):
    view = shown.saved_view()
    assert figure(opened("vocabulary"), "Terms in the vocabulary") == f"{len(view.terms()):,}"
    assert figure(opened("classifier"), "F1") == f"{shown.classifier(**SAVED)['f1']:.3f}"
    assert figure(opened("word", word="guitar"), "Uses") == f"{view.word('guitar').counts.count:,}"
    assert opened("features").dataframe[0].value["term"][0] == view.features()["term"][0].as_py()
    shown.save_settings(since=DATES[0])
    assert figure(opened("history"), "Pages added") == str(len(shown.saved_view().changes("pages", "added")))


def test_a_url_has_the_same_referrers_on_every_page(opened, workspace, tmp_path, cli):
    (tmp_path / "links.txt").write_text("a.example t.example/\nb.example t.example\nc.example t.example/index.html\n")
    corpus = Corpus("linked", workspace.folder, "local")
    corpus.add(tmp_path / "links.txt")
    on_page, on_links = (words(opened(name, corpus="linked", url="t.example")) for name in ("page", "links"))
    assert "**2 referrers**" in on_page and "**2 referrers**" in on_links and "**1 more link**" in on_links
    assert cli(corpus, "links", "t.example", "--count", "--json") == {"referrers": len(corpus.referrers("t.example"))}


def test_a_topic_is_named_and_a_sweeps_suggestion_is_used(opened, shown):
    app = opened("topics", tab="Topic", topic="2")
    settled(labelled(app.text_input, "Name").set_value("Mine"))
    assert shown.saved_view().topic_titles()[2] == "2 · Mine"
    app = opened("classifier", tab="Sweep", vary="trees")
    labelled(app.text_input, "Values").set_value("1, 30")
    settled(labelled(app.button, "Run the sweep").click())
    settled(labelled(app.button, "Use it").click())
    assert shown.saved_view().settings.trees == 30


def test_pages_are_labelled_from_a_search_and_from_their_own_view(opened, workspace, tmp_path):
    (tmp_path / "a.csv").write_text("url,text\na.example/blog/1,one\na.example/2,two\n")
    corpus = Corpus("unlabelled", workspace.folder, "local")
    corpus.add(tmp_path / "a.csv")
    app = opened("search", corpus="unlabelled", prefix="/blog")
    labelled(app.text_input, "New label").set_value("Blog")
    settled(labelled(app.button, "Only label").click())
    assert corpus.pages()["labels"].to_pylist() == [["Other"], ["Blog"]]
    app = opened("page", corpus="unlabelled", url="a.example/2")
    labelled(app.multiselect, "Labels").set_value(["Blog"])
    settled(labelled(app.button, "Save").click())
    assert corpus.pages()["labels"].to_pylist() == [["Blog"], ["Blog"]]


def test_any_step_shows_its_settings_and_tables(opened, shown):
    app = opened("jobs", tab="One step", step="forest")
    settled(labelled(app.number_input, "Trees").set_value(3))
    assert len(settled(labelled(app.selectbox, "Table").set_value("trees")).dataframe[0].value) == 3


def test_storage_sets_the_caches_limit(opened, shown):
    settled(labelled(opened("storage").number_input, "Limit in MB").set_value(700))
    assert shown.space().results_limit_mb == 700
