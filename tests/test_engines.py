import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from cluster import kill_tree, standalone_cluster
from crawlscope import tables
from crawlscope.api import Corpus
from crawlscope.engines import config
from crawlscope.engines.config import EngineConfig
from crawlscope.engines.local import LocalEngine
from crawlscope.errors import CancelledError, EngineError, InputError
from crawlscope.progress import Progress
from crawlscope.runs import jobs, planner, runner
from crawlscope.sources.sample import DATES, FASHION

STEPS = (
    "catalog",
    "vocabulary",
    "features",
    "forest",
    "linear",
    "classifier",
    "topics",
    "topic_profile",
    "clusters",
    "links",
    "ranks",
    "changes",
)
SETTINGS = {"positive": FASHION, "trees": 20, "topics": 6, "since": DATES[0]}


def answers(corpus, steps=STEPS, **settings):
    """Every table of every step."""
    results = {step: corpus.result(step, **SETTINGS | settings) for step in steps}
    return {
        (step, folder.name): tables.read(sorted(folder.iterdir())).to_pylist()
        for step, result in results.items()
        for folder in result.folder.iterdir()
        if folder.is_dir()
    }


@pytest.mark.parametrize("shards", [1, 3])
def test_both_engines_give_the_same_answers(small_sample, java, shards):
    local = answers(small_sample, shards=shards)
    small_sample.store.clear_results()
    on_spark = Corpus(workspace=small_sample.store.workspace, engine="spark")
    assert answers(on_spark, shards=shards) == local
    assert {on_spark.result(step, **SETTINGS, shards=shards).engine for step in STEPS} == {"spark"}


def test_a_workspace_may_have_any_name(tmp_path, data, engine):
    corpus = Corpus("a b", tmp_path / "it's [a] {work} 100% é*", engine)
    assert corpus.add(data / "lab3/short").links == 40


def engines_of(corpus, *steps, **given):
    corpus.config = EngineConfig(**given)
    return {entry.node.step.name: (entry.engine, entry.reason) for entry in corpus.explain(*steps)}


def test_auto_sends_only_large_steps_to_a_cluster_and_a_pin_wins(small_sample, java, monkeypatch):
    assert {engine for engine, _ in engines_of(small_sample).values()} == {"local"}
    assert engines_of(small_sample, "bag", pins=("bag=spark",))["bag"] == ("spark", "pinned")
    with pytest.raises(InputError, match="no step 'bags' to pin"):
        engines_of(small_sample, pins=("bags=spark",))
    small_sample.store.clear_results()
    huge = planner.costs.Sizes(
        html=50_000, text=0, captures=0.01, pages=0.01, pairs=1, links=0, shards=1, packs=2_000, classes=2
    )
    monkeypatch.setattr(planner.costs, "sizes_of", lambda _: huge)
    chosen = engines_of(small_sample, "bag", master="spark://127.0.0.1:1", spark_conf=("spark.cores.max=999",))
    assert (chosen["extract"][0], chosen["selection"][0]) == ("spark", "local")


def test_without_java_the_local_engine_serves_and_says_why(small_sample, tmp_path):
    command = [
        sys.executable,
        "-m",
        "crawlscope",
        "labels",
        "--engine",
        "spark",
        "--workspace",
        small_sample.store.workspace,
    ]
    result = subprocess.run(
        command, env=os.environ | {"JAVA_HOME": str(tmp_path)}, capture_output=True, text=True, check=True
    )
    assert "Spark needs Java 17 or newer" in result.stderr and FASHION in result.stdout


def test_a_step_that_cannot_fit_is_refused_before_anything_runs(small_sample, monkeypatch):
    monkeypatch.setattr(planner, "_local_megabytes", lambda: 1_000)
    with pytest.raises(EngineError, match=r"Topics would need about .* GB.*fewer"):
        small_sample.topics(topics=500, topic_terms=500_000)
    assert small_sample.view().peek("pages") is None


def test_a_cancel_stops_a_fit_and_publishes_nothing(small_sample, engine, tmp_path):
    small_sample.compute("bag", "vocabulary", "stop_terms")
    corpus = Corpus(workspace=small_sample.store.workspace, engine=engine, progress=Progress(tmp_path))
    corpus.on_plan = lambda _: threading.Timer(0.5, (tmp_path / "cancel").touch).start()
    with pytest.raises(CancelledError):
        corpus.topics(topics=500, passes=2_000)
    assert not list(corpus.store.results.glob("topics-*"))


def test_after_the_jvm_dies_the_next_job_starts_a_fresh_one(small_sample, java):
    spark = runner.start_engine("spark", EngineConfig("spark"), small_sample.store.workspace, Progress())
    (jvm,) = [child for child in psutil.Process().children() if child.name() == "java"]
    with pytest.raises(EngineError, match="Java process died"):
        spark.map(os.kill, [(jvm.pid, 9)], Progress())
    assert Corpus(workspace=small_sample.store.workspace, engine="spark").result("labels").engine == "spark"


@pytest.mark.parametrize(
    ("answer", "message"),
    [(("far", True, "0.0"), "far has Crawlscope version 0.0"), (("far", False, None), "far cannot see the workspace")],
)
def test_an_executor_that_cannot_serve_is_named(answer, message):
    import crawlscope
    from crawlscope.engines.spark import check_answers

    with pytest.raises(EngineError, match=message):
        check_answers([(*answer[:2], answer[2] or crawlscope.__version__)], Path("/shared"))


def test_a_cluster_that_loses_a_worker_gives_the_local_answer(small_sample, java, tmp_path):
    steps, settings = ("vocabulary", "forest", "classifier", "topics", "links"), {"shards": 2, "trees": 400}
    local = answers(small_sample, steps, **settings)
    small_sample.store.clear_results()
    flags = [f"--{name}={value}" for name, value in (SETTINGS | settings).items()]
    with standalone_cluster(tmp_path) as (url, workers):
        command = [
            sys.executable,
            "-m",
            "crawlscope",
            "explain",
            *steps,
            "--run",
            "--json",
            *flags,
            "--engine",
            "spark",
            "--master",
            url,
        ]
        with subprocess.Popen(
            [*command, "--workspace", small_sample.store.workspace],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as driver:
            assert any("Random forest" in line for line in driver.stderr)
            assert all(psutil.Process(worker.pid).children() for worker in workers)
            time.sleep(0.3)
            kill_tree(workers[0])
            plan = json.loads(driver.communicate()[0])
    assert {row["engine"] for row in plan} == {"spark"}
    assert all(entry.cached for entry in small_sample.explain(*steps, **SETTINGS | settings))
    assert answers(small_sample, steps, **settings) == local


def test_the_dashboards_default_engine_is_spark(tmp_path):
    assert config.saved_config(tmp_path).engine == "spark"
    config.save_config(tmp_path, EngineConfig("auto", pins=("bag=local",)))
    assert (
        config.saved_config(tmp_path).pinned == {"bag": "local"}
        and tables.read_json(tmp_path / "engine.json")["engine"] == "auto"
    )


def test_a_cancel_ends_even_work_that_cannot_look_for_it(small_sample, tmp_path, monkeypatch):
    workspace = small_sample.store.workspace
    config.save_config(workspace, EngineConfig("local"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))  # So the job starts by compiling.
    folder = jobs.folder_for(workspace, "stuck")
    job = jobs.submit(folder, "Terms", "default", "compute", {"step": "counts", "settings": {}})
    while not job.log():
        time.sleep(0.05)
    time.sleep(0.5)
    job.cancel()
    jobs._workers[workspace].wait(60)
    assert jobs.read(folder).status == "cancelled" and not jobs.waiting(workspace)


OWN_SESSION = """
import sys
from pyspark.sql import SparkSession
from crawlscope.api import Corpus
from crawlscope.engines import spark
from crawlscope.engines.config import EngineConfig

corpus = Corpus(workspace=sys.argv[1], engine="spark")
if sys.argv[2] == "after ours":
    corpus.result("labels")
    SparkSession.builder.getOrCreate().stop()
session = SparkSession.builder.master("local[1]").appName("Theirs").config("spark.ui.enabled", False).getOrCreate()
session.sparkContext.setJobGroup("their group", "")
before = dict(session.conf.getAll)
assert len(corpus.terms()) and corpus.result("vocabulary").engine == "spark"
Corpus(workspace=sys.argv[1], engine=EngineConfig("spark", spark_conf=("spark.app.name=Ours",))).terms(min_sites=2)
spark.stop()
assert dict(session.conf.getAll) == before
assert session.sparkContext.getLocalProperty("spark.jobGroup.id") == "their group"
print(session.range(7).count())
"""


@pytest.mark.parametrize("when", ["first", "after ours"])
def test_a_programs_own_session_is_used_and_left_as_it_was(small_sample, java, when):
    environment = {name: value for name, value in os.environ.items() if name != "PYSPARK_PYTHON"}
    command = [sys.executable, "-c", OWN_SESSION, small_sample.store.workspace, when]
    result = subprocess.run(
        command, env=environment | {"SPARK_LOCAL_IP": "127.0.0.1"}, capture_output=True, text=True, check=False
    )
    assert result.stdout == "7\n", result.stderr


def test_processes_give_the_same_answers_as_threads(small_sample, monkeypatch):
    in_threads = answers(small_sample, ("catalog", "links"))
    small_sample.clear_cache()
    monkeypatch.setenv("CRAWLSCOPE_THREADS", "2")
    monkeypatch.setattr("crawlscope.engines.local.TASKS_WORTH_PROCESSES", 1)
    assert answers(small_sample, ("catalog", "links")) == in_threads
    assert LocalEngine(small_sample.store.workspace).map(os.getpid, [()], Progress(), holds_gil=True) != [os.getpid()]


def test_a_step_that_is_too_large_goes_to_spark_only_if_that_is_a_cluster(monkeypatch):
    monkeypatch.setattr(planner, "java_problem", lambda: "")
    configs = EngineConfig("auto"), EngineConfig("auto", "spark://127.0.0.1:1")
    assert [planner._choose("bag", {"local": 1, "spark": 9}, True, one)[0] for one in configs] == ["local", "spark"]
