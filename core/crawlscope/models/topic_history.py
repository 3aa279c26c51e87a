"""Topic shares over time under one fixed model: the mean mixture of the pages that were live at each date."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.models import lda
from crawlscope.models.topic_model import TopicModel
from crawlscope.results import part
from crawlscope.store import as_of, times
from crawlscope.store.snapshot import Snapshot
from crawlscope.text.matrix import TermCounts

MAX_DATES = 12


def build(work: Work) -> Summary:
    days, live = work.call(_live_contents, work.snapshot, work.window)
    sums = np.sum(
        work.map(_sum_pack, [(folder, live, len(days)) for folder in work.inputs["counts"].packs.values()]), 0
    )
    rows = [
        {"date": day, "topic": topic + 1, "share": float(total / totals.sum()), "pages": round(totals.sum())}
        for day, totals in zip(days, sums, strict=True)
        for topic, total in enumerate(totals)
        if totals.any()
    ]
    schema = pa.schema({"date": pa.string(), "topic": pa.int64(), "share": pa.float64(), "pages": pa.int64()})
    tables.write(pa.Table.from_pylist(rows, schema), part(work.out, "shares"))
    return {"dates": len(days)}


def _live_contents(job: Job, snapshot: Snapshot, window: as_of.Window) -> tuple[list[str], Path]:
    """Up to twelve capture days, spread evenly over the time, and each day's live contents."""
    seen = tables.select(
        f"select distinct time // {times.DAY} as day from {as_of.standing(snapshot)} where time is not null and "
        f"{window.until} order by 1",
        **as_of.files(snapshot),
    )["day"].to_numpy()
    if len(seen) > MAX_DATES:
        seen = np.unique(seen[np.searchsorted(seen, np.linspace(seen[0], seen[-1], MAX_DATES), "right") - 1])
    found = [pa.schema({"content": pa.int64(), "day": pa.int32()}).empty_table()]
    for number, day in enumerate(seen.tolist()):
        job.progress.check()
        end = (day + 1) * times.DAY - 1
        sql = as_of.live_pages(snapshot, as_of.Window(end=min(end, window.end or end)), with_bare=False)
        sources = as_of.files_with_contents(snapshot, job.out / "scratch")
        found.append(tables.select(f"select content, {number} as day from ({sql}) order by content", **sources))
    tables.write(pa.concat_tables(found), part(job.out / "scratch", "live"))
    return [times.to_day(day * times.DAY) for day in seen.tolist()], part(job.out / "scratch", "live")


def _sum_pack(job: Job, folder: Path, live: Path, n_days: int) -> np.ndarray:
    model = TopicModel.load(job.inputs["topics"].folder)
    counts = TermCounts.load(folder).over(model.terms)
    mixtures = lda.infer(model, counts, job.progress) * (np.diff(counts.ends) > 0)[:, None]
    wanted = tables.read(live)
    rows = (
        pc.index_in(wanted["content"], tables.read(part(folder, "texts"), ["content"])["content"])
        .fill_null(-1)
        .to_numpy()
    )
    sums = np.zeros((n_days, mixtures.shape[1]))
    np.add.at(sums, wanted["day"].to_numpy()[rows >= 0], mixtures[rows[rows >= 0]])
    return sums
