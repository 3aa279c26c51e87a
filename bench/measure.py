"""Timing work in a process of its own, with its memory."""

import contextlib
import multiprocessing
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import psutil


def megabytes(process: psutil.Process, shared_once: bool = False) -> float:
    """The memory of a process and all below it. Counting shared pages once is exact, and slower."""
    total = 0
    for one in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += one.memory_full_info().pss if shared_once else one.memory_info().rss
    return total / 1e6


@dataclass
class Meter:
    """`seconds` of the block, and `peak` memory during it, of which `rise` is above the level at its start."""

    seconds: float = 0.0
    peak: float = 0.0
    rise: float = 0.0
    facts: dict[str, Any] = field(default_factory=dict)
    finished: bool = True
    every: float = 0.05  # From half a second up, shared pages are counted once.

    def _level(self) -> float:
        return megabytes(psutil.Process(), self.every >= 0.5)

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(self.every):
            self.peak = max(self.peak, self._level())

    def __enter__(self) -> Self:
        self._start = self.peak = self._level()
        self._stop = threading.Event()
        threading.Thread(target=self._watch, args=(self._stop,), daemon=True).start()
        self.restart_clock()
        return self

    def restart_clock(self) -> None:
        """What came before counts for memory only."""
        self._began = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._began
        self._stop.set()
        del self._stop
        self.peak = max(self.peak, self._level())
        self.rise = self.peak - self._start

    def __str__(self) -> str:
        if not self.finished:
            return f"not done in {self.seconds:.0f} s"
        facts = "".join(
            f", {name} {value:.4g}" if isinstance(value, float) else f", {name} {value}"
            for name, value in self.facts.items()
        )
        return f"{self.seconds:.3g} s, {self.rise:,.0f} MB{facts}"


def best_of(times: int, work: Callable[[], object], before: Callable[[], object] = lambda: None) -> Meter:
    """The quickest of several runs, with the highest memory of any."""
    meters = []
    for _ in range(times):
        before()
        with Meter() as meter:
            work()
        meters.append(meter)
    best = min(meters, key=lambda one: one.seconds)
    best.rise = max(one.rise for one in meters)
    return best


def _child(pipe: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    warnings.simplefilter("ignore")
    try:
        pipe.send(function(*arguments))
    except BaseException:
        pipe.send(RuntimeError(traceback.format_exc()))
    time.sleep(60)


def apart(function: Callable[..., Any], *arguments: Any, limit: float = 3_600) -> Any:
    """Call a function in a new process. Past the limit, it is ended and an unfinished `Meter` comes back."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_child, args=(theirs, function, arguments))
    process.start()
    theirs.close()
    try:
        found = ours.recv() if ours.poll(limit) else Meter(limit, finished=False)
    finally:
        for one in [*psutil.Process(process.pid).children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                one.kill()
        process.join()
    if isinstance(found, RuntimeError):
        raise found
    return found


def report(what: str, figures: object, holds: bool | None = None) -> None:
    print(f"{'     ' if holds is None else 'holds' if holds else 'SHORT'}  {what}: {figures}", flush=True)


def compare(
    what: str, ours: Meter, peer_name: str, peer: Meter, goal: float | None = None, quality: bool = True
) -> None:
    ratio = peer.seconds / ours.seconds
    figures = f"{'' if peer.finished else 'over '}{ratio:.1f}x | ours {ours} | {peer_name} {peer}"
    report(what, figures, None if goal is None else ratio >= goal and quality)
