"""The vocabulary, and how its size falls with the site threshold."""

import streamlit as st

from crawlscope.explore import words
from crawlscope.settings import in_group
from crawlscope.ui import charts, forms, state, waiting, widgets

widgets.heading("Vocabulary", "Which terms are widespread enough to count?")
with st.sidebar:
    forms.settings(*in_group("terms"))
    forms.selection()
    forms.reset(*in_group("terms", "pages"))
view = waiting.require("selection", "vocabulary")
vocabulary, selected = view.get("vocabulary"), view.get("selection").summary
units = f"{selected['unit']}s"
widgets.metrics(
    {
        "Terms in the vocabulary": vocabulary.summary["terms"],
        "Terms before the cut": vocabulary.summary["all_terms"],
        f"{units.capitalize()} counted": selected["units"],
    }
)
widgets.selection_note(view)

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Size against the threshold", anchor=False)
    curve = vocabulary.table("curve")
    curve = curve.take(charts.thinned(len(curve), log=True))
    now = (view.settings.min_sites, vocabulary.summary["terms"]) if vocabulary.summary["terms"] else None
    logs = {"xaxis": charts.LOG_AXIS, "yaxis": charts.LOG_AXIS}
    figure = charts.lines(
        curve["min_sites"].to_pylist(),
        {"Terms": curve["terms"].to_pylist()},
        f"Minimum {units}",
        "Terms",
        now,
        height=440,
        **logs,
    )
    widgets.chart(figure, "curve")
with right:
    typed = st.text_input("Find terms", placeholder="Any part of a term", live=True, **state.addressed("find"))
    shown = words.containing(vocabulary.files("terms"), typed, 500)
    widgets.table(shown, "terms", lambda: words.containing(vocabulary.files("terms"), typed))
