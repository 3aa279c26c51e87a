"""Choosing an engine for each step, with the reason and the estimates on show."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psutil

from crawlscope.engines.config import EngineConfig, java_problem, pairs
from crawlscope.errors import EngineError, InputError
from crawlscope.progress import n_cores
from crawlscope.runs import costs
from crawlscope.runs.graph import Node
from crawlscope.runs.registry import STEPS

ASSUMED_CLUSTER_CORES = 16  # Until Spark has started and can be asked.


@dataclass
class Planned:
    node: Node
    cached: bool
    engine: str
    reason: str
    estimates: dict[str, float]
    megabytes: float = 0.0
    seconds: float | None = None

    def as_row(self) -> dict[str, Any]:
        return {
            "step": self.node.step.name,
            "title": self.node.step.title,
            "cached": self.cached,
            "engine": self.engine,
            "reason": self.reason,
            "local_estimate": self.estimates.get("local"),
            "spark_estimate": self.estimates.get("spark"),
            "seconds": self.seconds,
            "key": self.node.key,
            "inputs": [one.key for one in self.node.inputs.values()],
        }


def _spark_state(config: EngineConfig) -> tuple[bool, int]:
    """Whether Spark is warm, and its cores. Asking never starts it."""
    module = sys.modules.get("crawlscope.engines.spark")
    if module and (engine := module.current(config)):
        return True, engine.cores()
    stated = pairs(config.spark_conf, "a Spark option").get("spark.cores.max", "")
    return False, (int(stated) if stated.isdigit() else ASSUMED_CLUSTER_CORES) if config.is_cluster else n_cores()


def _choose(step: str, estimates: dict[str, float], too_large: bool, config: EngineConfig) -> tuple[str, str]:
    engine, reason = (config.pinned[step], "pinned") if step in config.pinned else (config.engine, "the engine in use")
    if engine == "auto":
        engine, reason = min(estimates, key=estimates.__getitem__), "estimated to be faster"
        if too_large and config.is_cluster:
            engine, reason = "spark", "too large for this machine"
    if engine == "spark" and (problem := java_problem()):
        return "local", problem
    return engine, reason


def plan(targets: Sequence[Node], config: EngineConfig) -> list[Planned]:
    """The targets and the steps that they still need, inputs first. A cached step's own inputs are left out."""
    if unknown := sorted(set(config.pinned) - set(STEPS)):
        raise InputError(f"There is no step {unknown[0]!r} to pin. The steps are: {', '.join(STEPS)}.")
    is_warm, spark_cores = _spark_state(config)
    entries: dict[str, Planned] = {}

    def visit(node: Node) -> None:
        nonlocal is_warm
        if node.key in entries:
            return
        if result := node.cached():
            entries[node.key] = Planned(node, True, result.engine, "cached", {}, seconds=result.seconds or None)
            return
        for earlier in node.inputs.values():
            visit(earlier)
        cost = node.step.cost(costs.sizes_of(node), node.settings)
        estimates = {
            "local": costs.seconds(cost, n_cores(), False),
            "spark": costs.seconds(cost, spark_cores, True) + (0 if is_warm else costs.SPARK_START_SECONDS),
        }
        engine, reason = _choose(node.step.name, estimates, cost.megabytes > _local_megabytes(), config)
        is_warm |= engine == "spark"
        entries[node.key] = Planned(node, False, engine, reason, estimates, cost.megabytes)

    for target in targets:
        visit(target)
    return list(entries.values())


def _local_megabytes() -> float:
    return psutil.virtual_memory().total * 0.8 / 1e6


def _executor_megabytes(config: EngineConfig) -> float:
    """What the operator allows Python on an executor. Without a stated limit, none is assumed."""
    stated = pairs(config.spark_conf, "a Spark option").get("spark.executor.pyspark.memory", "")
    size = re.fullmatch(r"(\d+)([mgt]?)b?", stated.lower())
    return int(size[1]) * {"g": 1024, "t": 1024**2}.get(size[2], 1) if size else float("inf")


def refuse_if_too_large(waiting: Sequence[Planned], config: EngineConfig) -> None:
    for entry in waiting:
        on_cluster = entry.engine == "spark" and config.is_cluster
        allowed = _executor_megabytes(config) if on_cluster else _local_megabytes()
        if entry.megabytes > allowed:
            raise EngineError(
                f"{entry.node.step.title} would need about {entry.megabytes / 1000:,.1f} GB in one task, and "
                f"{'an executor' if on_cluster else 'this machine'} can give {allowed / 1000:,.1f} GB. Work on a "
                "sample, raise the number of shards, or ask for fewer trees, topics or terms."
            )


def plan_as_dot(rows: Sequence[dict[str, Any]]) -> str:
    """A plan, from `Planned.as_row`, as a Graphviz graph."""
    lines = ['digraph { rankdir=LR; bgcolor=transparent; edge [color="#888888"]']
    lines.append('node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11, color="#888888"]')
    for row in rows:
        facts = "cached"
        if not row["cached"]:
            facts = f"{row['engine']}\\nlocal {row['local_estimate']:.1f} s, spark {row['spark_estimate']:.1f} s"
            facts += "" if row["seconds"] is None else f"\\ntook {row['seconds']:.1f} s"
        colour = "#e6e6e6" if row["cached"] else "#ffe2bf" if row["engine"] == "spark" else "#d3e3ff"
        lines.append(f'"{row["key"]}" [label="{row["title"]}\\n{facts}", fillcolor="{colour}"]')
        lines += [f'"{key}" -> "{row["key"]}"' for key in row["inputs"] if any(key == other["key"] for other in rows)]
    return "\n".join([*lines, "}"])
