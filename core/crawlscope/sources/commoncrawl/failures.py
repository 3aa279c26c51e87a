"""When failed requests should end a crawl."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from crawlscope.errors import ServiceError
from crawlscope.progress import Progress
from crawlscope.sources.client import BlockedError

FAILURES_IN_A_ROW = 3
P = ParamSpec("P")
T = TypeVar("T")


class Failures:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._in_a_row = progress, 0

    def attempt(self, request: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """What the request gives, or None if it fails. The third failure in a row, or a block, is raised."""
        try:
            result = request(*args, **kwargs)
        except ServiceError as error:
            self._in_a_row += 1
            if self._in_a_row >= FAILURES_IN_A_ROW or isinstance(error, BlockedError):
                raise
            self._progress.say(str(error))
            return None
        self._in_a_row = 0
        return result
