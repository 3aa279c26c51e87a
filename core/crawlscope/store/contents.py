"""Content packs: raw bytes, stored once by digest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from crawlscope import tables
from crawlscope.store.schema import CONTENTS
from crawlscope.store.snapshot import Pack, Snapshot

PACK_BYTES = 24 << 20
GROUP_BYTES = 2 << 20  # Reading one page unpacks about this much.
_PACK_ROWS = 1 << 16
_SECOND_KIND = 1 << 31  # HTML and text take ids from separate halves, so that a pack's ids form one range.


def group_rows(n_rows: int, n_bytes: int) -> int:
    """Rows in each row group of a file of pages."""
    return max(1, n_rows * GROUP_BYTES // max(n_bytes, 1))


def write_pack(table: pa.Table, path: Path) -> None:
    tables.write(
        table,
        path,
        compression="zstd",
        row_group_size=group_rows(len(table), table.nbytes),
        write_statistics=["content"],
        write_page_checksum=True,
        data_page_size=GROUP_BYTES * 2,
    )


def known_digests(snapshot: Snapshot) -> dict[bytes, int]:
    known: dict[bytes, int] = {}
    for pack in snapshot.packs:
        known.update(zip(*tables.read(pack.path, ["digest", "content"]).to_pydict().values(), strict=True))
    return known


def packs_holding(packs: Sequence[Pack], contents: pa.Array) -> list[Pack]:
    ordered = contents.drop_null().sort().to_numpy()
    return [pack for pack in packs if ordered.searchsorted(pack.first) < ordered.searchsorted(pack.last + 1)]


class PackWriter:
    """Gives each distinct content an id, and writes the new ones to packs on a second thread."""

    def __init__(self, draft: Path, published: Path, number: int, snapshot: Snapshot) -> None:
        self._draft, self._published = draft, published
        self._known = known_digests(snapshot)
        self._next_id = {"html": number << 32, "text": (number << 32) + _SECOND_KIND}
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._waiting_rows, self._waiting_bytes = Counter[str](), Counter[str]()
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self.packs: list[Pack] = []

    def add(self, batch: pa.Table) -> pa.Array:
        """The content id of each row of an incoming batch, null where it has no body."""
        bodies = batch["body"].chunk(0)
        if bodies.null_count == len(bodies):
            return pa.nulls(len(bodies), pa.int64())
        offsets = memoryview(bodies.buffers()[1]).cast("q")[bodies.offset :]
        data = memoryview(bodies.buffers()[2] or b"")
        ids: list[int | None] = []
        fresh: dict[str, list[tuple[int, int, bytes]]] = defaultdict(list)
        for row, (kind, charset) in enumerate(
            zip(batch["kind"].to_pylist(), batch["charset"].to_pylist(), strict=True)
        ):
            if kind not in self._next_id:
                ids.append(None)
                continue
            # The same bytes under another declared charset are another text.
            reading = xxhash.xxh3_64_intdigest(f"{kind} {charset or ''}".encode())
            digest = xxhash.xxh3_128_digest(data[offsets[row] : offsets[row + 1]], reading)
            content = self._known.setdefault(digest, self._next_id[kind])
            if content == self._next_id[kind]:
                self._next_id[kind] += 1
                fresh[kind].append((row, content, digest))
            ids.append(content)
        for kind, found in fresh.items():
            rows, contents, digests = map(list, zip(*found, strict=True))
            new = batch.select(["charset", "body"]).take(rows)
            columns = [contents, digests, pc.binary_length(new["body"]), *new.columns]
            self._waiting[kind].append(pa.table(columns, schema=CONTENTS))
            self._waiting_rows[kind] += len(new)
            self._waiting_bytes[kind] += self._waiting[kind][-1].nbytes
            if self._waiting_bytes[kind] >= PACK_BYTES or self._waiting_rows[kind] >= _PACK_ROWS:
                self._flush(kind)
        return pa.array(ids, pa.int64())

    def _flush(self, kind: str) -> None:
        table = pa.concat_tables(self._waiting.pop(kind))
        self._waiting_rows[kind] = self._waiting_bytes[kind] = 0
        name = f"contents-{len(self.packs):05d}"
        n_bytes = pc.sum(table["size"]).as_py()
        first, last = table["content"][0].as_py(), table["content"][-1].as_py()
        path = self._published / f"{name}.parquet"
        self.packs.append(Pack(f"{self._published.name}/{name}", path, kind, first, last, n_bytes))
        self._wait()
        self._writing = self._thread.submit(write_pack, table, self._draft / path.name)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def finish(self) -> None:
        for kind in list(self._waiting):
            self._flush(kind)
        self._wait()

    def close(self) -> None:
        self._thread.shutdown()
