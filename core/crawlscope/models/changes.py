"""What changed between two dates: pages, terms and links."""

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.models.features import chi_square
from crawlscope.results import part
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


def build(work: Work) -> Summary:
    summary = work.call(_compare_text) if "pages" in work.inputs else {}
    if "ranks" in work.inputs:
        old, new = work.inputs["earlier_ranks"], work.inputs["ranks"]
        sources = {
            "old": old.files("out"),
            "old_nodes": old.files("nodes"),
            "new": new.files("out"),
            "new_nodes": new.files("nodes"),
        }
        summary |= _tally(work.query("links", _LINKS, **sources), "links")
    return summary


def _tally(changes: tables.Files, what: str) -> Summary:
    counted = tables.select("select change, count(*) as n from {changes} group by change order by 1", changes=changes)
    return {what: dict(zip(*counted.to_pydict().values(), strict=True))}


def _compare_text(job: Job) -> Summary:
    inputs = job.inputs
    pages = tables.select(
        _PAGES,
        before=inputs["earlier_pages"].files("pages"),
        after=inputs["pages"].files("pages"),
        texts=inputs["counts"].files("texts"),
    )
    tables.write(pages, part(job.out, "pages"))
    terms = tables.select(
        f"""select term, coalesce(a.pages, 0) as pages_before, coalesce(b.pages, 0) as pages_after
           from {{before}} a full join {{after}} b using (term)
           where greatest(a.pages, b.pages) >= ? and {long_enough(job.settings.min_length)} order by term""",
        [MIN_PAGES],
        before=inputs["earlier_totals"].files("terms"),
        after=inputs["totals"].files("terms"),
    )
    present = np.column_stack([terms["pages_before"], terms["pages_after"]])
    sizes = np.array([inputs[name].summary["examples"] for name in ("earlier_selection", "selection")])
    statistic, higher = chi_square(present, sizes)
    moved = {
        "term": terms["term"],
        "change": pa.array(["falling", "rising"]).take(higher),
        "share_before": present[:, 0] / sizes[0],
        "share_after": present[:, 1] / sizes[1],
        "chi2": statistic,
    }
    tables.write(pa.table(moved).filter(statistic > 1e-9).sort_by([("chi2", "descending")]), part(job.out, "terms"))
    return _tally([part(job.out, "pages")], "pages")
