"""Labels: paths such as `Shopping/Clothing`, matched without regard to case."""

from collections.abc import Iterable

import pyarrow as pa

from crawlscope import tables
from crawlscope.store.as_of import Window, alternates, files, standing
from crawlscope.store.label_cells import labels_in, tidy
from crawlscope.store.snapshot import Snapshot


def is_under(label: str, chosen: Iterable[str]) -> bool:
    """Whether a label is one of those chosen, or lies below one."""
    path = label.lower() + "/"
    return any(path.startswith(tidy(one).lower() + "/") for one in chosen)


def live_labels(snapshot: Snapshot, window: Window, given: str = "labels") -> str:
    """SQL for rows of `page` and `label`. `given` is the expression for a capture's own list.

    Sources add up, and the user's latest labels replace them. A filler holds for a page that then has none.
    """
    imported = standing(snapshot)
    if snapshot.has_alternates:
        imported = f"""(select c.* replace (coalesce(t.page, c.page) as page)
                        from {imported} c left join {alternates(snapshot)} t on t.alternate = c.page)"""
    return f"""
        with own as (
            select page, arg_max(labels, capture) as labels, max(capture) as capture
            from {{captures}} where kind = 'override' group by page
        ), real as (
            select * from (
                select page, unnest({given}) as label from {imported} anti join own using (page)
                where kind <> 'filler' and {window.until} and {window.uncorrected}
                union all select page, unnest(labels) from own
            ) where label <> ''
        )
        select * from real
        union all
        select page, unnest(arg_max(filler.labels, filler.capture))
        from {{captures}} filler left join own using (page) anti join real using (page)
        where kind = 'filler' and filler.capture > coalesce(own.capture, 0) group by page"""


def page_labels(snapshot: Snapshot, window: Window, column: str | None = None) -> pa.Table:
    """Each page's labels, as rows of `page` and `label`, each in its commonest spelling."""
    if not snapshot.imports:
        return pa.table({"page": pa.array([], pa.string()), "label": pa.array([], pa.string())})
    given, cells = "labels", {}
    if column:
        given = "(select labels from {cells} where cell = map_extract_value(extra, ?))"
        cells = {"cells": _cells(snapshot, column)}
    return tables.select(
        f"""with found as ({live_labels(snapshot, window, given)}), spelled as (
                select lower(label) as folded, first(label order by n desc, label) as label
                from (select label, count(*) as n from found group by label) group by folded
            )
            select distinct page, spelled.label from found join spelled on lower(found.label) = folded order by all""",
        [column] if column else [],
        **files(snapshot),
        **cells,
    )


def _cells(snapshot: Snapshot, column: str) -> pa.Table:
    """Each distinct `cell` of an extra column, with the `labels` that it holds."""
    sql = "select distinct map_extract_value(extra, ?) from {captures}"
    cells = tables.select(sql, [column], captures=snapshot.capture_files)[0].drop_null()
    held = pa.array([labels_in(cell) for cell in cells.to_pylist()], pa.list_(pa.string()))
    return pa.table({"cell": cells, "labels": held})
