"""Fetching pages into the store, a batch at a time."""

import uuid
from datetime import datetime

from crawlscope import tables, urls
from crawlscope.progress import Progress
from crawlscope.sources import warc
from crawlscope.sources.commoncrawl.index import Line
from crawlscope.sources.commoncrawl.lookup import OTHER_LANGUAGE
from crawlscope.sources.commoncrawl.records import Records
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


class Fetcher:
    def __init__(self, store: Store, records: Records, crawl: str, credit: str) -> None:
        self._store, self._records, self._note = store, records, f"{NOTE} {crawl}. {credit}".strip()
        self._rows: list[Row] = []
        self._used: list[Line] = []  # Those whose records can go once the rows are imported.
        self._stored: dict[tuple[str | None, int], set[str]] = {}
        self._digests: set[str | None] = set()
        if files := store.snapshot().capture_files:
            known = tables.select("select page, time, labels, alias, content from {c} where time is not null", c=files)
            for page, time, labels, alias, content in zip(*known.to_pydict().values(), strict=True):
                self._stored.setdefault((page, time), set()).update(labels or ())
                self._digests.update([alias] if alias and content is not None else [])
        self.imports: list[int] = []
        self.skips = Skips()
        self.unchanged = self.gone = 0

    def get(self, line: Line, labels: list[str], language: str) -> str:
        """Gives "" for a page that is now stored, or else why it is not. A `language` of "" takes any."""
        if language and self._records.language(line) not in ("", language):
            self.skips.add(OTHER_LANGUAGE, line.url)
            self._used.append(line)
            return OTHER_LANGUAGE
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
            skips = Skips()
            if (found := self._records.page(line, skips)) is None:
                reason = next(iter(skips.counts), "the page is empty")
                self.skips.add(reason, line.url)
                return reason
            row = found | row | {"alias": alias}
            self._digests.update([alias] if alias else [])
        self._used.append(line)
        self._stored.setdefault(capture, set()).update(labels)
        self._rows.append(row)
        n_pages = self._records.pages_downloaded + self.unchanged
        if len(self._rows) >= min(max(_LEAST_BATCH, n_pages // 3), 2_000):
            self.flush()
        return ""

    def flush(self) -> None:
        """Import what has been fetched. This also runs after a cancel, so it does not look for one."""
        if self._rows:
            source = Source(NOTE, uuid.uuid4().hex, lambda _: batched(self._rows, f"{NOTE}, record {{}}"))
            if made := add_import(self._store, [source], Progress(), self._note):
                self.imports.append(made.number)
        self._records.release(self._used)
        self._rows, self._used = [], []
