"""Everything about one word."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from crawlscope import tables
from crawlscope.explore import pages, postings, texts
from crawlscope.explore.arguments import at_most, one_of
from crawlscope.explore.reader import Reader
from crawlscope.models.features import Features
from crawlscope.text.catalog import Catalog
from crawlscope.text.normalising import normalised
from crawlscope.text.selection import Selection
from crawlscope.text.totals import Totals
from crawlscope.text.vocabulary import Vocabulary, length_needed

_AROUND_CHARS = 110


@dataclass(frozen=True)
class Counts:
    sites: int
    pages: int
    count: int


@dataclass(frozen=True)
class Word:
    """`reason` says why the word is outside the vocabulary, and `near` then has terms that are in it."""

    term: str
    counts: Counts | None
    reason: str
    near: list[str]


@dataclass(frozen=True)
class Company:
    """What goes with a term: related terms, `labels` (label, pages, share) and `sites` (site, pages)."""

    related: list[str]
    labels: pa.Table
    sites: pa.Table


@dataclass(frozen=True)
class Use:
    """A term on a page, with the text before and after it."""

    url: str
    before: str
    word: str
    after: str


def terms(view: Reader, containing: str = "", limit: int = 0) -> pa.Table:
    """The vocabulary, the most widespread term first. A limit of 0 gives all."""
    sql = "from {terms} where contains(term, lower(?)) limit ?"
    return tables.select(
        sql, [normalised(containing).strip(), at_most(limit)], terms=view.get(Vocabulary).terms_table.files
    )


def features(view: Reader, containing: str = "", signals: str = "", limit: int = 0) -> pa.Table:
    """Terms by chi-square, for all classes or for the one that they signal. A limit of 0 gives all."""
    if signals:
        signals = one_of(view.get(Features).names, signals, "class")
    return tables.select(
        "from {terms} where contains(term, lower(?)) and ? in ('', signals) limit ?",
        [normalised(containing).strip(), signals, at_most(limit)],
        terms=view.get(Features).features_table.files,
    )


def look_up(view: Reader, typed: str) -> Word:
    """The term that a typed word stands for, with its counts."""
    held = postings.terms_in(view, typed)
    if not held:
        return Word(typed, None, "It holds no term. A term has letters; numbers and punctuation are not counted.", [])
    term, settings, vocabulary = held[0], view.settings, view.get(Vocabulary).terms_table.files
    sql = "select sites, pages, count from {terms} where term = ?"
    rows = tables.select(sql, [term], terms=view.get(Totals).terms_table.files).to_pylist()
    counts = Counts(**rows[0]) if rows else None
    if len(tables.select(sql, [term], terms=vocabulary)):
        return Word(term, counts, "", [])
    unit = view.get(Selection).unit
    if counts is None:
        reason = "No selected page holds it."
    elif counts.sites < settings.min_sites:
        units = unit if counts.sites == 1 else f"{unit}s"
        reason = f"It is on {counts.sites} {units}, and the vocabulary needs {settings.min_sites}."
    elif len(term) < (needed := _length_needed(term, settings.min_length)):
        reason = f"It is shorter than {needed} characters."
    else:
        reason = "It is a stop word."
    near = tables.select(
        """select term from (select term, sites, jaro_winkler_similarity(term, ?) as likeness from {terms})
           where likeness > 0.8 order by likeness desc, sites desc limit 8""",
        [term],
        terms=vocabulary,
    )
    return Word(term, counts, reason, near["term"].to_pylist())


def _length_needed(term: str, min_length: int) -> int:
    return tables.select(f"select {length_needed(min_length)} from (select ? as term)", [term])[0][0].as_py()


def company(view: Reader, term: str, limit: int = 15) -> Company:
    """A term's related words, and the labels and sites whose pages hold it most."""
    term = postings.term_for(view, term)
    return Company(_related(view, term), *_spread(view, term, limit))


def _related(view: Reader, term: str) -> list[str]:
    """The terms that most often share its pages, against how common they are."""
    strengths: Counter[str] = Counter()
    for row, _ in postings.entries(view, term):
        strengths.update(dict(zip(row["related"], row["strength"], strict=True)))
    return [other for other, _ in strengths.most_common(15)]


def _spread(view: Reader, term: str, limit: int) -> tuple[pa.Table, pa.Table]:
    """The labels with the highest share of pages that hold the term, and the sites with the most such pages."""
    holding = tables.select(
        "select site, labels from {catalog} semi join (from {members} semi join {found} using (example)) using (page)",
        catalog=view.get(Catalog).pages_table.files,
        members=view.get(Selection).members_table.files,
        found=postings.of_term(view, term),
    )
    by_label = tables.select(
        """select label, n as pages, n / pages as share from {labels}
           join (select label, count(*) as n from (select unnest(labels) as label from {holding}) group by 1)
               using (label)
           order by n / (pages + 20) desc, label limit ?""",
        [at_most(limit)],
        holding=holding,
        labels=view.get(Catalog).labels_table.files,
    )
    sql = "select site, count(*) as pages from {holding} where site is not null group by 1 order by 2 desc, 1 limit ?"
    return by_label, tables.select(sql, [at_most(limit)], holding=holding)


def _first_use(text: str, term: str) -> tuple[int, int]:
    """Where a term, or a word that starts as a stem does, first starts and ends, however the text spells it."""
    word, plain = re.escape(term), normalised(text)
    patterns = (rf"\b{word}\b", rf"\b{re.escape(term[:-1] or term)}\w*", word)
    found = next(filter(None, (re.search(pattern, plain, re.IGNORECASE) for pattern in patterns)), None)
    if found is None:
        return 0, 0
    if plain == text:
        return found.span()
    return _place_as_written(text, found.start()), _place_as_written(text, found.end())


def _place_as_written(text: str, plain_place: int) -> int:
    """The last place in a text that has no more than `plain_place` characters before it once they are normalised."""
    return bisect_right(range(len(text) + 1), plain_place, key=lambda place: len(normalised(text[:place]))) - 1


def snippet(text: str, term: str) -> tuple[str, str, str]:
    """The text before, of and after the first use of a term, as the page spells it."""
    start, end = _first_use(text, term)
    before, after = text[max(0, start - _AROUND_CHARS) : start], text[end : end + _AROUND_CHARS]
    before = "…" + before.split(" ", 1)[-1] if start > _AROUND_CHARS else before
    after = after.rsplit(" ", 1)[0] + "…" if end + _AROUND_CHARS < len(text) else after
    return re.sub(r"\s+", " ", before), text[start:end], re.sub(r"\s+", " ", after)


def in_context(view: Reader, term: str, limit: int = 8) -> list[Use]:
    """The pages that use the term most, no two of them copies, each with a snippet."""
    term = postings.term_for(view, term)
    best = postings.of_term(view, term).sort_by([("count", "descending")])[: at_most(limit)]
    rows = view.get(Selection).examples_table.sorted.take(best["example"].to_numpy(), ["page", "content"])
    found = pages.described(
        view, rows.append_column("text", pa.array(texts.counted_texts(view, rows), pa.string()))
    ).to_pylist()
    return [Use(row["url"], *snippet(row["text"], term)) for row in found]
