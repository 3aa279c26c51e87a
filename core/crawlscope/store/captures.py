"""Capture files: one row for each time a page was seen, sorted by page."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.store.schema import CAPTURES, Kind
from crawlscope.store.snapshot import Snapshot

FILE_ROWS = 1_000_000
FILE_BYTES = 128 << 20
_ENCODINGS = {
    "capture": "DELTA_BINARY_PACKED",
    "content": "BYTE_STREAM_SPLIT",
    "page": "DELTA_BYTE_ARRAY",
    "url": "DELTA_BYTE_ARRAY",
}


class CaptureWriter:
    """Buffers captures and writes them in sorted files of bounded size."""

    def __init__(self, folder: Path, number: int) -> None:
        self._folder, self._next_id = folder, number << 32
        self._waiting: list[pa.Table] = []
        self._waiting_rows = self._waiting_bytes = 0
        self.files: list[Path] = []

    def add(self, rows: pa.Table) -> None:
        """Take rows that have every column but `capture`."""
        self._waiting.append(rows.select(CAPTURES.names[1:]).cast(CAPTURES.remove(0)))
        self._waiting_rows += len(rows)
        self._waiting_bytes += self._waiting[-1].nbytes
        if self._waiting_rows >= FILE_ROWS or self._waiting_bytes >= FILE_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._waiting_rows:
            return
        rows = pa.concat_tables(self._waiting).combine_chunks().sort_by("page")
        rows = rows.add_column(0, "capture", pa.arange(self._next_id, self._next_id + len(rows)))
        self._next_id += len(rows)
        self._waiting, self._waiting_rows, self._waiting_bytes = [], 0, 0
        self.files.append(self._folder / f"captures-{len(self.files):05d}.parquet")
        tables.write(
            rows,
            self.files[-1],
            compression="zstd",
            compression_level=3,
            row_group_size=16_384,
            use_dictionary=["kind", "status", "time", "labels.list.element"],
            column_encoding=_ENCODINGS,
            write_statistics=["capture", "page", "time", "kind"],
            write_page_checksum=True,
        )


def resolve_revisits(revisits: pa.Table, written: list[Path], earlier: Snapshot) -> pa.Table:
    """Point revisits at their content, by the archive's digest, whichever of the two was imported first.

    Returns the new revisits, resolved where possible, and the earlier ones that the new files resolve.
    """
    waiting = [path for one in earlier.imports if one.dangling for path in one.capture_files]
    candidates = [revisits]
    if waiting and written:
        old = tables.select(
            """select * exclude (capture) from {waiting} where kind = 'revisit'
               and alias in (select alias from {written} where content is not null)
               and alias not in (select alias from {earlier} where content is not null and alias is not null)""",
            waiting=waiting,
            written=written,
            earlier=earlier.capture_files,
        )
        candidates.append(old.cast(revisits.schema))
    rows = pa.concat_tables(candidates)
    files = [*earlier.capture_files, *written]
    if not files or not len(rows):
        return rows
    originals = tables.select(
        """select alias, min(content) as content, arg_min(kind, content) as kind from {captures}
           where content is not null and alias in (select alias from {rows}) group by alias""",
        captures=files,
        rows=rows.select(["alias"]),
    )
    found = originals.take(pc.index_in(rows["alias"], originals["alias"]))
    rows = rows.set_column(rows.schema.get_field_index("content"), "content", found["content"])
    return rows.set_column(rows.schema.get_field_index("kind"), "kind", found["kind"].fill_null(Kind.REVISIT.value))
