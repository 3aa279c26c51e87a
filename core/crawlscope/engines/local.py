"""The in-process engine: threads for kernels, processes for plain Python, and DuckDB for queries."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from crawlscope import tables as parquet
from crawlscope.engines.cancelling import interrupting
from crawlscope.progress import Progress, n_cores
from crawlscope.results import part
from crawlscope.tables import Files

T = TypeVar("T")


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


class LocalEngine:
    name = "local"

    def map(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], progress: Progress, holds_gil: bool = False
    ) -> list[T]:
        if holds_gil and len(tasks) > 1 and n_cores() > 1:
            from joblib.externals.loky import get_reusable_executor

            return _gather(get_reusable_executor(n_cores(), timeout=60), function, tasks, progress)
        return in_threads(_run, [(function, task, progress) for task in tasks])

    def query(self, sql: str, tables: dict[str, Files], out: Path, progress: Progress) -> None:
        with (
            parquet.replacing(part(out.parent, out.name)) as path,
            parquet.connect(threads=n_cores(), temp_directory=str(out / ".spill")) as connection,
            interrupting(progress, connection.interrupt),
        ):
            connection.execute(
                f"copy ({parquet.bind(connection, sql, tables)}) to {parquet.literal(str(path))} "
                f"(format parquet, row_group_size {parquet.ROW_GROUP_ROWS}, dictionary_size_limit 0)"
            )

    def slots(self) -> int:
        return 1
