"""Look-ups in the reference index."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import sorted_table, tables, urls
from crawlscope.errors import InputError
from crawlscope.explore import captures
from crawlscope.explore.view import View
from crawlscope.results import Result
from crawlscope.sorted_table import LAST_CHARACTER

SCOPES = ("page", "prefix", "site")
ONLY_IMPORTED = "Only imported pages can be referrers."


@dataclass(frozen=True)
class Referrers:
    """`rows` has `referrer`, `anchor`, `target`, `via` and the referrer's `page`. `total` counts all the links."""

    target: str
    known: bool
    total: int
    rows: pa.Table

    def by_target(self) -> pa.Table:
        """Rows of `target` and `referrers`, as the whole index has them. A known page with none still has its row."""
        if not len(self.rows):
            empty = pa.table({"target": [self.target], "referrers": pa.array([[]], pa.list_(pa.string()))})
            return empty[: int(self.known)]
        grouped = self.rows.group_by("target", use_threads=False).aggregate([("referrer", "list")])
        return grouped.rename_columns(["target", "referrers"])


def _table(index: Result, name: str) -> sorted_table.SortedTable:
    return sorted_table.opened(index.files(name))


def _site_nodes(view: View, key: str) -> np.ndarray:
    sql = "select node from {nodes} where site = ? order by node"
    return tables.select(sql, [urls.site_of(key)], nodes=view.get("ranks").files("nodes"))["node"].to_numpy()


def _targets(view: View, index: Result, key: str, scope: str) -> np.ndarray:
    if scope == "site":
        return _site_nodes(view, key)
    keys = _table(index, "keys")
    spans = [keys.span("page", key)]
    if scope == "prefix":
        spans += [keys.span("page", key + mark, key + mark + LAST_CHARACTER) for mark in "/?"]
    return np.unique(np.concatenate([keys.rows(span, ["node"])["node"].to_numpy() for span in spans]))


def _indirect(index: Result, key: str, direct: np.ndarray) -> list[tuple[int, str]]:
    """The other addresses of the same page, and how each of them leads to it."""
    plain = urls.plain_form(key)
    found = [(row["node"], row["how"]) for row in _table(index, "aliases").find("page", plain)]
    if plain != key:
        found += [(row["node"], "plain address") for row in _table(index, "keys").find("page", plain)]
    return [(node, how) for node, how in found if node not in direct]


def referrers(
    view: View,
    url: str,
    scope: str = "page",
    limit: int = 0,
    offset: int = 0,
    indirect: bool = False,
    same_site: bool = True,
) -> Referrers:
    """The links to a page, to the pages under a path, or to a site, sorted by target and referrer."""
    if scope not in SCOPES:
        raise InputError(f"The scope must be one of {', '.join(SCOPES)}; got {scope!r}.")
    key, index = urls.key_of(url), view.get("links")
    edges, nodes = _table(index, "edges"), _table(index, "nodes")
    targets = _targets(view, index, key, scope)
    others = dict(_indirect(index, key, targets) if indirect and scope == "page" else [])
    runs = [(run[0], run[-1]) for run in np.split(targets, np.flatnonzero(np.diff(targets) > 1) + 1) if len(run)]
    spans = [edges.span("target", *run) for run in [*runs, *((node, node) for node in others)]]
    places = np.concatenate([np.empty(0, np.int64), *(np.arange(span.start, span.stop) for span in spans)])
    if not same_site:
        places = places[~np.isin(edges.take(places, ["source"])["source"].to_numpy(), _site_nodes(view, key))]
    shown = edges.take(places[offset : offset + limit if limit else None])
    sources, linked = shown["source"].to_numpy(), shown["target"].to_numpy()
    named = nodes.take(np.concatenate([sources, linked, targets[:1]]))
    rows = {
        "referrer": named["url"][: len(shown)],
        "anchor": shown["anchor"],
        "target": named["url"][len(shown) : 2 * len(shown)],
        "via": pa.array([*others.values(), ""]).take(
            pc.index_in(linked, pa.array(list(others), pa.int32())).fill_null(len(others))
        ),
        "page": named["page"][: len(shown)],
    }
    target = named["url"][-1].as_py() if scope == "page" and len(targets) else urls.clean(url)
    known = bool(len(targets) or others or captures.seen(view.graph.snapshot, key, view.node("links").window))
    return Referrers(target, known, len(places), pa.table(rows))


def whole_index(view: View, limit: int = 0) -> pa.Table:
    """Rows of `target` and its `referrers`, both sorted: all of them, or the first `limit`."""
    index = view.get("links")
    edges, nodes = _table(index, "edges"), _table(index, "nodes")
    n_rows = min(len(edges), 64 * limit) if limit else len(edges)
    while True:
        rows = edges.rows(range(n_rows), ["target", "source"])
        starts = np.flatnonzero(np.diff(rows["target"].to_numpy(), prepend=-1, append=-1))
        if n_rows == len(edges) or len(starts) > limit + 1:
            break
        n_rows = min(len(edges), n_rows * 4)
    starts = starts[: limit + 1 if limit else None] if len(rows) else np.zeros(1, np.int64)
    names = nodes.take(rows["source"].to_numpy()[: starts[-1]], ["url"])["url"].cast(pa.large_string()).combine_chunks()
    targets = nodes.take(rows["target"].to_numpy()[starts[:-1]], ["url"])["url"]
    return pa.table({"target": targets, "referrers": pa.LargeListArray.from_arrays(starts, names)})


def outgoing(view: View, url: str, limit: int = 0) -> tuple[int, pa.Table]:
    """How many pages a page links to, and rows of `target` and `anchor`."""
    index, out = view.get("links"), view.sorted("ranks", "out")
    found = _table(index, "keys").find("page", urls.key_of(url))
    span = out.span("source", found[0]["node"]) if found else range(0)
    rows = out.rows(span[: limit or None])
    return len(span), pa.table(
        {"target": _table(index, "nodes").take(rows["target"].to_numpy())["url"], "anchor": rows["anchor"]}
    )


def suggestions(view: View, partial: str, limit: int = 8) -> list[str]:
    """Known addresses that start as this one does."""
    index, start = view.get("links"), urls.partial_key(partial)
    keys = _table(index, "keys")
    found = keys.rows(keys.span("page", start, start + LAST_CHARACTER)[:limit])
    return _table(index, "nodes").take(found["node"].to_numpy())["url"].to_pylist()


def most_referenced(view: View, by: str = "referrers", limit: int = 0) -> pa.Table:
    """Pages by `referrers`, `from_other_sites` or `pagerank`."""
    rows = view.get("ranks").table("top" if 0 < limit <= 1_000 else "nodes").drop_columns(["node", "page"])
    return rows.sort_by([(by, "descending"), ("url", "ascending")])[: limit or None]


def with_topics(view: View, rows: pa.Table) -> pa.Table:
    """Rows that have a `page`, with each page's main `topic` if a topic model is at hand."""
    if (topics := view.peek("topics")) is None:
        return rows
    found = tables.select(
        "select page, topic from {rows} join {members} using (page) join {mixtures} using (example)",
        rows=rows.select(["page"]),
        members=view.get("selection").files("members"),
        mixtures=topics.files("mixtures"),
    )
    return rows.append_column("topic", found["topic"].take(pc.index_in(rows["page"], found["page"])))


def new_seeds(view: View, limit: int = 0) -> pa.Table:
    """Sites that the corpus lacks, by how many of its sites link to them from pages that the classifier accepts."""
    if not view.settings.positive:
        raise InputError("Seeds come from the pages that a classifier accepts, so choose a positive label.")
    view = view.changed(accepted=False)
    return tables.select(
        """select t.site, count(distinct s.site) as referring_sites, count(distinct s.node) as accepted_pages,
            min(t.url) as url
           from {members} m semi join (from {scores} where predicted = 1) using (example)
           join {nodes} s on s.page = m.page join {edges} e on e.source = s.node join {nodes} t on t.node = e.target
           where t.site not in (select site from {catalog} where site is not null and content is not null)
           group by t.site order by 2 desc, 3 desc, 1 limit ?""",
        [limit or None],
        members=view.get("selection").files("members"),
        scores=view.get("classifier").files("scores"),
        nodes=view.get("ranks").files("nodes"),
        edges=view.get("links").files("edges"),
        catalog=view.get("catalog").files("pages"),
    )
