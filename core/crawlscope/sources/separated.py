"""Splitting CSV and its like into cells, by the separator that makes the best table of the first rows."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from crawlscope.errors import InputError
from crawlscope.sources import headers, limits, roles
from crawlscope.sources.cells import Look
from crawlscope.sources.headers import Cells
from crawlscope.store.skips import Skips

SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # For a table of one column, whose cells may hold any of the others.
_REGULAR_SHARE = 0.6

csv.field_size_limit(limits.RECORD_BYTES)


def rows_of(lines: Iterator[str], name: str, chosen: Mapping[str, str], skips: Skips) -> Iterator[tuple[int, Cells]]:
    """A file's rows, each with the number of its first line."""
    first = next(lines, "")
    if "\0" in first:
        raise InputError(f"{name} is not text in a known encoding. If it is UTF-16, set --encoding to utf-16-le.")
    lines = itertools.chain([first], lines)
    heads = {}
    for separator in SEPARATORS:
        lines, trial = itertools.tee(lines)
        rows = headers.filled(_parsed(trial, separator, name, Skips()))
        head = [cells for _, cells in itertools.islice(rows, headers.SEARCH_ROWS)]
        if head and roles.count_known(head[0], chosen) >= 2:
            return _parsed(lines, separator, name, skips)
        if head:
            heads[separator] = head
    fits = {separator: _fit(head, chosen) for separator, head in heads.items()}
    best = max(fits, key=lambda separator: fits[separator], default=",")
    has_one_column = best in fits and fits[best].n_columns == 1
    return _parsed(lines, _NO_SEPARATOR if has_one_column else best, name, skips)


class _Fit(NamedTuple):
    """How good a table one separator makes. Fits are compared in this order, the weightiest evidence first."""

    opens_with_a_name: bool
    n_known_names: int  # One alone counts as none, as it may be a title.
    has_name_or_addresses: bool
    is_regular: bool
    earliness: int
    n_columns: int


def _fit(head: list[Cells], chosen: Mapping[str, str]) -> _Fit:
    start = headers.find_start(head, chosen)
    table = head[start.index :]
    n_columns = len(table[0])
    n_known = roles.count_known(table[0], chosen) if start.is_header else 0
    is_regular = n_columns > 1 and sum(len(row) == n_columns for row in table) >= _REGULAR_SHARE * len(head)
    return _Fit(
        opens_with_a_name=is_regular and start.index == 0 and n_known > 0,
        n_known_names=n_known if n_known >= 2 else 0,
        has_name_or_addresses=n_known > 0 or Look.ADDRESS in headers.column_looks(table[start.is_header :]),
        is_regular=is_regular,
        earliness=-start.index,
        n_columns=n_columns,
    )


def _parsed(lines: Iterable[str], separator: str, name: str, skips: Skips) -> Iterator[tuple[int, Cells]]:
    """Rows with their line numbers. A quote that never closes costs its own line, not those after it."""
    taken: list[tuple[int, str]] = []
    again: list[tuple[int, str]] = []  # Lines that such a quote had swallowed, the next one last.
    numbered = enumerate(lines, 1)

    def feed() -> Iterator[str]:
        while entry := again.pop() if again else next(numbered, None):
            taken.append(entry)
            yield entry[1]

    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                yield taken[0][0], row
                taken.clear()
            return
        except csv.Error:
            (number, line), *rest = taken
            if cells := _line_alone(line, separator, is_open=bool(rest) or line.count('"') % 2 == 1):
                yield number, cells
            else:
                skips.add("a quote is not closed", f"{name}, row {number}")
            again += reversed(rest)
            taken.clear()


def _line_alone(line: str, separator: str, is_open: bool) -> Cells:
    """A line that is not standard CSV. Spark puts a backslash before a quote, and many TSV files quote nothing."""
    if '\\"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, escapechar="\\", doublequote=False, strict=True))
    if not is_open:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split("\t") if separator == "\t" else []
