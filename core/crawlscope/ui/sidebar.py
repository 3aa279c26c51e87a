"""What every page shows: the corpus, the date that it is read at, and where its data came from."""

from datetime import date

import streamlit as st

from crawlscope.engines.config import java_problem, saved_config
from crawlscope.store import times
from crawlscope.store.workspace import corpus_names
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
    state.store().save_note("imports", None)
    state.save(as_of="")


def _date_control(span: tuple[int, int]) -> None:
    settings = state.view().settings
    first, last = (date.fromisoformat(times.to_day(moment)) for moment in span)
    day = date.fromisoformat(times.to_day(times.parse(settings.as_of))) if settings.as_of else None
    st.session_state["as of"] = day
    bounds = min(first, day or first), max(last, date.today(), day or last)
    explained = f"Rewinds every page. Captures run from {first} to {last}. Empty reads the newest."
    st.date_input("As of", None, *bounds, key="as of", on_change=_rewind, format="YYYY-MM-DD", help=explained)
    if settings.as_of or settings.lookback:
        forms.settings("lookback")
    else:
        forms.more("Lookback", "lookback")


def show() -> None:
    name, names = state.store().name, corpus_names(state.workspace())
    with st.sidebar:
        if names:
            st.session_state["corpus choice"] = name
            st.selectbox("Corpus", sorted({*names, name}), key="corpus choice", on_change=_switch)
        if damaged := state.store().notes_problem():
            st.warning(plain(damaged))
        if len(state.store().readable().imports) < len(state.store().import_ids()):
            return  # A page that needs the damaged import says so, and Storage can undo it.
        view = state.view()
        span = view.graph.snapshot.span
        if span:
            _date_control(span)
        is_pinned = view.graph.snapshot.numbers != state.store().snapshot().numbers
        if is_pinned or (span and view.settings.as_of and times.parse(view.settings.as_of, end_of_day=True) < span[1]):
            st.warning(
                "There is newer data than " + ("this run read." if is_pinned else "this date."),
                icon=":material/history:",
            )
            st.button("Use the newest data", on_click=_use_newest)
        for credit in view.graph.snapshot.credits:
            st.caption(plain(credit))
        if saved_config(state.workspace()).engine != "local" and (problem := java_problem()):
            st.caption(plain(f"{problem}, so steps run in process."))
