"""Every term's sites, pages and count, from before any cut. The rows are in no set order."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import part
from crawlscope.text import bag

_TOTALS = ("sites", "pages", "count")


def build(work: Work) -> Summary:
    shards = [(shard,) for shard, _ in bag.shards(work.inputs["bag"])]
    if len(shards) == 1:
        return work.call(_count_and_write)
    return work.call(_sum_and_write, work.map(_set_aside, shards))


def _counted(job: Job, shard: int) -> pa.Table:
    """A shard's totals, with the first and last unit that holds each term."""
    (units,) = tables.read_arrays(job.inputs["selection"].files("examples")[shard], "unit")
    counts = bag.load_shard(job.inputs["bag"], shard)
    found = counts.statistics(units)
    return pa.table({"term": counts.terms, **found}).filter(found["pages"] > 0)


def _count_and_write(job: Job) -> Summary:
    return _write(job, _counted(job, 0))


def _set_aside(job: Job, shard: int) -> Path:
    path = part(job.out / "scratch", "counted", shard)
    tables.write_numbers(_counted(job, shard), path)
    return path


def _sum_and_write(job: Job, counted: list[Path]) -> Summary:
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
    return _write(job, pa.table({"term": encoded.dictionary, **totals}))


def _write(job: Job, rows: pa.Table) -> Summary:
    tables.write(rows.select(["term", *_TOTALS]), part(job.out, "terms"), **tables.QUICK)
    return {"terms": len(rows)}
