"""What changed between the dates `since` and `as_of`."""

import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.explore.arguments import at_most, one_of
from crawlscope.explore.reader import Reader
from crawlscope.links.index import LinkIndex
from crawlscope.models.changes import Changes
from crawlscope.models.topic_history import TopicHistory
from crawlscope.text.pages import LivePages

KINDS_OF_CHANGE = {
    "pages": ("added", "gone", "changed", "only markup changed"),
    "terms": ("rising", "falling"),
    "links": ("gained", "lost"),
}


def changes(view: Reader, of: str = "pages", change: str = "", limit: int = 0) -> pa.Table:
    """The `pages`, `terms` or `links` that changed, all or in one way, such as `added` or `rising`."""
    if of not in KINDS_OF_CHANGE:
        raise InputError(f"Changes are of one of {', '.join(KINDS_OF_CHANGE)}; got {of!r}.")
    if change:
        change = one_of(KINDS_OF_CHANGE[of], change, f"change of {of}")
    view.node(LinkIndex if of == "links" else LivePages)  # Raises if the corpus has no data of that kind.
    found = view.get(Changes)
    stored = {"pages": found.pages_table, "terms": found.terms_table, "links": found.links_table}[of]
    return tables.select("from {rows} where ? in ('', change) limit ?", [change, at_most(limit)], rows=stored.files)


def topic_shares(view: Reader) -> pa.Table:
    """Each topic's mean share of the pages that were live at each date."""
    return view.get(TopicHistory).shares_table.read()
