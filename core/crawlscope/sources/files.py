"""From the paths that a user gives to sources for the store."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import xxhash

from crawlscope import urls
from crawlscope.errors import InputError
from crawlscope.paths import local_path
from crawlscope.results import file_digest
from crawlscope.sources import bundles, documents, entries, formats, streams
from crawlscope.sources.format import CaptureFormat, Entry
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.table_files import BATCH_BYTES, BATCH_ROWS
from crawlscope.store import times
from crawlscope.store.origins import Batch, Origins, Source
from crawlscope.store.schema import INCOMING
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

_SMALL_BYTES = 1 << 20
_KEPT_OPTIONS = ("base_url", "captured_at")
_FORMAT_1_DOCUMENTS = (*documents.HTML.suffixes, ".txt", ".text", ".md", "")


@dataclass(frozen=True)
class Found:
    """A file to read. `root` is the folder that was given, or None if the file itself was."""

    file: Path
    root: Path | None
    is_upload: bool = False  # Then it is known by its name alone, as its folder is temporary.

    @cached_property
    def entry(self) -> Entry:
        if self.is_upload:
            return Entry(self.file.name, PurePosixPath("uploads", self.file.name))
        root = self.root or self.file.parent
        return Entry(str(self.file), PurePosixPath(root.resolve().name or "files", self.file.relative_to(root)))


def find_files(paths: Sequence[str | Path], allowed: Sequence[str | Path] | None = None) -> list[Found]:
    """Expand files, folders and patterns. With `allowed`, nothing outside those folders is looked at or read."""

    def permitted(path: Path) -> Path:
        if allowed is not None and not any(path.resolve().is_relative_to(Path(root).resolve()) for root in allowed):
            raise InputError(f"{path} lies outside the folders that this dashboard may read.")
        return path

    found: list[Found] = []
    for given in paths:
        pattern = permitted(local_path(given))
        matches = [pattern] if pattern.exists() else map(Path, sorted(glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
        before = len(found)
        for path in map(permitted, matches):
            if path.is_dir():
                inside = (file for file in sorted(path.rglob("*")) if file.is_file())
                kept = (file for file in inside if not bundles.is_bookkeeping(PurePosixPath(file.relative_to(path))))
                found += [Found(permitted(file), path) for file in kept]
            elif path.is_file():
                found.append(Found(path, None))
        if len(found) == before:
            raise InputError(f"{given} holds no files." if pattern.exists() else f"There is no file or folder {given}.")
    return found


def _is_document(found: Found) -> bool:
    """Small text and HTML files, and what lies beside them, which are named by their place and come by the thousand."""
    if found.root and documents.is_asset(found.file.name):
        return True
    kind = formats.by_suffix(found.file.name)
    if kind is None and found.file.stat().st_size <= _SMALL_BYTES:
        with streams.open_file(found.file) as stream, suppress(InputError):
            kind = formats.format_of(stream, found.entry, ImportOptions())
    return isinstance(kind, CaptureFormat) and kind.is_document


def sources_of(files: Sequence[Found], options: ImportOptions, origins: Origins | None = None) -> list[Source]:
    """A source for each data file, and one for all the documents of each folder.

    One that `origins` knows keeps its base URL and its date of capture, unless it is given new ones.
    """
    if options.base_url and not urls.web_address(options.base_url):
        raise InputError(f"The base URL {options.base_url!r} is no web address. Write it as https://example.org/docs/.")
    groups: dict[tuple[Path, bool], dict[Path, Found]] = {}
    for found in files:
        is_document = _is_document(found)
        path = found.root if is_document and found.root else found.file
        groups.setdefault((path, is_document), {})[found.file] = found
    return [_source(*key, list(group.values()), options, origins) for key, group in groups.items()]


def _fingerprint(facts: list[tuple[str, str]], options: dict[str, Any]) -> str:
    return xxhash.xxh3_128_hexdigest(ascii((facts, options)).encode())


def _source(
    path: Path, is_document: bool, group: list[Found], options: ImportOptions, origins: Origins | None
) -> Source:
    """A data file is known by its bytes. Documents are known by their paths inside their folder too."""
    named = [(found.entry.path, file_digest(found.file)) for found in group]
    facts = [("/".join(inside.parts[1:]) if is_document else "", digest) for inside, digest in named]
    in_format_1 = [
        (str(inside) if is_document else "", digest)
        for inside, digest in named
        if not is_document or streams.suffix_of(inside.name) in _FORMAT_1_DOCUMENTS
    ]
    first, digest = group[0], _fingerprint(facts, {})
    place = f"upload:{path.name}" if first.is_upload else str(path.resolve())
    if origins:
        options = options.replace(**origins.kept_options(place, digest) | options.changed())
    reading = options.replace(captured_at="").changed()
    is_archive = not is_document and streams.suffix_of(path.name) not in _FORMAT_1_DOCUMENTS
    folder = "upload:" if first.is_upload else str((first.root or path.parent).resolve())
    return Source(
        name=path.name if first.is_upload else str(path),
        fingerprint=_fingerprint(facts, options.changed()),
        read=partial(read_files, group, options),
        place=place,
        digest=digest,
        reading=ascii(reading) if reading else "",
        folder=place if is_archive else folder,
        kept_options={name: value for name, value in options.changed().items() if name in _KEPT_OPTIONS},
        captured_at=times.parse(options.captured_at) if options.captured_at else None,
        format_1_fingerprint=_fingerprint(in_format_1, options.changed()),
        format_1_digest=_fingerprint(in_format_1, {}),
    )


def read_files(files: Sequence[Found], options: ImportOptions, skips: Skips) -> Iterator[Batch]:
    def items() -> Iterator[Batch | Row]:
        for found in files:
            with streams.open_file(found.file) as stream:
                read = entries.read_leniently if found.root else entries.read_entry
                yield from read(stream, found.entry, options, skips)

    return batched(items(), f"{files[0].entry.name}, record {{}}")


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
