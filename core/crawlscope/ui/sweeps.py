"""A sweep over one setting, for the Classifier and Topics pages."""

import streamlit as st

from crawlscope.errors import InputError
from crawlscope.settings import Settings, in_group
from crawlscope.ui import charts, state, waiting, widgets
from crawlscope.ui.text import plain

_USUAL = {
    "top_terms": "100, 300, 1000, 3000, 10000, 0",
    "topics": "5, 10, 20, 40, 80",
    "trees": "10, 30, 100, 300",
    "depth": "10, 30, 100, 0",
}


def show(first: str, groups: tuple[str, ...], plots: dict[str, tuple[str, ...]], rule_text: str) -> None:
    """`plots` gives each chart's title and columns."""
    defaults, rules = Settings(), Settings.rules()
    names = [name for name in in_group(*groups) if not isinstance(getattr(defaults, name), tuple)]
    left, right = st.columns([1, 2])
    vary = left.selectbox(
        "Setting to vary", names, format_func=lambda name: rules[name].title, **state.addressed("vary", first, names)
    )
    like = getattr(defaults, vary)
    usual = _USUAL.get(vary) or (
        "false, true" if isinstance(like, bool) else ", ".join(rules[vary].choices or [str(like)])
    )
    typed = right.text_input("Values", usual, key=f"values:{vary}", help=f"Separated by commas. {rules[vary].help}")
    try:
        view = state.view().changed(vary=vary, value=typed.split(","))
        is_known = view.node("sweep").cached() or st.query_params.get("sweep") == view.node("sweep").key
    except InputError as error:
        st.error(plain(error))
        return
    if not is_known and not st.button("Run the sweep", type="primary"):
        return
    st.query_params["sweep"] = view.node("sweep").key
    if not (done := waiting.need("sweep", view=view, keep_last=False)):
        return
    result = done.get("sweep")
    rows, best = result.table("sweep"), result.summary["suggested"]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Suggested: **{plain(best)}**, {rule_text}.")
        st.button("Use it", on_click=state.save, kwargs={vary: getattr(done.node("sweep").inputs[best].settings, vary)})
    values = charts.short(rows["value"].to_pylist())
    for column, (title, plotted) in zip(st.columns(len(plots)), plots.items(), strict=True):
        series = {widgets.title_of(name): rows[name].to_pylist() for name in plotted}
        with column:
            widgets.chart(
                charts.lines(values, series, rules[vary].title, title, xaxis={"type": "category"}), f"sweep:{title}"
            )
    widgets.table(rows, "sweep")
