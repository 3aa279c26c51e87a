"""Link analysis: links out, counts of referrers, and PageRank. A page's link to itself counts in none of the ranks."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy

from crawlscope import tables, urls
from crawlscope.links.index import LOOKUP_ROWS, LinkIndex
from crawlscope.progress import Progress
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work

DAMPING = 0.85
TOLERANCE = 1e-9
TOP_ROWS = 1_000
_RANKED = {
    "node": "int32",
    "url": "string",
    "page": "string",
    "site": "string",
    "referrers": "int64",
    "from_other_sites": "int64",
    "links_out": "int64",
    "pagerank": "double",
}


def pagerank(sources: np.ndarray, targets: np.ndarray, n_nodes: int, progress: Progress) -> np.ndarray:
    """Power iteration (Page and others 1999). A page with no links passes its rank to all pages alike."""
    shares = (DAMPING / np.maximum(np.bincount(sources, minlength=n_nodes), 1))[sources]
    matrix = scipy.sparse.csr_array((shares, (targets, sources)), (n_nodes, n_nodes))
    ranks, change = np.full(n_nodes, 1 / max(n_nodes, 1)), np.inf
    while n_nodes and change > TOLERANCE:
        progress.check()
        passed = matrix @ ranks
        passed += (1 - passed.sum()) / n_nodes
        ranks, change = passed, np.abs(passed - ranks).sum()
    return ranks


@dataclass(frozen=True)
class Ranks(Step):
    """`top` has the nodes that lead in some ranking, and `out` the edges by source."""

    name = "ranks"
    title = "PageRank"
    reads = (LinkIndex,)
    libraries = ("publicsuffixlist",)
    is_usual = True

    sites: int

    nodes_table = Table(**_RANKED)
    top_table = Table(**_RANKED)
    sites_table = Table(site="string", referring_sites="int64", links_in="int64", pagerank="double")
    out_table = Table(source="int32", target="int32", anchor="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(sizes.links, megabytes=80 * sizes.links, queries=1)

    @classmethod
    def build(cls, work: Work) -> "Ranks":
        sql = "select source, target, anchor from {edges} order by source, target"
        work.query(cls.out_table, sql, edges=work[LinkIndex].edges_table.files)
        return work.call(_rank)


def _rank(task: Task) -> Ranks:
    nodes = task[LinkIndex].nodes_table.read()
    sources, targets = task[LinkIndex].edges_table.arrays("source", "target")
    sources, targets = sources[sources != targets], targets[sources != targets]
    sites = urls.sites_of(nodes["page"].combine_chunks())
    encoded = sites.fill_null("").dictionary_encode()
    site_of, n_sites = encoded.indices.to_numpy(), len(encoded.dictionary)
    outside = site_of[sources] != site_of[targets]
    ranks = pagerank(sources, targets, len(nodes), task.progress)
    ranked = pa.table(
        {
            "node": np.arange(len(nodes), dtype=np.int32),
            "url": nodes["url"],
            "page": nodes["page"],
            "site": sites,
            "referrers": np.bincount(targets, minlength=len(nodes)),
            "from_other_sites": np.bincount(targets[outside], minlength=len(nodes)),
            "links_out": np.bincount(sources, minlength=len(nodes)),
            "pagerank": ranks,
        }
    )
    tables.write(ranked, Ranks.nodes_table.part(task.out), row_group_size=LOOKUP_ROWS)
    best = [
        np.argsort(-ranked[name].to_numpy(), kind="stable")[:TOP_ROWS]
        for name in ("referrers", "from_other_sites", "pagerank")
    ]
    tables.write(ranked.take(np.unique(np.concatenate(best))), Ranks.top_table.part(task.out))
    pairs = np.unique(site_of[targets[outside]].astype(np.int64) * n_sites + site_of[sources[outside]])
    by_site = {
        "site": encoded.dictionary,
        "referring_sites": np.bincount(pairs // max(n_sites, 1), minlength=n_sites),
        "links_in": np.bincount(site_of[targets[outside]], minlength=n_sites),
        "pagerank": np.bincount(site_of, ranks, n_sites),
    }
    order = [("referring_sites", "descending"), ("links_in", "descending"), ("site", "ascending")]
    tables.write(pa.table(by_site).sort_by(order), Ranks.sites_table.part(task.out), row_group_size=LOOKUP_ROWS)
    return Ranks(task.out, sites=n_sites)
