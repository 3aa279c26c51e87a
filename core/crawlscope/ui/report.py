"""A run as one HTML file that needs no network."""

from collections.abc import Iterator, Sequence
from html import escape

import plotly.graph_objects as go
import pyarrow as pa
from plotly.offline import get_plotlyjs

import crawlscope
from crawlscope.explore import predictions, topics
from crawlscope.explore.view import View
from crawlscope.runs.steps import MODEL_PARTS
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
    summary = view.get("classifier").summary
    yield (
        f"<h2>Classifier</h2><p>Scored on {summary['test_pages']:,} held-out pages. {escape(summary['split_note'])}</p>"
    )
    yield _table([{"class": name, "examples": count} for name, count in summary["label_counts"].items()])
    yield _table(
        [
            {"share of the classes": share} | {name: summary[share][name] for name in _MEASURES}
            for share in ("natural", "even")
        ]
    )
    strongest = view.get(MODEL_PARTS[view.settings.model][0]).table("importances")[:15]
    figures = [
        charts.confusion(summary["names"], summary[summary["share"]]["confusion"]),
        charts.column_bars(strongest, "term", "importance", "Importance", ".1%"),
    ]
    if summary["binary"]:
        figures += charts.roc_and_pr(predictions.curves(view, summary["share"]), summary["threshold"])
    yield f"<section>{''.join(map(_chart, figures))}</section><h3>Terms by chi-square</h3>"
    yield _table(view.get("features").table("features", ["term", "chi2", "signals", "pages"])[:25])


def _topics(view: View) -> Iterator[str]:
    yield "<h2>Topics</h2>" + _table(topics.overview(view))
    if view.settings.positive:
        profile = view.get("topic_profile")
        yield _chart(charts.contrast(profile.table("contrast"), topics.titles(view), profile.summary["names"]))
    yield f'<iframe sandbox="allow-scripts" title="Topic map" srcdoc="{escape(ldavis.page(view))}"></iframe>'


def steps_for(view: View, step: str) -> list[str]:
    """What the report on one kind of run reads."""
    if step == "classifier":
        return ["selection", "features", *MODEL_PARTS[view.settings.model], "classifier"]
    return ["selection", "topics", "topic_map", *["topic_profile"] * bool(view.settings.positive)]


def as_html(view: View, steps: Sequence[str], remark: str = "") -> str:
    """`steps` are `classifier`, `topics` or both. One that the corpus has no data for is left out."""
    snapshot, selected = view.graph.snapshot, view.get("selection").summary
    title = escape(f"Crawlscope report: {view.graph.store.name}")
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>',
        f"<script>{get_plotlyjs()}</script><h1>{title}</h1>",
    ]
    parts += [f"<p>{escape(note)}</p>" for note in [*snapshot.credits, remark] if note]
    facts = {
        "pages": selected["pages"],
        "examples": selected["examples"],
        "imports": ", ".join(map(str, snapshot.numbers)),
    }
    parts.append(_table([facts | view.settings.changed() | {"version": crawlscope.__version__}]))
    for step in filter(view.allows, steps):
        parts += _classifier(view) if step == "classifier" else _topics(view)
    return "\n".join(parts)
