"""The vocabulary, and how its size falls with the site threshold."""

import streamlit as st

from crawlscope.api import AllSettings, Selection, Vocabulary
from crawlscope.ui import charts, forms, state, waiting, widgets

widgets.heading("Vocabulary", "Which terms are widespread enough to count?")
with st.sidebar:
    forms.settings(*AllSettings.in_group("terms"))
    forms.selection()
    forms.reset(*AllSettings.in_group("terms", "pages"))
view = waiting.view(keep_last=True)
vocabulary, selected = view.get(Vocabulary), view.get(Selection)
units = f"{selected.unit}s"
widgets.metrics(
    {
        "Terms in the vocabulary": vocabulary.terms,
        "Terms before the cut": vocabulary.all_terms,
        f"{units.capitalize()} counted": selected.units,
    }
)
widgets.selection_note(view)

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Size against the threshold", anchor=False)
    curve = vocabulary.curve_table.read()
    curve = curve.take(charts.thinned(len(curve), log=True))
    now = (view.settings.min_sites, vocabulary.terms) if vocabulary.terms else None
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
    shown = view.terms(typed, 500)
    widgets.table(shown, "terms", lambda: view.terms(typed))
