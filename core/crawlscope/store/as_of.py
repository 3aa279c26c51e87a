"""Reading the store as of a time. The SQL here runs unchanged on Spark and on DuckDB."""

from dataclasses import dataclass
from pathlib import Path

from crawlscope import tables
from crawlscope.store import times
from crawlscope.store.schema import CONTENTS
from crawlscope.store.snapshot import Snapshot

# A dated capture beats an undated one and a later beats an earlier; among undated ones, the later import wins.
NEWEST = "time desc nulls last, case when time is null then capture >> 32 else 0 end desc"
# Captures that are equally new go to the longest content, then the digest.
TIES = "size desc nulls last, digest desc nulls last, url, title nulls last"


@dataclass(frozen=True)
class Window:
    """The span of capture times that count. Undated captures always do."""

    start: int | None = None
    end: int | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, as_of: str, lookback_days: int) -> "Window":
        """Bounds that leave out no capture are dropped, so that equal reads share their results."""
        end = times.parse(as_of, end_of_day=True) if as_of else None
        if snapshot.span is None:
            return cls()
        first, last = snapshot.span
        start = (last if end is None else end) - lookback_days * times.DAY + 1
        return cls(start if lookback_days and start > first else None, end if end is not None and end < last else None)

    @property
    def until(self) -> str:
        """A condition for captures up to the end."""
        return "true" if self.end is None else f"(time is null or time <= {self.end})"

    @property
    def fresh(self) -> str:
        """A condition on a page's latest capture: it lies inside the lookback."""
        return "true" if self.start is None else f"(time is null or time >= {self.start})"


def content_files(snapshot: Snapshot, scratch: Path) -> list[Path]:
    """The packs to join with, or one empty pack in `scratch` if there are none."""
    if snapshot.packs:
        return [pack.path for pack in snapshot.packs]
    tables.write(CONTENTS.empty_table(), scratch / "no-contents.parquet")
    return [scratch / "no-contents.parquet"]


def live_pages(window: Window, with_bare: bool) -> str:
    """SQL over `{captures}` and `{contents}` for each live page's latest content.

    `with_bare` adds the pages of which only links are known; their `content` is null. `url` is the page's
    commonest spelling.
    The hint lets Spark shuffle once, for the windows and for a later sort by page.
    """
    kinds = "'html', 'text', 'gone'" + (", 'links'" if with_bare else "")
    return f"""
        select page, spelling as url, time, content, title from (
            select *, first_value(url) over (partition by page order by uses desc, url) as spelling,
                   row_number() over (partition by page order by kind = 'links', {NEWEST}, {TIES}) as place
            from (
                select *, count(*) over (partition by page, url) as uses from (
                    select /*+ REPARTITION_BY_RANGE(page) */ capture, page, url, time, kind, content, title,
                        size, digest
                    from {{captures}} c left join (select content, size, digest from {{contents}}) s using (content)
                    where kind in ({kinds}) and {window.until}
                ) seen
            ) counted
        ) latest
        where place = 1 and kind <> 'gone' and {window.fresh}"""


def live_link_captures(window: Window) -> str:
    """SQL for the captures whose links hold. Equally new lists of links add up; of HTML, only the winner counts."""
    return f"""
        select capture, page, url, lists_links, case when kind = 'html' and place = 1 then content end as content
        from (
            select capture, page, url, time, kind, content, lists_links,
                   rank() over (partition by page order by {NEWEST}) as age,
                   row_number() over (partition by page order by {NEWEST}, {TIES}) as place
            from {{captures}} c left join (select content, size, digest from {{contents}}) s using (content)
            where (lists_links or kind in ('html', 'gone')) and {window.until}
        ) latest
        where age = 1 and (lists_links or (kind = 'html' and place = 1)) and {window.fresh}"""
