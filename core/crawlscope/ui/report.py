"""A run as one HTML file that needs no network."""

from collections.abc import Iterator, Sequence
from html import escape

import plotly.graph_objects as go
import pyarrow as pa
from plotly.offline import get_plotlyjs

import crawlscope
from crawlscope.api import Classifier, Features, Selection, TopicProfile, View
from crawlscope.ui import charts, ldavis

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1240px; margin: 2em auto; padding: 0 1em; color: #222 }
table { border-collapse: collapse; margin: 1em 0 }
td, th { padding: .3em .9em; border-bottom: 1px solid #ddd; text-align: left }
iframe { width: 100%; height: 880px; border: 0 } section { display: grid; grid-template-columns: 1fr 1fr; gap: 1em }"""
_MEASURES = ("f1", "precision", "recall", "accuracy", "roc_auc", "pr_auc")


def _cell(value: object) -> str:
    return escape(
        f"{value:.3f}"
        if isinstance(value, float)
        else ", ".join(value)
        if isinstance(value, list | tuple)
        else str(value)
    )


def _table(rows: Sequence[dict[str, object]] | pa.Table) -> str:
    rows = rows.to_pylist() if isinstance(rows, pa.Table) else rows
    head = "".join(f"<th>{escape(name.replace('_', ' '))}</th>" for row in rows[:1] for name in row)
    body = "".join("<tr>" + "".join(f"<td>{_cell(value)}</td>" for value in row.values()) + "</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def _chart(figure: go.Figure) -> str:
    return figure.update_layout(template="plotly_white").to_html(
        full_html=False, include_plotlyjs=False, config={"displayModeBar": False}
    )


def _classifier(view: View) -> Iterator[str]:
    classifier = view.get(Classifier)
    yield (
        f"<h2>Classifier</h2><p>Scored on {classifier.test_pages:,} held-out pages. {escape(classifier.split_note)}</p>"
    )
    yield _table([{"class": name, "examples": count} for name, count in classifier.label_counts.items()])
    yield _table(
        [
            {"share of the classes": share} | {name: dict(classifier.at(share))[name] for name in _MEASURES}
            for share in ("natural", "even")
        ]
    )
    strongest = view.importances(15)
    figures = [
        charts.confusion(classifier.names, classifier.at(classifier.share)["confusion"]),
        charts.column_bars(strongest, "term", "importance", "Importance", ".1%"),
    ]
    if classifier.threshold is not None:
        figures += charts.roc_and_pr(view.curves(classifier.share), classifier.threshold)
    yield f"<section>{''.join(map(_chart, figures))}</section><h3>Terms by chi-square</h3>"
    yield _table(view.get(Features).features_table.read(["term", "chi2", "signals", "pages"])[:25])


def _topics(view: View) -> Iterator[str]:
    yield "<h2>Topics</h2>" + _table(view.topic_list())
    if view.settings.positive:
        profile = view.get(TopicProfile)
        yield _chart(charts.contrast(profile.contrast_table.read(), view.topic_titles(), profile.names))
    yield f'<iframe sandbox="allow-scripts" title="Topic map" srcdoc="{escape(ldavis.page(view))}"></iframe>'


def as_html(view: View, steps: Sequence[str], remark: str = "") -> str:
    """`steps` are `classifier`, `topics` or both. One that the corpus has no data for is left out."""
    selected = view.get(Selection)
    title = escape(f"Crawlscope report: {view.corpus_name}")
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>',
        f"<script>{get_plotlyjs()}</script><h1>{title}</h1>",
    ]
    parts += [f"<p>{escape(note)}</p>" for note in [*view.credits, remark] if note]
    facts = {
        "pages": selected.pages,
        "examples": selected.examples,
        "imports": ", ".join(map(str, view.imports)),
    }
    parts.append(_table([facts | view.settings.changed() | {"version": crawlscope.__version__}]))
    for step in filter(view.allows, steps):
        parts += _classifier(view) if step == "classifier" else _topics(view)
    return "\n".join(parts)
