"""What every page shows: the corpus, the date that it is read at, and where its data came from."""

from datetime import date

import streamlit as st

from crawlscope.api import DamagedError, View, java_problem
from crawlscope.ui import confirming, forms, state
from crawlscope.ui.text import plain


def _switch() -> None:
    st.query_params.clear()
    confirming.forget_outcome()
    state.choose_corpus(st.session_state["corpus choice"])


def _rewind() -> None:
    day = st.session_state["as of"]
    state.save(as_of=day.isoformat() if day else "")


def _use_newest() -> None:
    state.corpus().use_newest()


def _date_control(view: View, first: date, last: date) -> None:
    st.session_state["as of"] = day = view.as_of_day
    bounds = min(first, day or first), max(last, date.today(), day or last)
    explained = f"Rewinds every page. Captures run from {first} to {last}. Empty reads the newest."
    st.date_input("As of", None, *bounds, key="as of", on_change=_rewind, format="YYYY-MM-DD", help=explained)
    if view.settings.as_of or view.settings.lookback:
        forms.settings("lookback")
    else:
        forms.more("Lookback", "lookback")


def show() -> None:
    corpus, names = state.corpus(), state.workspace().corpus_names()
    with st.sidebar:
        if names:
            st.session_state["corpus choice"] = corpus.name
            st.selectbox("Corpus", sorted({*names, corpus.name}), key="corpus choice", on_change=_switch)
        for problem in corpus.problems():
            st.warning(plain(problem))
        try:
            view = state.view()
        except DamagedError:
            return  # A page that needs the damaged import says so, and Storage can undo it.
        if view.capture_days:
            _date_control(view, *view.capture_days)
        is_pinned = view.imports != list(corpus.import_ids())
        if is_pinned or view.has_later_captures:
            st.warning(
                "There is newer data than " + ("this run read." if is_pinned else "this date."),
                icon=":material/history:",
            )
            st.button("Use the newest data", on_click=_use_newest)
        for credit in view.credits:
            st.caption(plain(credit))
        if state.workspace().engine().engine != "local" and (no_java := java_problem()):
            st.caption(plain(f"{no_java}, so steps run in process."))
