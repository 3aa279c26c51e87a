"""Tables as files for other programs."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.paths import local_path


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A list becomes one cell, and text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, r"^(\s*[=+\-@＝＋－＠]|[\t\r])", r"'\1")
    return column


def as_csv(table: pa.Table) -> bytes:
    out = io.BytesIO()
    names = _cells(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    pyarrow.csv.write_csv(pa.table([_cells(column) for column in table.columns], names=names), out)
    return out.getvalue()


def as_parquet(table: pa.Table) -> bytes:
    out = io.BytesIO()
    pq.write_table(table, out)
    return out.getvalue()


EXPORT_FORMATS = {".csv": as_csv, ".parquet": as_parquet}


def check_export_name(path: Path) -> None:
    if local_path(path).suffix.lower() not in EXPORT_FORMATS:
        raise InputError(f"{path} must end in .csv or .parquet.")


def export(table: pa.Table, path: Path) -> None:
    check_export_name(path)
    with tables.replacing(path) as scratch:
        scratch.write_bytes(EXPORT_FORMATS[path.suffix.lower()](table))
