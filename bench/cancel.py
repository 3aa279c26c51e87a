"""How long the dashboard's worker takes to stop each long step."""

import time

import psutil

from bench import data
from bench.measure import apart, report
from crawlscope.engines.config import EngineConfig, save_config
from crawlscope.runs import jobs
from crawlscope.runs.registry import STEPS

LONG = {"counts": {}, "languages": {}, "forest": {"trees": 1_000}, "topics": {"topics": 200}, "linear": {}}
IDLE_PERCENT, GLANCE_SECONDS = 25, 0.2


def _wait_until_idle() -> None:
    """Until the worker and its tasks have stopped using the processor. The JVM compiles for itself at any time."""

    def used() -> dict[int, float]:
        own = {one.pid for one in psutil.Process().children(recursive=True)}
        found = [one.info for one in psutil.process_iter(["pid", "name", "cpu_times"]) if one.pid in own]
        return {one["pid"]: sum(one["cpu_times"][:2]) for one in found if one["name"] != "java"}

    while True:
        before = used()
        time.sleep(GLANCE_SECONDS)
        if sum(now - before.get(pid, now) for pid, now in used().items()) < GLANCE_SECONDS * IDLE_PERCENT / 100:
            return


def waits(engine: str) -> dict[str, float]:
    corpus, found = data.corpus("dmoz"), {}
    save_config(data.SCRATCH, EngineConfig(engine))
    (data.SCRATCH / "jobs" / "warm").unlink(missing_ok=True)
    jobs.ensure_worker(data.SCRATCH)
    while not (data.SCRATCH / "jobs" / "warm").exists():
        time.sleep(0.1)
    for step, settings in LONG.items():
        data.forget(corpus, step)
        folder = jobs.folder_for(data.SCRATCH, ["cancel", step])
        job = jobs.submit(folder, step, "dmoz", "compute", {"step": step, "settings": settings})
        while not any(STEPS[step].title in line for _, line in job.log()):
            time.sleep(0.01)
        time.sleep(0.3 if step == "counts" else 0.7)
        job.cancel()
        started = time.perf_counter()
        while (now := jobs.read(folder)) and now.status in jobs.ACTIVE:
            time.sleep(0.01)
        _wait_until_idle()
        found[step] = time.perf_counter() - started - GLANCE_SECONDS
    (data.SCRATCH / "engine.json").unlink()
    return found


def run() -> None:
    for engine in ("local", "spark"):
        found = apart(waits, engine, limit=600)
        listed = ", ".join(f"{step} {seconds:.1f} s" for step, seconds in found.items())
        report(f"From a cancel to the end of the work, dmoz, {engine}", listed, max(found.values()) <= 2)
