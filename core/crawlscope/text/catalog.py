"""The catalog: every live page, with what lists and look-ups show of it."""

from dataclasses import dataclass
from pathlib import Path

from crawlscope import tables
from crawlscope.results import Table
from crawlscope.settings import DATE
from crawlscope.steps import Input, Step, Task, Work
from crawlscope.text.labels import PageLabels
from crawlscope.text.languages import Languages
from crawlscope.text.pages import LivePages, write_live


@dataclass(frozen=True)
class Catalog(Step):
    """It includes the pages that are known only by their links."""

    name = "catalog"
    title = "Catalog"
    reads = (Input(LivePages, optional=True), Input(Languages, optional=True), PageLabels)
    uses = DATE
    libraries = ("publicsuffixlist",)
    facet = "all"
    is_usual = True

    pages: int
    sites: int
    with_text: int
    labelled: int

    pages_table = Table(
        page="string",
        url="string",
        site="string",
        title="string",
        labels="string[]",
        time="int64",
        language="string",
        content="int64",
    )
    labels_table = Table(label="string", pages="int64", sites="int64")
    sites_table = Table(site="string", pages="int64")
    languages_table = Table(language="string", pages="int64")

    @classmethod
    def build(cls, work: Work) -> "Catalog":
        live = work.get(LivePages)
        if live is None or any("bare" in one.facets for one in work.snapshot.imports):
            return work.call(_write_catalog, write_live(work, work.scratch, with_bare=True))
        return work.call(_write_catalog, live.pages_table.files)


def _write_catalog(task: Task, live: list[Path]) -> Catalog:
    languages = task.get(Languages)
    described = languages.languages_table.files if languages else Languages.languages_table.schema.empty_table()
    page_labels = task[PageLabels].labels_table.files
    pages = tables.select(
        """select page, url, site, coalesce(p.title, d.title, '') as title, coalesce(labels, []) as labels, time,
                  language, content
           from {live} p left join {described} d using (content)
           left join (select page, list(label order by label) as labels from {labels} group by page) using (page)
           order by page""",
        live=live,
        described=described,
        labels=page_labels,
    )
    tables.write(pages, Catalog.pages_table.part(task.out), row_group_size=8_192)
    counts = {
        # A label counts the pages below it too, as choosing it does.
        Catalog.labels_table: """select first(label order by label) as label, count(distinct page) as pages,
                            count(distinct site) as sites
                     from (select page, site, array_to_string(parts[:unnest(range(1, len(parts) + 1))], '/') as label
                           from (select page, site, string_split(unnest(labels), '/') as parts from {pages}))
                     group by lower(label) order by pages desc, label""",
        Catalog.sites_table: """select site, count(*) as pages from {pages} where site is not null
                                group by 1 order by 2 desc, 1""",
        Catalog.languages_table: """select language, count(*) as pages from {pages} where language is not null
                        group by 1 order by 2 desc, 1""",
    }
    for table, sql in counts.items():
        tables.write(tables.select(sql, pages=pages), table.part(task.out))
    (figures,) = tables.select(
        """select count(*) as pages, count(distinct site) as sites, count(content) as with_text,
                  count(*) filter (len(labels) > 0) as labelled from {pages}""",
        pages=pages,
    ).to_pylist()
    return Catalog(task.out, **figures)
