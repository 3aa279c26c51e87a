"""Steps that read the store as of a date: the live pages, their labels, and the catalog that lists both."""

from pathlib import Path

import pyarrow as pa

from crawlscope import tables, urls
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import Result, part
from crawlscope.store import as_of, labels
from crawlscope.store.as_of import Window
from crawlscope.store.snapshot import Snapshot

EMPTY_LANGUAGES = pa.schema({"content": pa.int64(), "language": pa.string(), "title": pa.string()}).empty_table()


def _live(work: Work, table: str, with_bare: bool) -> list[Path]:
    """Write the live pages in order, with their sites."""
    parts = work.query(
        "scratch/live",
        as_of.live_pages(work.snapshot, work.window, with_bare) + " order by page",
        **as_of.files_with_contents(work.snapshot, work.scratch),
    )
    return work.map(_add_sites, [(path, part(work.out, table, number)) for number, path in enumerate(parts)])


def _with_sites(pages: pa.Table) -> pa.Table:
    return pages.append_column("site", urls.sites_of(pages["page"].combine_chunks()))


def _add_sites(job: Job, source: Path, out: Path) -> Path:
    tables.write(_with_sites(tables.read(source)), out, **tables.QUICK)
    return out


def build_pages(work: Work) -> Summary:
    """The pages that have content. Every model starts here."""
    return {"pages": tables.n_rows(_live(work, "pages", with_bare=False))}


def build_labels(work: Work) -> Summary:
    return work.call(_write_labels, work.snapshot, work.window)


def _write_labels(job: Job, snapshot: Snapshot, window: Window) -> Summary:
    found = labels.page_labels(snapshot, window, job.settings.label_column)
    tables.write(found, part(job.out, "labels"))
    return {"rows": len(found)}


def build_catalog(work: Work) -> Summary:
    """Every live page, those known only by their links included, with what lists and look-ups show of it."""
    only_text = not any("bare" in one.facets for one in work.snapshot.imports)
    live = work.inputs["pages"].files("pages") if only_text and "pages" in work.inputs else None
    return work.call(_write_catalog, live or _live(work, "scratch/pages", with_bare=True))


def _write_catalog(job: Job, live: list[Path]) -> Summary:
    described = job.inputs["languages"].files("languages") if "languages" in job.inputs else EMPTY_LANGUAGES
    page_labels = job.inputs["labels"].files("labels")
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
    tables.write(pages, part(job.out, "pages"), row_group_size=8_192)
    counts = {
        # A label counts the pages below it too, as choosing it does.
        "labels": """select first(label order by label) as label, count(distinct page) as pages,
                            count(distinct site) as sites
                     from (select page, site, array_to_string(parts[:unnest(range(1, len(parts) + 1))], '/') as label
                           from (select page, site, string_split(unnest(labels), '/') as parts from {pages}))
                     group by lower(label) order by pages desc, label""",
        "sites": "select site, count(*) as pages from {pages} where site is not null group by 1 order by 2 desc, 1",
        "languages": """select language, count(*) as pages from {pages} where language is not null
                        group by 1 order by 2 desc, 1""",
    }
    for name, sql in counts.items():
        tables.write(tables.select(sql, pages=pages), part(job.out, name))
    return tables.select(
        """select count(*) as pages, count(distinct site) as sites, count(content) as with_text,
                  count(*) filter (len(labels) > 0) as labelled from {pages}""",
        pages=Result(job.out).files("pages"),
    ).to_pylist()[0]
