"""Finding a table's header among its first rows, and the records below it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from crawlscope.errors import InputError
from crawlscope.sources import roles, streams
from crawlscope.sources.cells import Look, look_of, look_of_column
from crawlscope.store.skips import Skips

Cells = list[str]
Record = tuple[int, dict[str, str], int]  # A row's number in its file, its cells by column, and their length.
SEARCH_ROWS = 30
UNDECODED = "bytes that are not text in the file's encoding (name it with --encoding)"
_FENCE = re.compile(r"`{3,}\w*")
_NOT_PAGES = ("javascript:", "mailto:", "tel:")
# Archives Unleashed writes its parts without a header.
_UNLEASHED = (
    "crawl_date last_modified_date domain url mime_type_web_server mime_type_tika language content",
    "crawl_date domain url mime_type_web_server mime_type_tika language content",
    "crawl_date src_domain dest_domain count",
    "crawl_date src dest anchor",
)
_UNLEASHED_LOOKS = {"count": Look.NUMBER} | dict.fromkeys("url src dest src_domain dest_domain".split(), Look.ADDRESS)


@dataclass(frozen=True)
class Start:
    """Where a table begins among a file's first rows: at its header or, if it has none, at its first record."""

    index: int
    is_header: bool


def filled(rows: Iterable[tuple[int, Cells]]) -> Iterator[tuple[int, Cells]]:
    """The numbered rows that are not empty, with their cells trimmed."""
    for number, row in rows:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def column_looks(rows: list[Cells]) -> list[Look]:
    return [look_of_column(column) for column in itertools.zip_longest(*rows, fillvalue="")]


def find_start(head: list[Cells], chosen: Mapping[str, str]) -> Start:
    """A table begins at its first full-width row, unless a row of known names has only titles above it."""
    width = _usual_width(head)
    if roles.count_known(head[0], chosen) >= 2 and _width(head[0]) >= width and "://" not in "".join(head[0]):
        return Start(0, is_header=True)

    def is_data(index: int) -> bool:
        return _is_data(head[index], head[index + 1 :] or [head[index]], chosen)

    def opens_table(index: int) -> bool:
        row = head[index]
        return not _is_fence(row) and (_width(row) >= width or (_width(row) > 1 and is_data(index)))

    first = next(filter(opens_table, range(len(head))), 0)
    named = [index for index, row in enumerate(head) if roles.count_known(row, chosen) >= 2]
    for index in sorted(named, key=lambda index: _width(head[index]) < width):
        if not is_data(index) and not _holds_records(head[first:index], head[index + 1 :], chosen):
            return Start(index, is_header=True)
    return Start(first, is_header=not is_data(first))


def _width(row: Cells) -> int:
    """How far a row's filled cells reach. A spreadsheet pads a title with empty ones."""
    return max(place for place, cell in enumerate(row, 1) if cell)


def _usual_width(head: list[Cells]) -> int:
    rows = [row for row in head if not _is_fence(row)] or head
    widths = Counter(map(_width, rows[len(rows) // 2 :]))  # The later half is clear of titles.
    return max(widths, key=lambda width: (widths[width], width))


def _is_fence(row: Cells) -> bool:
    return len(row) == 1 and bool(_FENCE.fullmatch(row[0]))


def _is_data(row: Cells, below: list[Cells], chosen: Mapping[str, str]) -> bool:
    """Whether a row looks like those below it. A name does not look like its column's addresses, dates or prose."""
    alike, unlike = [], []
    for cell, column in zip(row, itertools.zip_longest(*below, fillvalue=""), strict=False):
        look = look_of_column(column)
        if cell and look not in (Look.WORDS, Look.MISSING):
            # A name such as `page.url` looks like a host, but not like the whole URLs below it.
            is_dotted_name = look is Look.ADDRESS and not _is_url(cell) and any(map(_is_url, column))
            if look_of(cell) is look and not is_dotted_name:
                alike.append(look)
            else:
                unlike.append(look)
    n_known = roles.count_known(row, chosen)
    if any(map(_is_url, row)):
        return not (n_known and Look.ADDRESS in unlike)
    if n_known >= 2:
        return False
    if n_known or Look.ADDRESS in unlike:
        alike = [look for look in alike if look is not Look.NUMBER]  # Columns may be named by years.
    return len(alike) >= max(len(unlike), 1)


def _is_url(cell: str) -> bool:
    return "://" in cell and look_of(cell) is Look.ADDRESS


def _holds_records(above: list[Cells], below: list[Cells], chosen: Mapping[str, str]) -> bool:
    """Whether the rows above a would-be header belong to the same table as those below it."""
    if not above:
        return False
    if all(len(row) == 1 for row in below):  # Nothing below bears it out.
        return True
    looks, width = column_looks(below), max(_usual_width(below), 2)
    if _width(above[0]) >= width and roles.count_known(above[0], chosen) and Look.ADDRESS not in looks:
        return True  # The table has a header already.
    for index, row in enumerate(above):
        if _width(row) >= width:
            matches = all(look_of(cell) is look for cell, look in zip(row, looks, strict=False) if cell)
            if _is_data(row, below, chosen) or (matches and index > 0):
                return True
    return False


def _names_without_header(rows: list[Cells]) -> Cells:
    """The names of Archives Unleashed's layout that fits the rows, or else blanks."""
    # A link may lead to a script or a mail address, and is a link all the same.
    looks = column_looks([["" if cell.startswith(_NOT_PAGES) else cell for cell in row] for row in rows])
    first = rows[0]
    if not re.fullmatch(r"\d{8}|\d{14}", first[0]):
        return [""] * len(looks)
    for names in map(str.split, _UNLEASHED):
        if len(names) != len(first) or ("src_domain" in names and _is_url(first[1])):
            continue
        if all(_UNLEASHED_LOOKS.get(name, look) is look for name, look in zip(names, looks, strict=False)):
            return names
    return [""] * len(looks)


def _has_row_names(header: Cells, rows: list[Cells]) -> bool:
    """R writes each row's number first, and no name for that column."""
    return bool(rows) and all(len(row) == len(header) + 1 and row[0].isdigit() and row[-1] for row in rows)


def records(rows: Iterable[tuple[int, Cells]], name: str, chosen: Mapping[str, str], skips: Skips) -> Iterator[Record]:
    """The rows of the table in a file or sheet, by column name."""
    numbered = filled(rows)
    head = list(itertools.islice(numbered, SEARCH_ROWS))
    if not head:
        return
    grid = [cells for _, cells in head]
    start = find_start(grid, chosen)
    header = grid[start.index] if start.is_header else _names_without_header(grid[start.index :])
    if start.is_header and _has_row_names(header, grid[start.index + 1 :]):
        header = ["", *header]
    if not streams.is_decoded("".join(header)):
        raise InputError(f"{name} has a header with {UNDECODED}.")
    if not all(map(_is_fence, grid[: start.index])):
        skips.notes.append(f"{name}: the table starts at row {head[start.index][0]}. What is above it was passed over.")
    names = [cell if cell and cell not in header[:i] else f"column {i + 1}" for i, cell in enumerate(header)]
    # In a table of one column, a fence or the column's name may well be a text.
    drops_fences = len(names) > 1 or any(map(_is_fence, grid[: start.index]))
    for number, cells in itertools.chain(head[start.index + start.is_header :], numbered):
        joined = "".join(cells)
        if any(cells[len(names) :]):
            skips.add("more cells than the header has columns", f"{name}, row {number}")
        elif not streams.is_decoded(joined):
            skips.add(UNDECODED, f"{name}, row {number}")
        elif cells == header and len(names) > 1:
            skips.add("the header again", f"{name}, row {number}")
        elif not (drops_fences and _is_fence(cells)):
            yield number, dict(itertools.zip_longest(names, cells[: len(names)], fillvalue="")), len(joined)
