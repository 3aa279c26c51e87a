"""Tables as people save them: Parquet, CSV, Excel and JSON, read in batches."""

import csv
import io
import itertools
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from crawlscope.errors import InputError
from crawlscope.sources import guesses, headers, limits, roles, separated, streams
from crawlscope.sources.cells import Look, look_of_column
from crawlscope.sources.documents import may_be_plain_text
from crawlscope.sources.format import Entry, Rows, TableFormat
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.store.skips import Skips

BATCH_ROWS = 20_000
BATCH_BYTES = 8 << 20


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
    chosen = options.columns_for(name)
    lines = streams.lines(stream.text(options.encoding, newline=""), name)
    yield from _batched(headers.records(separated.rows_of(lines, name, chosen, skips), name, chosen, skips))


def read_spreadsheet(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[Rows]:
    """Every sheet of pages, labels or links; if there is none, the first, so that the user sees its columns."""
    chosen = options.columns_for(name)
    sheets = _sheets(stream, name)

    def read(title: str, skips: Skips) -> Iterator[Rows]:
        return _batched(headers.records(enumerate(sheets[title], 1), name, chosen, skips))

    def is_wanted(title: str) -> bool:
        for table, _ in read(title, Skips()):
            found, guessed = guesses.roles_of(table, chosen)
            is_only_prose = guessed and "url" not in found and "target" not in found  # Such as a sheet of notes.
            return roles.is_usable(found, table.column_names) and not is_only_prose
        return False

    titles = list(sheets)
    wanted = titles if len(titles) == 1 else list(filter(is_wanted, titles)) or titles[:1]
    for title in titles:
        if title in wanted:
            yield from read(title, skips)
        else:
            skips.add("a sheet with no known columns", f"{name}, sheet {title}")


def _sheets(stream: Stream, name: str) -> dict[str, list[headers.Cells]]:
    """The cells of each sheet that is not empty."""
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
    return {title: [[_cell(value) for value in row] for row in rows] for title, rows in sheets.items() if rows}


def _cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)


def read_json(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[Rows]:
    """JSON Lines, an array of objects, or an object that holds such an array."""
    text = stream.text(options.encoding)
    if _is_lines(name, stream.head):
        yield from _batched(_json_lines(streams.lines(text, name), name, skips))
        return
    whole = text.read(limits.WHOLE_FILE_BYTES + 1)
    _refuse_if_large(len(whole), name, "Save it as JSON Lines.")
    try:
        value = _loaded(whole)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    if isinstance(value, dict) and (rows := _pandas_rows(value)):
        value = rows
    elif isinstance(value, dict):
        held = [one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
        is_page = "url" in roles.recognise(list(value), options.columns_for(name))
        value = held[0] if len(held) == 1 and not is_page else [value]
    items = value if isinstance(value, list) else [value]
    yield from _batched(_objects(((n, item, len(whole) // len(items)) for n, item in enumerate(items, 1)), name, skips))


def _pandas_rows(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a data frame that pandas wrote in its `split` or its default layout. None of any other object."""
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    columns = list(value.values())
    if not columns or not all(isinstance(one, dict) and one.keys() == columns[0].keys() for one in columns):
        return []
    if all(map(str.isdigit, value)):  # By row, not by column.
        return columns
    return [{name: column[index] for name, column in value.items()} for index in columns[0] if index.isdigit()]


def _loaded(text: str) -> Any:
    """JSON, in which Python may have written a missing value as `NaN`."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        if "NaN" not in text:
            raise
        return orjson.loads(json.dumps(json.loads(text, parse_constant=lambda _: None)))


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
                    yield number, _loaded(line), len(line)
                except (ValueError, RecursionError):
                    reason = "not valid JSON" if streams.is_decoded(line) else headers.UNDECODED
                    skips.add(reason, f"{name}, row {number}")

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
    names: dict[str, None] = {}  # All so far, as JSON rows may leave a key out.
    n_bytes = 0

    def batch() -> Rows:
        names.update(dict.fromkeys(key for row in rows for key in row))
        return _table(rows, names), numbers

    for number, row, size in records:
        numbers.append(number)
        rows.append(row)
        n_bytes += size
        if len(rows) >= BATCH_ROWS or n_bytes >= BATCH_BYTES:
            yield batch()
            numbers, rows, n_bytes = [], [], 0
    if rows:
        yield batch()


def _table(rows: list[dict[str, Any]], names: Iterable[str]) -> pa.Table:
    """Rows as columns of text, or of lists of text where any value is a list."""
    columns = {}
    for name in names:
        values = [row.get(name) for row in rows]
        if any(isinstance(value, list) for value in values):
            lists = [value if isinstance(value, list | None) else [value] for value in values]
            texts = [one and [_cell(item) for item in one if item is not None] for one in lists]
            columns[name] = pa.array(texts, pa.list_(pa.string()))
        else:
            columns[name] = pa.array([v if isinstance(v, str | None) else _cell(v) for v in values], pa.string())
    return pa.table(columns)


def _starts_as_table(text: str, entry: Entry, options: ImportOptions) -> bool:
    if not may_be_plain_text(entry):
        return False
    if entry.path.name.startswith("part-") and re.match(r"\d{8,14},", text):
        return True
    chosen = options.columns_for(entry.name)
    lines = [line for line in text.splitlines()[:5] if len(line) < 2_000]
    found = [roles.recognise(re.split(r"[\t,;|]", line), chosen) for line in lines]
    if any(len(one) > 1 and {"url", "target", "text"} & set(one) for one in found):
        return True
    return any("://" in line for line in lines) and any(_has_address_column(text, one) for one in separated.SEPARATORS)


def _has_address_column(text: str, separator: str) -> bool:
    """Whether the first rows are equally wide, and one of their several columns holds addresses."""
    rows = list(itertools.islice(filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=separator)), 5))
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return False
    return any(look_of_column(column) is Look.ADDRESS for column in zip(*rows[1:], strict=True))


PARQUET = TableFormat(
    title="Parquet", signature=lambda head, _: head.startswith(b"PAR1"), suffixes=(".parquet", ".pq"), rows=read_parquet
)
SEPARATED = TableFormat(
    title="CSV and TSV", suffixes=(".csv", ".tsv", ".tab", ".psv"), resembles=_starts_as_table, rows=read_separated
)
SPREADSHEET = TableFormat(title="Excel", suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), rows=read_spreadsheet)
JSON = TableFormat(title="JSON", suffixes=(".json", ".jsonl", ".jl", ".jsonlines", ".ndjson"), rows=read_json)
