"""The classifier in use: its models' scores, a threshold learned on validation sites, and metrics on test sites."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import MissingDataError
from crawlscope.models import metrics
from crawlscope.models.classes import Classes
from crawlscope.models.metrics import TEST, VALIDATION
from crawlscope.models.scoring import Model, Scorer
from crawlscope.progress import Progress
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Input, Inputs, Step, Task, Work
from crawlscope.text.matrix import TermCounts
from crawlscope.text.selection import UNFILTERED, Selection

MAX_EXPLAINED = 2_048
BLEND = "blend"


@dataclass(frozen=True)
class Ensemble:
    """The mean of one or two fitted models."""

    models: list[Scorer]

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


@dataclass(frozen=True)
class Classifier(Step):
    """The headline figures are those of `share`: the test pages as they come (`natural`), or in `even` classes.

    `score` is the positive class's, or else the predicted one's.
    """

    name = "classifier"
    title = "Classifier scores"
    uses = ("model", "balance", "threshold")
    fixes = UNFILTERED
    run_scores = ("f1", "precision", "recall", "accuracy", "roc_auc", "pr_auc", "fit_seconds")
    is_usual = True

    f1: float
    precision: float
    recall: float
    accuracy: float
    roc_auc: float
    pr_auc: float
    model: str
    share: str
    threshold: float | None
    test_pages: int
    test_units: int
    fit_seconds: float
    predicted_counts: dict[str, int]
    validation_f1: float
    names: list[str]
    binary: bool
    label_counts: dict[str, int]
    unlabelled: int
    in_several: int
    split_note: str
    natural: metrics.Report
    even: metrics.Report

    scores_table = Table(example="int32", score="float32", predicted="int32", **{"class": "int32"}, part="int8")
    test_table = Table(
        example="int64", score="float32", predicted="int32", **{"class": "int32"}, part="int8", page="string"
    )

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        return [Selection, Classes, *map(Input, parts_of(settings.model))]

    @classmethod
    def build(cls, work: Work) -> "Classifier":
        return work.call(_judge)

    def at(self, share: str) -> metrics.Report:
        """Every measure at the `natural` or the `even` share."""
        return self.even if share == "even" else self.natural


def parts_of(model: str) -> tuple[str, ...]:
    """The steps whose scores a choice of the setting `model` takes the mean of."""
    return ("forest", "linear") if model == BLEND else (model,)


def _judge(task: Task) -> Classifier:
    settings, known = task.settings, task[Classes]
    names, fitted = known.names, [one for one in task.inputs.values() if isinstance(one, Model)]
    scores = np.mean([one.scores_table.arrays("score")[0] for one in fitted], 0).reshape(-1, len(names))
    classes, parts = task[Classes].classes_table.arrays("class", "part")
    (units,) = task[Selection].examples_table.arrays("unit")
    test, validation = (np.flatnonzero((parts == one) & (classes >= 0)) for one in (TEST, VALIDATION))
    if len(np.unique(classes[test])) < 2:
        raise MissingDataError(
            "The classes lie on too few sites to hold some of each out for a test. Label pages on more sites, "
            "or count by page instead of by site (--unit page)."
        )
    weights = metrics.even_weights(classes[validation]) if settings.balance else np.ones(len(validation))
    threshold = None
    if known.binary:
        threshold = settings.threshold or metrics.best_threshold(classes[validation], scores[validation, 1], weights)
    validation_f1 = metrics.at_threshold(classes[validation], scores[validation], weights, threshold)["f1"]
    predicted = metrics.predictions(scores, threshold)
    shown = scores[:, 1] if known.binary else scores.max(1)
    columns = {"score": shown, "predicted": predicted, "class": classes, "part": parts}
    tables.write(
        {"example": np.arange(len(scores), dtype=np.int32)} | columns,
        Classifier.scores_table.part(task.out),
        row_group_size=8_192,
    )
    tested = pa.table({"example": test} | {name: column[test] for name, column in columns.items()})
    pages = task[Selection].examples_table.read(["page"])["page"]
    tables.write(tested.append_column("page", pages.take(test)), Classifier.test_table.part(task.out))
    shares = {"natural": np.ones(len(test)), "even": metrics.even_weights(classes[test])}
    reports = {
        share: metrics.report(classes[test], scores[test], weights, units[test], threshold)
        for share, weights in shares.items()
    }
    headline = "even" if settings.balance else "natural"
    shown_report = reports[headline]
    return Classifier(
        task.out,
        f1=shown_report["f1"],
        precision=shown_report["precision"],
        recall=shown_report["recall"],
        accuracy=shown_report["accuracy"],
        roc_auc=shown_report["roc_auc"],
        pr_auc=shown_report["pr_auc"],
        model=settings.model,
        share=headline,
        threshold=threshold,
        test_pages=len(test),
        test_units=len(np.unique(units[test])),
        fit_seconds=sum(one.fit_seconds for one in fitted),
        predicted_counts=dict(zip(names, np.bincount(predicted, minlength=len(names)).tolist(), strict=True)),
        validation_f1=validation_f1,
        natural=reports["natural"],
        even=reports["even"],
        **known.summary,
    )
