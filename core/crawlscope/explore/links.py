"""Look-ups in the reference index."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.explore import captures, pages
from crawlscope.explore.arguments import at_most
from crawlscope.explore.reader import Reader
from crawlscope.links.index import LinkIndex
from crawlscope.links.ranks import TOP_ROWS, Ranks
from crawlscope.models.classifier import Classifier
from crawlscope.models.topics import Topics
from crawlscope.sorted_table import LAST_CHARACTER
from crawlscope.text.catalog import Catalog
from crawlscope.text.selection import Selection

SCOPES = ("page", "prefix", "site")
PAGE_ORDERS = ("referrers", "from_other_sites", "pagerank")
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


def _site_nodes(view: Reader, key: str) -> np.ndarray:
    sql = "select node from {nodes} where site = ? order by node"
    return tables.select(sql, [urls.site_of(key)], nodes=view.get(Ranks).nodes_table.files)["node"].to_numpy()


def _targets(view: Reader, index: LinkIndex, key: str, scope: str) -> np.ndarray:
    if scope == "site":
        return _site_nodes(view, key)
    keys = index.keys_table.sorted
    spans = [keys.span("page", key)]
    if scope == "prefix":
        spans += [keys.span("page", key + mark, key + mark + LAST_CHARACTER) for mark in "/?"]
    return np.unique(np.concatenate([keys.rows(span, ["node"])["node"].to_numpy() for span in spans]))


def _indirect(index: LinkIndex, key: str, direct: np.ndarray) -> list[tuple[int, str]]:
    """The other addresses of the same page, and how each of them leads to it."""
    plain = urls.plain_form(key)
    found = [(row["node"], row["how"]) for row in index.aliases_table.sorted.find("page", plain)]
    if plain != key:
        found += [(row["node"], "plain address") for row in index.keys_table.sorted.find("page", plain)]
    return [(node, how) for node, how in found if node not in direct]


def referrers(
    view: Reader,
    url: str,
    scope: str = "page",
    limit: int = 0,
    offset: int = 0,
    indirect: bool = False,
    same_site: bool = True,
) -> Referrers:
    """The links to a page, to the pages under a path, or to a site, sorted by target and referrer.

    `indirect` adds, after those, the links to the page's other addresses. A limit of 0 gives all.
    """
    if scope not in SCOPES:
        raise InputError(f"The scope must be one of {', '.join(SCOPES)}; got {scope!r}.")
    key, index = urls.key_of(url), view.get(LinkIndex)
    edges, nodes = index.edges_table.sorted, index.nodes_table.sorted
    targets = _targets(view, index, key, scope)
    others = dict(_indirect(index, key, targets) if indirect and scope == "page" else [])
    runs = [(run[0], run[-1]) for run in np.split(targets, np.flatnonzero(np.diff(targets) > 1) + 1) if len(run)]
    spans = [edges.span("target", *run) for run in [*runs, *((node, node) for node in others)]]
    places = np.concatenate([np.empty(0, np.int64), *(np.arange(span.start, span.stop) for span in spans)])
    if not same_site:
        places = places[~np.isin(edges.take(places, ["source"])["source"].to_numpy(), _site_nodes(view, key))]
    shown = edges.take(places[offset : offset + limit if at_most(limit) else None])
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
    known = bool(len(targets) or others or captures.seen(view.snapshot, key, view.node(LinkIndex).window))
    return Referrers(target, known, len(places), pa.table(rows))


def whole_index(view: Reader, limit: int = 0) -> pa.Table:
    """Rows of `target` and its `referrers`, both sorted: all of them, or the first `limit`."""
    index = view.get(LinkIndex)
    edges, nodes = index.edges_table.sorted, index.nodes_table.sorted
    n_rows = min(len(edges), 64 * limit) if at_most(limit) else len(edges)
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


def outgoing(view: Reader, url: str, limit: int = 0) -> tuple[int, pa.Table]:
    """How many pages a page links to, and rows of `target` and `anchor`."""
    index, out = view.get(LinkIndex), view.get(Ranks).out_table.sorted
    found = index.keys_table.sorted.find("page", urls.key_of(url))
    span = out.span("source", found[0]["node"]) if found else range(0)
    rows = out.rows(span[: at_most(limit)])
    return len(span), pa.table(
        {"target": index.nodes_table.sorted.take(rows["target"].to_numpy())["url"], "anchor": rows["anchor"]}
    )


def suggestions(view: Reader, partial: str, limit: int = 8) -> list[str]:
    """Known addresses that start as this one does."""
    index, start = view.get(LinkIndex), urls.partial_key(partial)
    keys = index.keys_table.sorted
    found = keys.rows(keys.span("page", start, start + LAST_CHARACTER)[: at_most(limit)])
    return index.nodes_table.sorted.take(found["node"].to_numpy())["url"].to_pylist()


def ranks(view: Reader, by: str = "referrers", limit: int = 0) -> pa.Table:
    """Pages by `referrers`, `from_other_sites` or `pagerank`. A limit of 0 gives all."""
    if by not in PAGE_ORDERS:
        raise InputError(f"Pages are ranked by one of {', '.join(PAGE_ORDERS)}; got {by!r}.")
    found = view.get(Ranks)
    rows = (found.top_table if 0 < limit <= TOP_ROWS else found.nodes_table).read().drop_columns(["node", "page"])
    return rows.sort_by([(by, "descending"), ("url", "ascending")])[: at_most(limit)]


def site_ranks(view: Reader, limit: int = 0) -> pa.Table:
    """Sites by the number of other sites that link to them. A limit of 0 gives all."""
    return view.get(Ranks).sites_table.first_rows(at_most(limit))


def described(view: Reader, found: Referrers) -> pa.Table:
    """Referrers' rows with each referrer's `labels`, and its main `topic` if a topic model is at hand."""
    return pages.described(view, _with_topics(view, found.rows), ("labels",))


def _with_topics(view: Reader, rows: pa.Table) -> pa.Table:
    if (topics := view.peek(Topics)) is None:
        return rows
    found = tables.select(
        "select page, topic from {rows} join {members} using (page) join {mixtures} using (example)",
        rows=rows.select(["page"]),
        members=view.get(Selection).members_table.files,
        mixtures=topics.mixtures_table.files,
    )
    return rows.append_column("topic", found["topic"].take(pc.index_in(rows["page"], found["page"])))


def new_seeds(view: Reader, limit: int = 0) -> pa.Table:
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
        [at_most(limit)],
        members=view.get(Selection).members_table.files,
        scores=view.get(Classifier).scores_table.files,
        nodes=view.get(Ranks).nodes_table.files,
        edges=view.get(LinkIndex).edges_table.files,
        catalog=view.get(Catalog).pages_table.files,
    )
