"""The queue, each job's plan and log, and the choice of engine."""

from datetime import datetime
from functools import partial
from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.api import ENGINES, STEPS, AllSettings, Corpus, plan_as_dot
from crawlscope.ui import access, forms, state, waiting, widgets
from crawlscope.ui.text import plain


def show_plan(rows: list[dict[str, Any]], key: str) -> None:
    st.graphviz_chart(plan_as_dot(rows), width="stretch" if len(rows) > 9 else "content")
    widgets.table(pa.Table.from_pylist(rows).drop_columns(["step", "key", "inputs"]), key)


def configure(name: str) -> None:
    value = st.session_state[f"engine:{name}"]
    value = value.split("\n") if name == "spark_conf" else value
    changes: dict[str, Any] = {name: [one.strip() for one in value if "=" in one] if isinstance(value, list) else value}
    state.workspace().change_engine(**changes)


def saved(name: str, value: object) -> dict[str, Any]:
    st.session_state[f"engine:{name}"] = value
    return {"key": f"engine:{name}", "on_change": configure, "args": (name,)}


def one_step() -> None:
    """Any step's settings, figures and tables."""
    left, right = st.columns([1, 2], gap="large")
    with left:
        chosen = st.selectbox(
            "Step", list(STEPS), format_func=lambda name: STEPS[name].title, **state.addressed("step", "catalog", STEPS)
        )
        forms.settings(*(name for name in STEPS[chosen].setting_names() if name not in AllSettings.in_group("date")))
    with right, waiting.part("step", state.view()) as view:
        result = view.get(chosen)
        st.json(result.summary, expanded=1)
        if names := list(result.declared_tables()):
            name = st.selectbox("Table", names)
            widgets.table(result.first_rows(name, 200), "step", partial(result.table, name))


widgets.heading("Jobs", "What runs where, and why.")
config = state.workspace().engine()
with st.sidebar:
    st.selectbox(
        "Engine",
        ENGINES,
        help="Spark, this process, or whichever is estimated to be faster for each step. Results are the same.",
        **saved("engine", config.engine),
    )
    pins = list(dict.fromkeys([*config.pins, *(f"{step}={engine}" for step in STEPS for engine in ("local", "spark"))]))
    st.multiselect(
        "Pinned steps",
        pins,
        placeholder="None",
        select_all=False,
        help="Run a step on this engine, whatever the choice above.",
        **saved("pins", list(config.pins)),
    )
    if not access.on_network():  # Spark's options can run programs, so visitors never set them.
        st.text_input(
            "Cluster",
            placeholder="spark://host:7077",
            help="An existing Spark cluster. Empty runs Spark on this machine.",
            **saved("master", config.master),
        )
        st.text_area(
            "Spark options",
            placeholder="spark.executor.memory=2g",
            help="One NAME=VALUE on each line.",
            **saved("spark_conf", "\n".join(config.spark_conf)),
        )

tab = widgets.tabs("Queue", "Plan for the current settings", "One step")
if tab == "One step":
    one_step()
    st.stop()
if tab != "Queue":
    view = state.view()
    corpus = Corpus(view.corpus_name, engine=config, imports=view.imports)
    show_plan([entry.as_row() for entry in corpus.explain(**view.settings.changed())], "plan")
    st.caption("Estimates are rough, and in seconds. Here, Spark's first step includes its start.")
    st.stop()

jobs = {job.folder.name: job for job in state.workspace().jobs()}
if not jobs:
    st.info("No job has run yet.")
    st.stop()
for name, job in jobs.items():
    if job.is_active:
        waiting.watch(job, name)
rows = [
    {
        "at": f"{datetime.fromtimestamp(one.submitted):%Y-%m-%d %H:%M:%S}",
        "job": one.title,
        "corpus": one.corpus,
        "status": one.status,
        "seconds": one.seconds,
        "error": one.error,
    }
    for one in jobs.values()
]
widgets.table(pa.Table.from_pylist(rows), "jobs", most=5)
titles = {name: f"{row['at']} · {row['job']} · {row['status']}" for name, row in zip(jobs, rows, strict=True)}
job = jobs[
    st.selectbox(
        "Job",
        list(jobs),
        format_func=titles.__getitem__,
        **state.addressed("job", next(iter(jobs)), jobs),
    )
]
if job.error:
    st.error(plain(job.error))
if job.plan:
    show_plan(job.plan, "job-plan")
st.code("\n".join(line for _, line in job.log()[-200:]) or "Nothing was logged.", None)
