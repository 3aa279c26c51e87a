"""The bag of words: the examples' count matrix, in shards."""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.text import gathering
from crawlscope.text.counting import Counted, PackCounts
from crawlscope.text.matrix import TermCounts
from crawlscope.text.recounting import Recounts
from crawlscope.text.selection import Selection


@dataclass(frozen=True)
class Bag(Step):
    name = "bag"
    title = "Bag of words"
    version = 2
    reads = (Selection, PackCounts, Recounts)

    bounds: list[int]

    spellings_table = Table(term="string")  # Part N of these three is the saved `TermCounts` of shard N.
    rows_table = Table(end="int64")
    pairs_table = Table(term="int32", count="int32")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.1 * sizes.pairs, 8 * sizes.shards, megabytes=30 * sizes.pairs / sizes.shards)

    @classmethod
    def build(cls, work: Work) -> Self:
        selection = work[Selection]
        work.map(_write_shard, list(enumerate(gathering.sources(work, selection.examples_table.files))))
        return cls(work.out, bounds=selection.bounds)

    @property
    def shards(self) -> list[tuple[int, slice]]:
        """Each shard's number and its range of examples."""
        return [(n, slice(start, end)) for n, (start, end) in enumerate(itertools.pairwise(self.bounds))]

    def shard(self, number: int) -> TermCounts:
        """A shard's counts. The last one read stays in memory, as the next change of a setting will want it again."""
        return _cached_shard(self.folder, number)

    def of_examples(self, examples: np.ndarray, terms: pa.Array) -> TermCounts:
        """The counts of some examples, in ascending order, over the given terms. Reads one shard at a time."""
        pieces = []
        for number, span in self.shards:
            rows = examples[(examples >= span.start) & (examples < span.stop)] - span.start
            if len(rows):
                pieces.append(self.shard(number).over(terms, rows))
        if len(pieces) == 1:
            return pieces[0]
        ends = np.cumsum(np.concatenate([[0], *(np.diff(piece.ends) for piece in pieces)]))
        ids, counts = np.concatenate([one.ids for one in pieces]), np.concatenate([one.counts for one in pieces])
        return TermCounts(terms, ends, ids, counts)


def _write_shard(task: Task, shard: int, parts: list[Counted]) -> None:
    gathering.gather(parts, task[Selection].examples_table.files[shard]).save(task.out, shard)


@lru_cache(maxsize=1)
def _cached_shard(folder: Path, shard: int) -> TermCounts:
    return TermCounts.load(folder, shard)
