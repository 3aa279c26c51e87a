"""The real data sets as corpora and matrices, and larger sets made from them."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse
from warcio.warcwriter import WARCWriter

from crawlscope.api import Corpus
from crawlscope.sources.sample import write_response
from crawlscope.text import bag
from crawlscope.text.matrix import TermCounts

DATA = Path(__file__).parents[2] / "shared" / "data"
SCRATCH = Path(os.environ.get("CRAWLSCOPE_BENCH_FOLDER", Path(tempfile.gettempdir(), "crawlscope-bench")))
PATHS = {"dmoz": "dmoz", "links": "lab3/full"}
POSITIVE = {"dmoz": "shopping", "webkb": "course", "wikispeedia": "science", "20news": "sci.space"}


def path_of(name: str) -> Path:
    return DATA / PATHS.get(name, f"{name}.parquet")


def corpus(name: str, engine: str = "local") -> Corpus:
    found = Corpus(name, SCRATCH, engine)
    if not found.store.snapshot().imports:
        found.add_sample() if name == "sample" else found.add(path_of(name))
    return found


def empty(name: str, engine: str = "local") -> Corpus:
    found = Corpus(name, SCRATCH, engine)
    shutil.rmtree(found.store.folder, ignore_errors=True)
    return found


def forget(of: Corpus, *steps: str) -> None:
    for step in steps:
        for folder in of.store.results.glob(f"{step}-*"):
            shutil.rmtree(folder)
    bag._cached_shard.cache_clear()


def matrix(of: Corpus, terms: pa.ChunkedArray | pa.Array) -> sparse.csr_array:
    counts = (
        of.result("bag")
        .shard(0)
        .over(pa.chunked_array([terms]).combine_chunks() if isinstance(terms, pa.Array) else terms.combine_chunks())
    )
    return sparse.csr_array(
        (counts.counts.astype(np.int32), counts.ids.astype(np.int32), counts.ends.astype(np.int32)),
        (len(counts), len(terms)),
    )


def as_counts(matrix: sparse.csr_array | np.ndarray) -> TermCounts:
    rows = sparse.csr_array(matrix)
    return TermCounts(pa.array(map(str, range(rows.shape[1]))), rows.indptr, rows.indices, rows.data)


def real_html() -> list[bytes]:
    """Pages of 1997, of 2012 to 2020 and of today, shuffled."""
    columns = [
        pq.read_table(path_of(name), columns=["html"])["html"] for name in ("webkb", "terms-history", "modern-html")
    ]
    pages = [page for column in columns for page in column.cast(pa.large_binary()).to_pylist() if page]
    return [pages[row] for row in np.random.default_rng(0).permutation(len(pages))]


def archives(n_pages: int, n_files: int) -> list[Path]:
    """Real pages under new addresses, on three sites and a few strays. A mark in each keeps all of them distinct."""
    paths = [SCRATCH / f"pages-{n_pages}-{number}.warc.gz" for number in range(n_files)]
    if not all(path.exists() for path in paths):
        pages = real_html()
        for first, path in enumerate(paths):
            with path.open("wb") as file:
                writer = WARCWriter(file)
                for number in range(first, n_pages, n_files):
                    host = f"stray{number}" if number % 500 == 0 else f"site{number % 3}"
                    mark = f'<p>Page n{number} <a href="/p/{number // 7}">up</a>'.encode()
                    write_response(
                        writer, f"http://{host}.example/p/{number}", "2025-01-01", pages[number % len(pages)] + mark
                    )
    return paths


def large_web(n_pages: int, with_text: bool = True) -> Path:
    """Pages with ten links each. One site has half of them, and one hub is linked from all.

    Each text joins parts of two `dmoz` pages of one label with a few new terms, so the vocabulary keeps growing.
    """
    folder = SCRATCH / f"web-{n_pages}-{with_text}"
    if folder.exists():
        return folder
    real, random = pq.read_table(path_of("dmoz")).sort_by("label").combine_chunks(), np.random.default_rng(n_pages)

    def addresses(numbers: np.ndarray) -> pa.Array:
        sites = pa.array(np.where(numbers % 2, 0, numbers // 6)).cast(pa.string())
        return pc.binary_join_element_wise("http://s", sites, ".example/p", pa.array(numbers).cast(pa.string()), "")

    folder.with_suffix(".part").mkdir(exist_ok=True)
    for first in range(0, n_pages, 50_000):
        numbers = np.arange(first, min(first + 50_000, n_pages))
        targets = (n_pages * random.random((len(numbers), 10)) ** 2).astype(np.int64)
        targets[:, 0] = 0
        columns = {
            "url": addresses(numbers),
            "links": pa.ListArray.from_arrays(
                np.arange(len(numbers) + 1, dtype=np.int32) * 10, addresses(targets.ravel())
            ),
        }
        if with_text:
            rows = random.integers(len(real) - 300, size=len(numbers))
            halves = [
                pc.utf8_slice_codeunits(real["text"].take(rows + shift).cast(pa.string()), *cut)
                for shift, cut in ((0, (0, 900)), (random.integers(300, size=len(rows)), (900, 1_800)))
            ]
            new = [pa.array(random.zipf(1.2, len(rows)) % n_pages).cast(pa.string()) for _ in range(2)]
            fresh = pc.binary_join_element_wise("new", new[0], " new", new[1], "")
            columns |= {"text": pc.binary_join_element_wise(*halves, fresh, " "), "label": real["label"].take(rows)}
        pq.write_table(pa.table(columns), folder.with_suffix(".part") / f"{first}.parquet", row_group_size=10_000)
    return folder.with_suffix(".part").rename(folder)
