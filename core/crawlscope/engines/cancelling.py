"""Passing a cancel on to work that cannot look for it by itself."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crawlscope.progress import Progress


@contextmanager
def interrupting(progress: Progress, interrupt: Callable[[], object]) -> Iterator[None]:
    """Call `interrupt` when the user cancels, and report the failure that follows as a cancel."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.1):
            if progress.cancelled:
                interrupt()

    progress.check()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except Exception:
        progress.check()
        raise
    finally:
        finished.set()
