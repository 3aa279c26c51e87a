"""Scoring every example with a fitted model, shard by shard."""

from typing import Protocol

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Job
from crawlscope.progress import Progress
from crawlscope.results import part
from crawlscope.text import bag
from crawlscope.text.matrix import TermCounts


class Model(Protocol):
    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        """(rows, classes) of float32. `pages` are the rows' page keys."""


def score_shard(job: Job, model: Model, shard: int) -> None:
    """Write the shard's scores as one flat column, a row's classes side by side."""
    pages = tables.read(job.inputs["selection"].files("examples")[shard], ["page"])["page"].combine_chunks()
    scores = model.score(bag.load_shard(job.inputs["bag"], shard), pages, job.progress)
    tables.write_numbers({"score": scores.ravel()}, part(job.out, "scores", shard))
