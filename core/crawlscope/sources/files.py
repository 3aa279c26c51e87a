"""From the paths that a user gives to sources for the store."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import pyarrow as pa
import xxhash

from crawlscope.errors import InputError
from crawlscope.results import file_digest
from crawlscope.sources import entries, formats, streams
from crawlscope.sources.formats import Entry
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.table_files import BATCH_BYTES, BATCH_ROWS
from crawlscope.store import times
from crawlscope.store.importing import Batch, Source
from crawlscope.store.schema import INCOMING
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

_SMALL_BYTES = 1 << 20


@dataclass(frozen=True)
class Found:
    """A file to read. `root` is the folder that was given, or None if the file itself was."""

    file: Path
    root: Path | None
    is_upload: bool = False  # Then it is known by its name alone, as its folder is temporary.

    @property
    def entry(self) -> Entry:
        root = self.root or self.file.parent
        name = self.file.name if self.is_upload else str(self.file)
        return Entry(name, PurePosixPath(root.resolve().name or "files", self.file.relative_to(root)))


def find_files(paths: Sequence[str | Path], allowed: Sequence[Path] | None = None) -> list[Found]:
    """Expand files, folders and patterns. With `allowed`, nothing outside those folders is looked at or read."""

    def permitted(path: Path) -> Path:
        if allowed is not None and not any(path.resolve().is_relative_to(root.resolve()) for root in allowed):
            raise InputError(f"{path} lies outside the folders that this dashboard may read.")
        return path

    found: list[Found] = []
    for given in paths:
        pattern = permitted(Path(given).expanduser())
        matches = [pattern] if pattern.exists() else map(Path, sorted(glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
        before = len(found)
        for path in map(permitted, matches):
            if path.is_dir():
                inside = (file for file in sorted(path.rglob("*")) if file.is_file())
                kept = (file for file in inside if not formats.is_bookkeeping(PurePosixPath(file.relative_to(path))))
                found += [Found(permitted(file), path) for file in kept]
            elif path.is_file():
                found.append(Found(path, None))
        if len(found) == before:
            raise InputError(f"{given} holds no files." if pattern.exists() else f"There is no file or folder {given}.")
    return found


def _is_document(found: Found) -> bool:
    """Small text and HTML files, which are named by their place and may come by the thousand."""
    suffix = streams.suffix_of(found.file.name)
    if suffix in formats.HTML_SUFFIXES:
        return True
    if suffix not in (".txt", ".text", ".md", "") or found.file.stat().st_size > _SMALL_BYTES:
        return False
    with streams.open_file(found.file) as stream:
        try:
            return formats.format_of(stream, found.entry, ImportOptions()) in ("text", "html")
        except InputError:
            return False


def sources_of(files: Sequence[Found], options: ImportOptions) -> list[Source]:
    """A source for each data file, and one for all the documents of each folder."""
    groups: dict[tuple[Path, bool], list[Found]] = {}
    for found in files:
        is_document = _is_document(found)
        groups.setdefault((found.root if is_document and found.root else found.file, is_document), []).append(found)
    sources = []
    for (name, is_document), group in groups.items():
        facts = [(str(found.entry.path) if is_document else "", file_digest(found.file)) for found in group]
        fingerprint = xxhash.xxh3_128_hexdigest(ascii((facts, options.changed())).encode())
        sources.append(Source(str(name), fingerprint, partial(read_files, group, options)))
    return sources


def read_files(files: Sequence[Found], options: ImportOptions, skips: Skips) -> Iterator[Batch]:
    def items() -> Iterator[Batch | Row]:
        for found in files:
            with streams.open_file(found.file) as stream:
                read = entries.read_leniently if found.root else entries.read_entry
                yield from read(stream, found.entry, options, skips)

    for where, batch in batched(items(), f"{files[0].file}, record {{}}"):
        if options.captured_at:
            batch = batch.set_column(1, "time", batch["time"].fill_null(times.parse(options.captured_at)))
        yield where, batch


def batched(items: Iterable[Batch | Row], where: str) -> Iterator[Batch]:
    """Gather single rows into batches, and pass whole batches through."""
    rows: list[Row] = []
    n_bytes = 0
    for item in items:
        if isinstance(item, tuple):
            yield item
            continue
        rows.append(item)
        n_bytes += len(item.get("body") or b"") + 100 * len(item.get("links") or ())
        if len(rows) >= BATCH_ROWS or n_bytes >= BATCH_BYTES:
            yield where, pa.Table.from_pylist(rows, INCOMING)
            rows, n_bytes = [], 0
    if rows:
        yield where, pa.Table.from_pylist(rows, INCOMING)
