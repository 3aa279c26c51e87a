"""The random forest as a step. With several shards, each group of trees learns from a sample of one shard's size."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.models import training, trees
from crawlscope.models.scoring import score_shard
from crawlscope.progress import Progress
from crawlscope.results import Result, part
from crawlscope.text import bag
from crawlscope.text.matrix import TermCounts


@dataclass(frozen=True)
class Forest:
    terms: pa.Array
    nodes: trees.Nodes
    roots: np.ndarray
    bins: int
    n_classes: int

    @classmethod
    def load(cls, folder: Path) -> "Forest":
        saved = Result(folder)
        sizes, bins, n_classes = saved.arrays("trees", "nodes", "bins", "classes")
        nodes = trees.Nodes(*saved.arrays("nodes", *trees.Nodes._fields))
        return cls(
            saved.table("terms")["term"].combine_chunks(), nodes, np.cumsum(sizes) - sizes, bins[0], n_classes[0]
        )

    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        return trees.vote(counts.over(self.terms), self.nodes, self.roots, self.bins, self.n_classes, progress)

    def importances(self) -> np.ndarray:
        """Each term's share of all the impurity that splits removed."""
        splits = self.nodes.column >= 0
        gains = np.maximum(self.nodes.value[splits], 0)
        totals = np.bincount(self.nodes.column[splits] // (self.bins - 1), gains, len(self.terms))
        return totals / (totals.sum() or 1)


def build(work: Work) -> Summary:
    shards = [number for number, _ in bag.shards(work.inputs["bag"])]
    n_groups = min(len(shards), work.settings.trees)
    tables.write(work.inputs["training"].table("terms", ["term"]), part(work.out, "terms"))
    tasks = []  # Trees have their own seeds, so how a group is cut into tasks changes nothing.
    for group, numbers in enumerate(np.array_split(np.arange(work.settings.trees), n_groups)):
        pieces = np.array_split(numbers, min(len(numbers), -(-work.engine.slots() // n_groups)))
        tasks += [(group, piece.tolist()) for piece in pieces]
    fit_seconds = work.map(_fit, tasks)
    work.map(_score, [(shard,) for shard in shards])
    return {"fit_seconds": sum(fit_seconds), "nodes": tables.n_rows(Result(work.out).files("nodes"))}


def _fit(job: Job, group: int, numbers: list[int]) -> float:
    settings, chosen = job.settings, job.inputs["training"]
    examples, classes = chosen.arrays("rows", "example", "class")
    random, rows = np.random.default_rng([settings.seed, group]), np.arange(len(classes))
    if chosen.summary["balance"]:  # Larger classes are cut to the median size; smaller ones are drawn more often.
        sizes = np.sort(np.bincount(classes))
        rows = training.capped(classes, sizes[(len(sizes) - 1) // 2], random)
    rows = rows[training.bounded(classes[rows], chosen.summary["most_rows"], random)]
    counts = bag.load_examples(job.inputs["bag"], examples[rows], chosen.table("terms")["term"].combine_chunks())
    shape = trees.Shape(
        settings.depth, settings.bins, settings.terms_per_split, settings.criterion, settings.tree_sample
    )
    seeds = [(settings.seed, number) for number in numbers]
    started = time.perf_counter()
    grown = trees.grow(counts, classes[rows], shape, seeds, chosen.summary["balance"], job.progress)
    seconds = time.perf_counter() - started
    columns = {name: np.concatenate([getattr(tree, name) for tree in grown]) for name in trees.Nodes._fields}
    tables.write_numbers(columns, part(job.out, "nodes", numbers[0]))
    facts = {"bins": settings.bins, "classes": chosen.summary["n_classes"]}
    tables.write(
        pa.Table.from_pylist([facts | {"nodes": len(tree.column)} for tree in grown]),
        part(job.out, "trees", numbers[0]),
    )
    return seconds


def _score(job: Job, shard: int) -> None:
    forest = Forest.load(job.out)
    score_shard(job, forest, shard)
    if shard == 0:
        ranked = pa.table({"term": forest.terms, "importance": forest.importances()})
        tables.write(ranked.sort_by([("importance", "descending")]), part(job.out, "importances"))
