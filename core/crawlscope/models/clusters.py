"""K-means on the pages' topic mixtures, and a map of a sample of them."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import scipy

from crawlscope import tables
from crawlscope.models.topic_settings import TopicSettings
from crawlscope.models.topics import Topics
from crawlscope.results import Table
from crawlscope.settings import Declared, setting
from crawlscope.steps import Step, Task, Work, own
from crawlscope.text.selection import Selection

FITTED_PAGES = 20_000
MAPPED_PAGES = 3_000
STARTS = 3


@dataclass(frozen=True)
class ClusterSettings(Declared):
    clusters: int = setting(8, "clusters", "Clusters", "The number of K-means groups of pages.", (1, 200))


@dataclass(frozen=True)
class Clusters(Step):
    """`map` places a sample of the pages, and `anchors` the topics."""

    name = "clusters"
    title = "Clusters"
    reads = (Topics, Selection)
    uses = ("topic_seed",)
    own_settings = ClusterSettings
    is_usual = True

    clusters: int

    clusters_table = Table(cluster="int64", pages="int64", mixture="double[]")
    members_table = Table(example="int32", cluster="int32")
    map_table = Table(page="string", cluster="int32", x="double", y="double")
    anchors_table = Table(topic="int64", x="double", y="double")

    @classmethod
    def build(cls, work: Work) -> Self:
        centres = work.call(_fit)
        shards = range(len(work[Topics].mixtures_table.files))
        sizes = np.sum(work.map(_assign, [(centres, shard) for shard in shards]), 0)
        rows = {"cluster": np.arange(len(centres)) + 1, "pages": sizes, "mixture": centres.tolist()}
        tables.write(rows, cls.clusters_table.part(work.out))
        return cls(work.out, clusters=len(centres))


def _fit(task: Task) -> np.ndarray:
    """The centres, largest cluster first, from a sample of the first shard, which is itself a fair sample."""
    random = np.random.default_rng(own(TopicSettings, task.settings).topic_seed)
    mixtures = task[Topics].mixtures(0)
    rows = random.permutation(len(mixtures))[:FITTED_PAGES]
    sample = mixtures[rows].astype(np.float64)
    n_clusters = min(own(ClusterSettings, task.settings).clusters, len(np.unique(sample[:2_000], axis=0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A cluster that empties is dropped below.
        starts = [
            scipy.cluster.vq.kmeans2(sample[:2_000], n_clusters, 5, minit="++", rng=random)[0] for _ in range(STARTS)
        ]
        centres, members = scipy.cluster.vq.kmeans2(
            sample,
            min(starts, key=lambda start: (scipy.cluster.vq.vq(sample, start)[1] ** 2).sum()),
            20,
            minit="matrix",
        )
    sizes = np.bincount(members, minlength=n_clusters)
    centres = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
    _draw(task, rows[:MAPPED_PAGES], sample, scipy.cluster.vq.vq(sample[:MAPPED_PAGES], centres)[0] + 1)
    return centres


def _draw(task: Task, examples: np.ndarray, sample: np.ndarray, clusters: np.ndarray) -> None:
    """Topics stand on a circle, next to those they share pages with, and pull each page by its share of them."""
    n_topics = sample.shape[1]
    order = np.arange(n_topics)
    if n_topics > 2:
        order = scipy.cluster.hierarchy.leaves_list(
            scipy.cluster.hierarchy.linkage(np.sqrt(sample[:5_000].T), "average", "cosine", optimal_ordering=True)
        )
    angles = 2 * np.pi * np.argsort(order) / n_topics
    anchors = np.column_stack([np.sin(angles), np.cos(angles)])
    pulls = sample[: len(examples)] ** 2
    x, y = (pulls @ anchors / pulls.sum(1, keepdims=True)).T
    pages = tables.read(task[Selection].examples_table.files[0], ["page"])["page"].take(examples)
    tables.write({"page": pages, "cluster": clusters, "x": x, "y": y}, Clusters.map_table.part(task.out))
    tables.write(
        {"topic": np.arange(n_topics) + 1, "x": anchors[:, 0], "y": anchors[:, 1]},
        Clusters.anchors_table.part(task.out),
    )


def _assign(task: Task, centres: np.ndarray, shard: int) -> np.ndarray:
    clusters = scipy.cluster.vq.vq(task[Topics].mixtures(shard).astype(np.float64), centres)[0]
    examples = tables.read(task[Topics].mixtures_table.files[shard], ["example"])
    tables.write(
        examples.append_column("cluster", pa.array(clusters + 1)), Clusters.members_table.part(task.out, shard)
    )
    return np.bincount(clusters, minlength=len(centres))
