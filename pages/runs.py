"""Past runs: compare, reopen, reproduce or export one."""

import pyarrow as pa
import streamlit as st

from crawlscope.explore import storage
from crawlscope.explore.view import View
from crawlscope.runs import history
from crawlscope.runs.graph import Graph
from crawlscope.runs.history import Run
from crawlscope.settings import Settings
from crawlscope.ui import report, state, waiting, widgets
from crawlscope.ui.text import plain


def has_newer(run: Run) -> bool:
    """Whether the run would come out otherwise on all of today's imports."""
    store, settings = state.store(), Settings.restored(run.settings)
    then, now = (Graph(store, store.snapshot(numbers)).node(run.step, settings) for numbers in (run.imports, None))
    return then.key != now.key


def reopen(run: Run) -> None:
    state.store().save_note("imports", run.imports if has_newer(run) else None)
    state.save(**run.settings)
    state.go_to(run.step)


def actions(run: Run, side: str) -> None:
    store = state.store()
    st.code(run.command(store), "bash", wrap_lines=True)
    if lost := sorted(set(run.imports) - set(store.snapshot().numbers)):
        st.caption(f"Import {lost[0]} has been undone, so this run cannot be opened again.")
        return
    view = View(Graph(store, store.snapshot(run.imports)), Settings.restored(run.settings))
    buttons = st.container(horizontal=True)
    buttons.button("Reopen", key=f"reopen:{side}", on_click=reopen, args=(run,))
    if run.caveat:
        st.caption(run.caveat)
    elif waiting.need(*report.steps_for(view, run.step), view=view, keep_last=False, slot=side):
        buttons.download_button(
            "Download report",
            lambda: report.as_html(view, [run.step]),
            f"run-{run.id}.html",
            key=f"report:{side}",
            on_click="ignore",
        )


widgets.heading("Runs", "Every classifier and topic model of this corpus, with its settings, data and scores.")
for problem in history.problems(state.store()):
    st.warning(plain(problem))
runs = {run.id: run for run in history.past_runs(state.store())}
if not runs:
    st.info("There are no runs yet. Train a classifier or fit topics, and they are listed here.")
    st.stop()
rows = storage.runs(state.store())
widgets.table(rows.drop_columns("command"), "runs", lambda: rows, most=6)

st.subheader("Compare", anchor=False)
newest = next(iter(runs.values()))
earlier = next((run for run in runs.values() if run.step == newest.step and run is not newest), newest)
chosen, columns = [], st.columns(2, gap="large")
for column, side, start in zip(columns, "ab", (earlier, newest), strict=True):
    described = {run.id: f"{run.id} · {run.step} · {storage.settings_text(run)}" for run in runs.values()}
    chosen.append(
        runs[
            column.selectbox(
                f"Run {side.upper()}",
                list(runs),
                format_func=described.__getitem__,
                **state.addressed(side, start.id, runs),
            )
        ]
    )
widgets.table(pa.Table.from_pylist(storage.differences(*chosen)), "comparison")
for column, side, run in zip(st.columns(2, gap="large"), "ab", chosen, strict=True):
    with column:
        actions(run, side)
