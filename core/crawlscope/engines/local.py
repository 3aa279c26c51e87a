"""The in-process engine: threads for kernels, processes for plain Python, and DuckDB for queries."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from crawlscope import tables as parquet
from crawlscope.engines.cancelling import interrupting
from crawlscope.progress import Progress, n_cores
from crawlscope.results import part
from crawlscope.tables import Files

T = TypeVar("T")
TASKS_WORTH_PROCESSES = 24  # A process takes over a second to start, so fewer tasks end sooner in threads.


def _run(function: Callable[..., T], task: tuple[Any, ...], progress: Progress) -> T:
    progress.check()
    return function(*task)


def _gather(pool: Executor, function: Callable[..., T], tasks: Sequence[Any], progress: Progress) -> list[T]:
    futures = [pool.submit(_run, function, task, progress) for task in tasks]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def in_threads(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
    """Spread calls that release the GIL over this task's cores."""
    if len(tasks) == 1:
        return [function(*tasks[0])]
    with ThreadPoolExecutor(n_cores()) as pool:
        return _gather(pool, function, tasks, Progress())


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    return in_threads(lambda call: call(), [(call,) for call in calls])


@lru_cache(maxsize=4)
def _database(workspace: Path, n_threads: int) -> duckdb.DuckDBPyConnection:
    """Kept open, as opening one takes as long as a small query. It makes its folder only if it has to spill."""
    return parquet.connect(threads=n_threads, temp_directory=str(workspace / f"spill-{uuid.uuid4().hex}"))


@dataclass(frozen=True)
class LocalEngine:
    name = "local"
    workspace: Path

    def map(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], progress: Progress, holds_gil: bool = False
    ) -> list[T]:
        if holds_gil and len(tasks) >= TASKS_WORTH_PROCESSES and n_cores() > 1:
            from joblib.externals.loky import get_reusable_executor

            return _gather(get_reusable_executor(n_cores(), timeout=60), function, tasks, progress)
        return in_threads(_run, [(function, task, progress) for task in tasks])

    def query(self, sql: str, tables: dict[str, Files], out: Path, progress: Progress) -> None:
        with (
            parquet.replacing(part(out.parent, out.name)) as path,
            _database(self.workspace, n_cores()).cursor() as connection,
            interrupting(progress, connection.interrupt),
            parquet.memory_explained(),
        ):
            connection.execute(
                f"copy ({parquet.bind(connection, sql, tables)}) to {parquet.literal(str(path))} "
                f"(format parquet, row_group_size {parquet.ROW_GROUP_ROWS}, dictionary_size_limit 0)"
            )

    def slots(self) -> int:
        return 1
