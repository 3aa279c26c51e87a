"""Asking before an action that cannot be taken back, and saying afterwards what it did."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st

from crawlscope.api import explain
from crawlscope.ui.text import plain


@dataclass
class _Outcome:
    """A session's last action. A second click starts another run of the script, so the two take turns by `lock`."""

    done: str = ""  # The target of the last action that succeeded.
    message: str = ""
    failed: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


def _outcome() -> _Outcome:
    return st.session_state.setdefault("outcome", _Outcome())


def ask(opener: str, warning: str, verb: str, target: str, act: Callable[[], str]) -> None:
    """A button that opens a confirmation. `act` does the deed and returns what to tell the user.

    The widgets are keyed by `target`, which names the one thing at stake for good. So a second click can only reach
    that same thing, and the next thing's confirmation starts closed.
    """
    outcome = _outcome()

    def confirmed() -> None:
        with outcome.lock:
            try:
                if outcome.done != target:
                    outcome.message, outcome.done, outcome.failed = act(), target, False
            except Exception as error:
                if (message := explain(error)) is None:
                    raise
                outcome.message, outcome.failed = message, True
        st.session_state[f"asking:{target}"] = False

    with st.popover(opener, key=f"asking:{target}", on_change="rerun"):
        st.write(plain(warning))
        st.button(verb, type="primary", key=f"confirm:{target}", on_click=confirmed)


def show_outcome() -> None:
    """What the last action did. It stays until `forget_outcome`."""
    outcome = _outcome()
    with outcome.lock, st.container():
        if outcome.failed:
            st.error(plain(outcome.message))
        elif outcome.message:
            st.success(plain(outcome.message))


def forget_outcome() -> None:
    st.session_state.pop("outcome", None)
