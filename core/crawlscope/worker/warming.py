"""Starting Spark and loading the kernels while the worker has nothing else to do."""

import os
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from crawlscope.api import Corpus
from crawlscope.engines.config import EngineConfig, java_problem
from crawlscope.engines.engine import Engine
from crawlscope.engines.local import LocalEngine
from crawlscope.progress import Progress, n_cores
from crawlscope.runs import runner
from crawlscope.runs.registry import MODELS, USUAL
from crawlscope.sources.sample import FASHION
from crawlscope.text.bag import Bag

_STEPS = [Bag.name, *(step.name for step in USUAL), *MODELS]


@cache
def _tiny(folder: Path) -> Corpus:
    corpus = Corpus(str(os.getpid()), folder, "local")
    corpus.add_sample(n_sites=13)
    return corpus


def _exercise(folder: Path, step: str) -> None:
    _tiny(folder).result(step, positive=FASHION, trees=2, topics=3, passes=4, shards=3 if step == Bag.name else None)


def steps(workspace: Path, config: EngineConfig) -> Iterator[None]:
    """Run the steps on a tiny corpus in each process that will get tasks. A job waits for one step at most."""
    folder = workspace / "jobs" / "warming"
    shutil.rmtree(folder, ignore_errors=True)
    engine: Engine = LocalEngine(workspace)
    if config.engine == "spark" and not java_problem():
        engine = runner.start_engine("spark", config, workspace, Progress())
        yield
        Corpus(_tiny(folder).store.name, folder, config).result("links", as_of="2025-06-01")
    for step in _STEPS:
        yield
        engine.map(_exercise, [(folder, step)] * (n_cores() if engine.name == "spark" else 1), Progress())
    shutil.rmtree(folder, ignore_errors=True)
