"""`python -m crawlscope.worker WORKSPACE` serves the queue until its standard input closes."""

import contextlib
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import psutil
from filelock import Timeout

from crawlscope.api import Corpus, Imported
from crawlscope.engines.config import EngineConfig, saved_config
from crawlscope.errors import CancelledError, explain
from crawlscope.progress import Progress
from crawlscope.runs import jobs
from crawlscope.runs.jobs import Job
from crawlscope.runs.planner import Planned
from crawlscope.worker import warming
from crawlscope.worker.actions import ACTIONS, COLLECTING

POLL_SECONDS, GRACE_SECONDS = 0.02, 1.5
DIED = "The worker stopped during this job, perhaps for lack of memory. A fresh one has started, so try again."


def _do(job: Job, workspace: Path) -> None:
    arguments, started = dict(job.arguments), time.perf_counter()
    arguments.pop("uploads", None)
    progress, steps = Progress(job.folder), dict[str, Planned]()

    def show(plan: list[Planned]) -> None:
        steps.update({entry.node.key: entry for entry in plan if not (entry.cached and entry.node.key in steps)})
        job.plan = [entry.as_row() for entry in steps.values()]
        job.save()

    def keep(imported: Imported) -> None:
        job.outcome = asdict(imported)
        job.save()

    status, message = "done", ""
    try:
        progress.check()
        job.status = "running"
        job.save()
        corpus = Corpus(job.corpus, workspace, saved_config(workspace), arguments.pop("imports", None), progress)
        corpus.on_plan, corpus.on_landed = show, keep
        job.outcome = ACTIONS[job.action](corpus, **arguments)
    except CancelledError:
        status = "cancelled"
    except Exception as error:
        traceback.print_exc()
        status, message = (
            "failed",
            explain(error) or f"Crawlscope itself failed: {error!r}. The trace is in jobs/worker.log.",
        )
    job.seconds = time.perf_counter() - started
    jobs.finish(job, status, message)


def _serve(workspace: Path, collecting: bool, idle: Iterator[None]) -> None:
    while True:
        waiting = jobs.waiting(workspace)
        if mine := [job for job in waiting if (job.action in COLLECTING) == collecting]:
            _do(mine[0], workspace)
        elif waiting or not _advance(idle):
            time.sleep(POLL_SECONDS)


def _advance(idle: Iterator[None]) -> bool:
    """Do a little of the idle work, if any is left. If it fails, a real job will meet the same cause and report it."""
    try:
        return next(idle, True) is None
    except Exception:
        traceback.print_exc()
        return False


def _warm(workspace: Path, config: EngineConfig) -> Iterator[None]:
    jobs.forget_old(workspace)
    yield from warming.steps(workspace, config)
    (workspace / "jobs" / "warm").touch()


def _overdue(workspace: Path) -> list[Job]:
    """The running jobs, if all were cancelled and have not stopped. A compiler or a library's solver cannot."""
    running = [job for job in jobs.waiting(workspace) if job.status == "running"]
    return running if all(job.seconds_since_cancel() > GRACE_SECONDS for job in running) else []


def main(workspace: Path) -> None:
    with contextlib.suppress(Timeout), jobs.worker_lock(workspace).acquire(timeout=1):
        (workspace / "jobs" / "warm").unlink(missing_ok=True)
        for job in jobs.waiting(workspace):
            if job.status == "running":
                jobs.finish(job, "failed", DIED)
        lines = [
            threading.Thread(target=_serve, args=(workspace, collecting, idle), daemon=True)
            for collecting, idle in ((True, iter(())), (False, _warm(workspace, saved_config(workspace))))
        ]
        lines.append(threading.Thread(target=os.read, args=(0, 1), daemon=True))
        for line in lines:
            line.start()
        while not (overdue := _overdue(workspace)) and all(line.is_alive() for line in lines):
            time.sleep(0.1)
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for job in overdue:
            jobs.finish(job, "cancelled")
        os._exit(0)  # Kernels cannot be interrupted, and nothing half done has been published.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
