"""The bag of words: the examples' count matrix, in shards."""

import itertools
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import Result
from crawlscope.text import gathering
from crawlscope.text.counting import Counted
from crawlscope.text.matrix import TermCounts


def build(work: Work) -> Summary:
    selection = work.inputs["selection"]
    work.map(_write_shard, list(enumerate(gathering.sources(work, selection.files("examples")))))
    return {"bounds": selection.summary["bounds"]}


def _write_shard(job: Job, shard: int, parts: list[Counted]) -> None:
    gathering.gather(parts, job.inputs["selection"].files("examples")[shard]).save(job.out, shard)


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
