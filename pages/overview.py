"""What the corpus holds."""

import streamlit as st

from crawlscope.api import Catalog
from crawlscope.ui import charts, forms, importing, state, waiting, widgets

if not state.view().imports:
    widgets.heading(
        "Welcome to Crawlscope", "What is this part of the web about, what sets it apart, and who links to whom?"
    )
    importing.welcome()
    st.stop()

widgets.heading("Overview", "What is in this corpus?")
if state.view().extra_columns:
    with st.sidebar:
        forms.settings("label_column")
view = waiting.view(keep_last=True)
catalog = view.get(Catalog)
widgets.metrics(
    {"Pages": catalog.pages, "Sites": catalog.sites, "With text": catalog.with_text, "With labels": catalog.labelled}
)
if view.capture_days is None:
    st.caption("The captures are undated.")
else:
    first, last = view.capture_days
    st.caption(f"Captured on {first}." if first == last else f"Captured from {first} to {last}.")

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Labels", anchor=False)
    labels = catalog.labels_table.read()
    if len(labels):
        names = labels["label"].to_pylist()
        parents = {name.rpartition("/")[0] for name in names}
        shown = labels.filter([name not in parents if len(names) <= 30 else "/" not in name for name in names])[:20]
        widgets.chart(charts.column_bars(shown, "label", "pages", "Pages"), "labels", "label")
        with st.expander(f"All {len(labels):,} labels"):
            widgets.table(labels[:2_000], "labels", lambda: labels)
    else:
        st.info("No page has a label. Import a table with url and label columns, or label pages by rule.")
        st.page_link("pages/search.py", label="Search and label pages", icon=":material/label:")
with right:
    st.subheader("Largest sites", anchor=False)
    sites = view.get(Catalog).sites_table.sorted.rows(range(200))
    if len(sites):
        widgets.table(sites, "sites", lambda: catalog.sites_table.read(), most=6)
    else:
        st.info("These pages have no web addresses, so they have no sites.")
    if len(languages := catalog.languages_table.read()):
        st.subheader("Languages", anchor=False)
        widgets.chart(charts.column_bars(languages[:5], "language", "pages", "Pages"), "languages")
