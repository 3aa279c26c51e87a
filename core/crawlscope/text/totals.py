"""Every term's sites, pages and count, from before any cut. The rows are in no set order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.results import Table, part
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.text.bag import Bag
from crawlscope.text.selection import Selection

_TOTALS = ("sites", "pages", "count")


@dataclass(frozen=True)
class Totals(Step):
    name = "totals"
    title = "Term totals"
    reads = (Selection, Bag)

    terms: int

    terms_table = Table(term="string", sites="int64", pages="int64", count="int64")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.02 * sizes.pairs, sizes.shards)

    @classmethod
    def build(cls, work: Work) -> "Totals":
        shards = [(shard,) for shard, _ in work[Bag].shards]
        if len(shards) == 1:
            return work.call(_count_and_write)
        return work.call(_sum_and_write, work.map(_set_aside, shards))


def _counted(task: Task, shard: int) -> pa.Table:
    """A shard's totals, with the first and last unit that holds each term."""
    (units,) = tables.read_arrays(task[Selection].examples_table.files[shard], "unit")
    counts = task[Bag].shard(shard)
    found = counts.statistics(units)
    return pa.table({"term": counts.terms, **found}).filter(found["pages"] > 0)


def _count_and_write(task: Task) -> Totals:
    return _write(task, _counted(task, 0))


def _set_aside(task: Task, shard: int) -> Path:
    path = part(task.scratch, "counted", shard)
    tables.write_numbers(_counted(task, shard), path)
    return path


def _sum_and_write(task: Task, counted: list[Path]) -> Totals:
    """A site that runs on from one shard into the next is counted once."""
    parts = [tables.read(path) for path in counted]
    terms = pa.chunked_array([chunk for rows in parts for chunk in rows["term"].chunks], pa.string())
    encoded = terms.combine_chunks().dictionary_encode()
    places = np.split(encoded.indices.to_numpy(), np.cumsum([len(rows) for rows in parts]))
    totals = {name: np.zeros(len(encoded.dictionary), np.int64) for name in _TOTALS}
    last_units = np.full(len(encoded.dictionary), -1)
    for rows, at in zip(parts, places, strict=False):
        for name, column in totals.items():
            column[at] += rows[name].to_numpy()
        totals["sites"][at] -= rows["first_unit"].to_numpy() == last_units[at]
        last_units[at] = rows["last_unit"].to_numpy()
    return _write(task, pa.table({"term": encoded.dictionary, **totals}))


def _write(task: Task, rows: pa.Table) -> Totals:
    tables.write(rows.select(["term", *_TOTALS]), Totals.terms_table.part(task.out), **tables.QUICK)
    return Totals(task.out, terms=len(rows))
