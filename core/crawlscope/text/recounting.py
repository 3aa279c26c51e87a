"""Term counts for the pages whose words are not their content's alone: a template goes, or a table's title comes.

Each such text gets a negative id, which stands in for its content's wherever counts are looked up.
"""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import Result, part
from crawlscope.store.contents import packs_holding
from crawlscope.store.snapshot import Pack
from crawlscope.tables import Files
from crawlscope.text import templates
from crawlscope.text.counting import Counted, count
from crawlscope.text.extraction import read_texts, to_count

_PLAN = f"""
    select *, dense_rank() over (order by content, template, title) - {2**40} as counted from (
        select page, site, content, title, home, template from (
            select *, case when content in (select content from {{html}}) then {templates.HOME} end as html_home
            from {{pages}}
        ) left join (select home, hash(lines) as template from {{templates}}) on home = html_home
        where template is not null or title is not null
    )"""


def build(work: Work) -> Summary:
    inputs = work.inputs
    made = recount(work, inputs["pages"].files("pages"), inputs["templates"].files("templates"), work.out)
    return {"parts": len(made)}


def recount(work: Work, pages: Files, found: Files, out: Path) -> list[Counted]:
    """For rows of `page`, `site`, `content` and `title`, write the counts, and the `ids` that they go by."""
    packs = work.call(_plan, pages, found, work.snapshot.packs, out)
    made = [Counted(out, number) for number in range(len(packs))]
    if packs:
        work.map(_recount_pack, [(pack, found, counted) for pack, counted in zip(packs, made, strict=True)])
    return made


def _plan(job: Job, pages: Files, found: Files, packs: list[Pack], out: Path) -> list[Pack]:
    """Write the ids, and return the packs that hold their contents."""
    html = job.inputs["extract"].files("extracted") or pa.table({"content": pa.array([], pa.int64())})
    sql = f"select * exclude (template) from ({_PLAN}) order by counted"
    ids = tables.select(sql, pages=pages, templates=found, html=html)
    tables.write(ids, part(out, "ids"))
    return packs_holding(packs, ids["content"].combine_chunks())


def _recount_pack(job: Job, pack: Pack, found: Files, out: Counted) -> None:
    wanted = tables.select(
        """select counted, any_value(content) as content, any_value(title) as given_title, min(home) as home
           from {ids} where content between ? and ? group by counted order by counted""",
        [pack.first, pack.last],
        ids=[part(out.folder, "ids")],
    )
    lines = templates.lines_of(wanted["home"], found)
    stored = pa.concat_tables(read_texts(pack, job.inputs["extract"].packs.get(pack.id)))
    rows = stored.take(pc.index_in(wanted["content"], stored["content"]))
    if any(lines):
        texts = pa.array(map(templates.trimmed, rows["text"].to_pylist(), lines), pa.large_string())
        rows = rows.set_column(rows.column_names.index("text"), "text", texts)
    texts = to_count(rows)
    if wanted["given_title"].null_count < len(wanted):
        texts = pa.array(map(templates.titled, wanted["given_title"].to_pylist(), texts.to_pylist()), pa.large_string())
    count(wanted["counted"], [texts], job.settings.stem, out)


def all_counted(inputs: Mapping[str, Result]) -> list[Counted]:
    """Everything that the steps `recounts` and `counts` wrote, in the order of its ids."""
    again = [Counted(inputs["recounts"].folder, number) for number in range(inputs["recounts"].summary["parts"])]
    return again + [Counted(folder) for folder in inputs["counts"].packs.values()]


def with_ids(pages: pa.Table, recounts: Result) -> pa.Table:
    """Rows of `page` and `content`, with the id that each is `counted` by."""
    ids = pages["content"]
    if recounts.summary["parts"]:
        own = recounts.table("ids", ["page", "counted"])
        ids = pc.coalesce(own["counted"].take(pc.index_in(pages["page"], own["page"])), ids)
    return pages.append_column("counted", ids)
