"""A site's template: the blocks of main text that most of its live HTML pages repeat."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa

from crawlscope import tables, urls
from crawlscope.results import Table, part
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.tables import Files
from crawlscope.text.extraction import Extraction
from crawlscope.text.pages import LivePages

MIN_PAGES = 10
# A page's site, or else the folder or archive that it came in.
SCOPE = "coalesce(site, nullif(regexp_extract(page, '^file:///[^/]+'), ''))"
_REPEATED = f"""
    select scope, line from (
        select scope, n_pages, explode(array_distinct(split(text, '\n'))) as line from (
            select scope, text, count(*) over (partition by scope) as n_pages from (
                select distinct scope, text from {{pages}} p join {{extracted}} e using (content) where text <> ''
            ) distinct_pages
        ) counted where n_pages >= {MIN_PAGES}
    ) blocks
    group by scope, line, n_pages having 2 * count(*) > n_pages"""


@dataclass(frozen=True)
class Templates(Step):
    """A template's `scope` is a site, or a folder or archive."""

    name = "templates"
    title = "Site templates"
    reads = (LivePages, Extraction)
    uses = ("text",)

    sites: int

    templates_table = Table(scope="string", lines="string[]")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.002 * sizes.html, cores=8, queries=int(sizes.html > 0))

    @classmethod
    def build(cls, work: Work) -> Self:
        return cls(work.out, sites=tables.n_rows([find(work, work[LivePages].pages_table.files, work.out)]))


def find(work: Work, pages: Files, folder: Path) -> Path:
    """For rows of `page`, `site` and `content`, write each `scope` that has a template, with its `lines`."""
    out, extracted = Templates.templates_table.part(folder), work[Extraction].extracted_table.files
    if work.settings.text == "main" and extracted and (large := work.call(_of_large_sites, pages, extracted)):
        repeated = work.query("repeated", _REPEATED, pages=[large], extracted=extracted)
        work.call(_write, repeated, out)
    else:
        tables.write(Templates.templates_table.schema.empty_table(), out)
    return out


def _of_large_sites(task: Task, pages: Files, extracted: Files) -> Path | None:
    found = tables.select(
        f"""from (select distinct {SCOPE} as scope, content from {{pages}} semi join {{extracted}} using (content))
            where scope is not null qualify count(*) over (partition by scope) >= {MIN_PAGES}""",
        pages=pages,
        extracted=extracted,
    )
    path = part(task.scratch, "large")
    tables.write(found, path)
    return path if len(found) else None


def _write(task: Task, repeated: Files, out: Path) -> None:
    sql = "select scope, list(line order by line) as lines from {repeated} group by scope order by scope"
    tables.write(tables.select(sql, repeated=repeated), out)


def trimmed(text: str, template: Collection[str]) -> str:
    """A text without its template's lines, or all of it if it has no others."""
    if not template:
        return text
    return "\n".join(line for line in text.split("\n") if line not in template) or text


def titled(title: str | None, text: str) -> str:
    """A text with the title that its table gave it, unless it starts with that already."""
    return text if not title or text.startswith(title) else f"{title}\n{text}"


def scopes_of(pages: pa.Array) -> pa.ChunkedArray:
    rows = pa.table({"page": pages, "site": urls.sites_of(pages)})
    return tables.select(f"select {SCOPE} from {{pages}}", pages=rows)[0]


def lines_of(scopes: pa.ChunkedArray, found: Files) -> list[frozenset[str]]:
    """The template of each of these scopes, out of those that `find` wrote. Empty where there is none."""
    wanted = tables.select(
        "from {found} semi join {scopes} using (scope)", found=found, scopes=pa.table({"scope": scopes})
    )
    lines = {row["scope"]: frozenset(row["lines"]) for row in wanted.to_pylist()}
    return [lines.get(scope, frozenset()) for scope in scopes.to_pylist()]
