"""Using a trained classifier: on its test pages, on pasted text, and on another corpus."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.explore import pages
from crawlscope.explore.arguments import at_most, one_of
from crawlscope.explore.reader import Reader
from crawlscope.models import metrics
from crawlscope.models.classifier import Classifier, Ensemble, parts_of
from crawlscope.models.scoring import Model
from crawlscope.progress import Progress
from crawlscope.runs.registry import MODELS
from crawlscope.sources import payloads
from crawlscope.text import extraction, recounting, templates
from crawlscope.text.counting import PackCounts
from crawlscope.text.pages import LivePages
from crawlscope.text.recounting import Recounts
from crawlscope.text.templates import Templates
from crawlscope.text.tokeniser import tokenise


@dataclass(frozen=True)
class Prediction:
    """`score` is the positive class's, or else the predicted one's. `drivers` has the terms that moved it most."""

    predicted: str
    score: float
    drivers: pa.Table


@lru_cache(maxsize=2)
def _loaded(folders: tuple[tuple[str, Path], ...]) -> Ensemble:
    return Ensemble([MODELS[name].scorer(folder) for name, folder in folders])


def _models(view: Reader) -> list[Model]:
    return [view.get(MODELS[name]) for name in parts_of(view.settings.model)]


def model_of(view: Reader) -> Ensemble:
    return _loaded(tuple((model.name, model.folder) for model in _models(view)))


def importances(view: Reader, limit: int = 0) -> pa.Table:
    """The terms that the classifier's first model leans on most. A limit of 0 gives all."""
    return _models(view)[0].importances_table.first_rows(at_most(limit))


def verdicts(view: Reader, scores: np.ndarray) -> dict[str, Any]:
    """Columns `predicted` and `score` for (rows, classes) scores."""
    classifier = view.get(Classifier)
    predicted = metrics.predictions(scores, classifier.threshold)
    return {
        "predicted": pa.array(classifier.names).take(predicted),
        "score": scores[:, 1] if classifier.binary else scores.max(1),
    }


def _of_text(view: Reader, text: str, url: str = "") -> Prediction:
    model, page = model_of(view), urls.page_key(url) or ""
    counts = tokenise([pa.array([text])], view.settings.stem).counts
    scores = model.score(counts, pa.array([page]), Progress())
    of_class = 1 if view.get(Classifier).binary else int(scores.argmax())
    effects = model.drivers(counts, page, of_class)
    strongest = [term for term in np.argsort(-np.abs(effects), kind="stable")[:12] if abs(effects[term]) > 1e-4]
    drivers = pa.table({"term": counts.terms.take(counts.ids[strongest]), "effect": effects[strongest]})
    verdict = verdicts(view, scores)
    return Prediction(
        verdict["predicted"][0].as_py(), float(verdict["score"][0]), drivers.sort_by([("effect", "descending")])
    )


def of_pasted(view: Reader, pasted: str | bytes, is_html: bool = False, url: str = "") -> Prediction:
    """Score a text or a page's HTML. HTML whose URL is on one of the corpus's sites loses its template."""
    if not is_html:
        return _of_text(
            view, pasted.encode(errors="replace").decode() if isinstance(pasted, str) else payloads.as_text(pasted), url
        )
    body, charset = (pasted.encode(errors="replace"), "utf-8") if isinstance(pasted, str) else (pasted, None)
    page, _ = extraction.extract_rows(
        pa.table({"body": [body], "charset": pa.array([charset], pa.string())}), view.settings.text == "main"
    )
    scopes = templates.scopes_of(pa.array([urls.page_key(url) or ""]))
    (lines,) = templates.lines_of(scopes, view.get(Templates).templates_table.files)
    text = pa.array([templates.trimmed(page["text"][0].as_py(), lines)])
    return _of_text(view, extraction.to_count(page.drop_columns("text").append_column("text", text))[0].as_py(), url)


def of_page(view: Reader, page: pages.Page | str) -> Prediction:
    """Score one of the corpus's pages."""
    page = pages.resolved(view, page)
    return _of_text(view, pages.counted_text(view, page), page.url)


def of_corpus(view: Reader, other: Reader, progress: Progress) -> pa.Table:
    """Rows of `url`, `predicted` and `score` for another corpus's pages, read with the same text settings."""
    other = other.changed(text=view.settings.text, stem=view.settings.stem)
    recounts, found = other.get(Recounts), []
    live = recounting.with_ids(other.get(LivePages).pages_table.read(["url", "page", "content"]), recounts)
    for counted in recounting.all_counted(recounts, other.get(PackCounts)):
        rows = pc.index_in(live["counted"], pa.array(counted.ids()))
        here = live.filter(rows.is_valid())
        counts = counted.load().take(rows.drop_null().to_numpy())
        scores = model_of(view).score(counts, here["page"].combine_chunks(), progress)
        found.append(pa.table({"url": here["url"]} | verdicts(view, scores)))
    return pa.concat_tables(found).sort_by([("score", "descending"), ("url", "ascending")])


def _tested(view: Reader, share: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    share, classifier = one_of(("natural", "even"), share, "share"), view.get(Classifier)
    if not classifier.binary:
        raise InputError("Only a two-class model has a threshold. Choose a positive label.")
    classes, scores = classifier.test_table.arrays("class", "score")
    return classes, scores, metrics.even_weights(classes) if share == "even" else np.ones(len(classes))


def curves(view: Reader, share: str) -> pa.Table:
    """A two-class model's rates on the test pages at each threshold, at the `natural` or the `even` share."""
    classes, scores, weights = _tested(view, share)
    return pa.table(metrics.curve(classes == 1, scores, weights))


def at_threshold(view: Reader, share: str, threshold: float) -> metrics.Measures:
    """A two-class model's measures on the test pages, were this its threshold."""
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1; got {threshold!r}.")
    classes, scores, weights = _tested(view, share)
    return metrics.at_threshold(classes, np.column_stack([1 - scores, scores]), weights, threshold)


def mistakes(view: Reader, limit: int = 50) -> pa.Table:
    """The test pages that the classifier gets wrong, those it is surest of first."""
    result = view.get(Classifier)
    wrong = tables.select(
        """select page, list_extract(?, class + 1) as actual, list_extract(?, predicted + 1) as predicted, score
           from {test} t
           where t.class <> t.predicted order by if(? and t.predicted = 0, 1 - score, score) desc, page limit ?""",
        [result.names, result.names, result.binary, at_most(limit)],
        test=result.test_table.files,
    )
    return pages.described(view, wrong, ("url", "title"))
