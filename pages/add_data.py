"""Importing files, and the two examples."""

import streamlit as st

from crawlscope.ui import importing, widgets

widgets.heading("Add data", "Import pages, labels or links. An import can be undone on Storage.")
importing.own_files()
st.subheader("Or start from an example", anchor=False)
importing.examples()
