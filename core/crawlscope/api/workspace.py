"""What all the corpora of a workspace share: the dashboard's jobs, its engine, and the directories that were read."""

import dataclasses
import tempfile
import uuid
from pathlib import Path
from typing import Any

from filelock import FileLock

from crawlscope.engines.config import EngineConfig, save_config, saved_config
from crawlscope.runs import jobs
from crawlscope.runs.graph import Node
from crawlscope.runs.jobs import Job
from crawlscope.sources.directory import Directory, known_directories
from crawlscope.store.workspace import DEFAULT_CORPUS, Store, corpus_names, workspace_folder


class Workspace:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = workspace_folder(folder)

    def corpus_names(self) -> list[str]:
        """The corpora that hold at least one import."""
        return corpus_names(self.folder)

    def last_changed(self) -> str:
        """The name of the corpus that was changed last."""
        names = self.corpus_names()
        return max(names, key=lambda name: Store(self.folder, name).folder.stat().st_mtime, default=DEFAULT_CORPUS)

    def directories(self) -> list[Directory]:
        """Those read before, the newest first."""
        return known_directories(self.folder)

    def engine(self) -> EngineConfig:
        """Where the dashboard's steps run."""
        return saved_config(self.folder)

    def change_engine(self, **changes: Any) -> None:
        """Save fields of `EngineConfig` for the dashboard."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "engine.lock"):
            save_config(self.folder, dataclasses.replace(self.engine(), **changes))

    def upload_folder(self) -> Path:
        """A new folder for uploaded files. A job that is given it as `uploads` removes it."""
        (self.folder / "uploads").mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self.folder / "uploads"))

    def start_worker(self) -> None:
        """Start the process that runs the jobs, unless one runs."""
        jobs.ensure_worker(self.folder)

    def jobs(self) -> list[Job]:
        """The newest first."""
        return jobs.listing(self.folder)

    def start_job(self, title: str, corpus: str, action: str, arguments: dict[str, Any]) -> Job:
        """Queue one of the worker's actions."""
        return jobs.submit(jobs.folder_for(self.folder, uuid.uuid4().hex), title, corpus, action, arguments)

    def job_for(self, node: Node, again: bool = False) -> Job:
        """The job that computes a result. One that failed or that the user cancelled is queued anew only `again`."""
        folder = jobs.folder_for(self.folder, [node.store.name, node.key])
        job = jobs.read(folder)
        if job is None or again or job.status == "done" or (folder / "dropped").exists():
            arguments = {"step": node.step.name, "settings": node.settings.changed(), "imports": node.pinned.numbers}
            return jobs.submit(folder, node.step.title, node.store.name, "compute", arguments)
        return job
