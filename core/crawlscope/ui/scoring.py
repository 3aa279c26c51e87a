"""Showing one prediction."""

import streamlit as st

from crawlscope.api import Prediction
from crawlscope.ui import charts, widgets
from crawlscope.ui.text import plain


def prediction(found: Prediction) -> None:
    st.markdown(f"Predicted: **{plain(found.predicted)}**, with a score of **{found.score:.2f}**")
    if len(found.drivers):
        terms, effects = found.drivers.to_pydict().values()
        colours = [charts.BLUE if effect > 0 else charts.ORANGE for effect in effects]
        widgets.chart(
            charts.bars(terms, {"Effect": effects}, "What the term adds to the score", "+.2f", colours),
            "drivers",
            "term",
        )
