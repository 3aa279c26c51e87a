"""Topic shares over time under one fixed model: the mean mixture of the pages that were live at each date."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.models import lda
from crawlscope.models.topics import Topics
from crawlscope.results import Table, part
from crawlscope.settings import DATE, Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.store import as_of, times
from crawlscope.store.snapshot import Snapshot
from crawlscope.text import recounting, templates
from crawlscope.text.counting import Counted, PackCounts
from crawlscope.text.extraction import Extraction
from crawlscope.text.recounting import Recounts

MAX_DATES = 12
_LIVE = pa.schema(
    {"page": pa.string(), "site": pa.string(), "content": pa.int64(), "title": pa.string(), "day": pa.int32()}
)


@dataclass(frozen=True)
class TopicHistory(Step):
    name = "topic_history"
    title = "Topics over time"
    reads = (Topics, PackCounts, Extraction)
    uses = (*DATE, "text", "stem")
    facet = "text"

    dates: int

    shares_table = Table(date="string", topic="int64", share="double", pages="int64")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(10 * sizes.captures + 0.2 * sizes.pairs, sizes.packs)

    @classmethod
    def build(cls, work: Work) -> Self:
        days, live = work.call(_live_contents, work.snapshot, work.window)
        parts = recounting.recount(work, [live], [templates.find(work, [live], work.scratch)], work.scratch)
        parts += [Counted(folder) for folder in work[PackCounts].packs.values()]
        wanted = work.call(_ids_by_day, live)
        sums = np.sum(work.map(_sum_part, [(counted, wanted, len(days)) for counted in parts]), 0)
        rows = [
            {"date": day, "topic": topic + 1, "share": float(total / totals.sum()), "pages": round(totals.sum())}
            for day, totals in zip(days, sums, strict=True)
            for topic, total in enumerate(totals)
            if totals.any()
        ]
        tables.write(pa.Table.from_pylist(rows, cls.shares_table.schema), cls.shares_table.part(work.out))
        return cls(work.out, dates=len(days))


def _live_contents(task: Task, snapshot: Snapshot, window: as_of.Window) -> tuple[list[str], Path]:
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
    found, sources = [_LIVE.empty_table()], as_of.files_with_contents(snapshot, task.scratch)
    for number, day in enumerate(seen.tolist()):
        task.progress.check()
        end = (day + 1) * times.DAY - 1
        sql = as_of.live_pages(snapshot, as_of.Window(end=min(end, window.end or end)), with_bare=False)
        pages = tables.select(f"select page, content, title from ({sql}) order by content, page", **sources)
        pages = pages.append_column("site", urls.sites_of(pages["page"].combine_chunks()))
        sql = f"select page, {number} || ' ' || {templates.SCOPE}, content, title, {number} from {{pages}}"
        found.append(tables.select(sql, pages=pages).rename_columns(_LIVE.names).cast(_LIVE))
    tables.write(pa.concat_tables(found), part(task.scratch, "live"))
    return [times.to_day(day * times.DAY) for day in seen.tolist()], part(task.scratch, "live")


def _ids_by_day(task: Task, live: Path) -> Path:
    scratch = task.scratch
    found = tables.select(
        """select day, coalesce(counted, p.content) as counted
           from {live} p left join (select distinct * from {ids}) i on p.page = i.page and p.content = i.content
               and p.site is not distinct from i.site and p.title is not distinct from i.title
           order by all""",
        live=[live],
        ids=[Recounts.ids_table.part(scratch)],
    )
    tables.write(found, part(scratch, "wanted"))
    return part(scratch, "wanted")


def _sum_part(task: Task, counted: Counted, wanted: Path, n_days: int) -> np.ndarray:
    model = task[Topics].model
    ids, days = tables.read_arrays(wanted, "counted", "day")
    rows = pc.index_in(pa.array(ids), pa.array(counted.ids())).fill_null(-1).to_numpy()
    used, places = np.unique(rows[rows >= 0], return_inverse=True)
    sums = np.zeros((n_days, model.counts.shape[1]))
    if len(used):
        counts = counted.load().over(model.terms, used)
        mixtures = lda.infer(model, counts, task.progress) * (np.diff(counts.ends) > 0)[:, None]
        np.add.at(sums, days[rows >= 0], mixtures[places])
    return sums
