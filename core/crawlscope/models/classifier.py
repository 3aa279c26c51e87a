"""The classifier in use: its models' scores, a threshold learned on validation sites, and metrics on test sites."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.errors import MissingDataError
from crawlscope.models import metrics
from crawlscope.models.forest import Forest
from crawlscope.models.linear import Linear
from crawlscope.models.metrics import TEST, VALIDATION
from crawlscope.models.scoring import Model
from crawlscope.progress import Progress
from crawlscope.results import part
from crawlscope.text.matrix import TermCounts

MAX_EXPLAINED = 2_048
_MODELS: dict[str, type[Forest | Linear]] = {"forest": Forest, "linear": Linear}


@dataclass(frozen=True)
class Classifier:
    """The mean of one or two fitted models."""

    models: list[Model]

    @classmethod
    def load(cls, folders: Mapping[str, Path]) -> "Classifier":
        return cls([kind.load(folders[name]) for name, kind in _MODELS.items() if name in folders])

    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        return np.mean([model.score(counts, pages, progress) for model in self.models], 0)

    def drivers(self, counts: TermCounts, page: str, of_class: int) -> np.ndarray:
        """For the first pairs of a one-row matrix, how far the class's score falls when that term is taken out."""
        n_terms, falls = len(counts.ids), [np.zeros(0)]
        for first in range(0, min(n_terms, MAX_EXPLAINED), 256):
            left_out = np.arange(first, min(first + 256, n_terms))
            kept = np.nonzero(np.arange(n_terms) != left_out[:, None])[1]
            ends = np.arange(len(left_out) + 1) * (n_terms - 1)
            without = TermCounts(counts.terms, ends, counts.ids[kept], counts.counts[kept])
            falls.append(self.score(without, pa.repeat(page, len(left_out)), Progress())[:, of_class])
        return self.score(counts, pa.array([page]), Progress())[0, of_class] - np.concatenate(falls)


def build(work: Work) -> Summary:
    return work.call(_judge)


def _judge(job: Job) -> Summary:
    settings, known = job.settings, job.inputs["classes"].summary
    names, fitted = known["names"], [job.inputs[name] for name in _MODELS if name in job.inputs]
    scores = np.mean([one.arrays("scores", "score")[0] for one in fitted], 0).reshape(-1, len(names))
    classes, parts = job.inputs["classes"].arrays("classes", "class", "part")
    (units,) = job.inputs["selection"].arrays("examples", "unit")
    test, validation = (np.flatnonzero((parts == one) & (classes >= 0)) for one in (TEST, VALIDATION))
    if len(np.unique(classes[test])) < 2:
        raise MissingDataError(
            "The classes lie on too few sites to hold some of each out for a test. Label pages on more sites, "
            "or count by page instead of by site (--unit page)."
        )
    weights = metrics.even_weights(classes[validation]) if settings.balance else np.ones(len(validation))
    threshold = None
    if known["binary"]:
        threshold = settings.threshold or metrics.best_threshold(classes[validation], scores[validation, 1], weights)
    validation_f1 = metrics.at_threshold(classes[validation], scores[validation], weights, threshold)["f1"]
    predicted = metrics.predictions(scores, threshold)
    shown = scores[:, 1] if known["binary"] else scores.max(1)
    columns = {"score": shown, "predicted": predicted, "class": classes, "part": parts}
    tables.write(
        {"example": np.arange(len(scores), dtype=np.int32)} | columns, part(job.out, "scores"), row_group_size=8_192
    )
    tested = pa.table({"example": test} | {name: column[test] for name, column in columns.items()})
    pages = job.inputs["selection"].table("examples", ["page"])["page"]
    tables.write(tested.append_column("page", pages.take(test)), part(job.out, "test"))
    shares = {"natural": np.ones(len(test)), "even": metrics.even_weights(classes[test])}
    reports = {
        share: metrics.report(classes[test], scores[test], weights, units[test], threshold)
        for share, weights in shares.items()
    }
    headline = "even" if settings.balance else "natural"
    return (
        {name: reports[headline][name] for name in ("f1", "precision", "recall", "accuracy", "roc_auc", "pr_auc")}
        | {"model": settings.model, "share": headline, "threshold": threshold, "test_pages": len(test)}
        | {"test_units": len(np.unique(units[test])), "fit_seconds": sum(one.summary["fit_seconds"] for one in fitted)}
        | {"predicted_counts": dict(zip(names, np.bincount(predicted, minlength=len(names)).tolist(), strict=True))}
        | {"validation_f1": validation_f1}
        | known
        | reports
    )
