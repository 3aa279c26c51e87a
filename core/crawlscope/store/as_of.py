"""Reading the store as of a time. The SQL here runs unchanged on Spark and on DuckDB."""

from dataclasses import dataclass
from pathlib import Path

from crawlscope import tables
from crawlscope.store import times
from crawlscope.store.schema import CONTENTS
from crawlscope.store.snapshot import Snapshot
from crawlscope.tables import Files

BEFORE_ALL_TIME = -(2**62)
# A dated capture beats an undated one and a later beats an earlier; among undated ones, the later import wins.
NEWNESS = f"coalesce(time, (capture >> 32) + {BEFORE_ALL_TIME})"
# Captures that are equally new go to the longest content, then the digest.
TIES = "size desc nulls last, digest desc nulls last, url, title nulls last"
_SIZES = "(select content, size, digest from {contents})"


@dataclass(frozen=True)
class Window:
    """The span of capture times that count. Undated captures always do."""

    start: int | None = None
    end: int | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, as_of: str | None, lookback_days: int | None = None) -> "Window":
        """Bounds that leave out no capture are dropped, so that equal reads share their results."""
        end = times.parse(as_of, end_of_day=True) if as_of else None
        if snapshot.span is None:
            return cls()
        first, last = snapshot.span
        start = first if lookback_days is None else (last if end is None else end) - lookback_days * times.DAY + 1
        return cls(start if start > first else None, end if end is not None and end < last else None)

    @property
    def until(self) -> str:
        """A condition for captures up to the end."""
        return "true" if self.end is None else f"(time is null or time <= {self.end})"

    @property
    def fresh(self) -> str:
        """A condition on a page's latest capture: it lies inside the lookback."""
        return "true" if self.start is None else f"(time is null or time >= {self.start})"

    @property
    def uncorrected(self) -> str:
        """A condition for captures whose labels and links no correction has ended by then."""
        return "ends is null" if self.end is None else f"(ends is null or ends > {self.end})"


def standing(snapshot: Snapshot) -> str:
    """SQL for the captures that no import has withdrawn, with the time at which a correction `ends` each, if any."""
    lacking = (
        ""
        if any(one.format > 1 for one in snapshot.imports)
        else ", cast(null as bigint) as source, cast(null as string) as alternate"
    )
    if not snapshot.correction_files:
        return f"(select *, cast(null as bigint) as ends {lacking} from {{captures}})"
    return """(
        select * from {captures} stored left join (
            select capture, min(ends) as ends, count(ends) < count(*) as is_withdrawn
            from {corrections} group by capture
        ) corrected using (capture)
        where is_withdrawn is not true)"""


def alternates(snapshot: Snapshot) -> str:
    """SQL for each `alternate` that is no page of its own, with the `page` and `url` that it stands for."""
    return f"""(
        select alternate, min(page) as page, min(url) as url from {standing(snapshot)} c
        where alternate is not null
          and alternate not in (select page from {standing(snapshot)} c where content is not null)
        group by alternate)"""


def files(snapshot: Snapshot) -> dict[str, Files]:
    """The tables that `standing` reads."""
    corrections = {"corrections": snapshot.correction_files} if snapshot.correction_files else {}
    return {"captures": snapshot.capture_files, **corrections}


def files_with_contents(snapshot: Snapshot, scratch: Path) -> dict[str, Files]:
    """The tables that the queries below read. If there is no pack, an empty one is written to `scratch`."""
    packs = [pack.path for pack in snapshot.packs]
    if not packs:
        packs = [scratch / "no-contents.parquet"]
        tables.write(CONTENTS.empty_table(), packs[0])
    return files(snapshot) | {"contents": packs}


def live_pages(snapshot: Snapshot, window: Window, with_bare: bool) -> str:
    """SQL for each live page's latest content.

    `with_bare` adds the pages of which only links are known; their `content` is null. `url` is the page's
    commonest spelling. The hint lets Spark shuffle once, for the windows and for a later sort by page.
    """
    kinds = "'html', 'text', 'gone'" + (", 'links'" if with_bare else "")
    return f"""
        select page, spelling as url, time, content, title from (
            select *, first_value(url) over (partition by page order by uses desc, url) as spelling,
                   row_number() over (partition by page order by kind = 'links', {NEWNESS} desc, {TIES}) as place
            from (
                select *, count(*) over (partition by page, url) as uses from (
                    select /*+ REPARTITION_BY_RANGE(page) */ capture, page, url, time, kind, content, title,
                        size, digest
                    from {standing(snapshot)} c left join {_SIZES} s using (content)
                    where kind in ({kinds}) and {window.until}
                ) seen
            ) counted
        ) latest
        where place = 1 and kind <> 'gone' and {window.fresh}"""


def live_html(snapshot: Snapshot, window: Window) -> str:
    """SQL for the HTML whose links hold: each page's latest."""
    return f"""
        select url, content from (
            select url, time, kind, content,
                   row_number() over (partition by page order by {NEWNESS} desc, {TIES}) as place
            from {standing(snapshot)} c left join {_SIZES} s using (content)
            where kind in ('html', 'gone') and {window.until}
        ) latest
        where place = 1 and kind = 'html' and {window.fresh}"""


def live_lists(snapshot: Snapshot, window: Window) -> str:
    """SQL for the captures whose listed links hold: each source's newest for a page, unless it has gone since.

    A WAT's lists, which have a status and a time, are what a crawler saw, so a later crawl's replace them.
    """
    lister = "case when kind = 'links' and status is not null and time is not null then null else source end"
    return f"""
        select capture from (
            select capture, page, time, ends, {NEWNESS} as newness,
                   rank() over (partition by page, {lister} order by {NEWNESS} desc) as age
            from {standing(snapshot)} c where lists_links and {window.until}
        ) lists left join (
            select page, max(case when kind = 'gone' then {NEWNESS} end) as went,
                   max(case when kind <> 'gone' then {NEWNESS} end) as was_there
            from {standing(snapshot)} c
            where kind in ('html', 'text', 'gone') and {window.until}
              and page in (select page from {{captures}} where kind = 'gone')
            group by page
        ) fates using (page)
        where age = 1 and {window.fresh} and {window.uncorrected}
          and (went is null or went <= newness or went <= was_there)"""
