"""Reading the word index."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from crawlscope import sorted_table, tables
from crawlscope.explore.reader import Reader
from crawlscope.tables import Row
from crawlscope.text.selection import Selection
from crawlscope.text.tokeniser import terms_of, tokenise
from crawlscope.text.totals import Totals
from crawlscope.text.vocabulary import long_enough
from crawlscope.text.word_index import WordIndex

TELLING_TERMS = 20
MIN_TELLING_LENGTH = 3


def terms_in(view: Reader, text: str) -> list[str]:
    return terms_of(text, view.settings.stem)


def term_for(view: Reader, word: str) -> str:
    """The term that a word is counted under. A term stands for itself, although stemming it again might change it."""
    held = terms_in(view, word)
    if not held or held[0] == word:
        return word
    is_term = len(tables.select("from {terms} where term = ?", [word], terms=view.get(Totals).terms_table.files))
    return word if is_term else held[0]


def entries(view: Reader, term: str) -> Iterator[tuple[Row, sorted_table.SortedTable]]:
    """For each shard that has the term, its row of the index and the shard's postings."""
    index = view.get(WordIndex)
    for terms, postings in zip(index.terms_table.files, index.postings_table.files, strict=True):
        for row in sorted_table.opened([terms]).find("term", term):
            yield row, sorted_table.opened([postings])


def of_term(view: Reader, term: str) -> pa.Table:
    empty = pa.schema({"example": pa.int32(), "count": pa.int32()}).empty_table()
    return pa.concat_tables(
        [empty, *(table.rows(range(row["start"], row["end"])) for row, table in entries(view, term))]
    )


def examples_with(view: Reader, words: str) -> pa.Table:
    """The examples that hold all the words, with how often they do."""
    terms = terms_in(view, words) or [""]
    return tables.select(
        "select example, sum(count)::bigint as mentions from {postings} group by example having count(*) = ?",
        [len(terms)],
        postings=pa.concat_tables(of_term(view, term) for term in terms),
    )


def resembling(view: Reader, text: str) -> pa.Table:
    """Examples by the share that they hold of the text's most telling terms, which are those of highest TF-IDF."""
    counts = tokenise([pa.array([text])], view.settings.stem).counts
    telling = tables.select(
        f"""select term, (1 + ln(own.count)) * ln(1 + ? / pages) as weight from {{terms}} join {{own}} own using (term)
            where sites > 1 and {long_enough(MIN_TELLING_LENGTH)} order by weight desc, term limit ?""",
        [view.get(Selection).examples, TELLING_TERMS],
        terms=view.get(Totals).terms_table.files,
        own=pa.table({"term": counts.terms.take(counts.ids), "count": counts.counts}),
    )
    found = [of_term(view, term)["example"].to_numpy() for term in telling["term"].to_pylist()]
    examples, places = np.unique(np.concatenate([np.empty(0, np.int32), *found]), return_inverse=True)
    weights = telling["weight"].to_numpy()
    scores = np.bincount(places, np.repeat(weights / (weights.sum() or 1), [len(one) for one in found]))
    best = np.argsort(-scores, kind="stable")[:100]
    return pa.table({"example": examples[best], "similarity": scores[best].astype(float)})
