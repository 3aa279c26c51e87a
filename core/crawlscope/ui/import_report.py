"""What an import did, as the dashboard shows it."""

from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.api import UNREADABLE, Imported
from crawlscope.ui import state, widgets
from crawlscope.ui.text import plain


def report(outcome: dict[str, Any]) -> None:
    imported = Imported(**outcome)
    if imported.number is None:
        st.info(imported.headline)
        return
    if imported.number not in state.corpus().import_ids():
        return
    lost_something = imported.unmatched or UNREADABLE in imported.skipped or not imported.pages
    (st.warning if lost_something else st.success)(imported.headline)
    for remark in imported.remarks:
        st.write(plain(remark))
    if imported.skipped:
        rows = [
            {"skipped": n, "reason": why, "examples": imported.examples.get(why, [])}
            for why, n in imported.skipped.items()
        ]
        widgets.table(pa.Table.from_pylist(rows), "skipped")
    st.page_link("pages/overview.py", label="See the overview", icon=":material/arrow_forward:")
