"""How good scores are: counts at a threshold, the measures made from them, and curves."""

from typing import TypedDict

import numpy as np

TRAIN, VALIDATION, TEST = range(3)
PART_NAMES = ("train", "validation", "test")
_RESAMPLES = 500


class Measures(TypedDict):
    precision: float
    recall: float
    f1: float
    accuracy: float
    confusion: list[list[float]]


class Report(Measures):
    roc_auc: float
    pr_auc: float
    intervals: dict[str, list[float]]
    baseline: Measures


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """A share, which is 0 where there is nothing to take a share of."""
    return np.divide(above, below, np.zeros(np.shape(above)), where=below > 0)


def predictions(scores: np.ndarray, threshold: float | None) -> np.ndarray:
    """From (rows, classes) scores: class 1 from the threshold up, or with none the highest class."""
    return (scores.argmax(1) if threshold is None else scores[:, 1] >= threshold).astype(np.int32)


def even_weights(classes: np.ndarray) -> np.ndarray:
    """Row weights under which every class that is present weighs the same."""
    sizes = np.bincount(classes)
    return len(classes) / max(int(np.count_nonzero(sizes)), 1) / sizes[classes]


def curve(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The rates at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    true, false = (np.cumsum((weights * side)[order])[last] for side in (is_positive, ~is_positive))
    return {
        "threshold": scores[order][last],
        "recall": _ratio(true, true[-1]),
        "false_positive_rate": _ratio(false, false[-1]),
        "precision": true / (true + false),
        "f1": 2 * true / (true + false + true[-1]),
    }


def areas(rates: dict[str, np.ndarray]) -> tuple[float, float]:
    """The area under the ROC curve, and average precision."""
    roc = np.trapezoid(np.append(0, rates["recall"]), np.append(0, rates["false_positive_rate"]))
    return float(roc), float(np.diff(rates["recall"], prepend=0) @ rates["precision"])


def best_threshold(classes: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """Midway between the score with the best F1 and the next below it. 0.5 if a class is missing."""
    if len(np.unique(classes)) < 2:
        return 0.5
    rates = curve(classes == 1, scores, weights)
    best = int(rates["f1"].argmax())
    return float(np.append(rates["threshold"], 0.0)[best : best + 2].mean())


def _measures(hits: np.ndarray, truths: np.ndarray, calls: np.ndarray, binary: bool) -> dict[str, np.ndarray]:
    """From weights by class on the last axis: the positive class's measures, or the mean over classes present."""
    by_class = {
        "precision": _ratio(hits, calls),
        "recall": _ratio(hits, truths),
        "f1": _ratio(2 * hits, calls + truths),
    }
    counted = np.arange(2) if binary else truths > 0
    found = {name: _ratio((values * counted).sum(-1), counted.sum(-1)) for name, values in by_class.items()}
    return found | {"accuracy": _ratio(hits.sum(-1), truths.sum(-1))}


def at_threshold(classes: np.ndarray, scores: np.ndarray, weights: np.ndarray, threshold: float | None) -> Measures:
    """Precision, recall, F1, accuracy and the confusion matrix, whose rows are the true classes."""
    n_classes = scores.shape[1]
    cells = classes * n_classes + predictions(scores, threshold)
    confusion = np.bincount(cells, weights, n_classes**2).reshape(n_classes, n_classes)
    found = _measures(confusion.diagonal(), confusion.sum(1), confusion.sum(0), threshold is not None)
    return Measures(
        precision=float(found["precision"]),
        recall=float(found["recall"]),
        f1=float(found["f1"]),
        accuracy=float(found["accuracy"]),
        confusion=confusion.astype(float).round(1).tolist(),
    )


def intervals(
    classes: np.ndarray, predicted: np.ndarray, weights: np.ndarray, units: np.ndarray, n_classes: int, binary: bool
) -> dict[str, list[float]]:
    """95% percentile intervals, from resampling whole units with replacement."""
    distinct, numbers = np.unique(units, return_inverse=True)
    random, resampled = np.random.default_rng(0), []
    right = classes == predicted
    for _ in range(_RESAMPLES):
        drawn = (
            weights * np.bincount(random.integers(len(distinct), size=len(distinct)), minlength=len(distinct))[numbers]
        )
        sides = ((classes, drawn * right), (classes, drawn), (predicted, drawn))
        resampled.append([np.bincount(by, amounts, n_classes) for by, amounts in sides])
    kept = [one for one in resampled if one[1].all() or not binary]  # With no positive drawn, F1 says nothing.
    hits, truths, calls = np.transpose(kept, (1, 0, 2))
    found = _measures(hits, truths, calls, binary)
    return {name: np.percentile(values, [2.5, 97.5]).tolist() for name, values in found.items()}


def report(
    classes: np.ndarray, scores: np.ndarray, weights: np.ndarray, units: np.ndarray, threshold: float | None
) -> Report:
    """Every measure of one scoring pass. The baseline always answers the class with the most weight."""
    n_classes, binary = scores.shape[1], threshold is not None
    judged = [1] if binary else np.unique(classes)
    roc, average_precision = np.mean([areas(curve(classes == one, scores[:, one], weights)) for one in judged], 0)
    majority = np.eye(n_classes)[np.full(len(classes), np.bincount(classes, weights).round(6).argmax())]
    return {
        **at_threshold(classes, scores, weights, threshold),
        "roc_auc": float(roc),
        "pr_auc": float(average_precision),
        "intervals": intervals(classes, predictions(scores, threshold), weights, units, n_classes, binary),
        "baseline": at_threshold(classes, majority, weights, 0.5 if binary else None),
    }
