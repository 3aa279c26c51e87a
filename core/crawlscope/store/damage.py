"""Finding which stored file is damaged, once reading has failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crawlscope.errors import CrawlscopeError, DamagedError, EngineError
from crawlscope.store.snapshot import Snapshot


def error(path: Path, numbers: list[int]) -> DamagedError:
    imports = " and ".join(f"import {number}" for number in numbers)
    return DamagedError(
        f"{path} is damaged or missing. Restore it from a backup, or undo {imports} (on Storage, or with "
        f"`crawlscope undo {numbers[-1]}`) and import those files again. The other imports are not harmed by that."
    )


def is_whole(path: Path) -> bool:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            for group in range(file.num_row_groups):
                file.read_row_group(group)
    except (pa.ArrowInvalid, OSError, UnicodeError):
        return False
    return True


@contextmanager
def named(snapshot: Snapshot) -> Iterator[None]:
    """If what is done inside fails and a file of these imports is damaged, raise an error that names the file."""
    try:
        yield
    except Exception as failure:
        if isinstance(failure, CrawlscopeError) and not isinstance(failure, EngineError):
            raise
        readers: dict[Path, list[int]] = {}
        for one in snapshot.imports:
            for path in [*one.capture_files, *one.correction_files, *(pack.path for pack in one.packs)]:
                readers.setdefault(path, []).append(one.number)
        for path, numbers in readers.items():
            if not is_whole(path):
                raise error(path, numbers) from None
        raise
