"""The one HTTP client: one request at a time, paced, with back-off. Spark tasks never use it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import crawlscope
from crawlscope import tables
from crawlscope.errors import InputError, ServiceError
from crawlscope.progress import Progress
from crawlscope.sources import streams

if TYPE_CHECKING:
    import httpx  # It is slow to load, so only a `Client` loads it.

T = TypeVar("T")
TRIES = 6
BLOCKED_PAUSES = 110  # A 403 is waited out once, for this many pauses: a minute by default.
MAX_WAIT_SECONDS = 600  # A service that asks for a longer wait ends the run.
MAX_DOWNLOAD_BYTES = 4 << 30
RECHECKED_BYTES = 4 << 20  # A kept download up to this size, such as an error page, is checked at each use.
CARRY_ON = "Progress is saved, and the same request carries on from here."
_AFRESH = "Try again later, or check the address."


class BlockedError(ServiceError):
    """The service refuses this client, so no other request is worth trying."""


class _TryAgainError(Exception):
    pass


def _asked_seconds(retry_after: str) -> float:
    """The wait that a `Retry-After` header asks for, in seconds or as a date. 0 if it cannot be read."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return mktime_tz(date) - time.time() if date else 0
    except (ValueError, OverflowError):
        return 0


def gzip_problem(path: Path) -> str:
    """What is wrong with a file that should be gzip, if anything is."""
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return "it is not a gzip file"
    try:
        with streams.open_file(path) as stream:
            while stream.read(1 << 20):
                pass
    except InputError:
        return "it unpacks to more than the limit"
    return "it is cut off, damaged or empty" if stream.cut or not stream.head else ""


@contextmanager
def discarding_if_bad(download: Path, fault: type[Exception]) -> Iterator[None]:
    """Delete a kept download if reading it raises `fault`, so that the next try fetches it afresh."""
    try:
        yield
    except fault as error:
        download.unlink(missing_ok=True)
        raise ServiceError(
            f"The download {download.name} cannot be used, so it was discarded: {str(error).rstrip('.')}. {_AFRESH}"
        ) from None


class Client:
    def __init__(self, progress: Progress, pause: float = 0.5, contact: str = "") -> None:
        import httpx

        if not (contact.isascii() and contact.isprintable()):
            raise InputError(f"The contact must be a plain web or mail address; got {contact!r}.")
        agent = f"Crawlscope/{crawlscope.__version__}" + (f" (+{contact})" if contact else "")
        self._http = httpx.Client(
            headers={"User-Agent": agent, "Accept-Encoding": "identity"}, timeout=30, follow_redirects=True
        )
        self._progress, self._pause, self._free_at = progress, pause, 0.0
        self.requests = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def _get(self, url: str, headers: dict[str, str], read: Callable[["httpx.Response"], T]) -> T:
        import httpx

        was_refused, cause = False, ""
        for attempt in range(TRIES):
            self._progress.check()
            while (left := self._free_at - time.monotonic()) > 0:
                time.sleep(min(left, 0.2))
                self._progress.check()
            self.requests, self._free_at = self.requests + 1, time.monotonic() + self._pause
            pauses, asked_seconds = 2 ** (attempt + 1), 0.0
            try:
                with self._http.stream("GET", url, headers=headers) as reply:
                    if reply.is_success:
                        return read(reply)
                    cause = f"HTTP {reply.status_code}"
                    asked_seconds = _asked_seconds(reply.headers.get("Retry-After", ""))
            except (httpx.UnsupportedProtocol, httpx.InvalidURL):
                raise InputError(f"{url!r} is not an http or https address.") from None
            except (httpx.RequestError, _TryAgainError) as error:
                cause = str(error) or "the connection failed"
            if cause == "HTTP 403":
                if was_refused:
                    raise BlockedError(f"{url} refuses this client (HTTP 403). Wait some hours, or use a mirror.")
                was_refused, pauses = True, BLOCKED_PAUSES
            elif cause.startswith("HTTP 4") and cause != "HTTP 429":
                break
            if asked_seconds > MAX_WAIT_SECONDS:
                raise BlockedError(
                    f"{url} asks this client to wait {asked_seconds / 60:,.0f} minutes ({cause}). "
                    "Try again after that, or use a mirror."
                )
            backoff_seconds = pauses * self._pause if attempt + 1 < TRIES else 0
            if (wait_seconds := max(backoff_seconds, asked_seconds)) > 0:
                self._progress.say(f"Waiting {wait_seconds:.0f} s after: {cause}")
                self._free_at = max(self._free_at, time.monotonic() + wait_seconds)
        raise ServiceError(f"{url} could not be read: {cause.rstrip('.')}.")

    def read_range(self, url: str, offset: int, length: int, check: Callable[[bytes], str] = lambda _: "") -> bytes:
        """Exactly these bytes. `check` names what is wrong with them, if anything is."""

        def read(reply: "httpx.Response") -> bytes:
            if reply.status_code != 206:
                raise _TryAgainError("the server ignored the Range header")
            if not reply.headers.get("Content-Range", "").startswith(f"bytes {offset}-"):
                raise _TryAgainError("the server sent another range")
            body = b""
            for chunk in reply.iter_raw():
                if len(body := body + chunk) > length:
                    break
            if problem := f"the reply had {len(body):,} bytes, not {length:,}" if len(body) != length else check(body):
                raise _TryAgainError(problem)
            return body

        return self._get(url, {"Range": f"bytes={offset}-{offset + length - 1}"}, read)

    def download(self, url: str, path: Path, check: Callable[[Path], str] = gzip_problem) -> Path:
        """Save a whole file, unless it is there. It is kept only if `check` names nothing wrong with it."""
        if path.exists() and path.stat().st_size <= RECHECKED_BYTES and check(path):
            path.unlink()
        if not path.exists():
            with tables.replacing(path) as scratch:
                self._get(url, {}, lambda reply: self._save(reply, scratch, path.name))
                if problem := check(scratch):
                    raise ServiceError(f"The download of {url} was discarded, as {problem}. {_AFRESH}")
        return path

    def _save(self, reply: "httpx.Response", scratch: Path, name: str) -> None:
        size, reported = int(reply.headers.get("Content-Length", 0)), 0
        with scratch.open("wb") as file:
            for chunk in reply.iter_bytes(1 << 18):
                self._progress.check()
                file.write(chunk)
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise ServiceError(f"{reply.url} is over {MAX_DOWNLOAD_BYTES >> 30} GiB, the limit for a download.")
                if file.tell() > reported + (16 << 20):
                    reported = file.tell()
                    self._progress.say(f"Downloading {name}: {reported >> 20} MB", reported / size if size else 0)
