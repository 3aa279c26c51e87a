"""Parsing in a child process whose time and memory are limited.

A few kilobytes of HTML can cost a parser minutes or gigabytes, in more ways than a look at the page could foresee.
This module is also the child's program, so it imports nothing that is slow to load.
"""

import atexit
import contextlib
import fcntl
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator

from selectolax.lexbor import SelectolaxError

from crawlscope.text import tree

MAX_CPU_SECONDS = 1.5  # A costly page is tried twice: with its neighbours, and alone.
MAX_MEMORY_BYTES = 600 << 20
MAX_MARKUP_BYTES = 64 << 20
MAX_GROWTH, FREE_MARKUP_BYTES = 10, 2 << 20  # Bytes of markup for each byte of the page, and on top of those.

_BATCH_BYTES = 1 << 20
_OUT_OF_MEMORY = 3
# How a child ends at a limit. Lexbor does not check every allocation.
_COSTLY_ENDS = (-signal.SIGPROF, _OUT_OF_MEMORY, -signal.SIGSEGV)

Page = tuple[bytes, tuple[str, ...]]  # The arguments of `tree.rewrite`,
Rewritten = tuple[bytes, str]  # and what it returns.

_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}  # By the parent's id, so that a fork starts a child of its own.


def rewrite_all(pages: Iterable[Page]) -> Iterator[Rewritten | None]:
    """`tree.rewrite` of each page, or None if that would pass a limit."""
    for batch in _batches(pages):
        if together := _ask(batch):
            yield from together
        elif len(batch) == 1:
            yield None
        else:
            for page in batch:
                alone = _ask([page])
                yield alone[0] if alone else None


def _batches(pages: Iterable[Page]) -> Iterator[list[Page]]:
    batch: list[Page] = []
    n_bytes = 0
    for page in pages:
        if batch and n_bytes + len(page[0]) > _BATCH_BYTES:
            yield batch
            batch, n_bytes = [], 0
        batch.append(page)
        n_bytes += len(page[0])
    if batch:
        yield batch


def _ask(batch: list[Page]) -> list[Rewritten] | None:
    with _lock:
        child = _running_child()
        assert child.stdin and child.stdout
        try:
            pickle.dump(batch, child.stdin)
            child.stdin.flush()
            return pickle.load(child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            status = child.wait()
        except BaseException:  # After an interruption, its answer would be taken for that of the next batch.
            _stop_child()
            raise
        _stop_child()
    if status not in _COSTLY_ENDS:
        raise ChildProcessError(f"The HTML parser's process ended with status {status}.")
    return None


def _running_child() -> subprocess.Popen[bytes]:
    child = _children.get(os.getpid())
    if child is None or child.poll() is not None:
        _stop_child()
        # The padding keeps glibc from handing memory back after each page, only to ask for it again.
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_TOP_PAD_": str(16 << 20)}
        command = [sys.executable, "-P", "-m", __name__]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        _children[os.getpid()] = child
    return child


@atexit.register
def _stop_child() -> None:
    if child := _children.pop(os.getpid(), None):
        with contextlib.suppress(BrokenPipeError), child:  # Leaving the block closes the pipes and waits.
            child.kill()


def _rewrite_within_limits(batch: list[Page]) -> list[Rewritten]:
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)  # Its signal ends the process, even inside Lexbor.
    rewritten = [tree.rewrite(page, tags) for page, tags in batch]
    signal.setitimer(signal.ITIMER_PROF, 0)
    most_bytes = MAX_GROWTH * sum(len(page) for page, _ in batch) + FREE_MARKUP_BYTES
    if sum(len(markup) for markup, _ in rewritten) > min(most_bytes, MAX_MARKUP_BYTES):
        raise MemoryError
    return rewritten


def _serve() -> None:
    """Answer batches until the parent closes the pipe or ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # A lower limit is in force, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    if sys.platform == "linux":
        for pipe in (sys.stdin, sys.stdout):
            with contextlib.suppress(OSError):  # Wide pipes only save time.
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _BATCH_BYTES)
    while True:
        try:
            pickle.dump(_rewrite_within_limits(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        except EOFError:
            return
        except (MemoryError, SelectolaxError):
            os._exit(_OUT_OF_MEMORY)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
