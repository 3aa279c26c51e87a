"""The random forest as a step. With several shards, each group of trees learns from a sample of one shard's size."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.models import training, trees
from crawlscope.models.scoring import Model
from crawlscope.models.training import Training
from crawlscope.progress import Progress
from crawlscope.results import Table
from crawlscope.settings import Declared, Settings, setting
from crawlscope.steps import Cost, Sizes, Task, Work, own
from crawlscope.text.bag import Bag
from crawlscope.text.matrix import TermCounts


@dataclass(frozen=True)
class ForestSettings(Declared):
    trees: int = setting(100, "classifier", "Trees", "More trees score more steadily and take longer.", (1, 5_000))
    depth: int | None = setting(
        0, "classifier", "Depth", "The most splits from root to leaf. 0 is unlimited.", (0, 10**5), none=True
    )
    bins: int = setting(
        2,
        "classifier",
        "Bins of the count",
        "2 splits on presence. Each further bin adds a split at 2, 4, 8… occurrences.",
        (2, 8),
    )
    terms_per_split: int | None = setting(
        0,
        "classifier",
        "Terms tried at each split",
        "0 tries the square root of the number of terms.",
        (0, 10**6),
        none=True,
    )
    criterion: str = setting(
        "gini", "classifier", "Split criterion", "How the purity of a split is measured.", choices=("gini", "entropy")
    )
    tree_sample: float = setting(
        1.0,
        "classifier",
        "Sample for each tree",
        "Pages drawn for each tree, with replacement, as a share of all.",
        (0.01, 1),
    )


@dataclass(frozen=True)
class FittedForest:
    terms: pa.Array
    nodes: trees.Nodes
    roots: np.ndarray
    bins: int
    n_classes: int

    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        from crawlscope.models import voting  # It loads Numba, which a cached answer does not need.

        return voting.vote(counts.over(self.terms), self.nodes, self.roots, self.bins, self.n_classes, progress)

    def gains(self) -> np.ndarray:
        """The impurity that each term's splits removed."""
        splits = self.nodes.column >= 0
        gains = np.maximum(self.nodes.value[splits], 0)
        return np.bincount(self.nodes.column[splits] // (self.bins - 1), gains, len(self.terms))


@dataclass(frozen=True)
class Forest(Model):
    name = "forest"
    title = "Random forest"
    own_settings = ForestSettings

    nodes: int

    terms_table = Table(term="string")
    trees_table = Table(bins="int64", classes="int64", nodes="int64")
    nodes_table = Table(column="int32", link="int32", value="float32")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        chosen = own(ForestSettings, settings)
        share = chosen.tree_sample / sizes.shards
        most_nodes = 2.0 ** min(chosen.depth or 60, 60) / 1e6
        nodes = chosen.trees * min(sizes.pages * share, most_nodes)
        seconds = chosen.trees * (0.005 * sizes.pairs * share + sizes.pages)
        return Cost(seconds, chosen.trees, megabytes=30 * sizes.pairs / sizes.shards + 40 * nodes)

    @classmethod
    def build(cls, work: Work) -> Self:
        n_trees = own(ForestSettings, work.settings).trees
        n_groups = min(len(work[Bag].shards), n_trees)
        tables.write(work[Training].terms_table.read(["term"]), cls.terms_table.part(work.out))
        shares = []  # Trees have their own seeds, so how a group is cut into tasks changes nothing.
        for group, numbers in enumerate(np.array_split(np.arange(n_trees), n_groups)):
            pieces = np.array_split(numbers, min(len(numbers), math.ceil(work.runs_on.slots() / n_groups)))
            shares += [(group, piece.tolist()) for piece in pieces]
        fit_seconds = sum(work.map(_fit, shares))
        cls.score_examples(work)
        work.call(_write_importances)
        return cls(work.out, fit_seconds=fit_seconds, nodes=tables.n_rows(cls.nodes_table.at(work.out).files))

    @classmethod
    def scorer(cls, folder: Path) -> FittedForest:
        sizes, bins, n_classes = cls.trees_table.at(folder).arrays("nodes", "bins", "classes")
        nodes = trees.Nodes(*cls.nodes_table.at(folder).arrays(*trees.Nodes._fields))
        terms = cls.terms_table.at(folder).read()["term"].combine_chunks()
        return FittedForest(terms, nodes, np.cumsum(sizes) - sizes, bins[0], n_classes[0])


def _fit(task: Task, group: int, numbers: list[int]) -> float:
    settings, seed, chosen = own(ForestSettings, task.settings), task.settings.seed, task[Training]
    examples, classes = chosen.rows_table.arrays("example", "class")
    random, rows = np.random.default_rng([seed, group]), np.arange(len(classes))
    if chosen.balance:  # Larger classes are cut to the median size; smaller ones are drawn more often.
        sizes = np.sort(np.bincount(classes))
        rows = training.capped(classes, sizes[(len(sizes) - 1) // 2], random)
    rows = rows[training.bounded(classes[rows], chosen.most_rows, random)]
    counts = task[Bag].of_examples(examples[rows], chosen.terms_table.read()["term"].combine_chunks())
    shape = trees.Shape(
        settings.depth, settings.bins, settings.terms_per_split, settings.criterion, settings.tree_sample
    )
    seeds = [(seed, number) for number in numbers]
    started = time.perf_counter()
    grown = trees.grow(counts, classes[rows], shape, seeds, chosen.balance, task.progress)
    seconds = time.perf_counter() - started
    columns = {name: np.concatenate([getattr(tree, name) for tree in grown]) for name in trees.Nodes._fields}
    tables.write_numbers(columns, Forest.nodes_table.part(task.out, numbers[0]))
    facts = {"bins": settings.bins, "classes": chosen.n_classes}
    tables.write(
        pa.Table.from_pylist([facts | {"nodes": len(tree.column)} for tree in grown]),
        Forest.trees_table.part(task.out, numbers[0]),
    )
    return seconds


def _write_importances(task: Task) -> None:
    forest = Forest.scorer(task.out)
    Forest.write_importances(task.out, forest.terms, forest.gains())
