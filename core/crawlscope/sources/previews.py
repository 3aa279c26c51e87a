"""The first rows of a table, before it is imported."""

import pyarrow as pa

from crawlscope.sources import formats, roles, streams
from crawlscope.sources.files import Found
from crawlscope.sources.options import ImportOptions
from crawlscope.store.skips import Skips


def preview(found: Found, options: ImportOptions) -> tuple[pa.Table, dict[str, str]] | None:
    """A table's first rows and the roles recognised in it. None for a file that is no table."""
    with streams.open_file(found.file) as stream:
        reader = formats.TABLE_READERS.get(formats.format_of(stream, found.entry, options))
        for table, _ in reader(stream, found.entry.name, options, Skips()) if reader else ():
            return table.slice(0, 5), roles.recognise(table.column_names, options.columns)
    return None
