"""Looking into tables before they are imported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from crawlscope.errors import InputError
from crawlscope.sources import columns, entries, formats, guesses, roles, streams, table_files
from crawlscope.sources.files import Found
from crawlscope.sources.format import BundleFormat, Entry, TableFormat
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

    @property
    def has_summary(self) -> bool:
        """Whether titles and headings can stand in for text."""
        return roles.has_summary(self.rows.column_names)

    def first_cells(self, n_rows: int) -> dict[str, list[str]]:
        """The first rows as text, by column."""
        named = zip(self.rows.column_names, self.rows.slice(0, n_rows).columns, strict=True)
        return {
            name: columns.strings(column.combine_chunks(), "; ").fill_null("").to_pylist() for name, column in named
        }

    def check(self, options: ImportOptions) -> None:
        """Raise the error, if any, with which an import would refuse these rows."""
        list(captures_of([(self.rows, range(len(self.rows)))], self.name, options, Skips()))


def preview(found: Found, options: ImportOptions) -> Preview | None:
    """None for a file that is no table, or has no rows."""
    name = found.entry.name
    with streams.open_file(found.file) as stream:
        kind = formats.format_of(stream, found.entry, options)
        for table, _ in kind.rows(stream, name, options, Skips()) if isinstance(kind, TableFormat) else ():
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
        if isinstance(kind, TableFormat):
            yield entry.name, []
            for table, _ in kind.rows(stream, entry.name, options, Skips()):
                yield entry.name, table.column_names
                if kind in (table_files.PARQUET, table_files.SEPARATED):  # Their columns never change.
                    break
        elif isinstance(kind, BundleFormat):
            for member_stream, member in entries.members(kind, stream, entry, Skips()):
                yield from _columns_in(member_stream, member, options)
    except InputError:
        yield entry.name, []
