"""Look-ups in Parquet files that are sorted by one column. Only the row groups that a bisection meets are read."""

import bisect
import itertools
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crawlscope.tables import Files, Row

LAST_CHARACTER = "\U0010ffff"


class SortedTable:
    def __init__(self, files: Files) -> None:
        found = [(path, pq.read_metadata(path)) for path in files]
        self._empty = pq.read_schema(files[0]).empty_table()
        groups = [
            (path, facts, n, facts.row_group(n).num_rows) for path, facts in found for n in range(facts.num_row_groups)
        ]
        self._groups = [group for group in groups if group[3]]
        self._starts = [0, *itertools.accumulate(group[3] for group in self._groups)]
        self._firsts: dict[tuple[int, str], Any] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def _read(self, group: int, columns: Sequence[str] | None) -> pa.Table:
        path, facts, number, _ = self._groups[group]
        with pq.ParquetFile(path, metadata=facts, memory_map=True, pre_buffer=False) as file:
            return file.read_row_group(number, columns, use_threads=False)

    def _first(self, group: int, column: str) -> Any:
        if (group, column) not in self._firsts:
            self._firsts[group, column] = self._read(group, [column])[0][0].as_py()
        return self._firsts[group, column]

    def span(self, column: str, low: Any, high: Any = None) -> range:
        """The rows whose key lies from `low` to `high`, both included, or equals `low`."""
        ends, keys = [], {}
        for search, value in ((bisect.bisect_left, low), (bisect.bisect_right, low if high is None else high)):
            group = search(range(len(self._groups)), value, key=lambda number: self._first(number, column)) - 1
            if group >= 0 and group not in keys:
                keys[group] = self._read(group, [column])[0].chunk(0)
            ends.append(
                self._starts[group] + search(keys[group], value, key=lambda key: key.as_py()) if group >= 0 else 0
            )
        return range(*ends)

    def rows(self, span: range, columns: Sequence[str] | None = None) -> pa.Table:
        first, last = bisect.bisect_right(self._starts, span.start) - 1, bisect.bisect_left(self._starts, span.stop)
        if not span or span.start >= len(self):
            return self._empty.select(columns) if columns else self._empty
        parts = [self._read(group, columns) for group in range(first, min(last, len(self._groups)))]
        return pa.concat_tables(parts).slice(span.start - self._starts[first], len(span))

    def take(self, rows: Sequence[int] | np.ndarray, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows with these numbers, in that order."""
        rows = np.asarray(rows, np.int64)
        order = np.argsort(rows, kind="stable")
        bounds = np.searchsorted(rows[order], self._starts)
        parts = [
            self._read(group, columns).take(rows[order[bounds[group] : bounds[group + 1]]] - self._starts[group])
            for group in np.flatnonzero(np.diff(bounds)).tolist()
        ]
        return pa.concat_tables(parts).take(np.argsort(order)) if parts else self.rows(range(0), columns)

    def find(self, column: str, value: Any, columns: Sequence[str] | None = None) -> list[Row]:
        return self.rows(self.span(column, value), columns).to_pylist()


@lru_cache(maxsize=2_048)
def _opened(files: tuple[tuple[Path, int], ...]) -> SortedTable:
    return SortedTable([path for path, _ in files])


def opened(files: Files) -> SortedTable:
    """The table in these files. Their footers stay in memory until the files change."""
    return _opened(tuple((path, path.stat().st_mtime_ns) for path in files))
