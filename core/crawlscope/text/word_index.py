"""The word index: for every term of each shard, its examples and its related words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.kernels import kernel, uint64
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.text.bag import Bag
from crawlscope.text.stop_terms import StopTerms
from crawlscope.text.totals import Totals
from crawlscope.text.vocabulary import long_enough

N_RELATED = 15
SAMPLED_PAGES = 100
MIN_SITES = 3


@dataclass(frozen=True)
class WordIndex(Step):
    """`terms` is sorted by term, and its `start` and `end` are rows of the same shard's `postings`."""

    name = "word_index"
    title = "Word index"
    reads = (Bag, Totals, StopTerms)
    is_usual = True

    terms_table = Table(term="string", start="int64", end="int64", related="string[]", strength="float32[]")
    postings_table = Table(example="int32", count="int32")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.2 * sizes.pairs, 8 * sizes.shards, megabytes=40 * sizes.pairs / sizes.shards)

    @classmethod
    def build(cls, work: Work) -> Self:
        work.map(_index_shard, [(shard, span.start) for shard, span in work[Bag].shards])
        return cls(work.out)


def _index_shard(task: Task, shard: int, first_example: int) -> None:
    counts = task[Bag].shard(shard)
    counts = counts.over(counts.terms.sort())
    starts, rows, occurrences = counts.by_term()
    postings = {"example": rows.view(np.int32) + first_example, "count": occurrences.view(np.int32)}
    tables.write(postings, WordIndex.postings_table.part(task.out, shard), write_statistics=False)
    common = tables.select(
        f"select term from {{terms}} anti join {{stop_terms}} using (term) where sites >= ? and {long_enough(3)}",
        [MIN_SITES],
        terms=task[Totals].terms_table.files,
        stop_terms=task[StopTerms].terms_table.files,
    )
    numbers = np.flatnonzero(pc.is_in(counts.terms, common["term"]).to_numpy(zero_copy_only=False))
    candidates = counts.over(counts.terms.take(numbers))
    related, strengths = (
        np.full((len(numbers), N_RELATED), -1, np.int32),
        np.zeros((len(numbers), N_RELATED), np.float32),
    )

    def relate(first: int) -> None:
        task.progress.check()
        _relate(
            candidates.ends,
            candidates.ids,
            starts,
            rows,
            numbers,
            first,
            related[first : first + 2_048],
            strengths[first:],
        )

    in_threads(relate, [(first,) for first in range(0, len(numbers), 2_048)])
    lengths = np.zeros(len(counts.terms) + 1, np.int32)
    lengths[numbers + 1] = (related >= 0).sum(1)
    offsets = np.cumsum(lengths, dtype=np.int32)
    terms = {
        "term": counts.terms,
        "start": starts[:-1],
        "end": starts[1:],
        "related": pa.ListArray.from_arrays(offsets, candidates.terms.take(related[related >= 0])),
        "strength": pa.ListArray.from_arrays(offsets, strengths[related >= 0]),
    }
    tables.write(terms, WordIndex.terms_table.part(task.out, shard), row_group_size=4_096, write_statistics=["term"])


@kernel
def _relate(
    ends: np.ndarray, ids: np.ndarray, starts: np.ndarray, rows: np.ndarray, numbers: np.ndarray, first: int,
    related: np.ndarray, strengths: np.ndarray,
) -> None:  # fmt: skip
    """Rank other terms by the Poisson deviance of how often they occur in an even sample of a term's pages."""
    shares = (starts[numbers + 1] - starts[numbers]) / max(len(ids), 1)
    together, seen = np.zeros(len(numbers), np.int32), np.empty(len(numbers) + 1, np.uint32)
    for place in range(len(related)):
        low, high = starts[numbers[first + place]], starts[numbers[first + place] + 1]
        n_pages, n_seen, n_pairs = min(high - low, SAMPLED_PAGES), uint64(0), 0
        for draw in range(n_pages):
            row = rows[low + draw * (high - low) // n_pages]
            n_pairs += ends[row + 1] - ends[row]
            for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
                seen[n_seen] = ids[pair]
                n_seen += uint64(together[ids[pair]] == 0)
                together[ids[pair]] += 1
        for other in seen[:n_seen]:
            found, together[other] = together[other], 0
            if found < 2 or other == first + place:
                continue
            expected = (
                -n_pages * np.expm1(-shares[other] * n_pairs / n_pages) if found > shares[other] * n_pairs else found
            )
            strength = found * np.log(found / expected) - found + expected
            at = N_RELATED
            while at and strength > strengths[place, at - 1]:
                at -= 1
                if at + 1 < N_RELATED:
                    related[place, at + 1], strengths[place, at + 1] = related[place, at], strengths[place, at]
            if at < N_RELATED:
                related[place, at], strengths[place, at] = other, strength
