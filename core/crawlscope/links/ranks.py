"""Link analysis: links out, counts of referrers, and PageRank. A page's link to itself counts in none of the ranks."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from crawlscope import tables, urls
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.links.index import LOOKUP_ROWS
from crawlscope.progress import Progress
from crawlscope.results import part

DAMPING = 0.85
TOLERANCE = 1e-9
TOP_ROWS = 1_000


def pagerank(sources: np.ndarray, targets: np.ndarray, n_nodes: int, progress: Progress) -> np.ndarray:
    """Power iteration (Page and others 1999). A page with no links passes its rank to all pages alike."""
    shares = (DAMPING / np.maximum(np.bincount(sources, minlength=n_nodes), 1))[sources]
    matrix = sparse.csr_array((shares, (targets, sources)), (n_nodes, n_nodes))
    ranks, change = np.full(n_nodes, 1 / max(n_nodes, 1)), np.inf
    while n_nodes and change > TOLERANCE:
        progress.check()
        passed = matrix @ ranks
        passed += (1 - passed.sum()) / n_nodes
        ranks, change = passed, np.abs(passed - ranks).sum()
    return ranks


def build(work: Work) -> Summary:
    work.query(
        "out",
        "select source, target, anchor from {edges} order by source, target",
        edges=work.inputs["links"].files("edges"),
    )
    return work.call(_rank)


def _rank(job: Job) -> Summary:
    nodes = job.inputs["links"].table("nodes")
    sources, targets = job.inputs["links"].arrays("edges", "source", "target")
    sources, targets = sources[sources != targets], targets[sources != targets]
    sites = urls.sites_of(nodes["page"].combine_chunks())
    encoded = sites.fill_null("").dictionary_encode()
    site_of, n_sites = encoded.indices.to_numpy(), len(encoded.dictionary)
    outside = site_of[sources] != site_of[targets]
    ranks = pagerank(sources, targets, len(nodes), job.progress)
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
    tables.write(ranked, part(job.out, "nodes"), row_group_size=LOOKUP_ROWS)
    best = [
        np.argsort(-ranked[name].to_numpy(), kind="stable")[:TOP_ROWS]
        for name in ("referrers", "from_other_sites", "pagerank")
    ]
    tables.write(ranked.take(np.unique(np.concatenate(best))), part(job.out, "top"))
    pairs = np.unique(site_of[targets[outside]].astype(np.int64) * n_sites + site_of[sources[outside]])
    by_site = {
        "site": encoded.dictionary,
        "referring_sites": np.bincount(pairs // max(n_sites, 1), minlength=n_sites),
        "links_in": np.bincount(site_of[targets[outside]], minlength=n_sites),
        "pagerank": np.bincount(site_of, ranks, n_sites),
    }
    order = [("referring_sites", "descending"), ("links_in", "descending"), ("site", "ascending")]
    tables.write(pa.table(by_site).sort_by(order), part(job.out, "sites"), row_group_size=LOOKUP_ROWS)
    return {"sites": n_sites}
