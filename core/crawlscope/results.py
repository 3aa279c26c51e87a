"""A cached result: a folder of Parquet tables with a summary, published by one rename."""

import inspect
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import pyarrow as pa
import xxhash

from crawlscope import sorted_table, tables
from crawlscope.errors import CrawlscopeError, InputError
from crawlscope.sorted_table import SortedTable

RECORD_FILE = "result.json"
_MARK = "begun"


def part(folder: Path, name: str, number: int = 0) -> Path:
    """Where a part of a table lies. A table's rows are its parts in order."""
    return folder / name / f"part-{number:05d}.parquet"


def _column_type(name: str) -> pa.DataType:
    return pa.list_(_column_type(name.removesuffix("[]"))) if name.endswith("[]") else pa.type_for_alias(name)


class Table:
    """Declares a result's table and its columns, as in `terms_table = Table(term="string", pages="int64")`.

    On the class, it says where to write the table. On a result, it is the `StoredTable`.
    """

    def __init__(self, **columns: str) -> None:
        self.schema = pa.schema({name: _column_type(kind) for name, kind in columns.items()})

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = attribute.removesuffix("_table")

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: "Result", owner: type) -> "StoredTable": ...
    def __get__(self, result: "Result | None", owner: type) -> "Self | StoredTable":
        if result is None:
            return self
        return self.at(*(result.packs.values() if result.packs else [result.folder]))

    def part(self, folder: Path, number: int = 0) -> Path:
        return part(folder, self.name, number)

    def at(self, *folders: Path) -> "StoredTable":
        """What has been written of the table in these folders."""
        return StoredTable([path for folder in folders for path in sorted((folder / self.name).glob("part-*.parquet"))])


@dataclass(frozen=True)
class StoredTable:
    files: list[Path]

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return tables.read(self.files, columns)

    def first_rows(self, n_rows: int | None) -> pa.Table:
        """So many rows without reading the rest, or all for None."""
        return self.read() if n_rows is None else self.sorted.rows(range(n_rows))

    def arrays(self, *columns: str) -> list[np.ndarray]:
        return tables.read_arrays(self.files, *columns)

    @property
    def sorted(self) -> SortedTable:
        """For look-ups by the column that it is sorted by, or by row number, that read only a part of it."""
        return sorted_table.opened(self.files)


@dataclass(frozen=True)
class Result:
    """A folder of tables. A subclass declares the tables, and its figures as fields that JSON can hold.

    A result that is cached for each content pack has `packs`, their folders by pack id, and no files of its own.
    """

    folder: Path
    _: KW_ONLY
    engine: str = ""
    seconds: float = 0.0
    packs: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def declared_tables(cls) -> dict[str, Table]:
        return {table.name: table for _, table in inspect.getmembers(cls, lambda one: isinstance(one, Table))}

    @property
    def summary(self) -> dict[str, Any]:
        """The figures by name."""
        return {one.name: getattr(self, one.name) for one in fields(self)[len(fields(Result)) :]}

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """A table by its name."""
        stored = self._stored(name)
        return stored.read(columns) if stored.files else self.declared_tables()[name].schema.empty_table()

    def first_rows(self, name: str, n_rows: int) -> pa.Table:
        stored = self._stored(name)
        return stored.first_rows(n_rows) if stored.files else self.table(name)

    def _stored(self, name: str) -> StoredTable:
        if name not in self.declared_tables():
            raise InputError(
                f"There is no table {name!r}. The tables are: {', '.join(self.declared_tables()) or 'none'}."
            )
        return getattr(self, f"{name}_table")

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """The result in a folder, or None. A damaged one is removed, so that it is computed again."""
        if not folder.is_dir():
            return None
        try:
            record = tables.read_json(folder / RECORD_FILE)
            if all(_intact(folder / name, *facts) for name, facts in record["files"].items()):
                return cls(folder, engine=record["engine"], seconds=record["seconds"], **record["summary"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            pass
        shutil.rmtree(folder, ignore_errors=True)
        return None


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


def publish(result: Result, folder: Path, imports: Sequence[str] = ()) -> None:
    """Record what each file of a draft holds, then rename it. If another process got there first, its result stands.

    `imports` are the ids of those whose files the result was made from.
    """
    draft = result.folder
    files = {
        path.relative_to(draft).as_posix(): [path.stat().st_mtime_ns, path.stat().st_size, file_digest(path)]
        for path in draft.glob("*/part-*.parquet")
    }
    record = {"summary": result.summary, "engine": result.engine, "seconds": result.seconds, "files": files}
    tables.write_json(record | {"imports": list(imports)}, draft / RECORD_FILE)
    if was_cleared(draft):
        raise CrawlscopeError("The cached results were cleared while this one was computed. Run it again.")
    try:
        draft.rename(folder)
    except OSError:
        if result.load(folder) is None:
            draft.rename(folder)
    (folder / _MARK).unlink(missing_ok=True)


def remove_readers(cache: Path, imports: set[str]) -> None:
    """Remove the results that were made from any of these imports, or may have been. Drafts go first."""
    for folder in [*cache.glob("draft-*"), *cache.glob("*-*")]:
        try:
            is_reader = not imports.isdisjoint(tables.read_json(folder / RECORD_FILE)["imports"])
        except (OSError, ValueError, KeyError):
            is_reader = True
        if is_reader:
            remove(folder)


def remove(folder: Path) -> None:
    """Take a result away at once, so that no reader meets a part of it."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.with_name(f"removed-{uuid.uuid4().hex}")), ignore_errors=True)


def _intact(path: Path, written_ns: int, size: int, digest: str) -> bool:
    stat = path.stat()
    return stat.st_size == size and (stat.st_mtime_ns == written_ns or file_digest(path) == digest)
