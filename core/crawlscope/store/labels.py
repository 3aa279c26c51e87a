"""Labels: paths such as `Shopping/Clothing`, matched without regard to case."""

import unicodedata
from collections.abc import Iterable

import pyarrow as pa

from crawlscope import tables
from crawlscope.store.as_of import Window
from crawlscope.store.snapshot import Snapshot


def tidy(label: str) -> str:
    """A label as stored: no white space around its parts, and no empty part."""
    parts = (" ".join(part.split()) for part in unicodedata.normalize("NFC", label).split("/"))
    return "/".join(part for part in parts if part)


def is_under(label: str, chosen: Iterable[str]) -> bool:
    """Whether a label is one of those chosen, or lies below one."""
    path = label.lower() + "/"
    return any(path.startswith(tidy(one).lower() + "/") for one in chosen)


def page_labels(snapshot: Snapshot, window: Window, column: str = "") -> pa.Table:
    """Each page's labels, as rows of `page` and `label`. Imports add up; the user's latest labels replace them."""
    if not snapshot.imports:
        return pa.table({"page": pa.array([], pa.string()), "label": pa.array([], pa.string())})
    given = "[trim(map_extract_value(extra, ?))]" if column else "labels"
    return tables.select(
        f"""with own as (
                select page, arg_max(labels, capture) as labels from {{captures}} where kind = 'override' group by page
            ), found as (
                select page, unnest({given}) as label from {{captures}} anti join own using (page)
                where {window.until}
                union all select page, unnest(labels) from own
            ), spelled as (
                select lower(label) as folded, first(label order by n desc, label) as label
                from (select label, count(*) as n from found where label <> '' group by label) group by folded
            )
            select distinct page, spelled.label from found join spelled on lower(found.label) = folded order by all""",
        [column] if column else [],
        captures=snapshot.capture_files,
    )
