"""Imports and cached results: see, undo, clear and delete."""

from functools import partial

import streamlit as st

from crawlscope.api import Corpus
from crawlscope.ui import confirming, state, widgets
from crawlscope.ui.text import plain


def undo(corpus: Corpus, number: int, import_id: str) -> str:
    if corpus.import_ids().get(number) != import_id:
        return f"Import {number} of {corpus.name} had already been undone. Nothing was changed."
    corpus.undo(number)
    return f"Import {number} of {corpus.name} was undone."


def delete(corpus: Corpus, seen: list[str]) -> str:
    """`seen` are the imports that the page showed. A corpus with none of them is another one of the same name."""
    name, present = corpus.name, corpus.import_ids().values()
    if not corpus.exists() or (present and not set(present) & set(seen)):
        return f"The corpus {name} had already been deleted. Nothing was changed."
    corpus.delete()
    return f"The corpus {name} was deleted."


widgets.heading("Storage", "What this corpus keeps on disk.")
confirming.show_outcome()
corpus = state.corpus()
import_ids = corpus.import_ids()
if not corpus.exists():
    st.info(plain(f"There is no corpus {corpus.name}. Choose another in the sidebar, or add data."))
    st.page_link("pages/add_data.py", label="Add data", icon=":material/upload:")
    st.stop()
space = corpus.space()
widgets.metrics(
    {
        "Content seen": f"{space.seen_mb:,.1f} MB",
        "Distinct content": f"{space.distinct_mb:,.1f} MB",
        "On disk": f"{space.stored_mb:,.1f} MB",
        "Space saved": f"{max(0, 1 - space.stored_mb / space.seen_mb):.0%}" if space.seen_mb else "None",
    },
    {"Space saved": "By storing each content once, and compressing it."},
)
st.subheader("Imports", anchor=False)
if import_ids:
    widgets.table(corpus.imports_table(), "imports", most=8)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.selectbox("Import", sorted(import_ids, reverse=True), width=160)
        confirming.ask(
            "Undo it",
            f"Import {number} will be removed for good, with the results made from it. "
            "Content that another import points to stays.",
            f"Undo import {number}",
            import_ids[number],
            partial(undo, corpus, number, import_ids[number]),
        )
else:
    st.caption("There are none.")

left, right = st.columns(2, gap="large")
with left:
    st.subheader(f"Cached results: {space.results_mb:,.1f} MB", anchor=False)
    widgets.table(corpus.cache_table(), "results", most=6)
    st.button(
        "Clear cached results",
        on_click=corpus.clear_cache,
        help="Pages, labels, settings, topic names and the list of runs stay.",
    )
    st.session_state["cache limit"] = float(space.results_limit_mb)
    st.number_input(
        "Limit in MB",
        0.0,
        step=500.0,
        format="%g",
        key="cache limit",
        on_change=lambda: corpus.limit_cache(st.session_state["cache limit"]),
        help="Past it, the least recently used results are removed, but none that is in use. 0 restores the default.",
    )
with right:
    st.subheader("Delete this corpus", anchor=False)
    confirming.ask(
        "Delete",
        f"{corpus.name} will be removed for good, with its pages, labels and results. Its jobs are stopped first.",
        "Delete the corpus",
        f"{corpus.name} with {max(import_ids.values(), default='no import')}",
        partial(delete, corpus, list(import_ids.values())),
    )
