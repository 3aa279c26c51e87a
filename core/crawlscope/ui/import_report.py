"""What an import did, as the dashboard shows it."""

from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.ui import widgets
from crawlscope.ui.text import counted


def report(imported: dict[str, Any]) -> None:
    if imported["number"] is None:
        st.info("Nothing new: all of this had been imported before.")
        return
    amounts = ", ".join(counted(imported[f"{noun}s"], noun) for noun in ("page", "capture", "link"))
    st.success(f"Import {imported['number']} brought {amounts}.")
    if imported["ties"]:
        st.caption(f"{counted(imported['ties'], 'page')} came with several contents for one time; the longest is read.")
    if imported["skipped"]:
        rows = [
            {"skipped": n, "reason": why, "examples": imported["examples"].get(why, [])}
            for why, n in imported["skipped"].items()
        ]
        widgets.table(pa.Table.from_pylist(rows), "skipped")
    st.page_link("pages/overview.py", label="See the overview", icon=":material/arrow_forward:")
