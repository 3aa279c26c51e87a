"""Progress reports and cancelling, through files, so that they reach across processes and machines."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from crawlscope.errors import CancelledError


@dataclass(frozen=True)
class Progress:
    """Where a job reports. `folder` is the job's folder, if it has one; `echo` also prints to standard error."""

    folder: Path | None = None
    echo: bool = False

    @property
    def cancelled(self) -> bool:
        return self.folder is not None and (self.folder / "cancel").exists()

    def check(self) -> None:
        """Raise if the user has cancelled. Long loops call this between batches."""
        if self.cancelled:
            raise CancelledError("Cancelled.")

    def say(self, message: str, fraction: float = 0.0) -> None:
        """Add a line to the job's log. The last line is its current state."""
        self.check()
        message = " ".join(message.split())
        if self.echo:
            print(message, file=sys.stderr, flush=True)
        if self.folder is not None:
            with (self.folder / "log").open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{min(fraction, 1.0):.3f} {message}\n")


def n_cores() -> int:
    """The threads that one task may use. Results never depend on it."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("CRAWLSCOPE_THREADS", allowed))
