"""Running a plan: each step that is not cached, on its engine, published when it is whole."""

import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from crawlscope import results
from crawlscope.engines.config import EngineConfig
from crawlscope.engines.engine import Engine
from crawlscope.engines.local import LocalEngine
from crawlscope.errors import CrawlscopeError
from crawlscope.progress import Progress
from crawlscope.runs import cache, history, planner
from crawlscope.runs.graph import Node
from crawlscope.runs.planner import Planned
from crawlscope.steps import PackStep, PackTask, Step, Work
from crawlscope.store import damage

STEPS_AT_ONCE_ON_A_CLUSTER = 8


def _build_pack(step: type[PackStep], task: PackTask, engine: str) -> None:
    """`task.out` is where the result is to be published."""
    with results.drafting(task.out) as draft:
        started = time.perf_counter()
        built = step.build_pack(replace(task, out=draft))
        timed = replace(built, engine=engine, seconds=time.perf_counter() - started)
        results.publish(timed, task.out, [task.pack.written_by])


def finished(node: Node) -> Step:
    if (result := node.cached()) is None:
        raise CrawlscopeError(f"The result of {node.step.title!r} was cleared while it was in use. Run it again.")
    return result


def _inputs(node: Node) -> dict[str, Step]:
    return {name: finished(earlier) for name, earlier in node.inputs.items()}


def _build_packs(node: Node, engine: Engine, progress: Progress) -> None:
    assert issubclass(node.step, PackStep)
    inputs, calls = _inputs(node), []
    for pack in sorted(node.missing_packs(), key=lambda pack: -pack.n_bytes):
        folders = {name: result.packs[pack.id] for name, result in inputs.items() if pack.id in result.packs}
        calls.append((node.step, PackTask(pack, node.pack_folder(pack), node.declared, folders, progress), engine.name))
    engine.map(_build_pack, calls, progress, node.step.holds_gil)


def build(node: Node, engine: Engine, progress: Progress) -> None:
    """Build one step whose inputs are cached."""
    if issubclass(node.step, PackStep):
        _build_packs(node, engine, progress)
        return
    with results.drafting(node.folder) as draft:
        started = time.perf_counter()
        work = Work(draft, node.declared, _inputs(node), progress, node.snapshot, node.window, engine)
        built = node.step.build(work)
        shutil.rmtree(work.scratch, ignore_errors=True)
        node.store.snapshot(node.pinned.numbers)  # Raises if one of the imports has been undone meanwhile.
        timed = replace(built, engine=engine.name, seconds=time.perf_counter() - started)
        results.publish(timed, node.folder, node.imports_read)


def start_engine(name: str, config: EngineConfig, workspace: Path, progress: Progress) -> Engine:
    if name == "local":
        return LocalEngine(workspace)
    from crawlscope.engines import spark

    if spark.current(config) is None:
        progress.say("Starting Spark")
    engine = spark.start(config)
    engine.check_cluster(workspace, progress)
    return engine


def run(
    targets: Sequence[Node],
    config: EngineConfig,
    progress: Progress,
    report: Callable[[list[Planned]], None] = lambda _: None,
) -> list[Planned]:
    """Compute what the targets still need. `report` gets the plan at the start and after each step.

    If the cache is cleared meanwhile, the work starts again.
    """
    if not targets:
        return []
    store, pinned = targets[0].store, targets[0].pinned
    lease = cache.Lease(store)
    for target in targets:
        lease.hold(target)
    while True:
        store.snapshot(pinned.numbers)  # Raises if one of the imports has been undone.
        with results.drafting(store.results / "run") as witness:
            try:
                with damage.named(pinned):
                    plan = _run_once(targets, config, progress, report)
            except Exception:
                if not results.was_cleared(witness):
                    raise
            if not results.was_cleared(witness):
                cache.trim(store)
                return plan
        progress.check()


def _run_once(
    targets: Sequence[Node], config: EngineConfig, progress: Progress, report: Callable[[list[Planned]], None]
) -> list[Planned]:
    plan = planner.plan(targets, config)
    waiting = [entry for entry in plan if not entry.cached]
    planner.refuse_if_too_large(waiting, config)
    report(plan)
    futures: dict[str, Future[None]] = {}

    def execute(entry: Planned) -> None:
        for earlier in entry.node.inputs.values():
            if earlier.key in futures:
                futures[earlier.key].result()
        engine = start_engine(entry.engine, config, entry.node.store.workspace, progress)
        done = sum(one.estimates[one.engine] for one in waiting if one.seconds is not None)
        progress.say(
            f"{entry.node.step.title} ({entry.engine})", done / sum(one.estimates[one.engine] for one in waiting)
        )
        started = time.perf_counter()
        build(entry.node, engine, progress)
        entry.seconds = time.perf_counter() - started
        if entry.node.step.run_scores:
            history.record(entry.node, finished(entry.node))
        report(plan)

    if config.is_cluster:
        with ThreadPoolExecutor(STEPS_AT_ONCE_ON_A_CLUSTER) as pool:
            for entry in waiting:
                futures[entry.node.key] = pool.submit(execute, entry)
        for future in futures.values():
            future.result()
    else:
        for entry in waiting:
            execute(entry)
    return plan
