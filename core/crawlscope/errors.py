"""Errors meant for the user: each says what happened, with which value, and what to do next."""

import errno

OUT_OF_MEMORY = "The machine ran out of memory. Work on a sample, raise the number of shards, or use a Spark cluster."


class CrawlscopeError(Exception):
    """Base class of every error that is shown without a traceback."""


class InputError(CrawlscopeError):
    """A file, a setting or a name cannot be used."""


class MissingDataError(CrawlscopeError):
    """The corpus lacks what a step needs, such as text, labels or links."""


class DamagedError(CrawlscopeError):
    """A file of the corpus cannot be read."""


class EngineError(CrawlscopeError):
    """Spark could not start or died, or a step cannot fit in memory."""


class ServiceError(CrawlscopeError):
    """A remote service refused or failed. Progress is saved, and the same request carries on."""


class NotReadyError(CrawlscopeError):
    """A view that does not compute lacks a result."""


class CancelledError(CrawlscopeError):
    """The user stopped the job."""


def explain(error: BaseException) -> str | None:
    """The message for an error that the user can act on, or None for a fault of the program."""
    if isinstance(error, CrawlscopeError):
        return str(error)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(error):
        return "The disk is full. Nothing stored was changed. Free some space, or clear cached results, and try again."
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None
