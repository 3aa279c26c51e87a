"""Workspaces and their corpora on disk."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.store.schema import FORMAT_VERSION
from crawlscope.store.snapshot import Import, Pack, Snapshot

DEFAULT_CORPUS = "default"
IMPORT_ID = re.compile(r"\d{6,}-[0-9a-f]{12}")
_NAME = re.compile(r"\w[\w .+-]{0,79}")


def workspace_folder(given: str | Path | None = None) -> Path:
    """The folder named, else `CRAWLSCOPE_WORKSPACE`, else the checkout's `cache`, else the user's data folder."""
    if chosen := given or os.environ.get("CRAWLSCOPE_WORKSPACE"):
        return Path(chosen).expanduser().resolve()
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "app.py").exists() and (checkout / "cache").is_dir():
        return checkout / "cache"
    return platformdirs.user_data_path("crawlscope")


def corpus_names(workspace: Path) -> list[str]:
    """The corpora that hold at least one import."""
    return sorted({path.parents[2].name for path in workspace.glob("corpora/*/imports/*/import.json")})


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@lru_cache(maxsize=4096)
def _read_import(path: Path) -> Import:
    record = tables.read_json(path)
    if (version := record.pop("format")) > FORMAT_VERSION:
        raise InputError(
            f"The corpus {path.parents[2].name!r} has store format {version}, and this Crawlscope reads up to "
            f"{FORMAT_VERSION}. Upgrade Crawlscope to open it."
        )
    packs = [Pack(path=path.parents[1] / f"{pack['id']}.parquet", **pack) for pack in record.pop("packs")]
    return Import(folder=path.parent, packs=packs, **record)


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

    def snapshot(self, pinned: Sequence[int] | None = None) -> Snapshot:
        """All imports, or those with the pinned numbers, oldest first."""
        imports = [_read_import(path) for path in sorted(self.folder.glob("imports/*/import.json"))]
        if pinned is None:
            return Snapshot(tuple(imports))
        if lost := sorted(set(pinned) - {one.number for one in imports}):
            raise InputError(f"The corpus {self.name!r} has no import {lost[0]}. It may have been undone.")
        return Snapshot(tuple(one for one in imports if one.number in pinned))

    def import_ids(self) -> dict[int, str]:
        """Each import's number and id. No other import ever has that id, even in a later corpus of this name."""
        names = sorted(path.parent.name for path in self.folder.glob("imports/*/import.json"))
        return {int(name.partition("-")[0]): name for name in names if IMPORT_ID.fullmatch(name)}

    def notes(self) -> dict[str, Any]:
        """What the user typed: settings and topic names."""
        path = self.folder / "notes.json"
        return tables.read_json(path) if path.exists() else {}

    def save_note(self, key: str, value: Any) -> None:
        with self.locked("notes"):
            tables.write_json(self.notes() | {key: value}, self.folder / "notes.json")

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
