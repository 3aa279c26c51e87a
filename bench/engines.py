"""What Spark adds to each step, how well the planner chooses, and whole runs of the command line."""

import os
import subprocess
import sys
import tempfile

from bench import data
from bench.measure import Meter, apart, report
from crawlscope.api import Corpus
from crawlscope.engines.config import EngineConfig
from crawlscope.runs import costs
from crawlscope.worker import warming

Timings = dict[str, tuple[float, float]]  # Each step's estimate and its time.


def timed(corpus: Corpus, steps: tuple[str, ...], positive: str) -> Timings:
    """Build the steps, or all, from nothing and one at a time."""
    corpus.store.clear_results()
    found = {}
    for planned in corpus.explain(*steps, positive=positive):
        entry = corpus.compute(planned.node.step.name, positive=positive)[-1]
        if not entry.cached:
            found[entry.node.step.name] = entry.estimates[entry.engine], entry.seconds or 0.0
    return found


def step_times(engine: str) -> tuple[tuple[float, float], dict[str, Timings]]:
    """The estimate and time of a first step, with the engine's start, and then each step's median once all is warm."""
    data.corpus("sample").store.clear_results()
    with Meter() as start:
        (first,) = data.corpus("sample", engine).compute("pages")
    list(warming.steps(data.SCRATCH, EngineConfig(engine)))
    found: dict[str, Timings] = {}
    for name in ("sample", "webkb", "dmoz"):
        corpus, positive = data.corpus(name, engine), data.POSITIVE.get(name, "Shopping")
        runs = [timed(corpus, (), positive) for _ in range(3)]
        found[name] = {step: sorted((run[step] for run in runs), key=lambda pair: pair[1])[1] for step in runs[0]}
    return (first.estimates[engine], start.seconds), found


def overhead_and_estimates() -> None:
    (_, local), ((estimate, start), spark) = apart(step_times, "local"), apart(step_times, "spark")
    report("A first step on cold Spark", f"{start:.1f} s, estimated {estimate:.1f} s")
    for name, steps in local.items():
        times = {step: (seconds, spark[name][step][1]) for step, (_, seconds) in steps.items()}
        slow = [
            step
            for step, (own, theirs) in times.items()
            if theirs > (1.3 * own + 0.5 if step in ("forest", "topics") else own + 2)
        ]
        listed = ", ".join(f"{step} {own:.2f}/{theirs:.2f}" for step, (own, theirs) in times.items())
        report(f"Seconds in process/on Spark, {name}", f"{listed}; over the allowance: {slow}", not slow)
        judge_planner(name, steps, spark[name], start)


def judge_planner(name: str, local: Timings, spark: Timings, start: float) -> None:
    wrong = []
    for step, (estimate, own) in local.items():
        spark_estimate, theirs = spark[step]
        for wait, estimated_wait in ((0.0, 0.0), (start, costs.SPARK_START_SECONDS)):
            chosen = own if estimate <= spark_estimate + estimated_wait else theirs + wait
            if chosen > 1.3 * min(own, theirs + wait):
                wrong.append(step)
    report(f"Auto's choices, {name}, Spark cold and warm", f"30% slower than the other engine: {wrong}", not wrong)


def whole_run(name: str, cache: str) -> Meter:
    command = [
        sys.executable,
        "-m",
        "crawlscope",
        "run",
        data.path_of(name),
        "--positive",
        data.POSITIVE[name],
        "--engine",
        "spark",
    ]
    with tempfile.TemporaryDirectory() as workspace, Meter(every=0.5) as meter:
        subprocess.run(
            [*command, "--workspace", workspace],
            env=os.environ | {"NUMBA_CACHE_DIR": cache},
            capture_output=True,
            check=True,
        )
    return meter


def run() -> None:
    overhead_and_estimates()
    with tempfile.TemporaryDirectory() as cache:
        for name, when in (
            ("webkb", ", first ever, compiling the kernels"),
            ("webkb", ""),
            ("wikispeedia", ""),
            ("dmoz", ""),
        ):
            meter = apart(whole_run, name, cache)
            report(
                f"crawlscope run {name} --engine spark{when}",
                f"{meter.seconds:.0f} s, peak {meter.peak:,.0f} MB",
                meter.peak < 6_000,
            )
