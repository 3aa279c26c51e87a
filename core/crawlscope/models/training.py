"""What a classifier learns from: the training examples, and terms chosen and weighted on those alone."""

from dataclasses import dataclass

import numpy as np

from crawlscope import tables
from crawlscope.errors import MissingDataError
from crawlscope.models import features
from crawlscope.models.classes import Classes
from crawlscope.models.metrics import TRAIN
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.text.bag import Bag
from crawlscope.text.selection import UNFILTERED, Selection
from crawlscope.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Training(Step):
    """`most_rows` is how many examples one task may learn from."""

    name = "training"
    title = "Training set"
    reads = (Selection, Bag, Vocabulary, Classes)
    uses = ("balance", "top_terms", "seed")
    fixes = UNFILTERED

    examples: int
    terms: int
    n_classes: int
    balance: bool
    most_rows: int

    terms_table = Table(term="string", idf="double")
    rows_table = Table(example="int64", **{"class": "int32"})

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.01 * sizes.pairs)

    @classmethod
    def build(cls, work: Work) -> "Training":
        return work.call(_choose)


def _choose(task: Task) -> Training:
    classes, parts = task[Classes].classes_table.arrays("class", "part")
    classes = np.where(parts == TRAIN, classes, -1)
    examples = np.flatnonzero(classes >= 0)
    sizes = np.bincount(classes[examples])
    terms = task[Vocabulary].for_models()
    present = features.presence(task[Bag], terms, classes, len(sizes))
    on_pages = present.sum(1)
    kept = np.flatnonzero(on_pages)
    if not len(kept):
        raise MissingDataError("No training page holds a term of the vocabulary. Lower the minimum sites.")
    if task.settings.top_terms:
        statistic, _ = features.chi_square(present[kept], sizes)
        kept = np.sort(kept[np.argsort(-statistic, kind="stable")[: task.settings.top_terms]])
    tables.write(
        {"term": terms.take(kept), "idf": idf(on_pages[kept], len(examples))}, Training.terms_table.part(task.out)
    )
    tables.write({"example": examples, "class": classes[examples]}, Training.rows_table.part(task.out))
    return Training(
        task.out,
        examples=len(examples),
        terms=len(kept),
        n_classes=len(sizes),
        balance=task.settings.balance,
        most_rows=max(span.stop - span.start for _, span in task[Bag].shards),
    )


def idf(on_pages: np.ndarray, n_pages: int) -> np.ndarray:
    return 1 + np.log((1 + n_pages) / (1 + on_pages))


def capped(classes: np.ndarray, most_of_a_class: int, random: np.random.Generator) -> np.ndarray:
    """Ascending rows: all of each class, or a random draw of that many."""
    groups = [np.flatnonzero(classes == one) for one in np.unique(classes)]
    return np.sort(np.concatenate([random.permutation(rows)[:most_of_a_class] for rows in groups]))


def bounded(classes: np.ndarray, most_rows: int, random: np.random.Generator) -> np.ndarray:
    """Ascending rows: all, or a random draw of about `most_rows` in which each class keeps its share."""
    groups = [np.flatnonzero(classes == one) for one in np.unique(classes)]
    share = min(1, most_rows / len(classes))
    return np.sort(np.concatenate([random.permutation(rows)[: int(np.ceil(share * len(rows)))] for rows in groups]))
