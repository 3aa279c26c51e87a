"""Tar and ZIP files. Members are read as streams and never written to disk, so their names cannot lead anywhere."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from crawlscope.errors import InputError
from crawlscope.sources import warc
from crawlscope.sources.format import BundleFormat, Entry
from crawlscope.sources.streams import Stream
from crawlscope.store.skips import Skips

_BOOKKEEPING = re.compile(r"\..*|__macosx|_success|_metadata|_common_metadata|thumbs\.db|desktop\.ini", re.I)


def is_bookkeeping(path: PurePosixPath) -> bool:
    """Files that tools leave beside the data."""
    return any(_BOOKKEEPING.fullmatch(part) for part in path.parts)


def _of_tar(stream: Stream, entry: Entry, skips: Skips) -> Iterator[tuple[str, IO[bytes]]]:
    try:
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for info in tar:
                if info.isfile() and (member := tar.extractfile(info)):
                    yield info.name, member
    except tarfile.TarError:
        if not stream.cut:
            skips.add(warc.CUT, entry.name)


def _of_zip(stream: Stream, entry: Entry, skips: Skips) -> Iterator[tuple[str, IO[bytes]]]:
    try:
        with stream.on_disk() as path, zipfile.ZipFile(path) as archive:
            names = [info.filename for info in archive.infolist() if not info.is_dir()]
            is_wacz = "datapackage.json" in names and any(name.startswith("archive/") for name in names)
            for name in names:
                if not is_wacz or name.startswith("archive/"):
                    with archive.open(name) as member:
                        yield name, member
    except (zipfile.BadZipFile, RuntimeError, NotImplementedError) as error:
        raise InputError(f"{entry.name} cannot be read as a ZIP file; it may be cut off or locked ({error}).") from None


TAR = BundleFormat(title="tar", signature=lambda head, _: head[257:262] == b"ustar", members=_of_tar)
ZIP = BundleFormat(
    title="ZIP and WACZ",
    signature=lambda head, suffix: head.startswith(b"PK") and suffix in (".zip", ".wacz", ""),
    members=_of_zip,
)
