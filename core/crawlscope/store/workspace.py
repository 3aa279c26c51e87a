"""Workspaces and their corpora on disk."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from crawlscope import tables
from crawlscope.errors import DamagedError, InputError
from crawlscope.paths import local_path
from crawlscope.store import records
from crawlscope.store.snapshot import Snapshot

DEFAULT_CORPUS = "default"
IMPORT_ID = re.compile(r"\d{6,}-[0-9a-f]{12}")
_NAME = re.compile(r"\w[\w .+-]{0,79}")


def workspace_folder(given: str | Path | None = None) -> Path:
    """The folder named, else `CRAWLSCOPE_WORKSPACE`, else the checkout's `cache`, else the user's data folder."""
    if chosen := given or os.environ.get("CRAWLSCOPE_WORKSPACE"):
        return local_path(chosen).resolve()
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "app.py").exists() and (checkout / "cache").is_dir():
        return checkout / "cache"
    return platformdirs.user_data_path("crawlscope")


def corpus_names(workspace: Path) -> list[str]:
    """The corpora that hold at least one import."""
    folders = (path for path in workspace.glob("corpora/*/imports/*") if IMPORT_ID.fullmatch(path.name))
    return sorted({path.parents[1].name for path in folders if records.is_published(path)})


def folder_bytes(folder: Path) -> int:
    """Files that a running job removes meanwhile are passed over."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


@dataclass(frozen=True)
class Store:
    """One corpus's folder. Nothing is created until something is written."""

    workspace: Path
    name: str = DEFAULT_CORPUS

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name) or self.name.endswith((".", " ")):
            raise InputError(
                f"{self.name!r} cannot name a corpus. Use up to 80 letters, digits, spaces, dots, dashes or "
                "underscores, starting with a letter or a digit."
            )

    @property
    def folder(self) -> Path:
        return self.workspace / "corpora" / self.name

    @property
    def results(self) -> Path:
        return self.folder / "results"

    @contextmanager
    def locked(self, purpose: str = "imports") -> Iterator[None]:
        """Writers take turns. Readers need no lock, as files never change once published."""
        (self.workspace / "locks").mkdir(parents=True, exist_ok=True)
        with FileLock(self.workspace / "locks" / f"{self.name}.{purpose}"):
            yield

    def import_folders(self) -> dict[int, Path]:
        """Each import's folder by its number, those that were undone too. Stray files are passed over."""
        found = sorted(path for path in self.folder.glob("imports/*") if IMPORT_ID.fullmatch(path.name))
        return {int(path.name.partition("-")[0]): path for path in found}

    def _published(self) -> dict[int, Path]:
        return {number: path for number, path in self.import_folders().items() if records.is_published(path)}

    def import_ids(self) -> dict[int, str]:
        """Each import's number and id. No other import ever has that id, even in a later corpus of this name."""
        return {number: path.name for number, path in self._published().items()}

    def snapshot(self, pinned: Sequence[int] | None = None) -> Snapshot:
        """All imports, or those with the pinned numbers, oldest first."""
        folders = self._published()
        if lost := sorted(set(pinned or ()) - set(folders)):
            raise InputError(f"The corpus {self.name!r} has no import {lost[0]}. It may have been undone.")
        return Snapshot(tuple(records.read(path) for n, path in folders.items() if pinned is None or n in pinned))

    def readable(self) -> Snapshot:
        """The imports whose records are not damaged."""
        found = []
        for path in self._published().values():
            with suppress(DamagedError):
                found.append(records.read(path))
        return Snapshot(tuple(found))

    def notes(self) -> dict[str, Any]:
        """What the user typed: settings and topic names. Empty while their file is damaged."""
        return self._read_notes() or {}

    def _read_notes(self) -> dict[str, Any] | None:
        try:
            notes = tables.read_json(self.folder / "notes.json")
        except FileNotFoundError:
            return {}
        except ValueError:
            return None
        return notes if isinstance(notes, dict) and isinstance(notes.get("settings", {}), dict) else None

    def notes_problem(self) -> str:
        """What to tell the user if their notes cannot be read."""
        if self._read_notes() is not None:
            return ""
        return (
            f"{self.folder / 'notes.json'} is damaged, so saved settings and topic names are not shown. Mend or "
            "restore it, or change a setting to start afresh: the damaged file is then kept beside the new one."
        )

    def change_note(self, key: str, change: Callable[[Any], Any]) -> None:
        """Replace a note by what `change` makes of it, or of None. Writers take turns, so none loses another's edit."""
        path = self.folder / "notes.json"
        with self.locked("notes"):
            notes = self._read_notes()
            changed = change((notes or {}).get(key))
            if notes is None:
                path.rename(path.with_name(f"notes-damaged-{uuid.uuid4().hex[:8]}.json"))
            tables.write_json((notes or {}) | {key: changed}, path)

    def save_note(self, key: str, value: Any) -> None:
        self.change_note(key, lambda _: value)

    def clear_results(self) -> None:
        self._remove(self.results)

    def delete(self) -> None:
        if not self.folder.exists():
            raise InputError(f"There is no corpus {self.name!r} in {self.workspace}.")
        with self.locked():
            self._remove(self.folder)

    def _remove(self, folder: Path) -> None:
        if folder.exists():
            shutil.rmtree(folder.rename(self.workspace / f"removed-{uuid.uuid4().hex}"))
