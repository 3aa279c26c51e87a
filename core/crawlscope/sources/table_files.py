"""Tables as people save them: Parquet, CSV, Excel and JSON, read in batches."""

import csv
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from crawlscope.errors import InputError
from crawlscope.sources import limits, roles, streams
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.store.skips import Skips

Rows = tuple[pa.Table, Sequence[int]]  # A batch, and each row's number in its file.
BATCH_ROWS = 20_000
BATCH_BYTES = 8 << 20
_HEADER_SEARCH_ROWS = 30
_UNDECODED = "bytes that are not text in the file's encoding (name it with --encoding)"

csv.field_size_limit(limits.RECORD_BYTES)


def read_parquet(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[Rows]:
    try:
        with stream.on_disk() as path, pq.ParquetFile(path) as file:
            done = 0
            for group in range(file.num_row_groups):
                facts = file.metadata.row_group(group)
                stream.allowance.spend(facts.total_byte_size)
                n_rows = min(1 << 16, max(1, facts.num_rows * BATCH_BYTES // max(facts.total_byte_size, 1)))
                for batch in file.iter_batches(n_rows, [group]):
                    yield pa.table(batch), range(done + 1, done + 1 + len(batch))
                    done += len(batch)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"{name} is not a whole Parquet file: {error}") from None


def read_separated(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[Rows]:
    lines = streams.lines(stream.text(options.encoding), name)
    head = list(itertools.islice(lines, _HEADER_SEARCH_ROWS))
    if any("\0" in line for line in head[:1]):
        raise InputError(f"{name} is not text in a known encoding. If it is UTF-16, say --encoding utf-16-le.")

    def fit(separator: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in head]
        return max((_recognised(row, options) for row in rows), default=0), max(map(len, rows[:3]), default=0)

    separator = max(",\t;|", key=fit)
    rows = _parsed(itertools.chain(head, lines), separator, name, skips)
    yield from _below_header(rows, name, options, skips)


def _parsed(lines: Iterable[str], separator: str, name: str, skips: Skips) -> Iterator[tuple[int, list[str]]]:
    """Rows with their line numbers. A quote that never closes costs its own line, not those after it."""
    taken: list[tuple[int, str]] = []
    numbered: Iterator[tuple[int, str]] = enumerate(lines, 1)

    def feed() -> Iterator[str]:
        for entry in numbered:
            taken.append(entry)
            if not entry[1].startswith("```"):
                yield entry[1]

    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                yield taken[0][0], row
                taken.clear()
            return
        except csv.Error:
            (number, line), *rest = taken
            if rest or line.count('"') % 2:
                skips.add("a quote is not closed", f"{name}, row {number}")
            else:
                yield number, next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            numbered = itertools.chain(rest, numbered) if rest else numbered
            taken.clear()


def read_spreadsheet(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[Rows]:
    """Every sheet that has known columns; if none has, the first, so that the user sees its columns."""
    try:
        with stream.on_disk() as path:
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as parts:
                    n_bytes = sum(part.file_size for part in parts.infolist())
                _refuse_if_large(n_bytes, name, "Save it as CSV.")
                stream.allowance.spend(n_bytes)
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} cannot be read as a spreadsheet: {error}") from None
    grids = {title: [[_cell(value) for value in row] for row in rows] for title, rows in sheets.items() if rows}
    known = [t for t, rows in grids.items() if any(_recognised(row, options) for row in rows[:_HEADER_SEARCH_ROWS])]
    for title, rows in grids.items():
        if title in (known or list(grids)[:1]):
            yield from _below_header(enumerate(rows, 1), name, options, skips)
        else:
            skips.add("a sheet with no known columns", f"{name}, sheet {title}")


def _cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)


def _recognised(row: list[str], options: ImportOptions) -> int:
    return len(roles.recognise([cell for cell in row if len(cell) < 80], options.columns))


def _below_header(
    rows: Iterator[tuple[int, list[str]]], name: str, options: ImportOptions, skips: Skips
) -> Iterator[Rows]:
    """Find the header, which a title may precede, and batch the rows below it."""
    filled = ((n, cells) for n, row in rows if any(cells := [cell.strip() for cell in row]))
    head = list(itertools.islice(filled, _HEADER_SEARCH_ROWS))
    if not head:
        return
    first = head[0][1]
    if len(first) in roles.HEADERLESS and re.fullmatch(r"\d{8}|\d{14}", first[0]):
        start, header = 0, roles.HEADERLESS[len(first)].split()
    else:
        best = max(range(len(head)), key=lambda i: (_recognised(head[i][1], options), sum(map(bool, head[i][1]))))
        start, header = best + 1, head[best][1]
    names = [cell if cell and cell not in header[:i] else f"column {i + 1}" for i, cell in enumerate(header)]

    def records() -> Iterator[tuple[int, dict[str, Any], int]]:
        for number, cells in itertools.chain(head[start:], filled):
            joined = "".join(cells)
            if any(cells[len(names) :]):
                skips.add("more cells than the header has columns", f"{name}, row {number}")
            elif not streams.is_decoded(joined):
                skips.add(_UNDECODED, f"{name}, row {number}")
            elif cells != header:
                yield number, dict(itertools.zip_longest(names, cells[: len(names)], fillvalue="")), len(joined)

    if not streams.is_decoded("".join(names)):
        raise InputError(f"{name} has a header with {_UNDECODED}.")
    yield from _batched(records())


def read_json(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[Rows]:
    """JSON Lines, an array of objects, or an object that holds such an array."""
    text = stream.text(options.encoding)
    if _is_lines(name, stream.head):
        yield from _batched(_json_lines(streams.lines(text, name), name, skips))
        return
    whole = text.read(limits.WHOLE_FILE_BYTES + 1)
    _refuse_if_large(len(whole), name, "Save it as JSON Lines.")
    try:
        value = orjson.loads(whole)
    except orjson.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    if isinstance(value, dict):
        held = [one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
        value = held[0] if len(held) == 1 and "url" not in roles.recognise(list(value), options.columns) else [value]
    items = value if isinstance(value, list) else [value]
    yield from _batched(_objects(((n, item, len(whole) // len(items)) for n, item in enumerate(items, 1)), name, skips))


def _is_lines(name: str, head: bytes) -> bool:
    """Objects on lines of their own, and an array of objects, say what a file is. Otherwise its name does."""
    if re.match(rb"[^\n\r{\[]*\{[^\n\r]*\}\W*?[\n\r][\s\0]*\{", head.lstrip()):
        return True
    return streams.suffix_of(name) != ".json" and not re.match(rb"[\s\0\xef\xbb\xbf\xfe\xff]*\[[\s\0]*\{", head)


def _json_lines(lines: Iterable[str], name: str, skips: Skips) -> Iterator[tuple[int, dict[str, Any], int]]:
    def values() -> Iterator[tuple[int, Any, int]]:
        for number, line in enumerate(lines, 1):
            if line.strip() and not line.startswith("```"):
                try:
                    yield number, orjson.loads(line), len(line)
                except orjson.JSONDecodeError:
                    skips.add("not valid JSON" if streams.is_decoded(line) else _UNDECODED, f"{name}, row {number}")

    return _objects(values(), name, skips)


def _objects(values: Iterable[tuple[int, Any, int]], name: str, skips: Skips) -> Iterator[tuple[int, Any, int]]:
    for number, value, size in values:
        if not isinstance(value, dict):
            skips.add("not a JSON object", f"{name}, row {number}")
        elif value and not str(value.get("format")).startswith("json-pages"):
            yield number, value, size


def _refuse_if_large(n_bytes: int, name: str, advice: str) -> None:
    if n_bytes > limits.WHOLE_FILE_BYTES:
        raise InputError(f"{name} holds over {limits.WHOLE_FILE_BYTES >> 30} GiB, the limit for its format. {advice}")


def _batched(records: Iterable[tuple[int, dict[str, Any], int]]) -> Iterator[Rows]:
    numbers: list[int] = []
    rows: list[dict[str, Any]] = []
    n_bytes = 0
    for number, row, size in records:
        numbers.append(number)
        rows.append(row)
        n_bytes += size
        if len(rows) >= BATCH_ROWS or n_bytes >= BATCH_BYTES:
            yield _table(rows), numbers
            numbers, rows, n_bytes = [], [], 0
    if rows:
        yield _table(rows), numbers


def _table(rows: list[dict[str, Any]]) -> pa.Table:
    """Rows as columns of text, or of lists of text where any value is a list."""
    columns = {}
    for name in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(name) for row in rows]
        if any(isinstance(value, list) for value in values):
            lists = [value if isinstance(value, list | None) else [value] for value in values]
            texts = [one and [_cell(item) for item in one if item is not None] for one in lists]
            columns[name] = pa.array(texts, pa.list_(pa.string()))
        else:
            columns[name] = pa.array([v if isinstance(v, str | None) else _cell(v) for v in values], pa.string())
    return pa.table(columns)
