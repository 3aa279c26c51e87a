"""Tables, charts and chips in which every term, topic, label, site and address leads to its own view."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import unescape
from typing import Any

import plotly.graph_objects as go
import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from crawlscope.api import EXPORT_FORMATS, Selection, View
from crawlscope.ui import state
from crawlscope.ui.text import counted, plain

PAGE_ROWS = 50
ROW_PIXELS = 32
_TITLES = {
    "url": "URL",
    "chi2": "Chi-square",
    "p_value": "p-value",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "pagerank": "PageRank",
    "run_a": "Run A",
    "run_b": "Run B",
    "validation_f1": "Validation F1",
    "mb": "MB",
    "new_mb": "New MB",
}
_FORMATS = {"chi2": "%.1f", "p_value": "%.2g", "pagerank": "%.3g", "mb": "%.2f", "new_mb": "%.2f", "perplexity": "%.0f"}


def title_of(column: str) -> str:
    return _TITLES.get(column, column.replace("_", " ").capitalize())


def _clicked(kind: str, key: str) -> None:
    state.go(kind, st.session_state[key].label)


def _column(field: pa.Field, key: str, linked: bool) -> Any:
    name, title = field.name, title_of(field.name)
    if linked:
        own = f"{key}:{name}"
        width = 330 if name in ("url", "referrer", "target") else None
        return st.column_config.ButtonColumn(
            f"{title} ›",
            width=width,
            help="Click one to open it.",
            type="tertiary",
            alignment="left",
            on_click=_clicked,
            args=(name, own),
            key=own,
        )
    if pa.types.is_floating(field.type):
        is_share = "share" in name or name in ("similarity", "difference", "importance", "weight")
        return st.column_config.NumberColumn(title, format="percent" if is_share else _FORMATS.get(name, "%.3f"))
    if pa.types.is_integer(field.type):
        return st.column_config.NumberColumn(title, format="localized")
    return st.column_config.Column(title, width=240 if name in ("title", "anchor", "settings") else None)


def table(
    rows: pa.Table, key: str, whole: Callable[[], pa.Table] | None = None, view: View | None = None, most: int = 12
) -> None:
    """`whole` gives all the rows for a download, if only some are shown. With a `view`, topics get their names."""
    shown = rows
    for place, field in enumerate(rows.schema):
        column = rows[place]
        if field.name == "topic" and view is not None:
            names = view.topic_titles()
            column = pa.array([names.get(number, "") for number in column.to_pylist()], pa.string())
        elif pa.types.is_list(field.type):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), ", ").fill_null("")
        elif field.name in state.LINKED or pa.types.is_string(field.type):
            column = pc.cast(column, pa.string()).fill_null("")
        shown = shown.set_column(place, field.name, column)
    config = {field.name: _column(field, key, field.name in state.LINKED) for field in shown.schema}
    with st.container(gap=None):
        height = ROW_PIXELS * (min(max(len(rows), 1), most) + 1) + 3
        st.dataframe(
            shown,
            hide_index=True,
            column_config=config,
            height=height,
            row_height=ROW_PIXELS,
            placeholder="",
            key=f"table:{key}",
        )
        downloads(whole or (lambda: rows), key)


def downloads(rows: Callable[[], pa.Table], name: str) -> None:
    with st.container(horizontal=True, horizontal_alignment="right"):
        for suffix, write in EXPORT_FORMATS.items():
            st.download_button(
                ":small[:gray[CSV]]" if suffix == ".csv" else ":small[:gray[Parquet]]",
                lambda write=write: write(rows()),  # type: ignore[misc]
                f"{name}{suffix}",
                key=f"download:{name}{suffix}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )


def chart(figure: go.Figure, key: str, leads_to: str = "") -> None:
    """With `leads_to`, a click opens the thing that the point's custom data names."""

    def clicked() -> None:
        for point in st.session_state[f"chart:{key}"].selection.points[:1]:
            if named := point.get("customdata"):
                state.go(leads_to, unescape(named if isinstance(named, str) else named[0]))

    events: dict[str, Any] = {"on_select": clicked, "selection_mode": "points"} if leads_to else {}
    st.plotly_chart(figure, key=f"chart:{key}", config={"displayModeBar": False}, **events)


def chips(label: str, values: Sequence[str], kind: str, key: str) -> None:
    def clicked() -> None:
        value, st.session_state[key] = st.session_state[key], None
        if value is not None:
            state.go(kind, value)

    if values:
        st.pills(label, list(dict.fromkeys(values)), format_func=plain, key=key, on_change=clicked)


def metrics(values: Mapping[str, object], helps: Mapping[str, str] | None = None) -> None:
    for column, (name, value) in zip(st.columns(len(values)), values.items(), strict=True):
        shown = f"{value:,}" if isinstance(value, int) else f"{value:.3f}" if isinstance(value, float) else plain(value)
        column.metric(name, shown, border=True, help=(helps or {}).get(name))


def paging(total: int, noun: str, key: str) -> int:
    """Show the total and, if they do not fit, a pager. Returns the first row to show."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{counted(total, noun)}**")
        n_pages = math.ceil(total / PAGE_ROWS)
        return PAGE_ROWS * (st.pagination(n_pages, key=f"pager:{key}:{total}") - 1) if n_pages > 1 else 0


def tabs(*names: str) -> str:
    """The chosen one of a page's views, which the address holds. Only that one is built."""
    chosen = st.segmented_control(
        "View", names, required=True, label_visibility="collapsed", **state.addressed("tab", names[0], names)
    )
    return chosen or names[0]


def heading(title: str, question: str) -> None:
    st.title(title, anchor=False)
    st.caption(question)


def selection_note(view: View) -> None:
    """Say what the models saw."""
    found = view.get(Selection)
    notes = [f"{counted(found.pages, 'page')}, which are {counted(found.examples, 'example')} once copies are merged."]
    if found.left_out:
        notes.append("Left out: " + "; ".join(f"{n:,} ({reason})" for reason, n in found.left_out.items()) + ".")
    if found.unit == "page":
        notes.append(f"Pages stand in for sites: {found.unit_reason}.")
    st.caption(" ".join(notes))
