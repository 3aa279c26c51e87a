"""Using a trained classifier: on its test pages, on pasted text, and on another corpus."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.explore import pages
from crawlscope.explore.view import View
from crawlscope.models import metrics
from crawlscope.progress import Progress
from crawlscope.runs.steps import MODEL_PARTS
from crawlscope.sources import payloads

if TYPE_CHECKING:
    from crawlscope.models.classifier import Classifier


@dataclass(frozen=True)
class Prediction:
    """`score` is the positive class's, or else the predicted one's. `drivers` has the terms that moved it most."""

    predicted: str
    score: float
    drivers: pa.Table


@lru_cache(maxsize=2)
def _loaded(folders: tuple[tuple[str, Path], ...]) -> "Classifier":
    from crawlscope.models.classifier import Classifier

    return Classifier.load(dict(folders))


def model_of(view: View) -> "Classifier":
    return _loaded(tuple((name, view.get(name).folder) for name in MODEL_PARTS[view.settings.model]))


def verdicts(view: View, scores: np.ndarray) -> dict[str, Any]:
    """Columns `predicted` and `score` for (rows, classes) scores."""
    summary = view.get("classifier").summary
    predicted = metrics.predictions(scores, summary["threshold"])
    return {
        "predicted": pa.array(summary["names"]).take(predicted),
        "score": scores[:, 1] if summary["binary"] else scores.max(1),
    }


def of_text(view: View, text: str, url: str = "") -> Prediction:
    from crawlscope.text.tokeniser import tokenise

    model, page = model_of(view), urls.page_key(url) or ""
    counts = tokenise([pa.array([text])], view.settings.stem).counts
    scores = model.score(counts, pa.array([page]), Progress())
    of_class = 1 if view.get("classifier").summary["binary"] else int(scores.argmax())
    effects = model.drivers(counts, page, of_class)
    strongest = [term for term in np.argsort(-np.abs(effects), kind="stable")[:12] if abs(effects[term]) > 1e-4]
    drivers = pa.table({"term": counts.terms.take(counts.ids[strongest]), "effect": effects[strongest]})
    verdict = verdicts(view, scores)
    return Prediction(
        verdict["predicted"][0].as_py(), float(verdict["score"][0]), drivers.sort_by([("effect", "descending")])
    )


def of_pasted(view: View, pasted: str | bytes, is_html: bool, url: str = "") -> Prediction:
    """HTML whose URL is on one of the corpus's sites is read without that site's template."""
    from crawlscope.text import extraction, html, templates

    if not is_html:
        return of_text(
            view, pasted.encode(errors="replace").decode() if isinstance(pasted, str) else payloads.as_text(pasted), url
        )
    body, charset = (pasted.encode(errors="replace"), "utf-8") if isinstance(pasted, str) else (pasted, None)
    page, _ = html.extract([body], [charset], view.settings.text == "main")
    homes = templates.homes_of(pa.array([urls.page_key(url) or ""]))
    (lines,) = templates.lines_of(homes, view.get("templates").files("templates"))
    text = pa.array([templates.trimmed(page["text"][0].as_py(), lines)])
    return of_text(view, extraction.to_count(page.drop_columns("text").append_column("text", text))[0].as_py(), url)


def of_corpus(view: View, other: View, progress: Progress) -> pa.Table:
    """Rows of `url`, `predicted` and `score` for another corpus's pages, read with the same text settings."""
    from crawlscope.text import recounting

    other = other.changed(text=view.settings.text, stem=view.settings.stem)
    steps, found = {step: other.get(step) for step in ("pages", "counts", "recounts")}, []
    live = recounting.with_ids(steps["pages"].table("pages", ["url", "page", "content"]), steps["recounts"])
    for counted in recounting.all_counted(steps):
        rows = pc.index_in(live["counted"], pa.array(counted.ids()))
        here = live.filter(rows.is_valid())
        counts = counted.load().take(rows.drop_null().to_numpy())
        scores = model_of(view).score(counts, here["page"].combine_chunks(), progress)
        found.append(pa.table({"url": here["url"]} | verdicts(view, scores)))
    return pa.concat_tables(found).sort_by([("score", "descending"), ("url", "ascending")])


def _tested(view: View, share: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    classes, scores = view.get("classifier").arrays("test", "class", "score")
    return classes, scores, metrics.even_weights(classes) if share == "even" else np.ones(len(classes))


def curves(view: View, share: str) -> pa.Table:
    """A two-class model's rates on the test pages at each threshold, at the `natural` or the `even` share."""
    classes, scores, weights = _tested(view, share)
    return pa.table(metrics.curve(classes == 1, scores, weights))


def at_threshold(view: View, share: str, threshold: float) -> dict[str, Any]:
    classes, scores, weights = _tested(view, share)
    return metrics.at_threshold(classes, np.column_stack([1 - scores, scores]), weights, threshold)


def mistakes(view: View, limit: int = 50) -> pa.Table:
    """The test pages that the classifier gets wrong, those it is surest of first."""
    result = view.get("classifier")
    wrong = tables.select(
        """select page, list_extract(?, class + 1) as actual, list_extract(?, predicted + 1) as predicted, score
           from {test} t
           where t.class <> t.predicted order by if(? and t.predicted = 0, 1 - score, score) desc, page limit ?""",
        [result.summary["names"], result.summary["names"], result.summary["binary"], limit or None],
        test=result.files("test"),
    )
    return pages.described(view, wrong, ("url", "title"))
