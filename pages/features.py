"""Terms ranked by chi-square."""

import streamlit as st

from crawlscope.api import Features
from crawlscope.ui import charts, forms, state, waiting, widgets

widgets.heading("Features", "Which terms set the classes apart? Ranked by chi-square on the pages that hold each term.")
with st.sidebar:
    forms.settings("positive", "negative", "exclude")
    forms.more("Vocabulary", "min_sites", "min_length", "stop_words", "stop_word", "stem")
    forms.selection()
view = waiting.view(keep_last=True)
result = view.get(Features)
names = result.names
widgets.selection_note(view)

left, right = st.columns(2, gap="large")
signals = left.selectbox(
    "Terms that signal",
    ["", *names[::-1]],
    format_func=lambda one: one or "Any class",
    **state.addressed("signals", "", names),
)
typed = right.text_input("Find terms", placeholder="Any part of a term", live=True, **state.addressed("find"))
shown = view.features(typed, signals, 500)
with left:
    top = shown[:18].to_pydict()
    colours = [charts.PALETTE[(len(names) - 1 - names.index(name)) % len(charts.PALETTE)] for name in top["signals"]]
    widgets.chart(charts.bars(top["term"], {"Chi-square": top["chi2"]}, "Chi-square", ",.0f", colours), "top", "term")
    st.caption("The colour is the class that a term signals. Click a bar to open its word.")
with right:
    scores, top_terms = result.features_table.arrays("chi2")[0], view.settings.top_terms
    ranks = charts.thinned(len(scores), log=True)
    now = (top_terms, scores[top_terms - 1]) if top_terms and top_terms <= len(scores) else None
    widgets.chart(
        charts.lines(
            (ranks + 1).tolist(),
            {"Chi-square": scores[ranks].tolist()},
            "Rank",
            "Chi-square",
            now,
            xaxis=charts.LOG_AXIS,
            height=460,
        ),
        "scores",
    )
    st.caption("Where the curve flattens, further terms add little: a first guess at the classifier's top N.")
    st.page_link(
        "pages/classifier.py",
        label="Measure F1 against N",
        icon=":material/arrow_forward:",
        query_params={"tab": "Sweep"},
    )
widgets.table(shown, "features", lambda: view.features(typed, signals))
