"""What a session is looking at. Settings are saved with the corpus, and the selection lives in the address."""

import os
from typing import Any

import streamlit as st

from crawlscope.api import DEFAULT_CORPUS, Corpus, InputError, Node, NotReadyError, Step, View, Workspace


def workspace() -> Workspace:
    return Workspace()


def corpus(name: str = "", imports: list[int] | None = None) -> Corpus:
    """The session's corpus, or another. A page never computes with it: that is the worker's job."""
    return Corpus(name or st.session_state["corpus"], engine="local", imports=imports)


def choose_corpus(name: str) -> None:
    st.session_state["corpus"] = st.query_params["corpus"] = Corpus(name).name


def start_run() -> None:
    """Settle the corpus: the address's, else the session's, else the operator's, else the one last changed."""
    name = st.query_params.get("corpus") or st.session_state.get("corpus") or os.environ.get("CRAWLSCOPE_CORPUS")
    try:
        st.session_state["corpus"] = Corpus(name or workspace().last_changed()).name
    except InputError:
        st.session_state["corpus"] = DEFAULT_CORPUS
    if st.query_params.get("corpus") != st.session_state["corpus"]:
        st.query_params["corpus"] = st.session_state["corpus"]
    st.session_state["view is current"] = False


def view() -> View:
    """The corpus under its saved settings, for what needs no result. To read results, see `waiting`."""
    if not st.session_state.get("view is current"):
        st.session_state["view"] = corpus().saved_view().provided_by(_only_cached)
        st.session_state["view is current"] = True
    return st.session_state["view"]


def _only_cached(node: Node) -> Step:
    if (result := node.cached()) is None:
        raise NotReadyError(f"{node.step.title}: not computed yet.")
    return result


def save(**changes: Any) -> None:
    corpus().save_settings(**changes)
    st.session_state["view is current"] = False


def addressed(name: str, default: Any = "", options: Any = None) -> dict[str, Any]:
    """Arguments for a widget whose value is the address's parameter of this name."""
    key, given = f"address:{name}", st.query_params.get(name)
    value = default
    if given is not None:
        typed = given == "True" if isinstance(default, bool) else given
        value = typed if options is None else next((one for one in options if str(one) == given), default)
    st.session_state[key] = value

    def write() -> None:
        if st.session_state[key] in (default, None):
            st.query_params.pop(name, None)
        else:
            st.query_params[name] = str(st.session_state[key])

    return {"key": key, "on_change": write}


# What each kind of thing on screen leads to: a page, and the parameter that selects it there.
_PLACES = {
    "term": ("word", "word"),
    "url": ("page", "url"),
    "referrer": ("page", "url"),
    "target": ("page", "url"),
    "links": ("links", "url"),
    "history": ("history", "url"),
    "site": ("search", "site"),
    "label": ("search", "label"),
    "cluster": ("search", "cluster"),
    "topic": ("topics", "topic"),
}
_TABS = {"topic": "Topic", "history": "One page"}
LINKED = frozenset(_PLACES) - {"links", "history"}


def go(kind: str, value: object) -> None:
    """Open a thing's own view when this run starts. Call it from a widget's callback."""
    page, parameter = _PLACES[kind]
    chosen = str(value).partition(" ")[0] if kind == "topic" else str(value)
    go_to(page, **{parameter: chosen}, **({"tab": _TABS[kind]} if kind in _TABS else {}))


def go_to(page: str, **parameters: str) -> None:
    st.session_state["going"] = (f"pages/{page}.py", parameters | {"corpus": st.session_state["corpus"]})


def follow() -> None:
    if going := st.session_state.pop("going", None):
        st.switch_page(going[0], query_params=going[1])
