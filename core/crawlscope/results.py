"""A cached result: a folder of Parquet tables with a summary, published by one rename."""

import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from crawlscope import tables
from crawlscope.errors import CrawlscopeError

_MARK = "begun"


def part(folder: Path, name: str, number: int = 0) -> Path:
    """Where a part of a table lies. A table's rows are its parts in order."""
    return folder / name / f"part-{number:05d}.parquet"


@dataclass(frozen=True)
class Result:
    """A finished step. A step that is cached for each content pack has `packs`, by pack id, and no tables itself."""

    folder: Path
    summary: dict[str, Any] = field(default_factory=dict)
    engine: str = ""
    seconds: float = 0.0
    packs: dict[str, Path] = field(default_factory=dict)

    def files(self, name: str) -> list[Path]:
        folders = self.packs.values() if self.packs else [self.folder]
        return [path for folder in folders for path in sorted((folder / name).glob("part-*.parquet"))]

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        return tables.read(self.files(name), columns)

    def arrays(self, name: str, *columns: str) -> list[Any]:
        return tables.read_arrays(self.files(name), *columns)


def file_digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A scratch folder beside `folder`, removed unless it was published."""
    draft = folder.with_name(f"draft-{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    (draft / _MARK).touch()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def was_cleared(draft: Path) -> bool:
    """Whether a draft was removed. Tasks may have made its folder again, with only a part of its files."""
    return not (draft / _MARK).exists()


def publish(
    draft: Path, folder: Path, summary: dict[str, Any], engine: str, seconds: float, imports: Sequence[str] = ()
) -> None:
    """Record what each file holds, then rename the draft. If another process got there first, its result stands.

    `imports` are the ids of those whose files the result was made from.
    """
    files = {
        path.relative_to(draft).as_posix(): [path.stat().st_mtime_ns, path.stat().st_size, file_digest(path)]
        for path in draft.glob("*/part-*.parquet")
    }
    record = {"summary": summary, "engine": engine, "seconds": seconds, "made_at": time.time(), "files": files}
    tables.write_json(record | {"imports": list(imports)}, draft / "result.json")
    if was_cleared(draft):
        raise CrawlscopeError("The cached results were cleared while this one was computed. Run it again.")
    try:
        draft.rename(folder)
    except OSError:
        if load(folder) is None:
            draft.rename(folder)


def load(folder: Path) -> Result | None:
    """The result in a folder, or None. A damaged result is removed, so that it is computed again."""
    if not folder.is_dir():
        return None
    try:
        record = tables.read_json(folder / "result.json")
        if all(_intact(folder / name, *facts) for name, facts in record["files"].items()):
            return Result(folder, record["summary"], record["engine"], record["seconds"])
    except (FileNotFoundError, ValueError, KeyError):
        pass
    shutil.rmtree(folder, ignore_errors=True)
    return None


def remove_readers(cache: Path, imports: set[str]) -> None:
    """Remove the results that were made from any of these imports, or may have been. Drafts go first."""
    for folder in [*cache.glob("draft-*"), *cache.glob("*-*")]:
        try:
            is_reader = not imports.isdisjoint(tables.read_json(folder / "result.json")["imports"])
        except (OSError, ValueError, KeyError):
            is_reader = True
        if is_reader:
            with suppress(FileNotFoundError):
                shutil.rmtree(folder.rename(cache / f"removed-{uuid.uuid4().hex}"), ignore_errors=True)


def _intact(path: Path, written_ns: int, size: int, digest: str) -> bool:
    stat = path.stat()
    return stat.st_size == size and (stat.st_mtime_ns == written_ns or file_digest(path) == digest)
