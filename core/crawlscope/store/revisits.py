"""Pointing revisits at the content that they repeat, whichever of the two is imported first."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.store import as_of
from crawlscope.store.schema import Kind
from crawlscope.store.snapshot import Snapshot

# A revisit names its content by the archive's digest, or by a URL and a time, which may be cut to whole seconds. One
# that has neither a digest nor a time repeats the latest content of that URL.
_ORIGINALS = """
    with stored as (select page, time, kind, content, alias from {captures} where content is not null),
    found as (
        select row, 1 as way, content, kind from {revisits} join stored using (alias)
        union all
        select row, 2, content, kind from {revisits} r
        join stored s on s.page = r.repeats and s.time // 1000000 = r.refers_at // 1000000
        union all
        select row, 3, content, kind from (from {revisits} where alias is null and refers_at is null) r
        asof join (
            select page, time, max(content) as content, arg_max(kind, content) as kind from stored group by page, time
        ) s on s.page = r.repeats and s.time <= r.time
    )
    select row, content, kind from found qualify row_number() over (partition by row order by way, content) = 1"""


def resolve_revisits(revisits: pa.Table, written: list[Path], earlier: Snapshot) -> pa.Table:
    """The new revisits, resolved where possible, and the earlier ones that the `written` files resolve."""
    files = [*written, *earlier.capture_files]
    found = [_resolved(revisits, files)]
    if written and any(one.dangling for one in earlier.imports):
        old = _resolved(_dangling(earlier, revisits.schema), files)
        found.append(old.filter(old["content"].is_valid()))
    return pa.concat_tables(found)


def _dangling(earlier: Snapshot, schema: pa.Schema) -> pa.Table:
    standing = as_of.standing(earlier)
    rows = tables.select(
        f"""select * from {standing} r anti join (from {standing} where content is not null) s
            on r.page = s.page and r.time is not distinct from s.time where r.kind = 'revisit' """,
        **as_of.files(earlier),
    )
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, schema.names).cast(schema)


def _resolved(rows: pa.Table, files: list[Path]) -> pa.Table:
    if not files or not len(rows):
        return rows
    numbers = pa.arange(0, len(rows))
    repeats = urls.page_keys(pc.coalesce(rows["location"], rows["url"]).combine_chunks())[1]
    named = rows.select(["alias", "time", "refers_at"]).append_column("row", numbers).append_column("repeats", repeats)
    originals = tables.select(_ORIGINALS, captures=files, revisits=named)
    found = originals.take(pc.index_in(numbers, originals["row"]))
    columns = {
        "content": found["content"],
        "kind": found["kind"].fill_null(Kind.REVISIT.value),
        "location": pc.if_else(found["content"].is_valid(), None, rows["location"]),
    }
    return pa.table([columns.get(name, rows[name]) for name in rows.column_names], rows.schema)
