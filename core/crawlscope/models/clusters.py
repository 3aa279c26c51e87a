"""K-means on the pages' topic mixtures, and a map of a sample of them."""

import warnings

import numpy as np
import pyarrow as pa
from scipy.cluster import hierarchy, vq

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.models.topic_profile import read_mixtures
from crawlscope.results import part

FITTED_PAGES = 20_000
MAPPED_PAGES = 3_000
STARTS = 3


def build(work: Work) -> Summary:
    centres = work.call(_fit)
    shards = range(len(work.inputs["topics"].files("mixtures")))
    sizes = np.sum(work.map(_assign, [(centres, shard) for shard in shards]), 0)
    rows = {"cluster": np.arange(len(centres)) + 1, "pages": sizes, "mixture": centres.tolist()}
    tables.write(rows, part(work.out, "clusters"))
    return {"clusters": len(centres)}


def _mixtures(job: Job, shard: int) -> np.ndarray:
    topics = job.inputs["topics"]
    return read_mixtures([topics.files("mixtures")[shard]], topics.summary["topics"])


def _fit(job: Job) -> np.ndarray:
    """The centres, largest cluster first, from a sample of the first shard, which is itself a fair sample."""
    random = np.random.default_rng(job.settings.topic_seed)
    mixtures = _mixtures(job, 0)
    rows = random.permutation(len(mixtures))[:FITTED_PAGES]
    sample = mixtures[rows].astype(np.float64)
    n_clusters = min(job.settings.clusters, len(np.unique(sample[:2_000], axis=0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A cluster that empties is dropped below.
        starts = [vq.kmeans2(sample[:2_000], n_clusters, 5, minit="++", rng=random)[0] for _ in range(STARTS)]
        centres, members = vq.kmeans2(
            sample, min(starts, key=lambda start: (vq.vq(sample, start)[1] ** 2).sum()), 20, minit="matrix"
        )
    sizes = np.bincount(members, minlength=n_clusters)
    centres = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
    _draw(job, rows[:MAPPED_PAGES], sample, vq.vq(sample[:MAPPED_PAGES], centres)[0] + 1)
    return centres


def _draw(job: Job, examples: np.ndarray, sample: np.ndarray, clusters: np.ndarray) -> None:
    """Topics stand on a circle, next to those they share pages with, and pull each page by its share of them."""
    n_topics = sample.shape[1]
    order = np.arange(n_topics)
    if n_topics > 2:
        order = hierarchy.leaves_list(
            hierarchy.linkage(np.sqrt(sample[:5_000].T), "average", "cosine", optimal_ordering=True)
        )
    angles = 2 * np.pi * np.argsort(order) / n_topics
    anchors = np.column_stack([np.sin(angles), np.cos(angles)])
    pulls = sample[: len(examples)] ** 2
    x, y = (pulls @ anchors / pulls.sum(1, keepdims=True)).T
    pages = tables.read(job.inputs["selection"].files("examples")[0], ["page"])["page"].take(examples)
    tables.write({"page": pages, "cluster": clusters, "x": x, "y": y}, part(job.out, "map"))
    tables.write({"topic": np.arange(n_topics) + 1, "x": anchors[:, 0], "y": anchors[:, 1]}, part(job.out, "anchors"))


def _assign(job: Job, centres: np.ndarray, shard: int) -> np.ndarray:
    clusters = vq.vq(_mixtures(job, shard).astype(np.float64), centres)[0]
    examples = tables.read(job.inputs["topics"].files("mixtures")[shard], ["example"])
    tables.write(examples.append_column("cluster", pa.array(clusters + 1)), part(job.out, "members", shard))
    return np.bincount(clusters, minlength=len(centres))
