"""Extracting packs of HTML on the spare cores while an import is still reading."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from crawlscope.engines.config import EngineConfig, java_problem
from crawlscope.engines.local import LocalEngine
from crawlscope.progress import Progress, n_cores
from crawlscope.runs import runner
from crawlscope.runs.graph import Node
from crawlscope.runs.registry import AllSettings
from crawlscope.store.snapshot import Pack, Snapshot
from crawlscope.store.workspace import Store
from crawlscope.text.extraction import Extraction


@contextmanager
def extracting(store: Store, config: EngineConfig, progress: Progress) -> Iterator[Callable[[Pack], None]]:
    """Yields what to call with each full pack. A pack that fails here is left to the step itself."""
    node = Node(Extraction, AllSettings(), Snapshot(()), {}, store, Snapshot(()))
    pool, offered = ThreadPoolExecutor(max(1, n_cores() - 1)), dict[Pack, Future[None]]()

    def extract(packs: list[Pack]) -> None:
        on_spark = config.pinned.get("extract", config.engine) == "spark" and not java_problem()
        local = LocalEngine(store.workspace, is_busy=True)
        engine = runner.start_engine("spark", config, store.workspace, Progress()) if on_spark else local
        runner.build_packs(node, packs, engine, progress)

    def offer(pack: Pack) -> None:
        if pack.kind in Extraction.pack_kinds and n_cores() > 1 and not config.is_cluster:
            offered[pack] = pool.submit(extract, [pack])

    try:
        yield offer
    except BaseException:
        pool.shutdown(cancel_futures=True)
        for pack in offered:
            shutil.rmtree(node.pack_folder(pack), ignore_errors=True)
        raise
    with pool:
        if started := {pack.id for pack, future in offered.items() if not future.cancel()}:
            progress.say(node.step.title)  # The rest start now, so that no core waits for the packs under way.
            missing = replace(node, snapshot=Snapshot(store.snapshot().imports[-1:])).missing_packs()
            extract([pack for pack in missing if pack.id not in started])
