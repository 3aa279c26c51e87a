"""Past runs: compare, reopen, reproduce or export one."""

import streamlit as st

from crawlscope.api import Corpus, Run
from crawlscope.ui import report, state, waiting, widgets


def reopen(run: Run) -> None:
    state.corpus().reopen(run)
    state.go_to(run.step)


def actions(corpus: Corpus, run: Run, side: str) -> None:
    st.code(corpus.run_command(run), "bash", wrap_lines=True)
    if lost := sorted(set(run.imports) - set(corpus.import_ids())):
        st.caption(f"Import {lost[0]} has been undone, so this run cannot be opened again.")
        return
    buttons = st.container(horizontal=True)
    buttons.button("Reopen", key=f"reopen:{side}", on_click=reopen, args=(run,))
    if run.caveat:
        st.caption(run.caveat)
        return
    buttons.download_button(
        "Download report",
        lambda: report.as_html(waiting.patient(corpus.view_of(run)), [run.step]),
        f"run-{run.id}.html",
        key=f"report:{side}",
        on_click="ignore",
    )


widgets.heading("Runs", "Every classifier and topic model of this corpus, with its settings, data and scores.")
corpus = state.corpus()
runs = {run.id: run for run in corpus.runs()}
if not runs:
    st.info("There are no runs yet. Train a classifier or fit topics, and they are listed here.")
    st.stop()
rows = corpus.runs_table()
widgets.table(rows.drop_columns("command"), "runs", lambda: rows, most=6)

st.subheader("Compare", anchor=False)
newest = next(iter(runs.values()))
earlier = next((run for run in runs.values() if run.step == newest.step and run is not newest), newest)
chosen, columns = [], st.columns(2, gap="large")
for column, side, start in zip(columns, "ab", (earlier, newest), strict=True):
    described = {run.id: f"{run.id} · {run.step} · {run.settings_text}" for run in runs.values()}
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
widgets.table(corpus.compare_runs(*chosen), "comparison")
for column, side, run in zip(st.columns(2, gap="large"), "ab", chosen, strict=True):
    with column:
        actions(corpus, run, side)
