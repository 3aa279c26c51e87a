"""The spellings of a word meet, in pages, queries and stop words."""

import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlscope.explore import pages, words
from crawlscope.text.normalising import normalised
from crawlscope.text.passages import normalised_batches
from crawlscope.text.stop_lists import stop_words
from crawlscope.text.tokeniser import terms_of


def decomposed(text):
    return unicodedata.normalize("NFD", text)


SPELLINGS = [
    ("infor\xadma\xadtion", "information"),
    ("ﬁnance", "finance"),
    ("Ｔｏｋｙｏ", "tokyo"),
    ("zero\u200dwidth", "zerowidth"),
    ("Auf\u200clage", "auflage"),
    ("key\u2060board", "keyboard"),
    ("𝐁𝐨𝐥𝐝", "bold"),
    ("كتـــاب", "كتاب"),
    ("ﻋﺮﺑﻲ", "عربي"),
    ("ｶﾞｽ", "ガス"),
    ("葛\U000e0100城", "葛城"),
    ("\u2f47本", "日本"),
    (decomposed("café"), "café"),
    (decomposed("학교"), "학교"),
]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        *((written, [term]) for written, term in SPELLINGS),
        ("Java™ ﬁle m² ½cup №five", ["java", "file", "m", "cup", "five"]),
        ("one\u200btwo", ["one", "two"]),
        ("cafe\xad\u0301", ["café"]),
        ("２０２４ \xad ❤\ufe0f", []),
        ("ﬁ น้ำดี", ["fi", "น้ำ", "ำดี"]),
        ("ท\u0e4d\u0e32", ["ทำ"]),
        ("محمدﷺ", ["محمد", "صلى", "الله", "عليه", "وسلم"]),
    ],
)
def test_terms_are_plainly_spelled(text, terms):
    assert terms_of(text) == terms


def test_no_character_that_changes_is_passed_over():
    characters = [chr(code) for code in range(0xE0200) if unicodedata.category(chr(code)) not in ("Cn", "Co", "Cs")]
    changing = {text for one in characters for text in (one, decomposed(one)) if normalised(text) != text}
    texts = [text + " " * 70 for text in sorted(changing)]
    assert pa.concat_arrays(normalised_batches(pa.array(texts, pa.large_string()))).to_pylist() == list(
        map(normalised, texts)
    )


PIECES = [*"e \xad’ﬁﷺｶﾞ하\u11a8\u0301\u0323\u064e\u0651\u0e38\u0e48\u0e4d\u0e32", "x" * 61, "word " * 45]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=6))
def test_normalising_passages_is_normalising_whole_texts(texts):
    sliced = pa.array(["ﬁrst", *texts, "ﬁnal"], pa.large_string())[1:-1]
    assert pa.concat_arrays(normalised_batches(sliced)).to_pylist() == [normalised(text) for text in texts]


@pytest.mark.parametrize(("language", "word"), [("fa", "نمی\u200cشود"), ("hy", "նաև"), ("hi", "का\u095eी")])
def test_listed_stop_words_are_spelled_as_terms_are(language, word):
    assert terms_of(word)[0] in stop_words(language)


@pytest.mark.parametrize(("written", "term"), SPELLINGS)
def test_a_snippet_marks_the_word_as_the_page_spells_it(written, term):
    assert words.snippet(f"A ﬂat co\xadop: {written}, it says", term) == ("A ﬂat co\xadop: ", written, ", it says")


def test_either_spelling_finds_both_pages(corpus, add):
    other, plain = (" ".join(column) for column in zip(*SPELLINGS, strict=True))
    add(url=["a.example", "b.example", "c.example"], text=[other, plain, "unrelated"])
    settings = {"min_sites": 2, "copies": "keep"}
    assert corpus.terms(**settings)["term"].to_pylist() == sorted(plain.split())
    assert corpus.view().page("a.example").text == other
    view = corpus.view(**settings)
    for written, term in SPELLINGS:
        for typed in (written, term):
            assert len(corpus.pages(words=typed, **settings)) == 2
            assert words.look_up(view, typed) == words.Word(term, words.Counts(2, 2, 2), "", [])
            assert view.terms(typed)["term"].to_pylist() == [term]
        assert {row.word for row in words.in_context(view, term)} == {written, term}
    for typed in (other, plain):
        assert corpus.result("selection", search=typed, **settings).summary["pages"] == 2
        assert len(corpus.terms(stop_word=typed.split(), **settings)) == 0


@pytest.mark.parametrize(
    ("min_length", "kept"),
    [
        (1, {"학교", "집", "東京", "猫", "มา", "да", "ab", "abc"}),
        (3, {"학교", "東京", "มา", "abc"}),
        (4, {"학교", "東京", "มา"}),
    ],
)
def test_one_length_limit_holds_for_the_vocabulary_and_for_changes(corpus, add, min_length, kept):
    add(
        url=[f"site{n}.example" for n in range(5)] * 2,
        date=["2020-01-01"] * 5 + ["2021-01-01"] * 5,
        text=["x1"] * 2 + ["x2"] * 2 + ["x3"] + ["학교 집 東京 猫 มา да ab abc"] * 5,
    )
    settings = {"min_length": min_length, "copies": "keep"}
    assert set(corpus.terms(**settings)["term"].to_pylist()) == kept
    assert set(corpus.result("changes", since="2020-06-01", **settings).table("terms")["term"].to_pylist()) == kept


def test_a_word_is_left_out_for_the_true_reason(corpus, add):
    add(text=["학교 집 東京 ab"])
    view = corpus.view(min_sites=1, stop_word=("학교", "東京"))
    assert {typed: words.look_up(view, typed).reason for typed in ("학교", "東京", "집", "ab")} == {
        "학교": "It is a stop word.",
        "東京": "It is a stop word.",
        "집": "It is shorter than 2 characters.",
        "ab": "It is shorter than 3 characters.",
    }


def test_pages_are_alike_by_terms_that_are_long_enough(corpus, add):
    add(url=["a.example", "b.example", "c.example"], text=["학교 да first", "학교 second", "да third"])
    view = corpus.view()
    assert pages.similar(view, pages.one(view, "a.example"))["title"].to_pylist() == ["학교 second"]
