"""Capture files: one row for each time a page was seen, sorted by page."""

from pathlib import Path

import pyarrow as pa

from crawlscope import tables
from crawlscope.store.schema import CAPTURES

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
            use_dictionary=["kind", "status", "time", "source", "labels.list.element"],
            column_encoding=_ENCODINGS,
            write_statistics=["capture", "page", "time", "kind"],
            write_page_checksum=True,
        )
