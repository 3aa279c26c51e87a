"""Parsing in child processes whose time and memory are limited.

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
from collections import defaultdict, deque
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

# The children that no thread is using, by their parent's id, so that a fork starts children of its own.
_idle: dict[int, deque[subprocess.Popen[bytes]]] = defaultdict(deque)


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
    child = _free_child()
    assert child.stdin and child.stdout
    try:
        pickle.dump(batch, child.stdin)
        child.stdin.flush()
        answer = pickle.load(child.stdout)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        status = child.wait()
        _stop(child)
        if status not in _COSTLY_ENDS:
            raise ChildProcessError(f"The HTML parser's process ended with status {status}.") from None
        return None
    except BaseException:  # After an interruption, its answer would be taken for that of the next batch.
        _stop(child)
        raise
    _idle[os.getpid()].append(child)
    return answer


def _free_child() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (child := _idle[os.getpid()].pop()).poll() is not None:
            _stop(child)
        return child
    # The padding keeps glibc from handing memory back after each page, only to ask for it again.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_TOP_PAD_": str(16 << 20)}
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _stop(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), child:  # Leaving the block closes the pipes and waits.
        child.kill()


@atexit.register
def _stop_idle_children() -> None:
    for child in _idle.pop(os.getpid(), ()):
        _stop(child)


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
