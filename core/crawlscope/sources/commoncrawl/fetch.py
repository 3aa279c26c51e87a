"""Fetching records into the store. A record waits on disk until it is imported, so none is fetched twice."""

import base64
import gzip
import hashlib
import io
import re
import uuid
from datetime import datetime
from pathlib import Path

from crawlscope import tables, urls
from crawlscope.progress import Progress
from crawlscope.sources import streams, warc
from crawlscope.sources.client import Client
from crawlscope.sources.commoncrawl.index import Line, damage
from crawlscope.sources.files import batched
from crawlscope.store import times
from crawlscope.store.importing import add_import
from crawlscope.store.origins import Source
from crawlscope.store.schema import Kind
from crawlscope.store.skips import Skips
from crawlscope.store.workspace import Store
from crawlscope.tables import Row

NOTE = "Common Crawl"
_LEAST_BATCH = 50


def problem_with(member: bytes, line: Line) -> str:
    """What sets a fetched record apart from its index line, if anything."""
    if problem := damage(member):
        return problem
    headers, _, rest = gzip.decompress(member).partition(b"\r\n\r\n")
    target = re.search(rb"(?im)^WARC-Target-URI: *<?(.*?)>?\r?$", headers)
    if target is None or urls.page_key(target[1].decode(errors="replace")) != urls.page_key(line.url):
        return "the record is of another page"
    payload = rest.partition(b"\r\n\r\n")[2].removesuffix(b"\r\n\r\n")
    # CC-MAIN-2018-34 has a stray line end before each payload.
    digests = (
        base64.b32encode(hashlib.sha1(one).digest()).decode() for one in (payload, payload.removeprefix(b"\r\n"))
    )
    return "" if not line.digest or warc.payload_alias(line.digest) in list(digests) else "the record's digest is wrong"


class Fetcher:
    """`get` gives "" for a page that is now stored, or else why its record is of no use."""

    def __init__(self, store: Store, client: Client, data_url: str, crawl: str, credit: str) -> None:
        self._store, self._client, self._data_url = store, client, data_url.rstrip("/")
        self._note, self._spool = f"{NOTE} {crawl}. {credit}".strip(), store.folder / "crawls" / crawl
        self._rows: list[Row] = []
        self._spooled: list[Path] = []
        self._stored: dict[tuple[str | None, int], set[str]] = {}
        self._digests: set[str | None] = set()
        if files := store.snapshot().capture_files:
            known = tables.select("select page, time, labels, alias, content from {c} where time is not null", c=files)
            for page, time, labels, alias, content in zip(*known.to_pydict().values(), strict=True):
                self._stored.setdefault((page, time), set()).update(labels or ())
                self._digests.update([alias] if alias and content is not None else [])
        self.imports: list[int] = []
        self.skips = Skips()
        self.downloaded = self.unchanged = self.gone = 0

    def get(self, line: Line, labels: list[str]) -> str:
        moment = times.to_micros(datetime.strptime(line.timestamp, "%Y%m%d%H%M%S"))
        capture, alias = (urls.page_key(line.url), moment), warc.payload_alias(line.digest)
        if capture in self._stored and self._stored[capture] >= set(labels):
            return ""
        row: Row = {"url": line.url, "time": moment, "status": int(line.status), "labels": labels}
        if not line.is_page:
            row["kind"], self.gone = Kind.GONE, self.gone + 1
        elif alias in self._digests:
            row, self.unchanged = row | {"kind": Kind.REVISIT, "alias": alias}, self.unchanged + 1
        else:
            path, skips = self._record(line), Skips()
            stream = streams.unpacked(io.BytesIO(path.read_bytes()), streams.Allowance.of(path))
            found = next(warc.read_archive(stream, line.url, skips), None)
            if found is None or not found.get("body"):
                reason = next(iter(skips.counts), "the page is empty")
                self.skips.add(reason, line.url)
                return reason
            row = found | row | {"alias": alias}
            self._digests.update([alias] if alias else [])
            self._spooled.append(path)
        self._stored.setdefault(capture, set()).update(labels)
        self._rows.append(row)
        if len(self._rows) >= min(max(_LEAST_BATCH, (self.downloaded + self.unchanged) // 3), 2_000):
            self.flush()
        return ""

    def _record(self, line: Line) -> Path:
        path = self._spool / f"{uuid.uuid5(uuid.NAMESPACE_URL, f'{line.filename} {line.offset}')}.warc.gz"
        if not path.exists():
            url = f"{self._data_url}/{line.filename}"
            member = self._client.read_range(url, line.offset, line.length, lambda found: problem_with(found, line))
            with tables.replacing(path) as scratch:
                scratch.write_bytes(member)
            self.downloaded += 1
        return path

    def flush(self) -> None:
        """Import what has been fetched. This also runs after a cancel, so it does not look for one."""
        if self._rows:
            source = Source(NOTE, uuid.uuid4().hex, lambda _: batched(self._rows, f"{NOTE}, record {{}}"))
            if made := add_import(self._store, [source], Progress(), self._note):
                self.imports.append(made.number)
        for path in self._spooled:
            path.unlink(missing_ok=True)
        self._rows, self._spooled = [], []
