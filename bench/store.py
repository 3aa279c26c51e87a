"""The page store: space, incremental work and point queries."""

import statistics
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import data
from bench.measure import Meter, apart, best_of, report
from crawlscope.api import Corpus
from crawlscope.store.workspace import folder_bytes

TABLE = data.SCRATCH / "store.parquet"


def _add(corpus: Corpus, table: pa.Table, day: int) -> None:
    pq.write_table(table, TABLE)
    corpus.add(TABLE, captured_at=str(np.datetime64("2024-01-01") + day))


def _changed(table: pa.Table, day: int) -> tuple[pa.Table, np.ndarray]:
    chosen = np.random.default_rng(day).random(len(table)) < 0.05
    name = "html" if "html" in table.column_names else "text"
    bodies = table[name].cast(pa.binary())
    edited = pc.if_else(chosen, pc.binary_join_element_wise(bodies, b"edit%d" % day, b" "), bodies)
    return table.set_column(table.column_names.index(name), name, edited.cast(table[name].type)), chosen


def space() -> None:
    corpus, table, sizes = data.empty("dated"), pq.read_table(data.path_of("dmoz")), []
    for day in range(10):
        _add(corpus, table, day)
        sizes.append(folder_bytes(corpus.store.folder / "imports"))
        table = _changed(table, day)[0]
    report(
        "Ten dated imports of dmoz",
        f"{sizes[-1] / sizes[0]:.2f} times the space of one ({sizes[0] / 1e6:.0f} MB)",
        sizes[-1] < 2 * sizes[0],
    )


def increment(name: str) -> None:
    corpus, table = data.empty("grown"), pq.read_table(data.path_of(name))
    _add(corpus, table, 0)
    full, days = best_of(5, corpus.terms, corpus.store.clear_results), iter(range(1, 9))

    def add_some() -> None:
        edited, chosen = _changed(table, day := next(days))
        _add(corpus, edited.filter(chosen), day)

    after = best_of(5, corpus.terms, add_some)
    report(
        f"Terms after a 5% import, {name}",
        f"{after.seconds:.2f} s, {after.seconds / full.seconds:.2f} of a full build",
    )


def small_files(n_files: int) -> Meter:
    folder = data.SCRATCH / f"{n_files}-small-files"
    folder.mkdir(exist_ok=True)
    for number in range(n_files):
        rows = "".join(f"s{number}.example/{row},words of {number} {row}\n" for row in range(5))
        (folder / f"{number}.csv").write_text(f"url,text\n{rows}")
    return best_of(3, lambda: data.empty("small").add(folder))


def point_query(n_captures: int, n_imports: int) -> Meter:
    corpus, seconds = data.empty("points"), []
    for day, numbers in enumerate(np.array_split(np.random.default_rng(0).permutation(n_captures), n_imports)):
        urls = [f"http://s{number // 5}.example/p{number}" for number in numbers]
        _add(corpus, pa.table({"url": urls, "text": urls}), day)
    for number in range(0, n_captures, n_captures // 50):
        started = time.perf_counter()
        assert len(corpus.history(f"s{number // 5}.example/p{number}")) == 1
        seconds.append(time.perf_counter() - started)
    return Meter(statistics.median(seconds))


def run() -> None:
    apart(space)
    apart(increment, "dmoz")
    apart(increment, "webkb")
    quarter, whole = (apart(small_files, n_files).seconds for n_files in (250, 1_000))
    report("1,000 small CSV files", f"{whole:.1f} s, {whole / quarter:.1f} times 250 of them", whole < 4.5 * quarter)
    small, large, many = (
        apart(point_query, *sizes).seconds for sizes in ((100_000, 1), (1_000_000, 1), (100_000, 300))
    )
    report(
        "A point query",
        f"{1e3 * small:.1f} ms at 100,000 captures, {1e3 * large:.1f} ms at a million",
        large < 2 * small,
    )
    report("  after 300 small imports", f"{1e3 * many:.0f} ms")
