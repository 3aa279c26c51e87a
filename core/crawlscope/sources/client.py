"""The one HTTP client: one request at a time, paced, with back-off. Spark tasks never use it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

import httpx

import crawlscope
from crawlscope import tables
from crawlscope.errors import InputError, ServiceError
from crawlscope.progress import Progress

T = TypeVar("T")
TRIES = 6
BLOCKED_PAUSES = 110  # A 403 is waited out once, for this many pauses: a minute by default.
MAX_DOWNLOAD_BYTES = 4 << 30
CARRY_ON = "Progress is saved, and the same request carries on from here."


class BlockedError(ServiceError):
    """The service refuses this client, so no other request is worth trying."""


class _TryAgainError(Exception):
    pass


class Client:
    def __init__(self, progress: Progress, pause: float = 0.5, contact: str = "") -> None:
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

    def _get(self, url: str, headers: dict[str, str], read: Callable[[httpx.Response], T]) -> T:
        was_refused, cause = False, ""
        for attempt in range(TRIES):
            self._progress.check()
            while (left := self._free_at - time.monotonic()) > 0:
                time.sleep(min(left, 0.2))
                self._progress.check()
            self.requests, self._free_at = self.requests + 1, time.monotonic() + self._pause
            pauses = 2 ** (attempt + 1)
            try:
                with self._http.stream("GET", url, headers=headers) as reply:
                    if reply.is_success:
                        return read(reply)
                    cause = f"HTTP {reply.status_code}"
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
            if attempt + 1 < TRIES:
                self._progress.say(f"Waiting {pauses * self._pause:.0f} s after: {cause}")
                self._free_at = time.monotonic() + pauses * self._pause
        raise ServiceError(f"{url} could not be read: {cause.rstrip('.')}.")

    def read_range(self, url: str, offset: int, length: int, check: Callable[[bytes], str] = lambda _: "") -> bytes:
        """Exactly these bytes. `check` names what is wrong with them, if anything is."""

        def read(reply: httpx.Response) -> bytes:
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

    def download(self, url: str, path: Path) -> Path:
        """Save a whole file, unless it is there. A part of a file is never left under its name."""

        def read(reply: httpx.Response) -> None:
            size, reported = int(reply.headers.get("Content-Length", 0)), 0
            with tables.replacing(path) as scratch, scratch.open("wb") as file:
                for chunk in reply.iter_bytes(1 << 18):
                    self._progress.check()
                    if file.write(chunk) and file.tell() > MAX_DOWNLOAD_BYTES:
                        raise ServiceError(f"{url} is over {MAX_DOWNLOAD_BYTES >> 30} GiB, the limit for a download.")
                    if file.tell() > reported + (16 << 20):
                        reported = file.tell()
                        self._progress.say(
                            f"Downloading {path.name}: {reported >> 20} MB", reported / size if size else 0
                        )

        if not path.exists():
            self._get(url, {}, read)
        return path
