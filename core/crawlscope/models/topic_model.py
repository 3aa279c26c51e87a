"""A fitted topic model as it is saved."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.results import part


@dataclass(frozen=True)
class TopicModel:
    """`counts` is (terms, topics): each term's tokens in each topic, with the prior added."""

    terms: pa.Array
    counts: np.ndarray
    alpha: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """(topics, terms): each topic's distribution."""
        return np.ascontiguousarray((self.counts / self.counts.sum(0, dtype=np.float64)).T)

    def save(self, folder: Path) -> None:
        tables.write({"term": self.terms}, part(folder, "terms"))
        tables.write_numbers({"count": self.counts.ravel()}, part(folder, "counts"))
        tables.write_numbers({"alpha": self.alpha}, part(folder, "alpha"))

    @classmethod
    def load(cls, folder: Path) -> "TopicModel":
        terms = tables.read(part(folder, "terms"))["term"].combine_chunks()
        (counts,), (alpha,) = (
            tables.read_arrays(part(folder, "counts"), "count"),
            tables.read_arrays(part(folder, "alpha"), "alpha"),
        )
        return cls(terms, counts.reshape(len(terms), -1), alpha)
