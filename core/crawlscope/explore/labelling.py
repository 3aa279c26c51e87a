"""Labelling pages that are already stored. Each change is an import, so it can be undone and a past run never moves."""

import uuid

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.explore import pages
from crawlscope.explore.reader import Reader
from crawlscope.progress import Progress
from crawlscope.queries import PageQuery
from crawlscope.sources.directory import Directory
from crawlscope.store.importing import add_import
from crawlscope.store.label_cells import tidy
from crawlscope.store.origins import Source
from crawlscope.store.schema import Kind, incoming
from crawlscope.text.catalog import Catalog

_STRINGS = pa.list_(pa.string())


def _add(view: Reader, batch: pa.Table, name: str, note: str = "") -> int:
    add_import(view.store, [Source(name, uuid.uuid4().hex, lambda _: [(name, batch)])], Progress(), note)
    return len(batch)


def _captures(found: pa.Table, page_labels: pa.Array, kind: Kind) -> pa.Table:
    return incoming(url=found["url"], labels=page_labels, kind=pa.repeat(kind.value, len(found)))


def _labelled(found: pa.Table, names: list[str], kind: Kind = Kind.OVERRIDE) -> pa.Table:
    tidied = [label for name in names if (label := tidy(name))]
    return _captures(found, pa.array([tidied] * len(found), _STRINGS), kind)


def set_labels(view: Reader, url: str, names: list[str]) -> int:
    """Replace one page's labels. With no names, it becomes unlabelled."""
    catalog = view.get(Catalog).pages_table.sorted
    found = catalog.rows(catalog.span("page", urls.key_of(url)), ["url"])
    if not len(found):
        raise InputError(f"The corpus has no page {url}.")
    return _add(view, _labelled(found, names), f"Your label for {url}")


def by_rule(view: Reader, query: PageQuery, names: list[str], otherwise: str = "") -> int:
    """Replace the labels of the pages that match, and give `otherwise` to the others until they get one."""
    rule = ", ".join(f"{name} {value}" for name, value in query.changed().items())
    if not rule:
        raise InputError("Give a rule: a site, a path prefix, words, a label, a language, a topic or a cluster.")
    found = pages.find(view, query)
    if not len(found):
        raise InputError(f"No page matches the rule ({rule}).")
    rows = [_labelled(found, names)]
    if tidy(otherwise):
        sql = "select url from {catalog} anti join {found} using (url) where len(labels) = 0"
        others = tables.select(sql, catalog=view.get(Catalog).pages_table.files, found=found.select(["url"]))
        rows.append(_labelled(others, [otherwise], Kind.FILLER))
    _add(view, pa.concat_tables(rows), f"Your labels by rule: {rule}")
    return len(found)


def from_directory(view: Reader, directory: Directory) -> int:
    """Each page takes the labels of its most specific listing: its own, or that of the nearest path above it."""
    found = tables.select(
        """with above as (
               select url, page, array_to_string(parts[:unnest(range(1, len(parts) + 1))], '/') as place
               from (select url, page, string_split(split_part(page, '?', 1), '/') as parts from {catalog})
               union select url, page, page from {catalog}
           )
           select url, list(distinct label order by label) as labels from (
               select above.url, label from above join {listings} l on regexp_replace(l.page, ?, '', 'i') = place
               where label <> '' qualify rank() over (partition by above.page order by length(place) desc) = 1
           ) group by url order by url""",
        [urls.INDEX_FILE.pattern],
        catalog=view.get(Catalog).pages_table.files,
        listings=directory.listings_table.files,
    )
    if not len(found):
        raise InputError(f"{directory.name} lists none of this corpus's pages with a category.")
    rows = _captures(found, pc.cast(found["labels"], _STRINGS), Kind.LABELS)
    return _add(view, rows, f"Labels from {directory.name}", directory.attribution)
