"""Every term's sites, pages and count, from before any cut. The rows are in no set order."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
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
    return _write(job, _count(bag.load_shard(job.inputs["bag"], 0), job.inputs["selection"].files("examples")[0]))


def _count_shard(job: Job, shard: int) -> Counted:
    examples = job.inputs["selection"].files("examples")[shard]
    return _set_aside(job, _count(bag.load_shard(job.inputs["bag"], shard), examples), examples, 1)


def _count(counts: TermCounts, examples: Path) -> pa.Table:
    found = counts.statistics(tables.read_arrays(examples, "unit")[0])
    return pa.table({"term": counts.terms, **found}).filter(found["pages"] > 0)


def _write(job: Job, rows: pa.Table) -> Summary:
    tables.write(rows.select(["term", *_TOTALS]), part(job.out, "terms"), **tables.QUICK)
    return {"terms": len(rows)}


def _set_aside(job: Job, rows: pa.Table, examples: Path, sign: int) -> Counted:
    path = job.out / "scratch" / "counted" / examples.name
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
    folders = gathering.sources(work, [path for path, _ in changed])
    counted = work.map(_count_changed, [(one, *signed) for one, signed in zip(folders, changed, strict=True)])
    return work.call(_write_updated, counted)


def _changed_sites(job: Job) -> list[Counted]:
    """Write the examples, then and now, of each site whose examples differ, in files of at most a shard."""
    sides: dict[int, Result] = {-1: job.inputs["earlier_selection"], 1: job.inputs["selection"]}
    examples = {sign: selection.table("examples", ["draw", "content", "unit"]) for sign, selection in sides.items()}
    draws = tables.select(
        """select distinct draw from (select *, -1 as sign from {then} union all select *, 1 from {now})
           group by draw, content having sum(sign) <> 0""",
        then=examples[-1],
        now=examples[1],
    )["draw"]
    written: list[Counted] = []
    for sign, selection in sides.items():
        rows = examples[sign].filter(pc.is_in(examples[sign]["draw"], draws))
        most = int(np.diff(selection.summary["bounds"]).max())
        for first in range(0, len(rows), most):
            written.append((part(job.out / "scratch", "changed", len(written)), sign))
            tables.write_numbers(rows.slice(first, most), written[-1][0])
    return written


def _count_changed(job: Job, folders: list[Path], examples: Path, sign: int) -> Counted:
    return _set_aside(job, _count(gathering.gather(folders, examples), examples), examples, sign)


def _write_updated(job: Job, counted: list[Counted]) -> Summary:
    earlier, change = job.inputs["earlier_totals"].table("terms"), _summed(counted)
    change = change.filter(np.any([change[name].to_numpy() for name in _TOTALS], 0))
    places = pc.index_in(earlier["term"], change["term"]).fill_null(-1).to_numpy()
    is_new = np.bincount(places + 1, minlength=len(change) + 1)[1:] == 0
    totals = {name: earlier[name].to_numpy() + np.append(change[name], 0)[places] for name in _TOTALS}
    kept = pa.table({"term": earlier["term"], **totals}).filter(totals["pages"] > 0)
    return _write(job, pa.concat_tables([kept, change.filter(is_new)]))
