"""What an input format declares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

import pyarrow as pa

from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.store.origins import Batch
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

Rows = tuple[pa.Table, Sequence[int]]  # A batch of a table, and each row's number in its file.


@dataclass(frozen=True)
class Entry:
    """A file's name for messages, and its path from the folder or archive that the user gave, that one included."""

    name: str
    path: PurePosixPath
    depth: int = 0


@dataclass(frozen=True, kw_only=True)
class Format:
    """A file is told by its `signature`, else by its suffix, else by what its first text `resembles`."""

    title: str
    signature: Callable[[bytes, str], bool] = lambda head, suffix: False
    suffixes: tuple[str, ...] = ()
    resembles: Callable[[str, Entry, ImportOptions], bool] = lambda text, entry, options: False


@dataclass(frozen=True, kw_only=True)
class TableFormat(Format):
    """Its columns get their roles as any table's do, and the import form shows a picker for it."""

    rows: Callable[[Stream, str, ImportOptions, Skips], Iterable[Rows]]


@dataclass(frozen=True, kw_only=True)
class CaptureFormat(Format):
    """It gives captures itself, singly or in batches. A document is one page, which is named by its file's path."""

    captures: Callable[[Stream, Entry, ImportOptions, Skips], Iterable[Batch | Row]]
    is_document: bool = False


@dataclass(frozen=True, kw_only=True)
class BundleFormat(Format):
    """It holds other files, which it gives with their names."""

    members: Callable[[Stream, Entry, Skips], Iterable[tuple[str, IO[bytes]]]]
