"""What every kind of classifier model provides."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.models.training import Training
from crawlscope.progress import Progress
from crawlscope.results import Table
from crawlscope.steps import Step, Task, Work
from crawlscope.text.bag import Bag
from crawlscope.text.matrix import TermCounts
from crawlscope.text.selection import UNFILTERED, Selection


class Scorer(Protocol):
    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        """(rows, classes) of float32. `pages` are the rows' page keys."""


@dataclass(frozen=True)
class Model(Step):
    """A step that learns from `Training`. Once it is registered, its name is a choice of the setting `model`."""

    reads = (Selection, Bag, Training)
    uses = ("seed",)
    fixes = UNFILTERED

    fit_seconds: float

    scores_table = Table(score="float32")  # Every example's, with its classes side by side.
    importances_table = Table(term="string", importance="double")  # The most important first.

    @classmethod
    def scorer(cls, folder: Path) -> Scorer:
        """The fitted model that lies in a result's folder."""
        raise NotImplementedError

    @classmethod
    def score_examples(cls, work: Work) -> None:
        work.map(_score_shard, [(cls, shard) for shard, _ in work[Bag].shards])

    @classmethod
    def write_importances(cls, folder: Path, terms: pa.Array, sizes: np.ndarray) -> None:
        ranked = pa.table({"term": terms, "importance": sizes.astype(float) / (sizes.sum() or 1)})
        tables.write(ranked.sort_by([("importance", "descending")]), cls.importances_table.part(folder))


def _score_shard(task: Task, model: type[Model], shard: int) -> None:
    pages = tables.read(task[Selection].examples_table.files[shard], ["page"])["page"].combine_chunks()
    scores = model.scorer(task.out).score(task[Bag].shard(shard), pages, task.progress)
    tables.write_numbers({"score": scores.ravel()}, Model.scores_table.part(task.out, shard))
