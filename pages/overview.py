"""What the corpus holds."""

import streamlit as st

from crawlscope.store import times
from crawlscope.ui import charts, forms, importing, state, waiting, widgets

if not state.view().graph.snapshot.imports:
    widgets.heading(
        "Welcome to Crawlscope", "What is this part of the web about, what sets it apart, and who links to whom?"
    )
    importing.welcome()
    st.stop()

widgets.heading("Overview", "What is in this corpus?")
if state.view().graph.snapshot.columns:
    with st.sidebar:
        forms.settings("label_column")
view = waiting.require("catalog")
catalog, span = view.get("catalog"), view.graph.snapshot.span
counts = catalog.summary
widgets.metrics(
    {
        "Pages": counts["pages"],
        "Sites": counts["sites"],
        "With text": counts["with_text"],
        "With labels": counts["labelled"],
    }
)
days = sorted({times.to_day(moment) for moment in span}) if span else []
st.caption(
    f"Captured {'from' if len(days) > 1 else 'on'} {' to '.join(days)}." if days else "The captures are undated."
)

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Labels", anchor=False)
    labels = catalog.table("labels")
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
    sites = view.sorted("catalog", "sites").rows(range(200))
    if len(sites):
        widgets.table(sites, "sites", lambda: catalog.table("sites"), most=6)
    else:
        st.info("These pages have no web addresses, so they have no sites.")
    if len(languages := catalog.table("languages")):
        st.subheader("Languages", anchor=False)
        widgets.chart(charts.column_bars(languages[:5], "language", "pages", "Pages"), "languages")
