"""Term counts for the pages whose words are not their content's alone: a template goes, or a table's title comes.

Each such text gets a negative id, which stands in for its content's wherever counts are looked up.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.store.contents import packs_holding
from crawlscope.store.snapshot import Pack
from crawlscope.tables import Files
from crawlscope.text import templates
from crawlscope.text.counting import Counted, PackCounts, count
from crawlscope.text.extraction import Extraction, read_texts, to_count
from crawlscope.text.pages import LivePages
from crawlscope.text.templates import Templates

_PLAN = f"""
    select *, dense_rank() over (order by content, template, title) - {2**40} as counted from (
        select page, site, content, title, scope, template from (
            select *, case when content in (select content from {{html}}) then {templates.SCOPE} end as html_scope
            from {{pages}}
        ) left join (select scope, hash(lines) as template from {{templates}}) on scope = html_scope
        where template is not null or title is not null
    )"""


@dataclass(frozen=True)
class Recounts(Step):
    """The counts lie in `parts`, one for each pack that has such pages."""

    name = "recounts"
    title = "Terms without templates"
    reads = (LivePages, Extraction, Templates)
    uses = ("stem",)
    libraries = ("pystemmer",)
    facet = "text"

    parts: int

    ids_table = Table(page="string", site="string", content="int64", title="string", scope="string", counted="int64")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.005 * sizes.html, sizes.packs)

    @classmethod
    def build(cls, work: Work) -> Self:
        made = recount(work, work[LivePages].pages_table.files, work[Templates].templates_table.files, work.out)
        return cls(work.out, parts=len(made))


def recount(work: Work, pages: Files, found: Files, out: Path) -> list[Counted]:
    """For rows of `page`, `site`, `content` and `title`, write the counts, and the `ids` that they go by."""
    packs = work.call(_plan, pages, found, work.snapshot.packs, out)
    made = [Counted(out, number) for number in range(len(packs))]
    if packs:
        work.map(_recount_pack, [(pack, found, counted) for pack, counted in zip(packs, made, strict=True)])
    return made


def _plan(task: Task, pages: Files, found: Files, packs: list[Pack], out: Path) -> list[Pack]:
    """Write the ids, and return the packs that hold their contents."""
    html = task[Extraction].extracted_table.files or pa.table({"content": pa.array([], pa.int64())})
    sql = f"select * exclude (template) from ({_PLAN}) order by counted"
    ids = tables.select(sql, pages=pages, templates=found, html=html)
    tables.write(ids, Recounts.ids_table.part(out))
    return packs_holding(packs, ids["content"].combine_chunks())


def _recount_pack(task: Task, pack: Pack, found: Files, out: Counted) -> None:
    wanted = tables.select(
        """select counted, any_value(content) as content, any_value(title) as given_title, min(scope) as scope
           from {ids} where content between ? and ? group by counted order by counted""",
        [pack.first, pack.last],
        ids=[Recounts.ids_table.part(out.folder)],
    )
    lines = templates.lines_of(wanted["scope"], found)
    stored = pa.concat_tables(read_texts(pack, task[Extraction].packs.get(pack.id)))
    rows = stored.take(pc.index_in(wanted["content"], stored["content"]))
    if any(lines):
        texts = pa.array(map(templates.trimmed, rows["text"].to_pylist(), lines), pa.large_string())
        rows = rows.set_column(rows.column_names.index("text"), "text", texts)
    texts = to_count(rows)
    if wanted["given_title"].null_count < len(wanted):
        texts = pa.array(map(templates.titled, wanted["given_title"].to_pylist(), texts.to_pylist()), pa.large_string())
    count(wanted["counted"], [texts], task.settings.stem, out)


def all_counted(recounts: Recounts, counts: PackCounts) -> list[Counted]:
    """Everything that the two steps wrote, in the order of its ids."""
    again = [Counted(recounts.folder, number) for number in range(recounts.parts)]
    return again + [Counted(folder) for folder in counts.packs.values()]


def with_ids(pages: pa.Table, recounts: Recounts) -> pa.Table:
    """Rows of `page` and `content`, with the id that each is `counted` by."""
    ids = pages["content"]
    if recounts.parts:
        own = recounts.ids_table.read(["page", "counted"])
        ids = pc.coalesce(own["counted"].take(pc.index_in(pages["page"], own["page"])), ids)
    return pages.append_column("counted", ids)
