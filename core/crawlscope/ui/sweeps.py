"""A sweep over one setting, for the Classifier and Topics pages."""

import streamlit as st

from crawlscope.api import AllSettings, InputError, Sweep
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
    rules = AllSettings.rules()
    names = [name for name in AllSettings.in_group(*groups) if not isinstance(rules[name].default, tuple)]
    left, right = st.columns([1, 2])
    vary = left.selectbox(
        "Setting to vary", names, format_func=lambda name: rules[name].title, **state.addressed("vary", first, names)
    )
    like = rules[vary].default
    usual = _USUAL.get(vary) or (
        "false, true" if isinstance(like, bool) else ", ".join(rules[vary].choices or [str(like)])
    )
    typed = right.text_input("Values", usual, key=f"values:{vary}", help=f"Separated by commas. {rules[vary].help}")
    try:
        view = state.view().changed(vary=vary, value=typed.split(","))
        is_known = view.node(Sweep).key == st.query_params.get("sweep") or view.peek(Sweep)
    except InputError as error:
        st.error(plain(error))
        return
    if not is_known and not st.button("Run the sweep", type="primary"):
        return
    st.query_params["sweep"] = view.node(Sweep).key
    with waiting.part("sweep", view) as waited:
        _results(waited.get(Sweep), plots, rule_text)


def _results(result: Sweep, plots: dict[str, tuple[str, ...]], rule_text: str) -> None:
    rows, best = result.sweep_table.read(), result.suggested
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Suggested: **{plain(best)}**, {rule_text}.")
        st.button("Use it", on_click=state.save, kwargs=result.suggestion)
    values = charts.short(rows["value"].to_pylist())
    for column, (title, plotted) in zip(st.columns(len(plots)), plots.items(), strict=True):
        series = {widgets.title_of(name): rows[name].to_pylist() for name in plotted}
        with column:
            widgets.chart(
                charts.lines(values, series, AllSettings.rules()[result.vary].title, title, xaxis={"type": "category"}),
                f"sweep:{title}",
            )
    widgets.table(rows, "sweep")
