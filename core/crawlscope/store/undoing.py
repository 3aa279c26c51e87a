"""Undoing an import, and deleting what it stored and what was computed from it."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import results, tables
from crawlscope.errors import DamagedError, InputError
from crawlscope.store import damage, records
from crawlscope.store.contents import write_pack
from crawlscope.store.snapshot import Import
from crawlscope.store.workspace import Store


def undo_import(store: Store, number: int) -> Import | None:
    """Content that another import points to stays. Returns the import, or None if its record was damaged."""
    with store.locked():
        if number not in store.import_ids():
            known = ", ".join(map(str, store.import_ids())) or "none"
            raise InputError(f"The corpus {store.name!r} has no import {number}. Its imports are: {known}.")
        folder = store.import_folders()[number]
        try:
            undone = records.read(folder)
        except DamagedError:
            undone = None
        (folder / records.UNDONE_FILE).touch()
        tables.sync(folder)
        (folder / records.RECORD_FILE).unlink(missing_ok=True)
        results.remove_readers(store.results, {folder.name, *_sweep(store)})
        return undone


def _sweep(store: Store) -> set[str]:
    """Empty the folders of undone imports, and return the names of those that changed.

    The folders stay, so that an import's number is never used again. While another import is damaged, there is no
    telling what it needs, so the rest waits for the next undo.
    """
    changed = set()
    try:
        live = store.snapshot()
        needed = {pack.path for pack in live.packs}
        with damage.named(live):
            for folder in set(store.import_folders().values()) - {one.folder for one in live.imports}:
                for path in list(folder.glob("[!.]*.parquet")):
                    if path not in needed:
                        path.unlink()
                    elif not _trim(path, tables.read(live.capture_files, ["content"])["content"].drop_null()):
                        continue
                    changed.add(folder.name)
    except DamagedError:
        pass
    return changed


def _trim(path: Path, pointers: pa.ChunkedArray) -> bool:
    """Keep only a pack's contents that are pointed to. Returns whether any went."""
    pack = tables.read(path)
    kept = pack.filter(pc.is_in(pack["content"], pointers))
    if len(kept) < len(pack):
        with tables.replacing(path) as scratch:
            write_pack(kept, scratch)
            tables.sync(scratch)
    return len(kept) < len(pack)
