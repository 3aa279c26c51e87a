"""TF-IDF logistic regression from scikit-learn, optionally reading each page's address as well."""

import re
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import expit

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.models import training
from crawlscope.models.metrics import even_weights
from crawlscope.models.scoring import score_shard
from crawlscope.progress import Progress
from crawlscope.results import Result, part
from crawlscope.text import bag
from crawlscope.text.matrix import TermCounts
from crawlscope.text.tokeniser import tokenise

URL_WEIGHT = 0.5  # The length of the address's vector, against 1 for the text's.
URL_MIN_PAGES = 3


def _tf_idf(counts: TermCounts, idf: np.ndarray, length: float) -> sparse.csr_array:
    """(1 + log count) × idf, with each row scaled to the given length."""
    values = (1 + np.log(counts.counts, dtype=np.float32)) * idf.astype(np.float32)[counts.ids]
    shape, lengths = (len(counts), len(idf)), np.diff(counts.ends)
    norms = np.sqrt(np.add.reduceat(np.append(values * values, np.float32(0)), counts.ends[:-1]))
    values *= np.repeat(length / np.maximum(norms, np.float32(1e-9)), lengths)
    return sparse.csr_array((values, counts.ids.view(np.int32), counts.ends.astype(np.int32)), shape)


def _address_counts(pages: pa.Array) -> TermCounts:
    """The words of each address, and every run of four and five letters in them, since host names join words up."""

    def pieces(page: str) -> str:
        words = [] if page.startswith(("row:", "file:")) else re.findall(r"[^\W\d_]+", page[:200])
        return " ".join(words + [word[i : i + n] for word in words for n in (4, 5) for i in range(len(word) - n + 1)])

    return tokenise([pa.array([pieces(page) for page in pages.to_pylist()], pa.string())]).counts


@dataclass(frozen=True)
class Linear:
    """`terms` and `address_terms` have `term` and `idf`. `weights` has a row for each of them, then the intercept."""

    terms: pa.Table
    address_terms: pa.Table
    weights: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> "Linear":
        saved = Result(folder)
        terms, address_terms = saved.table("terms"), saved.table("address_terms")
        weights = saved.arrays("weights", "weight")[0].reshape(len(terms) + len(address_terms) + 1, -1)
        return cls(terms, address_terms, weights)

    def features(self, counts: TermCounts, pages: pa.Array) -> sparse.csr_array:
        def block(found: TermCounts, terms: pa.Table, length: float) -> sparse.csr_array:
            return _tf_idf(found.over(terms["term"].combine_chunks()), terms["idf"].to_numpy(), length)

        text = block(counts, self.terms, 1)
        if not len(self.address_terms):
            return text
        return sparse.hstack([text, block(_address_counts(pages), self.address_terms, URL_WEIGHT)], "csr")

    def score(self, counts: TermCounts, pages: pa.Array, progress: Progress) -> np.ndarray:
        scores = expit(self.features(counts, pages) @ self.weights[:-1] + self.weights[-1])
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores / scores.sum(1, keepdims=True)


def build(work: Work) -> Summary:
    seconds = work.call(_fit)
    work.map(_score, [(shard,) for shard, _ in bag.shards(work.inputs["bag"])])
    return {"fit_seconds": seconds}


def _address_terms(pages: pa.Array) -> pa.Table:
    counts = _address_counts(pages)
    on_pages = np.bincount(counts.ids, minlength=len(counts.terms))
    return pa.table({"term": counts.terms, "idf": training.idf(on_pages, len(pages))}).filter(on_pages >= URL_MIN_PAGES)


def _fit(job: Job) -> float:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    settings, chosen = job.settings, job.inputs["training"]
    examples, classes = chosen.arrays("rows", "example", "class")
    rows = training.bounded(classes, chosen.summary["most_rows"], np.random.default_rng(settings.seed))
    examples, classes, terms = examples[rows], classes[rows], chosen.table("terms")
    counts = bag.load_examples(job.inputs["bag"], examples, terms["term"].combine_chunks())
    pages = job.inputs["selection"].table("examples", ["page"])["page"].take(examples).combine_chunks()
    started = time.perf_counter()
    model = Linear(terms, _address_terms(pages if settings.url_words else pages[:0]), np.empty(0))
    features = model.features(counts, pages).astype(np.float64)
    row_weights = even_weights(classes) if chosen.summary["balance"] else None

    def fit_one(positive: int) -> np.ndarray:
        job.progress.check()
        fitted = LogisticRegression(C=1 / settings.penalty, solver="liblinear", tol=1e-3)
        fitted.fit(features, classes == positive, row_weights)
        return np.append(fitted.coef_, fitted.intercept_).astype(np.float32)

    n_classes = chosen.summary["n_classes"]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = np.column_stack(in_threads(fit_one, [(1,)] if n_classes == 2 else [(c,) for c in range(n_classes)]))
    seconds = time.perf_counter() - started
    tables.write(terms, part(job.out, "terms"))
    tables.write(model.address_terms, part(job.out, "address_terms"))
    tables.write_numbers({"weight": weights.ravel()}, part(job.out, "weights"))
    sizes = np.abs(weights[: len(terms)]).max(1)
    ranked = pa.table({"term": terms["term"], "importance": sizes / (sizes.sum() or 1)})
    tables.write(ranked.sort_by([("importance", "descending")]), part(job.out, "importances"))
    return seconds


def _score(job: Job, shard: int) -> None:
    score_shard(job, Linear.load(job.out), shard)
