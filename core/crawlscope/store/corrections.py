"""What a new version of a source corrects of all that its earlier versions said."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import quote

import pyarrow as pa

from crawlscope import tables
from crawlscope.store.as_of import BEFORE_ALL_TIME
from crawlscope.store.origins import Arrival
from crawlscope.store.schema import CORRECTIONS
from crawlscope.store.snapshot import Snapshot, Version

_FORMAT_1 = pa.schema({"import": pa.int64(), "source": pa.int64(), "is_alone": pa.bool_(), "prefix": pa.string()})
# `said` is what the edited sources said before. An import of format 1 did not record which of its sources gave a
# capture, so where it had several, only the pages that lie in a source's own folder are sure to be its own.
_SAID = """
    with stored as (
        select capture, capture >> 32 as import, page, time, kind, source from {captures}
    ), listed as (
        select * from stored semi join {edits} using (source) where import = $number
    ), said as (
        select *, true as is_sure from stored semi join {edits} using (source) where import <> $number
        union all by name
        select stored.* exclude (source), old.source, is_alone or starts_with(page, prefix) as is_sure
        from stored join {format_1} old using (import)
    )"""

_STILL_LISTED = f"""{_SAID}, pages as (
        select source, page, list(distinct kind) as kinds, min(coalesce(time, {BEFORE_ALL_TIME})) as since
        from listed group by source, page
    )
    select capture, case when said.time is not null and same_date.page is null then since end as ends
    from said join pages using (source, page)
    left join (select distinct source, page, time from listed) same_date using (source, page, time)
    where is_sure or list_contains(kinds, kind)"""

_FATES = f"""{_SAID}
    select source, page, list(capture) as captures, list(capture) filter (import = previous_in) as previous,
           starts_with(page, 'row:') and bool_or(kind in ('html', 'text')) as is_row,
           bool_or(kind in ('html', 'text', 'links')) as is_page,
           bool_and(capture in (select capture from {{corrections}} where ends is null)) as was_withdrawn,
           any_value(is_read_anew) as is_read_anew,
           any_value(had_files) and starts_with(page, 'file:///') and (source, max(kind)) in (
               select source, kind from listed where kind in ('html', 'text')
               group by all having not bool_or(starts_with(page, 'file:///'))
           ) as has_real_address,
           (source, page) in (select source, page from listed) as is_listed
    from said join {{edits}} using (source) where is_sure group by source, page"""

# Files that have got real addresses leave their made-up ones.
# Rows without addresses go when they are no longer listed, unless so many are gone that the file holds other data.
# Those that went before are withdrawn again, so that they stay away if the import that withdrew them is undone.
_WITHDRAWN = """
    select *, case when is_read_anew and previous is not null then previous
                   when has_real_address then captures
                   when is_row and not is_listed and (was_withdrawn or (previous is not null and is_an_edit))
                   then captures end as withdrawn
    from (
        select *, 2 * count(*) filter (is_row and previous is not null and is_listed) over one_source
                  >= count(*) filter (is_row and previous is not null) over one_source as is_an_edit
        from {fates} window one_source as (partition by source)
    )"""


@dataclass(frozen=True)
class Corrections:
    """`rows` are as in `CORRECTIONS`. The counts are of pages that the previous versions listed and these do not."""

    rows: pa.Table
    withdrawn: int = 0
    unlisted: int = 0


def _prefix(version: Version) -> str:
    return f"file:///{quote(PurePath(version.name).name, errors='surrogateescape')}/"


def find(arrivals: Sequence[Arrival], number: int, written: list[Path], earlier: Snapshot) -> Corrections:
    """`written` are the capture files of the import `number`, which brings these sources."""
    edits = [
        {
            "source": one.id,
            "previous_in": one.previous_in,
            "is_read_anew": one.source.is_read_anew(one.previous),
            "had_files": bool(one.previous.root) or one.previous.is_format_1,
        }
        for one in arrivals
        if one.previous
    ]
    if not edits:
        return Corrections(CORRECTIONS.empty_table())
    edited = {edit["source"] for edit in edits}
    format_1 = [
        {"import": one.number, "source": version.id, "is_alone": len(one.sources) == 1, "prefix": _prefix(version)}
        for one in earlier.imports
        for version in one.sources
        if one.format == 1 and version.id in edited
    ]
    given = {
        "captures": [*written, *earlier.capture_files],
        "corrections": earlier.correction_files or CORRECTIONS.empty_table(),
        "edits": pa.Table.from_pylist(edits),
        "format_1": pa.Table.from_pylist(format_1, _FORMAT_1),
    }
    corrected = tables.select(_STILL_LISTED.replace("$number", str(number)), **given)
    fates = tables.select(_WITHDRAWN, fates=tables.select(_FATES.replace("$number", str(number)), **given))
    rows = tables.select(
        """select capture, case when count(ends) = count(*) then min(ends) end as ends
           from (from {corrected} union all select unnest(withdrawn), null from {fates})
           group by capture order by capture""",
        corrected=corrected,
        fates=fates,
    )
    (counts,) = tables.select(
        """select count(withdrawn) as withdrawn, count(*) - count(withdrawn) as unlisted from {fates}
           where is_page and previous is not null and not is_listed""",
        fates=fates,
    ).to_pylist()
    return Corrections(rows.cast(CORRECTIONS), **counts)
