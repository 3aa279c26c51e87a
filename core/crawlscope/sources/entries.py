"""Handing a file, or each member of an archive, to its reader."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

import pyarrow as pa

from crawlscope import urls
from crawlscope.errors import InputError
from crawlscope.sources import documents, limits, link_lists, streams, warc
from crawlscope.sources.formats import TABLE_READERS, Entry, format_of, is_bookkeeping
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.sources.table_rows import captures_of
from crawlscope.store.origins import Batch
from crawlscope.store.schema import Kind
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

UNREADABLE = "a file that cannot be read"


def read_entry(stream: Stream, entry: Entry, options: ImportOptions, skips: Skips) -> Iterator[Batch | Row]:
    """The captures in one file: batches from tables, single rows from archives and documents."""
    kind = format_of(stream, entry, options)
    batches: Iterator[pa.Table] = iter(())
    if kind == "archive":
        yield from warc.read_archive(stream, entry.name, skips)
        return
    if kind in TABLE_READERS:
        batches = captures_of(TABLE_READERS[kind](stream, entry.name, options, skips), entry.name, options, skips)
    elif kind == "links":
        batches = link_lists.read_link_list(stream, entry.name, options, skips)
    elif kind in ("html", "text"):
        yield from documents.read_document(stream, entry, Kind(kind), options, skips)
    elif entry.depth >= limits.ARCHIVE_DEPTH:
        raise InputError(f"{entry.name} lies inside more than {limits.ARCHIVE_DEPTH} archives, which is the limit.")
    else:
        yield from _members(stream, entry, kind, options, skips)
    for batch in batches:
        yield f"{entry.name}, row {{}}", batch
    if stream.cut:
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


def _members(stream: Stream, entry: Entry, kind: str, options: ImportOptions, skips: Skips) -> Iterator[Batch | Row]:
    """Members are read as streams and never written to disk, so their names cannot lead anywhere."""
    stem = re.sub(r"(?i)(?:\.(?:tar|tgz|tbz2?|txz|zip|wacz|gz|bz2|xz|zstd?))+$", "", entry.path.name)
    name_of_root = stem if urls.is_host(stem) else stem.partition(".")[0] or "files"
    root = entry.path.parent / name_of_root if entry.depth else PurePosixPath(name_of_root)

    def read(name: str, member: object) -> Iterator[Batch | Row]:
        parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", "..")]
        path = PurePosixPath(root, *(parts[1:] if len(parts) > 1 and parts[0] == root.name else parts))
        if not is_bookkeeping(path.relative_to(root)):
            inner = streams.unpacked(member, stream.allowance)  # type: ignore[arg-type]
            yield from read_leniently(inner, Entry(f"{entry.name}: {name}", path, entry.depth + 1), options, skips)

    if kind == "tar":
        try:
            with tarfile.open(fileobj=stream, mode="r|") as tar:
                for info in tar:
                    if info.isfile():
                        yield from read(info.name, tar.extractfile(info))
        except tarfile.TarError:
            if not stream.cut:
                skips.add(warc.CUT, entry.name)
        return
    try:
        with stream.on_disk() as path, zipfile.ZipFile(path) as archive:
            names = [info.filename for info in archive.infolist() if not info.is_dir()]
            is_wacz = "datapackage.json" in names and any(name.startswith("archive/") for name in names)
            for name in names:
                if not is_wacz or name.startswith("archive/"):
                    with archive.open(name) as member:
                        yield from read(name, member)
    except (zipfile.BadZipFile, RuntimeError, NotImplementedError) as error:
        raise InputError(f"{entry.name} cannot be read as a ZIP file; it may be cut off or locked ({error}).") from None
