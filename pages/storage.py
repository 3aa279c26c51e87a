"""Imports and cached results: see, undo, clear and delete."""

import streamlit as st

from crawlscope.explore import storage
from crawlscope.store.importing import undo_import
from crawlscope.ui import state, widgets
from crawlscope.ui.text import plain


def undo(number: int) -> None:
    undo_import(state.store(), number)


def delete() -> None:
    state.store().delete()
    del st.session_state["corpus"]
    st.query_params.clear()


widgets.heading("Storage", "What this corpus keeps on disk.")
store = state.store()
numbers = store.snapshot().numbers
if not numbers:
    st.info("This corpus is empty.")
    st.page_link("pages/add_data.py", label="Add data", icon=":material/upload:")
    st.stop()
space = storage.space(store)
widgets.metrics(
    {
        "Content seen": f"{space['seen_mb']:,.1f} MB",
        "Distinct content": f"{space['distinct_mb']:,.1f} MB",
        "On disk": f"{space['stored_mb']:,.1f} MB",
        "Space saved": f"{max(0, 1 - space['stored_mb'] / space['seen_mb']):.0%}" if space["seen_mb"] else "None",
    },
    {"Space saved": "By storing each content once, and compressing it."},
)
st.subheader("Imports", anchor=False)
widgets.table(storage.imports(store), "imports", most=8)
with st.container(horizontal=True, vertical_alignment="bottom"):
    number = st.selectbox("Import", numbers[::-1], width=160)
    with st.popover("Undo it"):
        st.write(f"Import {number} will be removed for good. Content that another import points to stays.")
        st.button(f"Undo import {number}", type="primary", on_click=undo, args=(number,))

left, right = st.columns(2, gap="large")
with left:
    st.subheader(f"Cached results: {space['results_mb']:,.1f} MB", anchor=False)
    widgets.table(storage.cached(store), "results", most=6)
    st.button(
        "Clear cached results",
        on_click=store.clear_results,
        help="Pages, labels, settings, topic names and the list of runs stay.",
    )
with right:
    st.subheader("Delete this corpus", anchor=False)
    with st.popover("Delete"):
        st.write(plain(f"{store.name} will be removed for good, with its pages, labels and results."))
        st.button("Delete the corpus", type="primary", on_click=delete)
