"""Chi-square for every term, with the class that it signals."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from crawlscope import tables
from crawlscope.models.classes import Classes
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.text.bag import Bag
from crawlscope.text.vocabulary import Vocabulary


def presence(counts: Bag, terms: pa.Array, classes: np.ndarray, n_classes: int) -> np.ndarray:
    """(terms, classes): the examples of each class that hold each term. Reads one shard at a time."""
    present = np.zeros((len(terms), n_classes), np.int64)
    for number, span in counts.shards:
        shard = counts.shard(number)
        places = pc.index_in(shard.terms, terms).fill_null(-1).to_numpy()
        present[places[places >= 0]] += shard.presence(classes[span], n_classes)[places >= 0]
    return present


def chi_square(present: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's statistic on each term's table of presence by class, and the class most over its expected count.

    A term that is on every page or on none scores 0.
    """
    share = present.sum(1) / sizes.sum()
    excess = (present - np.outer(share, sizes)) / np.sqrt(np.maximum(sizes, 1))
    variance = share * (1 - share)
    statistic = np.divide(np.einsum("tc,tc->t", excess, excess), variance, np.zeros(len(share)), where=variance > 0)
    return statistic, excess.argmax(1)


@dataclass(frozen=True)
class Features(Step):
    name = "features"
    title = "Chi-square"
    reads = (Bag, Vocabulary, Classes)
    is_usual = True

    terms: int
    names: list[str]

    features_table = Table(
        term="string",
        chi2="double",
        p_value="double",
        signals="string",
        share_in_class="double",
        share_elsewhere="double",
        pages="int64",
    )

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.01 * sizes.pairs)

    @classmethod
    def build(cls, work: Work) -> "Features":
        return work.call(_score)


def _score(task: Task) -> Features:
    terms, names = task[Vocabulary].for_models(), task[Classes].names
    (classes,) = task[Classes].classes_table.arrays("class")
    sizes = np.bincount(classes[classes >= 0])
    present = presence(task[Bag], terms, classes, len(names))
    statistic, signals = chi_square(present, sizes)
    inside = present[np.arange(len(terms)), signals]
    scores = {
        "term": terms,
        "chi2": statistic,
        "p_value": scipy.special.chdtrc(len(names) - 1, statistic),
        "signals": pa.array(names).take(signals),
        "share_in_class": inside / sizes[signals],
        "share_elsewhere": (present.sum(1) - inside) / (sizes.sum() - sizes[signals]),
        "pages": present.sum(1),
    }
    tables.write(
        pa.table(scores).sort_by([("chi2", "descending"), ("term", "ascending")]),
        Features.features_table.part(task.out),
    )
    return Features(task.out, terms=len(terms), names=names)
