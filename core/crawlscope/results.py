"""A cached result: a folder of Parquet tables with a summary, published by one rename."""

import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from crawlscope import tables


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
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, folder: Path, summary: dict[str, Any], engine: str, seconds: float) -> None:
    """Record what each file holds, then rename the draft. If another process got there first, its result stands."""
    files = {
        path.relative_to(draft).as_posix(): [path.stat().st_mtime_ns, path.stat().st_size, file_digest(path)]
        for path in draft.glob("*/part-*.parquet")
    }
    record = {"summary": summary, "engine": engine, "seconds": seconds, "made_at": time.time(), "files": files}
    tables.write_json(record, draft / "result.json")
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


def _intact(path: Path, written_ns: int, size: int, digest: str) -> bool:
    stat = path.stat()
    return stat.st_size == size and (stat.st_mtime_ns == written_ns or file_digest(path) == digest)
