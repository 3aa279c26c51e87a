"""The bag of words: a count matrix in shards, with every term's totals from before any cut."""

import itertools
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import Result, part
from crawlscope.text.matrix import TermCounts, combine

# A site that runs on into the next shard is counted in both, so one is taken off wherever that happened.
_MERGE = """
    select term, cast(sum(sites) - sum(case when first_unit = unit_before then 1 else 0 end) as bigint) as sites,
           cast(sum(pages) as bigint) as pages, cast(sum(count) as bigint) as count
    from (select *, lag(last_unit) over (partition by term order by shard) as unit_before from {shards}) s
    group by term"""


def build(work: Work) -> Summary:
    bounds = work.inputs["selection"].summary["bounds"]
    n_shards = len(bounds) - 1
    sources = [list(work.inputs["counts"].packs.values())] * n_shards
    if n_shards > 1:  # Deal the packs' rows out first, so that no shard has to read them all.
        groups = [group for start in range(n_shards) if (group := sources[0][start::n_shards])]
        dealt = work.map(_deal, [(group, work.scratch / f"dealt-{n}") for n, group in enumerate(groups)])
        sources = [list(folders) for folders in zip(*dealt, strict=True)]
    table = "scratch/shards" if n_shards > 1 else "terms"
    statistics = work.map(_write_shard, [(folders, shard, table) for shard, folders in enumerate(sources)])
    if n_shards > 1:
        statistics = [work.call(_merge_statistics, statistics)]
    return {"terms": tables.n_rows(statistics), "bounds": bounds}


def _merge_statistics(job: Job, shards: list[Path]) -> Path:
    tables.write(tables.select(_MERGE, shards=shards), part(job.out, "terms"))
    return part(job.out, "terms")


def _load(folder: Path) -> tuple[TermCounts, np.ndarray]:
    return TermCounts.load(folder), tables.read_arrays(part(folder, "texts"), "content")[0]


def _pieces(
    loaded: list[tuple[TermCounts, np.ndarray]], wanted: np.ndarray
) -> Iterator[tuple[TermCounts, np.ndarray, np.ndarray]]:
    """For each matrix, whose contents ascend, the rows that are wanted and their places in `wanted`."""
    for counts, contents in loaded:
        rows = np.searchsorted(contents, wanted)
        places = np.flatnonzero(np.append(contents, -1)[rows] == wanted)
        yield counts, rows[places], places


def _used(counts: TermCounts) -> TermCounts:
    """The same matrix without the terms that no row has."""
    used = np.zeros(len(counts.terms), bool)
    used[counts.ids] = True
    return TermCounts(
        counts.terms.filter(used), counts.ends, (np.cumsum(used, dtype=np.uint32) - 1)[counts.ids], counts.counts
    )


def _deal(job: Job, folders: list[Path], out: Path) -> list[Path]:
    loaded = [_load(folder) for folder in folders]
    contents = np.concatenate([contents for _, contents in loaded])
    ends = np.cumsum([0, *(len(counts) for counts, _ in loaded)])
    whole = combine(
        [(one, np.arange(len(one)), np.arange(len(one)) + end) for (one, _), end in zip(loaded, ends, strict=False)]
    )
    del loaded
    written = []
    for shard, examples in enumerate(job.inputs["selection"].files("examples")):
        job.progress.check()
        rows = np.flatnonzero(pc.is_in(contents, tables.read(examples, ["content"])["content"]))
        written.append(out / str(shard))
        _used(whole.take(rows)).save(written[-1])
        tables.write_numbers({"content": contents[rows]}, part(written[-1], "texts"))
    return written


def _write_shard(job: Job, folders: list[Path], shard: int, table: str) -> Path:
    wanted, units = tables.read_arrays(job.inputs["selection"].files("examples")[shard], "content", "unit")
    counts = combine(list(_pieces(in_threads(_load, [(folder,) for folder in folders]), wanted)))

    def write_statistics() -> None:
        found = counts.statistics(units)
        rows = pa.table({"term": counts.terms, **found, "shard": np.full(len(counts.terms), shard)}).filter(
            found["pages"] > 0
        )
        tables.write(rows.select(range(4)) if table == "terms" else rows, part(job.out, table, shard))

    in_threads(lambda task: task(), [(write_statistics,), (lambda: counts.save(job.out, shard),)])
    return part(job.out, table, shard)


def shards(bag: Result) -> list[tuple[int, slice]]:
    """Each shard's number and its range of examples."""
    return [(n, slice(start, end)) for n, (start, end) in enumerate(itertools.pairwise(bag.summary["bounds"]))]


@lru_cache(maxsize=1)
def _cached_shard(folder: Path, shard: int) -> TermCounts:
    return TermCounts.load(folder, shard)


def load_shard(bag: Result, shard: int) -> TermCounts:
    """A shard's counts. The last one read stays in memory, as the next change of a setting will want it again."""
    return _cached_shard(bag.folder, shard)


def load_examples(bag: Result, examples: np.ndarray, terms: pa.Array) -> TermCounts:
    """The counts of some examples, in ascending order, over the given terms. Reads one shard at a time."""
    pieces = []
    for shard, span in shards(bag):
        rows = examples[(examples >= span.start) & (examples < span.stop)] - span.start
        if len(rows):
            pieces.append(load_shard(bag, shard).over(terms, rows))
    if len(pieces) == 1:
        return pieces[0]
    ends = np.cumsum(np.concatenate([[0], *(np.diff(piece.ends) for piece in pieces)]))
    return TermCounts(terms, ends, np.concatenate([p.ids for p in pieces]), np.concatenate([p.counts for p in pieces]))
