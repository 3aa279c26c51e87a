"""An import's `import.json`, in every released format."""

import dataclasses
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.store import damage
from crawlscope.store.schema import FORMAT_VERSION
from crawlscope.store.snapshot import Effects, Import, Pack, Version

RECORD_FILE = "import.json"
UNDONE_FILE = "undone"
_FORMAT_1_UPLOAD = re.compile(r".*/uploads/tmp\w+/\d+/([^/]+)")


def is_published(folder: Path) -> bool:
    """An undo leaves a mark, or else no captures. A folder with captures and neither file has lost its record."""
    if (folder / UNDONE_FILE).exists():
        return False
    return (folder / RECORD_FILE).exists() or any(folder.glob("captures-*.parquet"))


def write(made: Import, folder: Path) -> None:
    record = dataclasses.asdict(made)
    del record["folder"]
    for pack in record["packs"]:
        del pack["path"]
    tables.write_json(record, folder / RECORD_FILE)


@lru_cache(maxsize=4096)
def read(folder: Path) -> Import:
    try:
        return _parsed(tables.read_json(folder / RECORD_FILE), folder)
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        raise damage.error(folder / RECORD_FILE, [int(folder.name.partition("-")[0])]) from None


def _parsed(record: dict[str, Any], folder: Path) -> Import:
    if record["format"] > FORMAT_VERSION:
        raise InputError(
            f"The corpus {folder.parents[1].name!r} has store format {record['format']}, and this Crawlscope reads up "
            f"to {FORMAT_VERSION}. Upgrade Crawlscope to open it."
        )
    if record["format"] == 1:
        record["sources"] = [_from_format_1(name, fingerprint) for fingerprint, name in record["sources"].items()]
        if "linking" in record["facets"] and "text" not in record["facets"]:
            record["facets"].append("bare")
    else:
        record["sources"] = [Version(**version) for version in record["sources"]]
        record["effects"] = Effects(**record["effects"])
    record["packs"] = [Pack(path=folder.parent / f"{pack['id']}.parquet", **pack) for pack in record["packs"]]
    return Import(folder=folder, **record)


def _from_format_1(name: str, fingerprint: str) -> Version:
    """Format 1 kept paths as they were typed, so a relative one says nothing of its place. Its ids are negative."""
    if upload := _FORMAT_1_UPLOAD.fullmatch(name):
        place = f"upload:{upload[1]}"
    else:
        place = str(Path(name).resolve()) if Path(name).is_absolute() else ""
    source_id = -(xxhash.xxh3_64_intdigest(ascii(name if place else fingerprint).encode()) >> 1)
    return Version(source_id, name, fingerprint, place)
