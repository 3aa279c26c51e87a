"""A site's template: the blocks of main text that most of its live HTML pages repeat."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from crawlscope import tables, urls
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import part
from crawlscope.tables import Files

MIN_PAGES = 10
# A page's site, or else the folder or archive that it came in.
HOME = "coalesce(site, nullif(regexp_extract(page, '^file:///[^/]+'), ''))"
_NONE = pa.schema({"home": pa.string(), "lines": pa.list_(pa.string())}).empty_table()
_REPEATED = f"""
    select home, line from (
        select home, n_pages, explode(array_distinct(split(text, '\n'))) as line from (
            select home, text, count(*) over (partition by home) as n_pages from (
                select distinct home, text from {{pages}} p join {{extracted}} e using (content) where text <> ''
            ) distinct_pages
        ) counted where n_pages >= {MIN_PAGES}
    ) blocks
    group by home, line, n_pages having 2 * count(*) > n_pages"""


def build(work: Work) -> Summary:
    return {"sites": tables.n_rows([find(work, work.inputs["pages"].files("pages"), work.out)])}


def find(work: Work, pages: Files, folder: Path) -> Path:
    """For rows of `page`, `site` and `content`, write each `home` that has a template, with its `lines`."""
    out, extracted = part(folder, "templates"), work.inputs["extract"].files("extracted")
    if work.settings.text == "main" and extracted and (large := work.call(_of_large_sites, pages, extracted)):
        repeated = work.query("scratch/repeated", _REPEATED, pages=[large], extracted=extracted)
        work.call(_write, repeated, out)
    else:
        tables.write(_NONE, out)
    return out


def _of_large_sites(job: Job, pages: Files, extracted: Files) -> Path | None:
    found = tables.select(
        f"""from (select distinct {HOME} as home, content from {{pages}} semi join {{extracted}} using (content))
            where home is not null qualify count(*) over (partition by home) >= {MIN_PAGES}""",
        pages=pages,
        extracted=extracted,
    )
    path = part(job.out / "scratch", "large")
    tables.write(found, path)
    return path if len(found) else None


def _write(job: Job, repeated: Files, out: Path) -> None:
    sql = "select home, list(line order by line) as lines from {repeated} group by home order by home"
    tables.write(tables.select(sql, repeated=repeated), out)


def trimmed(text: str, template: Collection[str]) -> str:
    """A text without its template's lines, or all of it if it has no others."""
    if not template:
        return text
    return "\n".join(line for line in text.split("\n") if line not in template) or text


def titled(title: str | None, text: str) -> str:
    """A text with the title that its table gave it, unless it starts with that already."""
    return text if not title or text.startswith(title) else f"{title}\n{text}"


def homes_of(pages: pa.Array) -> pa.ChunkedArray:
    rows = pa.table({"page": pages, "site": urls.sites_of(pages)})
    return tables.select(f"select {HOME} from {{pages}}", pages=rows)[0]


def lines_of(homes: pa.ChunkedArray, found: Files) -> list[frozenset[str]]:
    """The template of each of these homes, out of those that `find` wrote. Empty where there is none."""
    wanted = tables.select("from {found} semi join {homes} using (home)", found=found, homes=pa.table({"home": homes}))
    lines = {row["home"]: frozenset(row["lines"]) for row in wanted.to_pylist()}
    return [lines.get(home, frozenset()) for home in homes.to_pylist()]
