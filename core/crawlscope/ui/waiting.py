"""Asking the worker for results, and showing its progress while the page stays usable."""

import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from crawlscope.errors import CrawlscopeError, MissingDataError
from crawlscope.explore.view import View
from crawlscope.runs import jobs
from crawlscope.runs.graph import Node
from crawlscope.runs.jobs import Ticket
from crawlscope.ui import state
from crawlscope.ui.text import plain

QUICK_SECONDS = 0.5  # A job that ends this soon shows no progress bar.
POLL_SECONDS = 0.25


def start(title: str, action: str, corpus: str = "", **arguments: Any) -> Ticket:
    folder = jobs.folder_for(state.workspace(), uuid.uuid4().hex)
    return jobs.submit(folder, title, corpus or state.store().name, action, arguments)


def latest(*actions: str, any_corpus: bool = False) -> Ticket | None:
    """The newest job of these kinds, whichever tab started it."""
    found = (one for one in jobs.listing(state.workspace()) if one.action in actions)
    return next((one for one in found if any_corpus or one.corpus == state.store().name), None)


def watch(ticket: Ticket, slot: str, ready: Callable[[], bool] = lambda: False) -> None:
    """A progress bar and a cancel button. The page runs again when the job ends or `ready` holds."""

    @st.fragment(run_every=POLL_SECONDS)
    def bar() -> None:
        jobs.ensure_worker(state.workspace())
        now = jobs.read(ticket.folder)
        if now is None or now.status not in jobs.ACTIVE or ready():
            st.rerun()
        fraction, message = now.state()
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.progress(fraction, plain(f"{now.title}: {message}"))
            st.button("Cancel", key=f"cancel:{slot}", on_click=now.cancel)

    bar()


def outcome(ticket: Ticket | None, slot: str) -> Any:
    """What a job gave. This shows its progress or its failure, and gives None unless an import had landed by then."""
    if ticket is None:
        return None
    if ticket.status in jobs.ACTIVE:
        watch(ticket, slot)
        return None
    if ticket.status == "failed":
        st.error(plain(ticket.error))
    elif ticket.status == "cancelled" and ticket.outcome:
        st.info(
            "Every page had landed before you cancelled. The remaining work will be done when a view needs it. "
            "To take the pages out again, undo the import on Storage."
        )
    elif ticket.status == "cancelled":
        st.info(plain(f"{ticket.title}: cancelled."))
    return ticket.outcome


def _all_cached(nodes: Sequence[Node]) -> bool:
    return all(node.cached() for node in nodes)


def _folder(nodes: Sequence[Node]) -> Path:
    return jobs.folder_for(nodes[0].store.workspace, [nodes[0].store.name, [node.key for node in nodes]])


def _ticket(view: View, nodes: Sequence[Node], slot: str, again: bool) -> Ticket:
    """The job for these results. The slot's earlier job is dropped, as its settings are no longer wanted."""
    store, folder = view.graph.store, _folder(nodes)
    _drop_job(slot, but=folder)
    st.session_state[f"job:{slot}"] = folder
    ticket = jobs.read(folder)
    if ticket is None or again or ticket.status == "done" or (folder / "dropped").exists():
        title = next((node for node in reversed(nodes) if not node.cached()), nodes[-1]).step.title
        steps = [(node.step.name, node.settings.changed()) for node in nodes]
        ticket = jobs.submit(
            folder, title, store.name, "compute", {"steps": steps, "imports": view.graph.snapshot.numbers}
        )
    return ticket


def _drop_job(slot: str, but: Path) -> None:
    folder = st.session_state.pop(f"job:{slot}", None)
    if folder and folder != but and (ticket := jobs.read(folder)) and ticket.status in jobs.ACTIVE:
        (folder / "dropped").touch()
        ticket.cancel()


def need(*steps: str, view: View | None = None, keep_last: bool = True, slot: str = "") -> View | None:
    """A view in which these steps are cached.

    While they are computed, this shows the progress and gives the last view that had them, or None. `slot` tells
    apart two calls of one page for the same steps.
    """
    view, slot = view or state.view(), "+".join([*steps, slot])
    last_key, status = f"last:{view.graph.store.name}:{slot}", st.container()
    try:
        nodes = [view.node(step) for step in steps]
    except CrawlscopeError as error:
        status.info(plain(error), icon=":material/info:")
        if isinstance(error, MissingDataError):
            status.page_link("pages/add_data.py", label="Add data", icon=":material/upload:")
        return None
    if not _all_cached(nodes):
        ticket = _ticket(view, nodes, slot, again=bool(st.session_state.get(f"again:{slot}")))
        deadline = ticket.submitted + QUICK_SECONDS
        while time.time() < deadline and ticket.status in jobs.ACTIVE:
            time.sleep(0.02)
            ticket = jobs.read(ticket.folder) or ticket
        if not _all_cached(nodes):
            with status:
                if ticket.status in ("failed", "cancelled"):
                    outcome(ticket, slot)
                    st.button("Try again", key=f"again:{slot}")
                else:
                    watch(ticket, slot, lambda: _all_cached(nodes))
                last = st.session_state.get(last_key)
                if not (keep_last and last and _all_cached([last.node(step) for step in steps])):
                    return None
                st.caption("Below is the last result, from before this change.")
            return last
    else:
        _drop_job(slot, but=_folder(nodes))
    st.session_state[last_key] = view
    return view


def require(*steps: str) -> View:
    """As `need`, but the page ends here if there is nothing to show."""
    if (view := need(*steps)) is None:
        st.stop()
    return view
