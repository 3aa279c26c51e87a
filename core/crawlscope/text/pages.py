"""The pages that are live at the date."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crawlscope import tables, urls
from crawlscope.results import Table
from crawlscope.settings import DATE, Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.store import as_of


@dataclass(frozen=True)
class LivePages(Step):
    """The pages that have content, by page key. Every model starts here. `title` is one that a table gave."""

    name = "pages"
    title = "Pages as of the date"
    version = 2
    uses = DATE
    libraries = ("publicsuffixlist",)
    facet = "text"
    requires = "text"

    pages: int

    pages_table = Table(page="string", url="string", time="int64", content="int64", title="string", site="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(5 * sizes.captures, cores=8, queries=1)

    @classmethod
    def build(cls, work: Work) -> Self:
        return cls(work.out, pages=tables.n_rows(write_live(work, work.out, with_bare=False)))


def write_live(work: Work, folder: Path, with_bare: bool) -> list[Path]:
    """Write the live pages in order, with their sites. `with_bare` adds those that are known only by their links."""
    sql = as_of.live_pages(work.snapshot, work.window, with_bare) + " order by page"
    parts = work.query("live", sql, **as_of.files_with_contents(work.snapshot, work.scratch))
    return work.map(_add_sites, [(path, LivePages.pages_table.part(folder, n)) for n, path in enumerate(parts)])


def _add_sites(task: Task, source: Path, out: Path) -> Path:
    pages = tables.read(source)
    tables.write(pages.append_column("site", urls.sites_of(pages["page"].combine_chunks())), out, **tables.QUICK)
    return out
