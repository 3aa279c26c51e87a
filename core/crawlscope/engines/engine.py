"""The two operations that every engine provides."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from crawlscope.progress import Progress
from crawlscope.tables import Files

T = TypeVar("T")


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
