"""Addresses for pages that have none: a file's comes from its place, and a row's from its content and date."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePath
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from crawlscope import tables
from crawlscope.store.origins import Arrival
from crawlscope.store.schema import NO_ADDRESS
from crawlscope.store.snapshot import Snapshot, Version


class Roots:
    """What each folder or archive is called in the addresses `file:///ROOT/PATH`. No two share a name."""

    def __init__(self, earlier: Snapshot, known: Iterable[Version]) -> None:
        self._earlier = earlier
        self._of_folder = {version.folder: version.root for version in known if version.root}

    @cached_property
    def _taken(self) -> set[str]:
        if not self._earlier.imports:
            return set()
        sql = """select distinct split_part(url, '/', 4) from {captures}
                 where starts_with(page, 'file:///') and content is not null"""
        return set(tables.select(sql, captures=self._earlier.capture_files)[0].to_pylist())

    def choose(self, arrival: Arrival, own_name: str) -> str:
        folder, previous = arrival.source.folder, arrival.previous
        if previous and (previous.root or previous.is_format_1):
            return previous.root or own_name
        if folder not in self._of_folder:
            self._of_folder[folder] = next(name for name in _names(own_name, folder) if name not in self._taken)
            self._taken.add(self._of_folder[folder])
        return self._of_folder[folder]


def _names(own_name: str, folder: str) -> Iterator[str]:
    """`site`, `2024-site`, `site-2`, `site-3` and so on."""
    yield own_name
    if parent := PurePath(folder).parent.name:
        yield f"{quote(parent, errors='surrogateescape')}-{own_name}"
    yield from (f"{own_name}-{number}" for number in itertools.count(2))


class Naming:
    """Settles the made-up addresses of one source, a batch at a time."""

    def __init__(self, arrival: Arrival, earlier: Snapshot, roots: Roots) -> None:
        self._arrival, self._earlier, self._roots = arrival, earlier, roots
        self._times_seen = Counter[str]()
        self.root = arrival.previous.root if arrival.previous else ""

    def named(self, batch: pa.Table) -> pa.Table:
        if batch["url"][0].as_py() == NO_ADDRESS:
            rows = zip(batch["body"].to_pylist(), batch["time"].to_pylist(), strict=True)
            return batch.set_column(0, "url", pa.array([self._row(body or b"", time) for body, time in rows]))
        if pc.any(batch["is_file"]).as_py():
            files = zip(batch["url"].to_pylist(), batch["is_file"].to_pylist(), strict=True)
            return batch.set_column(0, "url", pa.array([self._file(url) if is_file else url for url, is_file in files]))
        return batch

    def _file(self, url: str) -> str:
        own_name, _, path = url.removeprefix("file:///").partition("/")
        self.root = self.root or self._roots.choose(self._arrival, own_name)
        return f"file:///{self.root}/{path}"

    def _row(self, body: bytes, time: int | None) -> str:
        if self._format_1_rows and (waiting := self._format_1_rows.get(xxhash.xxh3_64_hexdigest(body)[:8])):
            return waiting.pop()
        seed = xxhash.xxh3_64_intdigest(f"{self._arrival.id} {time}".encode())
        digest = xxhash.xxh3_64_hexdigest(body, seed)
        address = f"{NO_ADDRESS}{digest[:8]}-{digest[8:]}"  # Digits alone would read as a port.
        self._times_seen[address] += 1
        return address if self._times_seen[address] == 1 else f"{address}-{self._times_seen[address]}"

    @cached_property
    def _format_1_rows(self) -> dict[str, list[str]]:
        """The addresses `row:NUMBER-DIGEST` that format 1 gave this source, by digest. Labels may hang on them."""
        found: dict[str, list[str]] = defaultdict(list)
        for one in self._earlier.imports:
            if one.format == 1 and any(version.id == self._arrival.id for version in one.sources):
                sql = "select distinct url from {captures} where starts_with(page, 'row:') order by url desc"
                for url in tables.select(sql, captures=one.capture_files)["url"].to_pylist():
                    if url not in found[url[-8:]]:
                        found[url[-8:]].append(url)
        return found
