"""Topic shares over time under one fixed model: the mean mixture of the pages that were live at each date."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.models import lda
from crawlscope.models.topic_model import TopicModel
from crawlscope.results import part
from crawlscope.store import as_of, times
from crawlscope.store.snapshot import Snapshot
from crawlscope.text import recounting, templates
from crawlscope.text.counting import Counted

MAX_DATES = 12
_LIVE = pa.schema(
    {"page": pa.string(), "site": pa.string(), "content": pa.int64(), "title": pa.string(), "day": pa.int32()}
)


def build(work: Work) -> Summary:
    days, live = work.call(_live_contents, work.snapshot, work.window)
    parts = recounting.recount(work, [live], [templates.find(work, [live], work.scratch)], work.scratch)
    parts += [Counted(folder) for folder in work.inputs["counts"].packs.values()]
    wanted = work.call(_ids_by_day, live)
    sums = np.sum(work.map(_sum_part, [(counted, wanted, len(days)) for counted in parts]), 0)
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
    """Up to twelve capture days, spread evenly over the time, and each day's live pages.

    A site is named apart for each day, so that it has the template of that day.
    """
    seen = tables.select(
        f"select distinct time // {times.DAY} as day from {as_of.standing(snapshot)} where time is not null and "
        f"{window.until} order by 1",
        **as_of.files(snapshot),
    )["day"].to_numpy()
    if len(seen) > MAX_DATES:
        seen = np.unique(seen[np.searchsorted(seen, np.linspace(seen[0], seen[-1], MAX_DATES), "right") - 1])
    found, sources = [_LIVE.empty_table()], as_of.files_with_contents(snapshot, job.out / "scratch")
    for number, day in enumerate(seen.tolist()):
        job.progress.check()
        end = (day + 1) * times.DAY - 1
        sql = as_of.live_pages(snapshot, as_of.Window(end=min(end, window.end or end)), with_bare=False)
        pages = tables.select(f"select page, content, title from ({sql}) order by content, page", **sources)
        pages = pages.append_column("site", urls.sites_of(pages["page"].combine_chunks()))
        sql = f"select page, {number} || ' ' || {templates.HOME}, content, title, {number} from {{pages}}"
        found.append(tables.select(sql, pages=pages).rename_columns(_LIVE.names).cast(_LIVE))
    tables.write(pa.concat_tables(found), part(job.out / "scratch", "live"))
    return [times.to_day(day * times.DAY) for day in seen.tolist()], part(job.out / "scratch", "live")


def _ids_by_day(job: Job, live: Path) -> Path:
    scratch = job.out / "scratch"
    found = tables.select(
        """select day, coalesce(counted, p.content) as counted
           from {live} p left join (select distinct * from {ids}) i on p.page = i.page and p.content = i.content
               and p.site is not distinct from i.site and p.title is not distinct from i.title
           order by all""",
        live=[live],
        ids=[part(scratch, "ids")],
    )
    tables.write(found, part(scratch, "wanted"))
    return part(scratch, "wanted")


def _sum_part(job: Job, counted: Counted, wanted: Path, n_days: int) -> np.ndarray:
    model = TopicModel.load(job.inputs["topics"].folder)
    ids, days = tables.read_arrays(wanted, "counted", "day")
    rows = pc.index_in(pa.array(ids), pa.array(counted.ids())).fill_null(-1).to_numpy()
    used, places = np.unique(rows[rows >= 0], return_inverse=True)
    sums = np.zeros((n_days, model.counts.shape[1]))
    if len(used):
        counts = counted.load().over(model.terms, used)
        mixtures = lda.infer(model, counts, job.progress) * (np.diff(counts.ends) > 0)[:, None]
        np.add.at(sums, days[rows >= 0], mixtures[places])
    return sums
