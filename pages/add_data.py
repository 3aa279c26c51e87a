"""Importing files, and the two examples."""

import streamlit as st

from crawlscope.ui import import_report, importing, waiting, widgets

widgets.heading("Add data", "Import pages, labels or links. Nothing already stored is changed.")
with st.container():
    if imported := waiting.outcome(waiting.latest("import"), "import"):
        import_report.report(imported)
importing.own_files()
st.subheader("Or start from an example", anchor=False)
importing.examples()
