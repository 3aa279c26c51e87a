"""Asking the worker for what a page lacks, and showing its progress while the page stays usable.

A page just reads its view. If a result is missing, the view starts a job and raises, and `showing` draws the job's
progress in place of the rest. The page runs again when the job ends.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import streamlit as st

from crawlscope.api import Catalog, CrawlscopeError, Job, MissingDataError, Node, NotReadyError, Step, View, Workspace
from crawlscope.ui import state
from crawlscope.ui.text import plain

QUICK_SECONDS = 0.5  # A job that ends this soon shows no progress bar.
POLL_SECONDS = 0.25


class _WaitingError(NotReadyError):
    def __init__(self, job: Job, slot: str) -> None:
        super().__init__(job.title)
        self.job, self.slot = job, slot


@dataclass(frozen=True)
class _Asked:
    """The job that a page or a part of one, its slot, is waiting for, and the view that wanted it."""

    job: Job
    node: Node
    view: View


@dataclass(frozen=True)
class _Shown:
    """What a page last drew."""

    view: View
    steps: list[type[Step]]


def start(title: str, action: str, corpus: str = "", **arguments: Any) -> Job:
    return state.workspace().start_job(title, corpus or state.corpus().name, action, arguments)


def latest(*actions: str, any_corpus: bool = False) -> Job | None:
    """The newest job of these kinds, whichever tab started it."""
    found = (one for one in state.workspace().jobs() if one.action in actions)
    return next((one for one in found if any_corpus or one.corpus == state.corpus().name), None)


def watch(job: Job, slot: str, ready: Callable[[], bool] = lambda: False) -> None:
    """A progress bar and a cancel button. The page runs again when the job ends or `ready` holds."""

    @st.fragment(run_every=POLL_SECONDS)
    def bar() -> None:
        now = job.refreshed()
        if not now.is_active or ready():
            st.rerun()
        fraction, message = now.state()
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.progress(fraction, plain(f"{now.title}: {message}"))
            st.button("Cancel", key=f"cancel:{slot}", on_click=now.cancel)

    bar()


def outcome(job: Job | None, slot: str) -> Any:
    """What a job gave. This shows its progress or its failure, and gives None unless an import had landed by then."""
    if job is None:
        return None
    if job.is_active:
        watch(job, slot)
        return None
    if job.status == "failed":
        st.error(plain(job.error))
    elif job.status == "cancelled" and job.outcome:
        st.info(
            "Every page had landed before you cancelled. The remaining work will be done when a view needs it. "
            "To take the pages out again, undo the import on Storage."
        )
    elif job.status == "cancelled":
        st.info(plain(f"{job.title}: cancelled."))
    return job.outcome


@contextmanager
def showing() -> Iterator[None]:
    """End what is drawn inside at the first result that is not ready, or that the corpus has no data for."""
    try:
        yield
    except _WaitingError as waiting:
        _show_job(waiting)
    except MissingDataError as error:
        st.info(plain(error), icon=":material/info:")
        st.page_link("pages/add_data.py", label="Add data", icon=":material/upload:")


def _show_job(waiting: _WaitingError) -> None:
    if waiting.job.status in ("failed", "cancelled"):
        outcome(waiting.job, waiting.slot)
        st.button("Try again", key=f"again:{waiting.slot}")
    else:
        watch(waiting.job, waiting.slot)


@contextmanager
def part(name: str, of: View) -> Iterator[View]:
    """A part of a page that waits by itself, while the rest is drawn."""
    with st.container(), showing():
        yield _waiting(of, f"{st.session_state['page']}: {name}")


def view(keep_last: bool = False) -> View:
    """The view that a page reads.

    With `keep_last`, while a change is being computed, this shows the progress and gives the view from before it.
    """
    slot, status = st.session_state["page"], st.container()
    current = _waiting(state.view(), slot)
    memory = f"shown:{current.corpus_name}:{slot}:{st.query_params.get('tab')}"
    last: _Shown | None = st.session_state.get(memory)
    try:
        for step in last.steps if last else []:
            if current.allows(step):
                current.get(step)
    except _WaitingError as waiting:
        if last is None or not all(map(last.view.peek, last.steps)):
            raise
        with status:
            _show_job(waiting)
            st.caption("Below is the last result, from before this change.")
        return _waiting(last.view, f"{slot}, as it was")
    if keep_last:
        st.session_state[memory] = shown = _Shown(current, [])
        current = _remembering(current, shown.steps)
    current.get(Catalog)  # Forms take their choices of labels from it.
    return current


def _remembering(of: View, steps: list[type[Step]]) -> View:
    def provide(node: Node) -> Step:
        result = of.provide(node)
        if node.step not in steps and of.allows(node.step) and node is of.node(node.step):
            steps.append(node.step)
        return result

    return of.provided_by(provide)


def _waiting(of: View, slot: str) -> View:
    """A view that has the worker compute what it lacks. The slot's job is dropped once it is no longer wanted."""
    asked: _Asked | None = st.session_state.get(f"job:{slot}")
    if asked and not _still_wants(of, asked):
        st.session_state.pop(f"job:{slot}").job.drop()

    def provide(node: Node) -> Step:
        if (result := node.cached()) is not None:
            return result
        job = state.workspace().job_for(node, again=bool(st.session_state.get(f"again:{slot}")))
        earlier: _Asked | None = st.session_state.get(f"job:{slot}")
        if earlier and all(earlier.node.key != one.key for one in node.walk()):
            earlier.job.drop()
        st.session_state[f"job:{slot}"] = _Asked(job, node, of)
        job = _after(job, job.submitted + QUICK_SECONDS)
        if (result := node.cached()) is None:
            raise _WaitingError(job, slot)
        return result

    return of.provided_by(provide)


def _still_wants(now: View, asked: _Asked) -> bool:
    if now.corpus_name != asked.view.corpus_name:
        return False
    if (now.settings, now.imports) == (asked.view.settings, asked.view.imports):
        return True
    return now.allows(asked.node.step) and now.node(asked.node.step).key == asked.node.key


def _after(job: Job, deadline: float) -> Job:
    """The job once it has ended, or at the deadline."""
    while job.is_active and time.time() < deadline:
        time.sleep(0.02)
        job = job.refreshed()
    return job


def patient(of: View) -> View:
    """A view that waits for the worker however long it takes, for a download, which cannot show progress."""

    def provide(node: Node) -> Step:
        while (result := node.cached()) is None:
            job = _after(Workspace().job_for(node, again=True), math.inf)
            if job.status != "done":
                raise CrawlscopeError(job.error or f"{job.title}: cancelled.")
        return result

    return of.provided_by(provide)
