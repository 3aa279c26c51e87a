"""Reading, writing and querying Parquet and JSON files. Every write is atomic."""

import glob
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from crawlscope.errors import OUT_OF_MEMORY, EngineError

Files = Sequence[Path]
Row = dict[str, Any]
ROW_GROUP_ROWS = 32_768
QUICK: dict[str, Any] = {"compression": "none", "write_statistics": False}  # For small tables, written often.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so a retried task never duplicates output."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write(table: pa.Table | Mapping[str, Any], path: Path, **options: Any) -> None:
    defaults = {"compression": "lz4", "row_group_size": ROW_GROUP_ROWS, "use_dictionary": False}
    with replacing(path) as scratch:
        pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), scratch, **defaults | options)


def write_numbers(columns: Mapping[str, Any], path: Path) -> None:
    """Write long columns that are always read whole and lack no number, in the form quickest to read back."""
    table = pa.table(columns)
    required = pa.schema(field.with_nullable(not pa.types.is_primitive(field.type)) for field in table.schema)
    write(table.cast(required), path, row_group_size=1 << 26, **QUICK)


def read(files: Path | Files, columns: Sequence[str] | None = None) -> pa.Table:
    parts = []
    for path in [files] if isinstance(files, Path) else files:
        with pq.ParquetFile(path, memory_map=True) as file:
            parts.append(file.read(columns))
    return pa.concat_tables(parts, promote_options="default")


def read_arrays(files: Path | Files, *columns: str) -> list[np.ndarray]:
    """Numeric columns as read-only NumPy arrays."""
    return [column.to_numpy() for column in read(files, columns).columns]


def n_rows(files: Files) -> int:
    return sum(pq.read_metadata(path).num_rows for path in files)


def write_json(value: Any, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1), encoding="ascii")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())[:20]


def sync(path: Path) -> None:
    """Flush a file or a folder to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def literal(text: str) -> str:
    """Text as a DuckDB string literal."""
    return "'" + text.replace("'", "''") + "'"


def connect(**config: Any) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection that never reaches the network and also knows Spark's `explode`."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": "", **config})
    connection.execute("create macro explode(items) as unnest(items); set enable_progress_bar = false")
    return connection


def bind(connection: duckdb.DuckDBPyConnection, sql: str, tables: Mapping[str, Files | pa.Table]) -> str:
    """Replace each `{name}` in the SQL by the files or the Arrow table of that name."""
    for name, source in tables.items():
        if isinstance(source, pa.Table):
            connection.register(f"given_{name}", source)
            scan = f"given_{name}"
        else:
            paths = ", ".join(literal(glob.escape(str(path))) for path in source)
            scan = f"(from read_parquet([{paths}], hive_partitioning = false, union_by_name = true))"
        sql = sql.replace(f"{{{name}}}", scan)
    return sql


@contextmanager
def memory_explained() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise EngineError(OUT_OF_MEMORY) from None


@cache
def _shared() -> duckdb.DuckDBPyConnection:
    return connect()


def select(sql: str, values: Sequence[Any] = (), **tables: Files | pa.Table) -> pa.Table:
    """Run a query in this process. Users' text goes in `values`, never in the SQL."""
    with _shared().cursor() as cursor, memory_explained():
        return cursor.sql(bind(cursor, sql, tables), params=list(values) or None).to_arrow_table()
