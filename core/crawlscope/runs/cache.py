"""Keeping a corpus's cached results under a size limit, without taking any that are in use."""

import fcntl
import os
import time
import uuid
import weakref
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from crawlscope import results
from crawlscope.runs.graph import Node
from crawlscope.store.workspace import Store, folder_bytes

LEAST_DEFAULT_MB = 2_000
DEFAULT_TIMES_CONTENT = 3
_ABANDONED_SECONDS = 2 * 86_400


def _leases(store: Store) -> Path:
    return store.workspace / "locks" / f"{store.name}.in-use"


class Lease:
    """Protects results for as long as it lives.

    It lists them in a file that it keeps locked, so that the protection also ends if its process is killed.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._keys = store, set[str]()
        self._descriptor: int | None = None

    def hold(self, node: Node) -> None:
        """Protect a node's result and those that it is made from, and mark them as just used."""
        if folders := [folder for one in node.walk(self._keys) for folder in one.folders]:
            with suppress(PermissionError), self._store.locked("cache"):  # Nothing evicts from a read-only workspace.
                os.write(self._file(), "".join(f"{folder.name}\n" for folder in folders).encode())
                for folder in folders:
                    with suppress(FileNotFoundError):
                        os.utime(folder)

    def _file(self) -> int:
        if self._descriptor is None:
            path = _leases(self._store) / uuid.uuid4().hex
            path.parent.mkdir(exist_ok=True)
            self._descriptor = os.open(path, os.O_CREAT | os.O_WRONLY, 0o666)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            weakref.finalize(self, _release, path, self._descriptor)
        return self._descriptor


def _release(path: Path, descriptor: int) -> None:
    path.unlink(missing_ok=True)
    os.close(descriptor)


def _in_use(store: Store) -> set[str]:
    names = set()
    for path in _leases(store).glob("*"):
        with suppress(FileNotFoundError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()  # Its holder has died.
            except BlockingIOError:
                names |= set(file.read().split())
    return names


def limit_mb(store: Store) -> float:
    """The user's limit, or else one that holds several whole sets of the corpus's results."""
    content_mb = sum(pack.n_bytes for pack in store.readable().packs) / 1e6
    return store.notes().get("cache limit") or max(LEAST_DEFAULT_MB, round(DEFAULT_TIMES_CONTENT * content_mb))


@lru_cache(maxsize=1 << 16)
def _size(folder: Path) -> int:
    """A published result never changes."""
    return folder_bytes(folder)


def _last_uses(folders: Iterable[Path]) -> dict[Path, float]:
    found = {}
    for folder in folders:
        with suppress(FileNotFoundError):
            found[folder] = folder.stat().st_mtime
    return found


def trim(store: Store) -> None:
    """Remove the least recently used results until the rest fit, and what killed jobs left long ago."""
    drafts = _last_uses([*store.results.glob("draft-*"), *store.results.glob("removed-*")])
    for folder, used in drafts.items():
        if used < time.time() - _ABANDONED_SECONDS:
            results.remove(folder)
    finished = [folder for folder in store.results.glob("*-*") if not folder.name.startswith(("draft-", "removed-"))]
    excess = sum(map(_size, finished)) - limit_mb(store) * 1e6
    if excess <= 0:
        return
    with store.locked("cache"):
        in_use, last_uses = _in_use(store), _last_uses(finished)
        for folder in sorted(last_uses, key=last_uses.__getitem__):
            if excess > 0 and folder.name not in in_use:
                excess -= _size(folder)
                results.remove(folder)
