"""The Spark engine: one session for each process, on this machine or on a cluster.

If the program already has a session, that one is used as it is, and never stopped.
"""

import atexit
import contextlib
import os
import re
import shutil
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil
from pyspark import RDD, SparkContext
from pyspark.sql import SparkSession

import crawlscope
from crawlscope.engines.cancelling import interrupting
from crawlscope.engines.config import EngineConfig, java_problem, pairs
from crawlscope.errors import EngineError, explain
from crawlscope.progress import Progress, n_cores
from crawlscope.results import part
from crawlscope.tables import Files

T = TypeVar("T")
EXECUTOR_WAIT_SECONDS = 60
_lock = threading.RLock()
_current: "SparkEngine | None" = None
_own_jvm: Any = None  # The gateway to the Java process, if Crawlscope launched that.
_JOB_PROPERTIES = ("spark.jobGroup.id", "spark.job.description", "spark.job.interruptOnCancel")


def _options(config: EngineConfig) -> dict[str, str]:
    address = os.environ.get("SPARK_LOCAL_IP", "127.0.0.1")
    options = {
        "spark.master": config.master or f"local[{n_cores()}]",
        "spark.app.name": "Crawlscope",
        "spark.driver.host": address,
        "spark.driver.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.ui.retainedJobs": "20",
        "spark.ui.retainedStages": "20",
        "spark.sql.ui.retainedExecutions": "5",
        "spark.python.task.killTimeout": "200ms",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.warehouse.dir": str(Path(tempfile.gettempdir(), "crawlscope-warehouse")),
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
        "spark.sql.autoBroadcastJoinThreshold": "-1",  # A broadcast table would pass through the driver's memory.
        "spark.sql.files.maxPartitionBytes": "32m",
        "spark.hadoop.parquet.block.size": str(2 << 20),  # Small row groups keep look-ups quick.
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    }
    if not config.is_cluster:
        options["spark.driver.extraJavaOptions"] = "-XX:+UseParallelGC"
        options["spark.sql.autoBroadcastJoinThreshold"] = "64m"  # Packs are sized with bodies, which no query reads.
        options["spark.sql.shuffle.partitions"] = str(n_cores())
    return options | pairs(config.spark_conf, "a Spark option")


def _run_chunk(function: Callable[..., Any], chunk: list[tuple[int, tuple[Any, ...]]], progress: Progress) -> list[Any]:
    """Run tasks on an executor. An error meant for the user comes back as a value, so Spark does not retry it."""
    try:
        return [(number, progress.check() or function(*task)) for number, task in chunk]  # type: ignore[func-returns-value]
    except Exception as error:
        if explain(error) is None:
            raise
        return [(-1, error)]


def _new_session(config: EngineConfig) -> SparkSession:
    global _own_jvm
    if problem := java_problem():
        raise EngineError(f"{problem}. Install it, or use the local engine.")
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    options = _options(config)
    logging = f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"
    options["spark.driver.extraJavaOptions"] = f"{logging} {options.get('spark.driver.extraJavaOptions', '')}"
    launches_jvm = SparkContext._gateway is None
    try:
        return SparkSession.builder.config(map=dict(options)).getOrCreate()
    except Exception as error:
        raise EngineError(f"Spark could not start on {options['spark.master']}: {_cause(error)}") from None
    finally:
        if launches_jvm:
            _own_jvm = SparkContext._gateway


def _programs_session(config: EngineConfig) -> SparkSession:
    session = SparkSession.builder.getOrCreate()
    if config.master not in ("", session.sparkContext.master):
        raise EngineError(
            f"This program's Spark session runs on {session.sparkContext.master}, so Crawlscope cannot use "
            f"{config.master}. Stop that session first, or name no master."
        )
    return session


class SparkEngine:
    name = "spark"

    def __init__(self, config: EngineConfig) -> None:
        self.config = config
        self.is_borrowed = SparkContext._active_spark_context is not None
        self._checked: set[Path] = set()
        self._session = _programs_session(config) if self.is_borrowed else _new_session(config)
        self._context = self._session.sparkContext
        self._jvm_process = SparkContext._gateway.proc  # type: ignore[union-attr]

    @property
    def alive(self) -> bool:
        if self._jvm_process and self._jvm_process.poll() is not None:  # Under spark-submit there is no such child.
            return False
        try:
            return not self._context._jsc.sc().isStopped()
        except Exception:
            return False

    def cores(self) -> int:
        return max(1, self._context._jsc.sc().defaultParallelism())

    def slots(self) -> int:
        return self.cores() if self.config.is_cluster else 1

    def check_cluster(self, workspace: Path, progress: Progress) -> None:
        """Make sure that executors exist, see the workspace and run this version of Crawlscope."""
        if not self.config.is_cluster or workspace in self._checked:
            return
        deadline = time.monotonic() + EXECUTOR_WAIT_SECONDS
        while self._context._jsc.sc().getExecutorMemoryStatus().size() < 2:
            progress.check()
            if time.monotonic() > deadline or not self.alive:
                raise EngineError(
                    f"The cluster at {self.config.master} gave no executor in {EXECUTOR_WAIT_SECONDS} seconds. Check "
                    "that it has free cores and memory, and that SPARK_LOCAL_IP is an address its workers can reach."
                )
            time.sleep(0.1)
        workspace.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=workspace, prefix="probe-") as file, self._running(progress):
            marker = file.name

            def probe(_: int) -> tuple[str, bool, str]:  # Nested, so that it is sent whole and needs no Crawlscope.
                import importlib.util
                import socket

                found = importlib.util.find_spec("crawlscope")
                version = importlib.import_module("crawlscope").__version__ if found else "none"
                return socket.gethostname(), Path(marker).exists(), version

            answers = self._context.parallelize(range(self.cores() * 2), self.cores() * 2).map(probe).collect()
        check_answers(answers, workspace)
        self._checked.add(workspace)

    @contextlib.contextmanager
    def _running(self, progress: Progress) -> Iterator[None]:
        """Cancel Spark's jobs with ours, and turn its failures into messages."""
        group, before = uuid.uuid4().hex, {}
        try:
            before = {name: self._context.getLocalProperty(name) for name in _JOB_PROPERTIES}
            self._context.setJobGroup(group, "Crawlscope", interruptOnCancel=True)
            with interrupting(progress, lambda: self._context.cancelJobGroup(group)):
                yield
        except Exception as error:
            if explain(error) is not None:
                raise
            if not self.alive:
                raise EngineError(
                    "Spark's Java process died, perhaps for lack of memory. The next job starts a fresh one."
                ) from None
            raise EngineError(f"A Spark job failed: {_cause(error)}") from error
        finally:
            if self.is_borrowed and self.alive:
                for name, value in before.items():
                    self._context.setLocalProperty(name, value)  # type: ignore[arg-type]

    def _bind_python(self, rdd: RDD) -> None:
        """Have a local session's workers run this Python for our tasks, as the one on the PATH may lack Crawlscope."""
        if self.is_borrowed and re.fullmatch(r"local(\[.*\])?", str(self._context.master)):
            with _lock:
                theirs, self._context.pythonExec = self._context.pythonExec, sys.executable
                try:
                    rdd.id()  # Builds the Java side, which records the Python.
                finally:
                    self._context.pythonExec = theirs

    def map(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], progress: Progress, holds_gil: bool = False
    ) -> list[T]:
        if not tasks:
            return []
        with self._running(progress):
            n_chunks = min(len(tasks), self.cores() * (4 if self.config.is_cluster else 1))  # A task costs 0.1 s.
            chunks = [list(enumerate(tasks))[start::n_chunks] for start in range(n_chunks)]
            rdd = self._context.parallelize(chunks, n_chunks).flatMap(lambda one: _run_chunk(function, one, progress))
            self._bind_python(rdd)
            answers = dict(rdd.collect())
        if -1 in answers:
            raise answers[-1]
        return [answers[number] for number in range(len(tasks))]

    def query(self, sql: str, tables: dict[str, Files], out: Path, progress: Progress) -> None:
        written = out.with_name(f"{out.name}-unordered")
        views = {name: f"{name}_{uuid.uuid4().hex}" for name in tables}
        with self._running(progress):
            for name, files in tables.items():
                paths = ["file://" + re.sub(r"([\[\]{}*?\\])", r"\\\1", str(path)) for path in files]
                self._session.read.schema(_schema(files[0])).parquet(*paths).createOrReplaceTempView(views[name])
                sql = sql.replace(f"{{{name}}}", views[name])
            self._session.sql(sql).write.mode("overwrite").parquet(f"file://{written}")
            for view in views.values():
                self._session.catalog.dropTempView(view)
        out.mkdir(parents=True, exist_ok=True)
        for number, path in enumerate(sorted(written.glob("part-*.parquet"), key=lambda p: int(p.name.split("-")[1]))):
            path.rename(part(out.parent, out.name, number))
        shutil.rmtree(written)


def check_answers(answers: list[tuple[str, bool, str]], workspace: Path) -> None:
    for host, sees_workspace, version in answers:
        if version != crawlscope.__version__:
            raise EngineError(
                f"The executor on {host} has Crawlscope version {version}, and this machine has "
                f"{crawlscope.__version__}. Install the same version on every machine."
            )
        if not sees_workspace:
            raise EngineError(
                f"The executor on {host} cannot see the workspace {workspace}. "
                "On a cluster, it must be a folder that every machine has at the same path."
            )


def _schema(path: Path) -> Any:
    """A file's schema, read here because Spark would spend a job on it."""
    import pyarrow.parquet as pq
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(pq.read_schema(path))


def _cause(error: Exception) -> str:
    """The last line of a Java or Python trace that says what went wrong."""
    lines = [line.strip() for line in str(error).splitlines() if re.search(r"Error|Exception", line)]
    telling = [line for line in lines if not line.startswith(("at ", "raise ", "File "))]
    return (telling[-1] if telling else str(error).strip().partition("\n")[0])[:600]


def _end_own_jvm() -> None:
    """End the Java process that Crawlscope launched, with its Python workers, and drop PySpark's references to it."""
    global _own_jvm
    with contextlib.suppress(psutil.NoSuchProcess):
        jvm = psutil.Process(_own_jvm.proc.pid)
        for process in [*jvm.children(recursive=True), jvm]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    _own_jvm.proc.wait()
    _own_jvm.close()
    _own_jvm = SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
    SparkSession._instantiatedSession = SparkSession._activeSession = None


def current(config: EngineConfig) -> SparkEngine | None:
    """The running engine, if it is alive and serves this cluster with these options."""
    engine = _current
    same = engine and (engine.config.master, engine.config.spark_conf) == (config.master, config.spark_conf)
    return engine if engine and same and engine.alive else None


def start(config: EngineConfig) -> SparkEngine:
    """The running engine, or a fresh one if there is none, it died, or the options changed."""
    global _current
    with _lock:
        if (engine := current(config)) is None:
            stop()
            engine = _current = SparkEngine(config)
        return engine


@atexit.register
def stop() -> None:
    """Stop only what Crawlscope started. Its Java process stays while a session of the program lives in it."""
    global _current
    if _current is not None and _current.alive and not _current.is_borrowed:
        _current._session.stop()
    _current = None
    if _own_jvm is not None and _own_jvm.proc is not None:
        has_died = _own_jvm.proc.poll() is not None
        if has_died or SparkContext._active_spark_context is None:
            _end_own_jvm()
