import unicodedata
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from crawlscope.text.tokeniser import terms_of, tokenise


def counted(texts):
    counts = tokenise([pa.array(texts, pa.string())]).counts
    terms = counts.terms.take(counts.ids).to_pylist()
    return [
        dict(zip(terms[a:b], counts.counts[a:b].tolist(), strict=True))
        for a, b in zip(counts.ends, counts.ends[1:], strict=False)
    ]


IGNORED = r"[\xad\u034f\u061c\u0640\u200c-\u200f\u2060\ufeff\p{Variation_Selector}]"


def plainly(text):
    words = regex.findall(r"[\p{L}\p{M}\p{Nd}]+", unicodedata.normalize("NFC", regex.sub(IGNORED, "", text)))
    plain = [unicodedata.normalize("NFKC", word) for word in words]
    return Counter(word.lower() for word in plain if not word.isdecimal())


@given(st.lists(st.text("abAB09 _-.\n\0éÉßяЖ\u0301किع𝐀😀", max_size=40), min_size=1, max_size=8))
def test_counts_match_a_regex_and_a_counter(texts):
    assert counted(texts) == [plainly(text) for text in texts]


@given(st.lists(st.text("ae1 \xad\u200b\u200d\ufe0f\u0640ﬁＴ１™²…ﻋ학\u1112\u1161\u11a8\u0301\u0323", max_size=40)))
def test_other_spellings_match_the_reference(texts):
    assert counted(texts) == [plainly(text) for text in texts]


def test_real_posts_match_the_reference(data):
    texts = pq.read_table(data / "20news.parquet")["text"].to_pylist()[:1_500]
    assert counted(texts) == [plainly(text) for text in texts]


def test_no_two_spellings_merge_however_long_or_many():
    words = [f"{'x' * 17}{number}" for number in range(30_000)]
    assert counted([" ".join(words)]) == [dict.fromkeys(words, 1)]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("اللغة العربية", ["اللغة", "العربية"]),
        ("東京都のiPhone", ["東京", "京都", "都の", "iphone"]),
        ("น้ำดี", ["น้ำ", "ำดี"]),
        ("ΟΔΟΣ οδος", ["οδος"]),
    ],
)
def test_other_scripts(text, terms):
    assert terms_of(text) == terms


def test_stemming_merges_forms():
    assert terms_of("running runs run", "english") == ["run"]
