"""TF-IDF logistic regression from scikit-learn, optionally reading each page's address as well."""

import re
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import scipy

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.models import training
from crawlscope.models.metrics import even_weights
from crawlscope.models.scoring import Model
from crawlscope.models.training import Training
from crawlscope.progress import Progress
from crawlscope.results import Table
from crawlscope.settings import Declared, Settings, setting
from crawlscope.steps import Cost, Sizes, Task, Work, own
from crawlscope.text.bag import Bag
from crawlscope.text.matrix import TermCounts
from crawlscope.text.selection import Selection
from crawlscope.text.tokeniser import tokenise

URL_WEIGHT = 0.5  # The length of the address's vector, against 1 for the text's.
URL_MIN_PAGES = 3


@dataclass(frozen=True)
class LinearSettings(Declared):
    penalty: float = setting(
        0.25, "classifier", "Linear penalty", "The L2 penalty of logistic regression, 1/C.", (0.0001, 1_000)
    )
    url_words: bool = setting(
        False,
        "classifier",
        "Use URL words",
        "Let logistic regression read the address too. Leave off if labels came from addresses.",
    )


def _tf_idf(counts: TermCounts, idf: np.ndarray, length: float) -> "scipy.sparse.csr_array":
    """(1 + log count) × idf, with each row scaled to the given length."""
    values = (1 + np.log(counts.counts, dtype=np.float32)) * idf.astype(np.float32)[counts.ids]
    shape, lengths = (len(counts), len(idf)), np.diff(counts.ends)
    norms = np.sqrt(np.add.reduceat(np.append(values * values, np.float32(0)), counts.ends[:-1]))
    values *= np.repeat(length / np.maximum(norms, np.float32(1e-9)), lengths)
    return scipy.sparse.csr_array((values, counts.ids.view(np.int32), counts.ends.astype(np.int32)), shape)


def _address_counts(pages: pa.Array) -> TermCounts:
    """The words of each address, and every run of four and five letters in them, since host names join words up."""

    def pieces(page: str) -> str:
        words = [] if page.startswith(("row:", "file:")) else re.findall(r"[^\W\d_]+", page[:200])
        return " ".join(words + [word[i : i + n] for word in words for n in (4, 5) for i in range(len(word) - n + 1)])

    return tokenise([pa.array([pieces(page) for page in pages.to_pylist()], pa.string())]).counts


@dataclass(frozen=True)
class FittedLinear:
    """`terms` and `address_terms` have `term` and `idf`. `weights` has a row for each of them, then the intercept."""

    terms: pa.Table
    address_terms: pa.Table
    weights: np.ndarray

    def features(self, counts: TermCounts, pages: pa.Array) -> "scipy.sparse.csr_array":
        def block(found: TermCounts, terms: pa.Table, length: float) -> "scipy.sparse.csr_array":
            return _tf_idf(found.over(terms["term"].combine_chunks()), terms["idf"].to_numpy(), length)

        text = block(counts, self.terms, 1)
        if not len(self.address_terms):
            return text
        return scipy.sparse.hstack([text, block(_address_counts(pages), self.address_terms, URL_WEIGHT)], "csr")

    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        scores = scipy.special.expit(self.features(counts, pages) @ self.weights[:-1] + self.weights[-1])
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores / scores.sum(1, keepdims=True)


@dataclass(frozen=True)
class Linear(Model):
    name = "linear"
    title = "Logistic regression"
    own_settings = LinearSettings
    libraries = ("scikit-learn",)

    terms_table = Table(term="string", idf="double")
    address_terms_table = Table(term="string", idf="double")
    weights_table = Table(weight="float32")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        pairs = sizes.pairs / sizes.shards
        return Cost(0.15 * pairs * sizes.classes, sizes.classes, megabytes=60 * pairs)

    @classmethod
    def build(cls, work: Work) -> Self:
        fit_seconds = work.call(_fit)
        cls.score_examples(work)
        return cls(work.out, fit_seconds=fit_seconds)

    @classmethod
    def scorer(cls, folder: Path) -> FittedLinear:
        terms, address_terms = cls.terms_table.at(folder).read(), cls.address_terms_table.at(folder).read()
        (weights,) = cls.weights_table.at(folder).arrays("weight")
        return FittedLinear(terms, address_terms, weights.reshape(len(terms) + len(address_terms) + 1, -1))


def _address_terms(pages: pa.Array) -> pa.Table:
    counts = _address_counts(pages)
    on_pages = np.bincount(counts.ids, minlength=len(counts.terms))
    return pa.table({"term": counts.terms, "idf": training.idf(on_pages, len(pages))}).filter(on_pages >= URL_MIN_PAGES)


def _fit(task: Task) -> float:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    settings, chosen = own(LinearSettings, task.settings), task[Training]
    examples, classes = chosen.rows_table.arrays("example", "class")
    rows = training.bounded(classes, chosen.most_rows, np.random.default_rng(task.settings.seed))
    examples, classes, terms = examples[rows], classes[rows], chosen.terms_table.read()
    counts = task[Bag].of_examples(examples, terms["term"].combine_chunks())
    pages = task[Selection].examples_table.read(["page"])["page"].take(examples).combine_chunks()
    started = time.perf_counter()
    model = FittedLinear(terms, _address_terms(pages if settings.url_words else pages[:0]), np.empty(0))
    features = model.features(counts, pages).astype(np.float64)
    row_weights = even_weights(classes) if chosen.balance else None

    def fit_one(positive: int) -> np.ndarray:
        task.progress.check()
        fitted = LogisticRegression(C=1 / settings.penalty, solver="liblinear", tol=1e-3)
        fitted.fit(features, classes == positive, row_weights)
        return np.append(fitted.coef_, fitted.intercept_).astype(np.float32)

    n_classes = chosen.n_classes
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = np.column_stack(in_threads(fit_one, [(1,)] if n_classes == 2 else [(c,) for c in range(n_classes)]))
    seconds = time.perf_counter() - started
    tables.write(terms, Linear.terms_table.part(task.out))
    tables.write(model.address_terms, Linear.address_terms_table.part(task.out))
    tables.write_numbers({"weight": weights.ravel()}, Linear.weights_table.part(task.out))
    Linear.write_importances(task.out, terms["term"], np.abs(weights[: len(terms)]).max(1))
    return seconds
