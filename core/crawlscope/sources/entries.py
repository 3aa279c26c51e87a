"""Handing a file, or each member of an archive, to its reader."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from crawlscope import urls
from crawlscope.errors import InputError
from crawlscope.sources import documents, limits, streams, warc
from crawlscope.sources.bundles import is_bookkeeping
from crawlscope.sources.format import BundleFormat, CaptureFormat, Entry, TableFormat
from crawlscope.sources.formats import format_of
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.sources.table_rows import captures_of
from crawlscope.store.origins import Batch
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

UNREADABLE = "a file that cannot be read"


def read_entry(stream: Stream, entry: Entry, options: ImportOptions, skips: Skips) -> Iterator[Batch | Row]:
    """The captures in one file: batches from tables, single rows from archives and documents."""
    found = format_of(stream, entry, options)
    if isinstance(found, TableFormat):
        for batch in captures_of(found.rows(stream, entry.name, options, skips), entry.name, options, skips):
            yield f"{entry.name}, row {{}}", batch
    elif isinstance(found, CaptureFormat):
        yield from found.captures(stream, entry, options, skips)
    elif isinstance(found, BundleFormat):
        for member_stream, member in members(found, stream, entry, skips):
            yield from read_leniently(member_stream, member, options, skips)
    if stream.cut and found is not warc.WARC:  # That one says itself where it was cut.
        skips.add(warc.CUT, entry.name)


def read_leniently(stream: Stream, entry: Entry, options: ImportOptions, skips: Skips) -> Iterator[Batch | Row]:
    """As `read_entry`, for one of many files in a folder or an archive: a failure is counted, not raised."""
    if documents.is_asset(entry.path.name):
        skips.add(documents.ASSET, entry.name)
        return
    try:
        yield from read_entry(stream, entry, options, skips)
    except InputError as error:
        stream.allowance.spend(0)
        skips.add(UNREADABLE, str(error))


def members(bundle: BundleFormat, stream: Stream, entry: Entry, skips: Skips) -> Iterator[tuple[Stream, Entry]]:
    """An archive's files, unpacked, with paths that start from the archive's name."""
    if entry.depth >= limits.ARCHIVE_DEPTH:
        raise InputError(f"{entry.name} lies inside more than {limits.ARCHIVE_DEPTH} archives, which is the limit.")
    stem = re.sub(r"(?i)(?:\.(?:tar|tgz|tbz2?|txz|zip|wacz|gz|bz2|xz|zstd?))+$", "", entry.path.name)
    name_of_root = stem if urls.is_host(stem) else stem.partition(".")[0] or "files"
    root = entry.path.parent / name_of_root if entry.depth else PurePosixPath(name_of_root)
    for name, member in bundle.members(stream, entry, skips):
        parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", "..")]
        path = PurePosixPath(root, *(parts[1:] if len(parts) > 1 and parts[0] == root.name else parts))
        if not is_bookkeeping(path.relative_to(root)):
            yield streams.unpacked(member, stream.allowance), Entry(f"{entry.name}: {name}", path, entry.depth + 1)
