"""A million pages and ten million links, and a tenth of that, on a standalone cluster with 2 GB executors."""

import tempfile
import threading
import time
from pathlib import Path

import psutil

from bench import data, engines
from bench.measure import apart, report
from cluster import standalone_cluster
from crawlscope.api import Corpus
from crawlscope.engines.config import EngineConfig
from crawlscope.progress import Progress
from crawlscope.runs import costs
from crawlscope.sources import files
from crawlscope.sources.options import ImportOptions
from crawlscope.store.importing import add_import

STEPS = ("features", "classifier", "topics", "links")
SIZES = (100_000, 1_000_000)
OPTIONS = ("spark.executor.memory=2g", "spark.cores.max=2", "spark.driver.memory=512m")


def load(n_pages: int) -> None:
    sources = files.sources_of(files.find_files([data.large_web(n_pages)]), ImportOptions())
    add_import(data.empty(f"web-{n_pages}").store, sources, Progress())


def drive(url: str, n_pages: int, workers: list[int]) -> tuple[engines.Timings, dict[str, float]]:
    """Each step's estimate and time, and the peak megabytes of the driver's two processes and of a Python worker."""
    config, peaks = (
        EngineConfig("spark", url, OPTIONS),
        dict.fromkeys(("Python driver", "Java driver", "Python task"), 0.0),
    )
    data.corpus("sample").store.clear_results()
    Corpus("sample", data.SCRATCH, config).compute(*STEPS, positive="Shopping", shards=2)

    def watch() -> None:
        own = psutil.Process()
        while True:
            try:
                tasks = [
                    one
                    for pid in workers
                    for one in psutil.Process(pid).children(recursive=True)
                    if "python" in one.name()
                ]
                for name, group in zip(peaks, ([own], own.children(), tasks), strict=True):
                    peaks[name] = max([peaks[name], *(one.memory_info().rss / 1e6 for one in group)])
            except psutil.Error:
                pass
            time.sleep(0.3)

    threading.Thread(target=watch, daemon=True).start()
    return engines.timed(Corpus(f"web-{n_pages}", data.SCRATCH, config), STEPS, "shopping"), peaks


def in_process(n_pages: int) -> engines.Timings:
    engines.timed(data.corpus("webkb"), STEPS, "course")
    return engines.timed(data.corpus(f"web-{n_pages}"), STEPS, "shopping")


def run() -> None:
    data.corpus("sample")
    found = []
    with tempfile.TemporaryDirectory() as folder, standalone_cluster(Path(folder), "2g") as (url, workers):
        for n_pages in SIZES:
            apart(load, n_pages)
            found.append(apart(drive, url, n_pages, [worker.pid for worker in workers]))
    (small, small_peaks), (large, large_peaks) = found
    local = apart(in_process, SIZES[1])
    engines.judge_planner("a million pages", local, large, costs.SPARK_START_SECONDS)
    for step, (_, seconds) in large.items():
        ratio = seconds / small[step][1]
        report(
            f"A million pages, {step}",
            f"{seconds:.1f} s ({local[step][1]:.1f} in process), {ratio:.1f} times a tenth",
            ratio <= 12,
        )
    for name, peak in large_peaks.items():
        holds = None if name == "Python task" else peak < 1.25 * small_peaks[name]
        report(f"Peak memory, {name}", f"{peak:,.0f} MB, against {small_peaks[name]:,.0f} MB for a tenth", holds)
