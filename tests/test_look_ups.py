"""A view's look-ups, given slips and other spellings."""

import dataclasses

import pytest

from crawlscope.api import Declared, InputError, MissingDataError, PageQuery, Step
from crawlscope.explore import captures
from crawlscope.runs import registry
from crawlscope.settings import setting
from crawlscope.sources.sample import DATES


@pytest.fixture(scope="module")
def view(sample):
    return sample.view(positive="Shopping", topics=4, trees=10, since=DATES[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda view: view.reference_index(-1), "limit must be"),
        (lambda view: view.terms(limit=-1), "limit must be"),
        (lambda view: view.referrers("social.example", limit=-1), "limit must be"),
        (lambda view: view.importances(-1), "limit must be"),
        (lambda view: view.curves("balanced"), "share must be one of natural, even"),
        (lambda view: view.at_threshold("even", 50), "from 0 to 1"),
        (lambda view: view.changed(positive=[]).curves("even"), "Only a two-class model"),
        (lambda view: view.features(signals="Shops"), "class must be one of the rest, Shopping"),
        (lambda view: view.topic_terms(3, -1), "no topic -1; the model has 4"),
        (lambda view: view.typical_of_topic(5), "no topic 5"),
        (lambda view: view.count_pages(PageQuery(cluster=99)), "no cluster 99"),
        (lambda view: view.similar_pages("nowhere.example"), "no page nowhere.example"),
        (lambda view: view.changes("pages", "new"), "one of added, gone"),
        (lambda view: view.changed(since=DATES[1], as_of=DATES[0]).changes(), "lies after the as-of date"),
        (lambda view: view.allows("topic"), "no step 'topic'"),
    ],
)
def test_a_slip_gets_a_message(view, call, message):
    with pytest.raises(InputError, match=message):
        call(view)


def test_a_word_a_class_and_a_page_can_be_given_as_people_type_them(view):
    assert view.word_company("Guitar") == view.word_company("guitar") and view.word_company("Guitar").related
    assert view.word_in_context("Guitar") == view.word_in_context("guitar") != []
    assert view.topics_of_word("Guitar").to_pylist() == view.topics_of_word("guitar").to_pylist() != []
    stemmed = view.changed(stem="english")
    assert stemmed.word_company("recipes").related == stemmed.word_company("recip").related != []
    assert set(view.features(signals="shopping")["signals"].to_pylist()) == {"Shopping"}
    page = view.page(view.find_pages(PageQuery(label="Shopping"), 1)["url"][0].as_py())
    assert view.score_page(page.url) == view.score_page(page)
    assert len(view.word_company("guitar", 0).sites) > len(view.word_company("guitar").sites) == 15


def test_filters_narrow_the_pages_that_are_listed_and_labelled(corpus, add):
    add(url=["a.example/p/1", "a.example/p/2", "b.example/q"], text=["red cart", "red ball", "cart"], label=list("ABB"))
    assert corpus.pages(only_label="B")["text"].to_pylist() == ["red ball", "cart"]
    assert corpus.label("New", prefix="/p", search="cart") == 1
    assert corpus.pages()["labels"].to_pylist() == [["New"], ["B"], ["B"]]
    with pytest.raises(InputError, match="not both"):
        corpus.label("New", url="b.example/q", prefix="/p")


def test_a_corpus_that_is_not_there_takes_no_limit_and_has_no_seeds(corpus):
    with pytest.raises(InputError, match="no corpus 'default'"):
        corpus.limit_cache(5)
    with pytest.raises(MissingDataError, match="No crawl"):
        corpus.last_seeds()
    assert not corpus.exists()


def test_a_setting_cannot_take_anothers_name(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Smoothing(Declared):
        alpha: float = setting(1.0, "classifier", "Smoothing", "Added to each count.")

    class Bayes(Step):
        name, own_settings = "bayes", Smoothing

    monkeypatch.setattr(registry, "_LISTED", [*registry._LISTED, Bayes])
    with pytest.raises(TypeError, match="declared twice, so choose others: alpha"):
        registry._all_settings()


def test_changes_can_end_at_a_date_and_a_label_column_must_exist(view):
    assert view.changed(as_of=DATES[1]).changes("pages", "added") == view.changes("pages", "added")
    with pytest.raises(InputError, match="No import has a column 'grade'"):
        view.changed(label_column="grade").features()
    assert view.changed(label_column="grade").referrers("social.example").total


def test_a_label_does_not_choose_others_that_start_as_it_does(corpus, add):
    add(url=["a.example", "b.example", "c.example"], text=["one", "two", "three"], label=["Art", "Art/Oil", "Arts"])
    assert corpus.pages(only_label="art")["text"].to_pylist() == ["one", "two"]


def test_a_long_change_is_shown_whole_and_a_short_one_by_word():
    before, after = "one two three", "one 2 three"
    assert [kind for kind, _ in captures.differences(before, after)] == ["same", "removed", "added", "same"]
    more = " word" * captures.MAX_COMPARED_WORDS
    assert [kind for kind, _ in captures.differences(before + more, after + more)] == ["removed", "added"]
