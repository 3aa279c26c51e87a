"""What changed between two dates: pages, terms and links."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.links.ranks import Ranks
from crawlscope.models.features import chi_square
from crawlscope.results import Table
from crawlscope.settings import Declared, Settings, setting
from crawlscope.steps import Cost, Input, Inputs, S, Sizes, Step, Task, Work, own
from crawlscope.store import times
from crawlscope.text.counting import PackCounts
from crawlscope.text.pages import LivePages
from crawlscope.text.selection import Selection
from crawlscope.text.totals import Totals
from crawlscope.text.vocabulary import long_enough

MIN_PAGES = 3
_PAGES = """
    select coalesce(b.url, a.url) as url, page,
           case when a.url is null then 'added' when b.url is null then 'gone'
                when x.hash <> y.hash then 'changed' else 'only markup changed' end as change
    from {before} a full join {after} b using (page)
    left join {texts} x on x.content = a.content left join {texts} y on y.content = b.content
    where a.content is distinct from b.content order by change, url"""
_EDGES = """(select t.page as target_page, s.page as source_page, t.url as target, s.url as referrer from {{{0}}} e
             join {{{0}_nodes}} t on t.node = e.target join {{{0}_nodes}} s on s.node = e.source)"""
_LINKS = f"""
    select coalesce(b.target, a.target) as target, coalesce(b.referrer, a.referrer) as referrer,
           case when a.target is null then 'gained' else 'lost' end as change
    from {_EDGES.format("old")} a full join {_EDGES.format("new")} b using (target_page, source_page)
    where a.target is null or b.target is null order by change, target, referrer"""


@dataclass(frozen=True)
class ChangeSettings(Declared):
    since: str | None = setting("", "changes", "Since", "The earlier of the two dates to compare.", none=True)


@dataclass(frozen=True)
class Changes(Step):
    """The figures count each kind of change. They are None if the corpus has no text, or no links."""

    name = "changes"
    title = "Changes between dates"
    own_settings = ChangeSettings
    uses = ("min_length",)
    fixes = (("lookback", None),)

    pages: dict[str, int] | None
    links: dict[str, int] | None

    pages_table = Table(url="string", page="string", change="string")
    terms_table = Table(term="string", change="string", share_before="double", share_after="double", chi2="double")
    links_table = Table(target="string", referrer="string", change="string")

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        since = own(ChangeSettings, settings).since
        if since is None:
            raise InputError("Give the earlier of the two dates to compare, with --since.")
        if settings.as_of and times.parse(since) > times.parse(settings.as_of, end_of_day=True):
            raise InputError(f"The date to compare from, {since}, lies after the as-of date, {settings.as_of}.")
        found: Inputs = [Input(PackCounts, optional=True)]
        for step in (LivePages, Selection, Totals, Ranks):
            found += [Input(step, optional=True), Input(step, f"earlier_{step.name}", {"as_of": since}, optional=True)]
        return found

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(sizes.pages + sizes.links, queries=1)

    @classmethod
    def build(cls, work: Work) -> Self:
        pages = work.call(_compare_text) if work.get(LivePages) else None
        links = _compare_links(work) if work.get(Ranks) else None
        return cls(work.out, pages=pages, links=links)


def _earlier(task: Task, step: type[S]) -> S:
    found = task.get(step, f"earlier_{step.name}")
    assert found is not None  # A corpus that allows a step at one date allows it at all.
    return found


def _tally(changes: tables.Files) -> dict[str, int]:
    counted = tables.select("select change, count(*) as n from {changes} group by change order by 1", changes=changes)
    return dict(zip(*counted.to_pydict().values(), strict=True))


def _compare_links(work: Work) -> dict[str, int]:
    sources: dict[str, tables.Files] = {}
    for side, ranks in (("old", _earlier(work, Ranks)), ("new", work[Ranks])):
        sources |= {side: ranks.out_table.files, f"{side}_nodes": ranks.nodes_table.files}
    return _tally(work.query(Changes.links_table, _LINKS, **sources))


def _compare_text(task: Task) -> dict[str, int]:
    pages = tables.select(
        _PAGES,
        before=_earlier(task, LivePages).pages_table.files,
        after=task[LivePages].pages_table.files,
        texts=task[PackCounts].texts_table.files,
    )
    tables.write(pages, Changes.pages_table.part(task.out))
    terms = tables.select(
        f"""select term, coalesce(a.pages, 0) as pages_before, coalesce(b.pages, 0) as pages_after
           from {{before}} a full join {{after}} b using (term)
           where greatest(a.pages, b.pages) >= ? and {long_enough(task.settings.min_length)} order by term""",
        [MIN_PAGES],
        before=_earlier(task, Totals).terms_table.files,
        after=task[Totals].terms_table.files,
    )
    present = np.column_stack([terms["pages_before"], terms["pages_after"]])
    sizes = np.array([_earlier(task, Selection).examples, task[Selection].examples])
    statistic, higher = chi_square(present, sizes)
    moved = {
        "term": terms["term"],
        "change": pa.array(["falling", "rising"]).take(higher),
        "share_before": present[:, 0] / sizes[0],
        "share_after": present[:, 1] / sizes[1],
        "chi2": statistic,
    }
    tables.write(
        pa.table(moved).filter(statistic > 1e-9).sort_by([("chi2", "descending")]), Changes.terms_table.part(task.out)
    )
    return _tally([Changes.pages_table.part(task.out)])
