"""One crawl's index, read through `cluster.idx` and ranged block reads. The index API is never queried."""

import bisect
import gzip
import mmap
import re
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import orjson
import xxhash

from crawlscope import tables
from crawlscope.errors import InputError, ServiceError
from crawlscope.sources.client import Client, discarding_if_bad
from crawlscope.sources.commoncrawl.surt import KeyRange

LIST_SECONDS = 86_400
_CRAWL_ID = re.compile(r"CC-MAIN-\d{4}-\d\d")  # The crawls before 2013, which are ARC, have other ids.
_CLUSTER_LINE = re.compile(rb"[^\t]+\t[^\t]+\t\d+\t\d+\s")  # Key and time, shard, offset, length.


def cache_folder(workspace: Path, base_url: str) -> Path:
    """Where one service's downloads are kept, apart from any mirror's."""
    return workspace / "downloads" / xxhash.xxh3_64_hexdigest(base_url.rstrip("/").encode())


def _ids(path: Path) -> list[str]:
    try:
        return [one["id"] for one in tables.read_json(path) if _CRAWL_ID.fullmatch(one["id"])]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []


def _list_problem(path: Path) -> str:
    return "" if _ids(path) else "it came back empty, or is no list of crawls"


def choose_crawl(client: Client, workspace: Path, index_url: str, named: str = "") -> str:
    """The crawl named, or the newest. The list is kept for a day, and an empty one never replaces it."""
    if named:
        if not _CRAWL_ID.fullmatch(named.upper()):
            raise InputError(f"{named!r} is not a crawl of 2013 or later. Ids look like CC-MAIN-2024-33.")
        return named.upper()
    kept = cache_folder(workspace, index_url) / "collinfo.json"
    if not _ids(kept) or time.time() - kept.stat().st_mtime > LIST_SECONDS:
        fresh = kept.with_name("collinfo-new.json")
        try:
            client.download(f"{index_url.rstrip('/')}/collinfo.json", fresh, _list_problem).replace(kept)
        except ServiceError as error:
            if not _ids(kept):
                raise ServiceError(
                    f"There is no list of crawls. {error} You can also name a crawl, as in --crawl CC-MAIN-2024-33."
                ) from None
    return _ids(kept)[0]


@dataclass(frozen=True, slots=True)
class Line:
    """One capture in the index. Older crawls leave `language` and `redirect` empty, and mark no truncation."""

    key: str
    timestamp: str
    url: str
    status: str
    is_html: bool
    is_truncated: bool
    digest: str
    language: str
    redirect: str
    filename: str
    offset: int
    length: int

    @classmethod
    def of(cls, key: str, timestamp: str, fields: dict[str, str]) -> "Line":
        is_html = "html" in (fields.get("mime-detected") or fields.get("mime", "")).lower()
        return cls(
            key,
            timestamp,
            fields["url"],
            fields.get("status", ""),
            is_html and "/robotstxt/" not in fields["filename"],
            "truncated" in fields,
            fields.get("digest", ""),
            fields.get("languages", "").partition(",")[0],
            fields.get("redirect", ""),
            fields["filename"],
            int(fields["offset"]),
            int(fields["length"]),
        )

    @property
    def is_page(self) -> bool:
        return self.status == "200" and self.is_html


@dataclass(frozen=True, order=True)
class Block:
    shard: str
    offset: int
    length: int


def damage(member: bytes) -> str:
    try:
        return "" if gzip.decompress(member) else "the reply is empty"
    except (OSError, EOFError, zlib.error):
        return "the reply is not a whole gzip member"


def _cluster_problem(path: Path) -> str:
    with path.open("rb") as file:
        is_index = path.stat().st_size > 0 and all(_CLUSTER_LINE.match(line) for line in file if line.strip())
    return "" if is_index else "it is not a whole index"


class Cluster:
    """`cluster.idx`, bisected in place."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def _line_at(self, place: int) -> tuple[int, bytes]:
        start = self._text.rfind(b"\n", 0, place) + 1
        return start, self._text[start : self._text.find(b"\n", start) % (len(self._text) + 1)]

    def _last_before(self, key: str) -> int:
        """A place in the last line that sorts before the key, or -1."""
        return bisect.bisect_left(range(len(self._text)), key.encode(), key=lambda place: self._line_at(place)[1]) - 1

    def blocks(self, keys: KeyRange, most: int) -> list[Block]:
        """The blocks that can hold the range. Of more than `most`, the first two and an even spread of the rest."""
        first, last = self._line_at(max(self._last_before(keys[0]), 0))[0], self._last_before(keys[1])
        lines = self._text[first : last + 1].splitlines()
        if len(lines) > most + 2:
            lines = lines[:2] + [lines[2 + (2 * step + 1) * (len(lines) - 2) // (2 * most)] for step in range(most)]
        fields = [line.decode(errors="replace").split("\t") for line in lines if line]
        with discarding_if_bad(self._path, ValueError):
            return [Block(shard, int(offset), int(length)) for _, shard, offset, length, *_ in fields]


def _lines_in(block: list[bytes], keys: KeyRange) -> list[Line]:
    found = []
    for line in block[bisect.bisect_left(block, keys[0].encode()) : bisect.bisect_left(block, keys[1].encode())]:
        try:
            key, timestamp, fields = line.decode(errors="replace").split(" ", 2)
            found.append(Line.of(key, timestamp, orjson.loads(fields)))
        except (ValueError, KeyError, AttributeError):
            raise ValueError(f"the index has a line that is not CDXJ: {line[:120]!r}") from None
    return found


class Index:
    """Each block is fetched once and kept on disk, so a look-up that was stopped carries on by itself."""

    def __init__(self, client: Client, workspace: Path, data_url: str, crawl: str) -> None:
        self._client, self._folder = client, cache_folder(workspace, data_url) / crawl
        self._base = f"{data_url.rstrip('/')}/cc-index/collections/{crawl}/indexes"
        listing = client.download(f"{self._base}/cluster.idx", self._folder / "cluster.idx", _cluster_problem)
        self.cluster = Cluster(listing)

    def read(self, block: Block, ranges: list[KeyRange]) -> list[list[Line]]:
        """The block's lines in each of the ranges."""
        path = self._folder / "blocks" / f"{xxhash.xxh3_64_hexdigest(block.shard.encode())}-{block.offset}.gz"
        if not path.exists() or damage(path.read_bytes()):
            member = self._client.read_range(f"{self._base}/{block.shard}", block.offset, block.length, damage)
            with tables.replacing(path) as scratch:
                scratch.write_bytes(member)
        lines = gzip.decompress(path.read_bytes()).splitlines()
        with discarding_if_bad(path, ValueError):
            return [_lines_in(lines, keys) for keys in ranges]
