"""The queue between the dashboard and its worker. All state is on disk, so a refresh or a second tab finds a job."""

import shutil
import subprocess
import sys
import threading
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from crawlscope import tables
from crawlscope.errors import CrawlscopeError
from crawlscope.tables import digest

ROWS_FILE = "rows.parquet"
JOBS_KEPT = 60
STOP_SECONDS = 30
ACTIVE = ("queued", "running")
_starting = threading.Lock()
_workers: dict[Path, "subprocess.Popen[bytes]"] = {}


@dataclass
class Job:
    """`action` names what the worker does, and `status` is queued, running, done, failed or cancelled."""

    folder: Path
    title: str
    corpus: str
    action: str
    arguments: dict[str, Any]
    submitted: float
    status: str = "queued"
    seconds: float = 0.0
    error: str = ""
    outcome: Any = None
    plan: list[dict[str, Any]] = field(default_factory=list)

    def save(self) -> None:
        tables.write_json({k: v for k, v in asdict(self).items() if k != "folder"}, self.folder / "job.json")

    def touches(self, corpus: str) -> bool:
        """Whether the job is that corpus's own, scores it, or keeps accepted pages in it."""
        return corpus in (self.corpus, self.arguments.get("name"), self.arguments.get("options", {}).get("into"))

    def cancel(self) -> None:
        (self.folder / "cancel").touch()

    def drop(self) -> None:
        """Cancel a job whose result is no longer wanted. Unlike one that the user cancelled, it may start again."""
        if (now := read(self.folder)) and now.is_active:
            (self.folder / "dropped").touch()
            self.cancel()

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    def refreshed(self) -> "Job":
        """The job as it stands now. If its worker has died, a fresh one is started."""
        ensure_worker(self.folder.parents[1])
        return read(self.folder) or replace(self, status="cancelled")

    def rows(self) -> pa.Table:
        """The table that the job gave, if it gives one."""
        return tables.read(self.folder / ROWS_FILE)

    def seconds_since_cancel(self) -> float:
        try:
            return time.time() - (self.folder / "cancel").stat().st_mtime
        except FileNotFoundError:
            return 0.0

    def log(self) -> list[tuple[float, str]]:
        """Each reported line, after the share of the work that was done by then."""
        path = self.folder / "log"
        lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
        return [(float(line[:5]), line[6:]) for line in lines]

    def state(self) -> tuple[float, str]:
        """How far the job is, and what it is doing."""
        if (self.folder / "cancel").exists():
            return 0.0, "cancelling"
        return (
            self.log()[-1] if self.log() else (0.0, "waiting for the worker" if self.status == "queued" else "starting")
        )


def read(folder: Path) -> Job | None:
    try:
        job = Job(folder, **tables.read_json(folder / "job.json"))
    except FileNotFoundError:
        return None
    if job.status == "queued" and (folder / "cancel").exists():
        job.status = "cancelled"
    return job


def listing(workspace: Path) -> list[Job]:
    """Newest first."""
    found = filter(None, map(read, workspace.glob("jobs/job-*")))
    return sorted(found, key=lambda job: -job.submitted)


def folder_for(workspace: Path, identity: Any) -> Path:
    return workspace / "jobs" / f"job-{digest(identity)}"


def submit(folder: Path, title: str, corpus: str, action: str, arguments: dict[str, Any]) -> Job:
    """Queue a job, unless the same one is already waiting or running."""
    workspace = folder.parents[1]
    (workspace / "jobs" / "queue").mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / "jobs" / "submit.lock"):
        if (job := read(folder)) is None or job.status not in ACTIVE:
            shutil.rmtree(folder, ignore_errors=True)
            job = Job(folder, title, corpus, action, arguments, time.time())
            job.save()
            (workspace / "jobs" / "queue" / folder.name).touch()
    ensure_worker(workspace)
    return job


def waiting(workspace: Path) -> list[Job]:
    """The jobs that the worker has yet to finish, oldest first."""
    found = filter(None, (read(workspace / "jobs" / mark.name) for mark in workspace.glob("jobs/queue/job-*")))
    return sorted(found, key=lambda job: job.submitted)


def finish(job: Job, status: str, error: str = "") -> None:
    if uploads := job.arguments.get("uploads"):  # A folder that is the job's to remove.
        shutil.rmtree(uploads, ignore_errors=True)
    with FileLock(job.folder.parent / "submit.lock"):
        job.status, job.error = status, error
        job.save()
        (job.folder.parent / "queue" / job.folder.name).unlink(missing_ok=True)


def stop_all(workspace: Path, corpus: str) -> None:
    """Cancel the jobs that read or fill a corpus, and wait until none of them runs."""

    def active() -> list[Job]:
        return [job for job in waiting(workspace) if job.status in ACTIVE and job.touches(corpus)]

    deadline = time.monotonic() + STOP_SECONDS
    while running := active():
        for job in running:
            job.cancel()
        if not _has_worker(workspace):
            return
        if time.monotonic() > deadline:
            raise CrawlscopeError(f"The job {running[0].title!r} is still stopping. Try again in a moment.")
        time.sleep(0.05)


def forget_old(workspace: Path) -> None:
    for job in listing(workspace)[JOBS_KEPT:]:
        if job.status not in ACTIVE:
            shutil.rmtree(job.folder, ignore_errors=True)


def worker_lock(workspace: Path) -> FileLock:
    (workspace / "jobs").mkdir(parents=True, exist_ok=True)
    return FileLock(workspace / "jobs" / "worker.lock")


def _has_worker(workspace: Path) -> bool:
    try:
        with worker_lock(workspace).acquire(timeout=0):
            return False
    except Timeout:
        return True


def ensure_worker(workspace: Path) -> None:
    """Start the workspace's worker unless one runs. It ends when this process does, as its input then closes."""
    with _starting:
        if workspace in _workers and _workers[workspace].poll() is None:
            return
        if _has_worker(workspace):
            return
        with (workspace / "jobs" / "worker.log").open("wb") as log:
            command = [sys.executable, "-m", "crawlscope.worker", str(workspace)]
            _workers[workspace] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )
