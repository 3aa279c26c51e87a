"""Every term's sites, pages and count, from before any cut. The rows are in no set order."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import side_by_side
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import part
from crawlscope.text import bag, gathering
from crawlscope.text.matrix import TermCounts

_TOTALS = ("sites", "pages", "count")
_SIDES = {"then": -1, "now": 1}


def build(work: Work) -> Summary:
    return _over(work, _of_shard, [(shard,) for shard, _ in bag.shards(work.inputs["bag"])])


def update(work: Work) -> Summary:
    """The earlier totals, less what the changed sites gave then, plus what they give now."""
    changed = work.call(_changed_sites)
    return _over(work, _of_changed, list(zip(gathering.sources(work, changed), changed, strict=True)))


def _over(work: Work, count: Callable[..., pa.Table], tasks: list[tuple[Any, ...]]) -> Summary:
    if len(tasks) == 1:
        return work.call(_count_and_write, count, *tasks[0])
    return work.call(_sum_and_write, work.map(_set_aside, [(n, count, *task) for n, task in enumerate(tasks)]))


def _count_and_write(job: Job, count: Callable[..., pa.Table], *task: Any) -> Summary:
    return _write(job, count(job, *task))


def _set_aside(job: Job, number: int, count: Callable[..., pa.Table], *task: Any) -> Path:
    path = part(job.out / "scratch", "counted", number)
    tables.write_numbers(count(job, *task), path)
    return path


def _of_shard(job: Job, shard: int) -> pa.Table:
    (units,) = tables.read_arrays(job.inputs["selection"].files("examples")[shard], "unit")
    return _counted(bag.load_shard(job.inputs["bag"], shard), units, 0)


def _of_changed(job: Job, folders: list[Path], examples: Path) -> pa.Table:
    units, signs = tables.read_arrays(examples, "unit", "sign")
    return _counted(gathering.gather(folders, examples), units, int((signs < 0).sum()))


def _counted(counts: TermCounts, units: np.ndarray, n_then: int) -> pa.Table:
    """The terms' totals, with those of the first `n_then` rows taken off, and the units at the ends of both sides."""
    then, now = side_by_side(
        lambda: counts.statistics(units[:n_then]),
        lambda: replace(counts, ends=counts.ends[n_then:]).statistics(units[n_then:]),
    )
    columns = {"term": counts.terms} | {name: now[name] - then[name] for name in _TOTALS}
    for side, found in zip(_SIDES, (then, now), strict=True):
        columns |= {f"first_{side}": found["first_unit"], f"last_{side}": found["last_unit"]}
    return pa.table(columns).filter(then["pages"] + now["pages"] > 0)


def _sum_and_write(job: Job, counted: list[Path]) -> Summary:
    """A site that runs on from one part into the next is counted once."""
    parts = [tables.read(path) for path in counted]
    terms = pa.chunked_array([chunk for rows in parts for chunk in rows["term"].chunks], pa.string())
    encoded = terms.combine_chunks().dictionary_encode()
    places = np.split(encoded.indices.to_numpy(), np.cumsum([len(rows) for rows in parts]))
    totals = {name: np.zeros(len(encoded.dictionary), np.int64) for name in _TOTALS}
    last_units = {side: np.full(len(encoded.dictionary), -1) for side in _SIDES}
    for rows, at in zip(parts, places, strict=False):
        for name, column in totals.items():
            column[at] += rows[name].to_numpy()
        for side, sign in _SIDES.items():
            first, last = rows[f"first_{side}"].to_numpy(), rows[f"last_{side}"].to_numpy()
            totals["sites"][at] -= sign * ((last >= 0) & (first == last_units[side][at]))
            last_units[side][at] = last
    return _write(job, pa.table({"term": encoded.dictionary, **totals}))


def _write(job: Job, rows: pa.Table) -> Summary:
    rows = rows.select(["term", *_TOTALS])
    if "earlier_totals" in job.inputs:
        rows = _added(job.inputs["earlier_totals"].table("terms"), rows)
    tables.write(rows, part(job.out, "terms"), **tables.QUICK)
    return {"terms": len(rows)}


def _added(earlier: pa.Table, change: pa.Table) -> pa.Table:
    change = change.filter(np.any([change[name].to_numpy() for name in _TOTALS], 0))
    places = pc.index_in(earlier["term"], change["term"]).fill_null(-1).to_numpy()
    is_new = np.bincount(places + 1, minlength=len(change) + 1)[1:] == 0
    totals = {name: earlier[name].to_numpy() + np.append(change[name], 0)[places] for name in _TOTALS}
    kept = pa.table({"term": earlier["term"], **totals}).filter(totals["pages"] > 0)
    return pa.concat_tables([kept, change.filter(is_new)])


def _changed_sites(job: Job) -> list[Path]:
    """Write the examples, then and now, of each site whose examples differ, in files of at most a shard."""
    selections = job.inputs["earlier_selection"], job.inputs["selection"]
    read = (selection.table("examples", ["draw", "content", "unit"]) for selection in selections)
    examples = pa.concat_tables(
        rows.append_column("sign", pa.repeat(sign, len(rows))) for rows, sign in zip(read, _SIDES.values(), strict=True)
    )
    draws = tables.select("select draw from {examples} group by draw, content having sum(sign) <> 0", examples=examples)
    rows, most = examples.filter(pc.is_in(examples["draw"], draws[0])), np.diff(selections[1].summary["bounds"]).max()
    written = [part(job.out / "scratch", "changed", number) for number in range(-(-len(rows) // most))]
    for number, path in enumerate(written):
        tables.write_numbers(rows.slice(number * most, most), path)
    return written
