"""The queue, each job's plan and log, and the choice of engine."""

import dataclasses
from datetime import datetime
from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.api import Corpus
from crawlscope.engines.config import ENGINES, save_config, saved_config
from crawlscope.runs import jobs, planner
from crawlscope.runs.steps import STEPS
from crawlscope.ui import access, state, waiting, widgets
from crawlscope.ui.text import plain


def show_plan(rows: list[dict[str, Any]], key: str) -> None:
    st.graphviz_chart(planner.as_dot(rows), width="stretch" if len(rows) > 9 else "content")
    widgets.table(pa.Table.from_pylist(rows).drop_columns(["step", "key", "inputs"]), key)


def configure(name: str) -> None:
    value = st.session_state[f"engine:{name}"]
    value = value.split("\n") if name == "spark_conf" else value
    changes: dict[str, Any] = {name: [one.strip() for one in value if "=" in one] if isinstance(value, list) else value}
    save_config(state.workspace(), dataclasses.replace(saved_config(state.workspace()), **changes))


def saved(name: str, value: object) -> dict[str, Any]:
    st.session_state[f"engine:{name}"] = value
    return {"key": f"engine:{name}", "on_change": configure, "args": (name,)}


widgets.heading("Jobs", "What runs where, and why.")
config = saved_config(state.workspace())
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

if widgets.tabs("Queue", "Plan for the current settings") != "Queue":
    corpus = Corpus(state.store().name, state.workspace(), config, state.pinned())
    show_plan([entry.as_row() for entry in corpus.explain(**state.view().settings.changed())], "plan")
    st.caption(
        "Estimates are in seconds. Here, Spark's first step includes its start; the worker may have that behind it."
    )
    st.stop()

tickets = {ticket.folder.name: ticket for ticket in jobs.listing(state.workspace())}
if not tickets:
    st.info("No job has run yet.")
    st.stop()
for name, ticket in tickets.items():
    if ticket.status in jobs.ACTIVE:
        waiting.watch(ticket, name)
rows = [
    {
        "at": f"{datetime.fromtimestamp(one.submitted):%Y-%m-%d %H:%M:%S}",
        "job": one.title,
        "corpus": one.corpus,
        "status": one.status,
        "seconds": one.seconds,
        "error": one.error,
    }
    for one in tickets.values()
]
widgets.table(pa.Table.from_pylist(rows), "jobs", most=5)
titles = {name: f"{row['at']} · {row['job']} · {row['status']}" for name, row in zip(tickets, rows, strict=True)}
ticket = tickets[
    st.selectbox(
        "Job", list(tickets), format_func=titles.__getitem__, **state.addressed("job", next(iter(tickets)), tickets)
    )
]
if ticket.error:
    st.error(plain(ticket.error))
if ticket.plan:
    show_plan(ticket.plan, "job-plan")
st.code("\n".join(line for _, line in ticket.log()[-200:]) or "Nothing was logged.", None)
