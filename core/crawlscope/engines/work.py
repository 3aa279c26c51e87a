"""What a step is given, and the two operations that every engine provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from crawlscope.progress import Progress
from crawlscope.results import Result
from crawlscope.settings import Settings
from crawlscope.store.as_of import Window
from crawlscope.store.snapshot import Pack, Snapshot
from crawlscope.tables import Files

T = TypeVar("T")
Summary = dict[str, Any]


class Engine(Protocol):
    name: str

    def map(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], progress: Progress, holds_gil: bool = False
    ) -> list[T]:
        """Call a pure function on each task's arguments. Tasks take paths and return only small values."""

    def query(self, sql: str, tables: dict[str, Files], out: Path, progress: Progress) -> None:
        """Run SQL in which `{name}` stands for a table, and write its rows, in order, as the parts of `out`."""

    def slots(self) -> int:
        """Into how many tasks a step should cut work that each task could also spread over its own threads."""


@dataclass(frozen=True)
class Job:
    """What a task may know. `settings` holds only the settings that the step declared."""

    out: Path
    settings: Settings
    inputs: dict[str, Result]
    progress: Progress


@dataclass(frozen=True)
class PackJob:
    """The task of a step that is cached for each pack. `inputs` are this pack's folders of earlier steps."""

    pack: Pack
    out: Path
    settings: Settings
    inputs: dict[str, Path]
    progress: Progress


@dataclass(frozen=True)
class Work(Job):
    """A step's view of the run."""

    snapshot: Snapshot
    window: Window
    engine: Engine

    @property
    def scratch(self) -> Path:
        """A folder that all tasks can reach, removed when the step ends."""
        return self.out / "scratch"

    def map(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], holds_gil: bool = False) -> list[T]:
        """Call `function(job, *task)` for each task."""
        job = Job(self.out, self.settings, self.inputs, self.progress)
        return self.engine.map(function, [(job, *task) for task in tasks], self.progress, holds_gil)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run one task, off the driver."""
        return self.map(function, [arguments])[0]

    def query(self, name: str, sql: str, **tables: Files) -> list[Path]:
        """Write a table of the result, or one under `scratch/`, and return its files."""
        self.engine.query(sql, tables, self.out / name, self.progress)
        return Result(self.out).files(name)
