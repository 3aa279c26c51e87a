"""Looking into tables before they are imported."""

import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

import pyarrow as pa

from crawlscope.errors import InputError
from crawlscope.sources import formats, guesses, limits, roles, streams
from crawlscope.sources.files import Found
from crawlscope.sources.formats import Entry
from crawlscope.sources.options import Choice, ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.sources.table_rows import captures_of
from crawlscope.store.skips import Skips


@dataclass(frozen=True)
class Preview:
    """A table's first batch of rows, and the roles that an import would give its columns."""

    name: str
    rows: pa.Table
    roles: dict[str, str]

    def check(self, options: ImportOptions) -> None:
        """Raise the error, if any, with which an import would refuse these rows."""
        list(captures_of([(self.rows, range(len(self.rows)))], self.name, options, Skips()))


def preview(found: Found, options: ImportOptions) -> Preview | None:
    """None for a file that is no table, or has no rows."""
    name = found.entry.name
    with streams.open_file(found.file) as stream:
        reader = formats.TABLE_READERS.get(formats.format_of(stream, found.entry, options))
        for table, _ in reader(stream, name, options, Skips()) if reader else ():
            return Preview(name, table, guesses.roles_of(table, options.columns_for(name))[0])
    return None


def check_choices(found: Sequence[Found], options: ImportOptions) -> None:
    """Refuse a choice of a column or a file that is nowhere in an import. It reads only until all are met."""
    unmet = [choice for choice in options.choices() if choice.name or choice.file]
    if not unmet:
        return
    seen: list[tuple[str, list[str]]] = []
    for one in found:
        with streams.open_file(one.file) as stream:
            for file, names in _columns_in(stream, one.entry, options):
                seen.append((file, names))
                unmet = [choice for choice in unmet if not _is_met(choice, file, names)]
                if not unmet:
                    return
    for choice in unmet:
        _refuse(choice, [(file, names) for file, names in seen if choice.is_for(file)])


def _is_met(choice: Choice, file: str, names: list[str]) -> bool:
    return choice.is_for(file) and (not choice.name or roles.column_named(choice.name, names) is not None)


def _refuse(choice: Choice, files: list[tuple[str, list[str]]]) -> None:
    """Where no table could be read, the import itself will say more."""
    if choice.file and not files:
        raise InputError(f"No table of this import is called {choice.file!r}. Give its name or its path.")
    layouts: dict[tuple[str, ...], str] = {}  # The first file with each set of columns.
    for file, names in files:
        if names:
            layouts.setdefault(tuple(names), file)
    if len(layouts) == 1:
        ((only, file),) = layouts.items()
        raise roles.no_column_error(file, choice.name, only)
    if layouts:
        listings = [f"{file} has: {roles.listing(names)}." for names, file in layouts.items()]
        raise InputError(f"No file has a column {choice.name!r}. {' '.join(listings[:5])}")


def _columns_in(stream: Stream, entry: Entry, options: ImportOptions) -> Iterator[tuple[str, list[str]]]:
    """The name and the columns of each table in a file or archive. One that cannot be read has none."""
    try:
        kind = formats.format_of(stream, entry, options)
        if kind in formats.TABLE_READERS:
            yield entry.name, []
            for table, _ in formats.TABLE_READERS[kind](stream, entry.name, options, Skips()):
                yield entry.name, table.column_names
                if kind in ("parquet", "separated"):  # Their columns never change.
                    break
        elif kind in ("zip", "tar") and entry.depth < limits.ARCHIVE_DEPTH:
            for name, member in _members(stream, kind):
                inner = Entry(f"{entry.name}: {name}", PurePosixPath(name), entry.depth + 1)
                yield from _columns_in(streams.unpacked(member, stream.allowance), inner, options)
    except InputError:
        yield entry.name, []


def _members(stream: Stream, kind: str) -> Iterator[tuple[str, IO[bytes]]]:
    """An archive's files, as far as they can be read. The import reports any damage."""
    with suppress(tarfile.TarError, zipfile.BadZipFile, RuntimeError):
        if kind == "tar":
            with tarfile.open(fileobj=stream, mode="r|") as tar:
                for info in tar:
                    if info.isfile() and (member := tar.extractfile(info)):
                        yield info.name, member
        else:
            with stream.on_disk() as path, zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    with archive.open(name) as member:
                        yield name, member
