"""Every term's sites, pages and count, from before any cut. The rows are in no set order."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import Result, part
from crawlscope.text import bag, gathering
from crawlscope.text.matrix import TermCounts

_TOTALS = ("sites", "pages", "count")
Counted = tuple[Path, int]  # The totals of one file of examples, and whether they are added (1) or taken off (-1).


def build(work: Work) -> Summary:
    shards = bag.shards(work.inputs["bag"])
    if len(shards) == 1:
        return work.call(_count_alone)
    return work.call(_write_sum, work.map(_count_shard, [(shard,) for shard, _ in shards]))


def _count_alone(job: Job) -> Summary:
    return _write(job, _of_shard(job, 0))


def _count_shard(job: Job, shard: int) -> Counted:
    return _set_aside(job, _of_shard(job, shard), str(shard), 1)


def _of_shard(job: Job, shard: int) -> pa.Table:
    (units,) = tables.read_arrays(job.inputs["selection"].files("examples")[shard], "unit")
    return _count(bag.load_shard(job.inputs["bag"], shard), units)


def _count(counts: TermCounts, units: np.ndarray) -> pa.Table:
    found = counts.statistics(units)
    return pa.table({"term": counts.terms, **found}).filter(found["pages"] > 0)


def _write(job: Job, rows: pa.Table) -> Summary:
    tables.write(rows.select(["term", *_TOTALS]), part(job.out, "terms"), **tables.QUICK)
    return {"terms": len(rows)}


def _set_aside(job: Job, rows: pa.Table, name: str, sign: int) -> Counted:
    path = job.out / "scratch" / "counted" / f"{name}{sign:+}.parquet"
    tables.write_numbers(rows, path)
    return path, sign


def _summed(counted: list[Counted]) -> pa.Table:
    """A site that runs on from one file into the next of the same sign is counted once."""
    parts = [tables.read(path) for path, _ in counted]
    terms = pa.chunked_array([chunk for rows in parts for chunk in rows["term"].chunks], pa.string())
    encoded = terms.combine_chunks().dictionary_encode()
    places = np.split(encoded.indices.to_numpy(), np.cumsum([len(rows) for rows in parts]))
    totals = {name: np.zeros(len(encoded.dictionary), np.int64) for name in _TOTALS}
    last_units = {sign: np.full(len(encoded.dictionary), -1) for sign in (1, -1)}
    for rows, at, (_, sign) in zip(parts, places, counted, strict=False):
        for name, column in totals.items():
            column[at] += sign * rows[name].to_numpy()
        totals["sites"][at] -= sign * (rows["first_unit"].to_numpy() == last_units[sign][at])
        last_units[sign][at] = rows["last_unit"].to_numpy()
    return pa.table({"term": encoded.dictionary, **totals})


def _write_sum(job: Job, counted: list[Counted]) -> Summary:
    return _write(job, _summed(counted))


def update(work: Work) -> Summary:
    """The earlier totals, less what the changed sites gave then, plus what they give now."""
    changed = work.call(_changed_sites)
    counted = work.map(_count_changed, list(zip(gathering.sources(work, changed), changed, strict=True)))
    return work.call(_write_updated, [one for both in counted for one in both])


def _changed_sites(job: Job) -> list[Path]:
    """Write the examples, then and now, of each site whose examples differ, in files of at most a shard."""
    sides: dict[int, Result] = {-1: job.inputs["earlier_selection"], 1: job.inputs["selection"]}
    read = {sign: selection.table("examples", ["draw", "content", "unit"]) for sign, selection in sides.items()}
    examples = pa.concat_tables(rows.append_column("sign", pa.repeat(sign, len(rows))) for sign, rows in read.items())
    draws = tables.select(
        "select draw from {examples} group by draw, content having sum(sign) <> 0", examples=examples
    )["draw"]
    rows, most = examples.filter(pc.is_in(examples["draw"], draws)), int(np.diff(sides[1].summary["bounds"]).max())
    written = [part(job.out / "scratch", "changed", number) for number in range(-(-len(rows) // most))]
    for number, path in enumerate(written):
        tables.write_numbers(rows.slice(number * most, most), path)
    return written


def _count_changed(job: Job, folders: list[Path], examples: Path) -> list[Counted]:
    counts, (units, signs) = gathering.gather(folders, examples), tables.read_arrays(examples, "unit", "sign")

    def count_side(sign: int) -> Counted:
        rows = np.flatnonzero(signs == sign)
        return _set_aside(job, _count(counts.take(rows), units[rows]), examples.stem, sign)

    return in_threads(count_side, [(-1,), (1,)])


def _write_updated(job: Job, counted: list[Counted]) -> Summary:
    earlier, change = job.inputs["earlier_totals"].table("terms"), _summed(counted)
    change = change.filter(np.any([change[name].to_numpy() for name in _TOTALS], 0))
    places = pc.index_in(earlier["term"], change["term"]).fill_null(-1).to_numpy()
    is_new = np.bincount(places + 1, minlength=len(change) + 1)[1:] == 0
    totals = {name: earlier[name].to_numpy() + np.append(change[name], 0)[places] for name in _TOTALS}
    kept = pa.table({"term": earlier["term"], **totals}).filter(totals["pages"] > 0)
    return _write(job, pa.concat_tables([kept, change.filter(is_new)]))
