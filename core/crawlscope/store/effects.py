"""What an import does to a corpus: which of its pages are new, changed or unchanged, and which labels find no page."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.store import as_of, labels
from crawlscope.store.as_of import Window
from crawlscope.store.schema import CONTENTS
from crawlscope.store.skips import EXAMPLES_KEPT
from crawlscope.store.snapshot import Effects, Import, Snapshot

_OF_A_PAGE = "kind in ('html', 'text', 'links')"


def of(made: Import, earlier: Snapshot) -> tuple[Effects, list[str]]:
    """The counts, and some of the unmatched URLs."""
    both, brought = Snapshot((*earlier.imports, made)), "{made}"
    if both.has_alternates:
        brought = f"""(select m.* replace (if(kind = 'labels', coalesce(t.page, m.page), m.page) as page)
                       from {{made}} m left join {as_of.alternates(both)} t on t.alternate = m.page)"""
    listed = tables.select(
        f"""select page, bool_or({_OF_A_PAGE}) as is_brought, bool_or(len(labels) > 0) is true as has_labels,
                   bool_or(kind = 'override') as is_own
            from {brought} where kind not in ('redirect', 'revisit', 'gone') group by page""",
        made=made.capture_files,
        **as_of.files(both),
    )
    known = _known(listed.select(["page"]), earlier)
    is_matched = pc.or_(listed["is_brought"], pc.is_in(listed["page"], known["page"]))
    matched, unmatched = listed.filter(is_matched), listed.filter(pc.invert(is_matched))
    n_changed = n_outdated = n_overruled = 0
    if len(known):
        before, after = _states(known, earlier), _states(known, both)
        sql = """select count(*) from {known} left join {before} a using (page) left join {after} b using (page)
                 where a.state is distinct from b.state"""
        n_changed = tables.select(sql, known=known, before=before, after=after)[0][0].as_py()
        n_outdated, n_overruled = _outdated(made, earlier), _overruled(matched, earlier)
    counts = Effects(
        new=len(matched) - len(known),
        changed=n_changed,
        unchanged=len(known) - n_changed,
        labelled=pc.sum(matched["has_labels"], min_count=0).as_py() - n_overruled,
        outdated=n_outdated,
        unmatched=len(unmatched),
    )
    return counts, _urls(unmatched, made) if len(unmatched) else []


def _known(pages: pa.Table, earlier: Snapshot) -> pa.Table:
    if not earlier.imports:
        return pages.slice(0, 0)
    sql = f"select distinct page from {as_of.standing(earlier)} semi join {{pages}} using (page) where {_OF_A_PAGE}"
    return tables.select(sql, pages=pages, **as_of.files(earlier))


def _outdated(made: Import, earlier: Snapshot) -> int:
    """The pages for which a later capture from before holds other content than this import brings."""
    if earlier.span is None:
        return 0
    both = Snapshot((*earlier.imports, made))
    sql = f"""select count(*) from (
                  select page from {as_of.standing(both)}
                  where content is not null and page in (select page from {{made}} where content is not null)
                  group by page
                  having arg_max(content, {as_of.NEWNESS})
                         <> arg_max(content, {as_of.NEWNESS}) filter (capture >> 32 = {made.number})
                     and max({as_of.NEWNESS}) > max({as_of.NEWNESS}) filter (capture >> 32 = {made.number}))"""
    return tables.select(sql, made=made.capture_files, **as_of.files(both))[0][0].as_py()


def _overruled(listed: pa.Table, earlier: Snapshot) -> int:
    """The pages whose labels here are hidden by the user's own."""
    sql = """select count(*) from {listed}
             where has_labels and not is_own and page in (select page from {captures} where kind = 'override')"""
    return tables.select(sql, listed=listed, captures=earlier.capture_files)[0][0].as_py()


def _states(pages: pa.Table, snapshot: Snapshot) -> pa.Table:
    """For each of these pages, a hash of its latest content, its labels and its listed links."""
    sql = f"""
        select page, bit_xor(distinct fact) as state from (
            select page, hash(content, title) as fact from ({as_of.live_pages(snapshot, Window(), with_bare=True)})
            union all select page, hash(lower(label)) from ({labels.live_labels(snapshot, Window())})
            union all select page, hash('link', unnest(links), unnest(anchors))
            from {{captures}} semi join ({as_of.live_lists(snapshot, Window())}) using (capture)
        ) group by page"""
    wanted = "from {pages}"
    if snapshot.has_alternates:
        wanted += " union all select alternate from {all} semi join {pages} using (page)"
    sql = f"with touched as (from {{all}} where page in ({wanted})) " + sql.replace("{captures}", "(from touched)")
    given: dict[str, Any] = as_of.files(snapshot)
    contents = [pack.path for pack in snapshot.packs] or CONTENTS.empty_table()
    return tables.select(sql, all=given.pop("captures"), pages=pages, contents=contents, **given)


def _urls(pages: pa.Table, made: Import) -> list[str]:
    sql = "select min(url) from {captures} semi join {pages} using (page) group by page order by 1 limit ?"
    return tables.select(sql, [EXAMPLES_KEPT], captures=made.capture_files, pages=pages)[0].to_pylist()
