"""Adding and undoing imports. Each happens whole or not at all."""

import dataclasses
import shutil
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.progress import Progress
from crawlscope.store.captures import CaptureWriter, resolve_revisits
from crawlscope.store.contents import OnPack, PackWriter, packs_holding, write_pack
from crawlscope.store.schema import CAPTURES, FORMAT_VERSION, NO_ADDRESS, Kind
from crawlscope.store.skips import Skips
from crawlscope.store.snapshot import Import, Pack, Snapshot
from crawlscope.store.workspace import Store

Batch = tuple[str, pa.Table]  # Where the rows came from, with `{}` for their place, and the rows.


@dataclass(frozen=True)
class Source:
    """Something to import. One whose fingerprint the corpus already has is passed over."""

    name: str
    fingerprint: str
    read: Callable[[Skips], Iterable[Batch]]


def add_import(
    store: Store, sources: Sequence[Source], progress: Progress, note: str = "", on_full: OnPack = None
) -> Import | None:
    """Import the sources. Returns None, and changes nothing, if all were imported before."""
    with store.locked():
        earlier = store.snapshot()
        known = {fingerprint for one in earlier.imports for fingerprint in one.sources}
        fresh = {source.fingerprint: source for source in sources if source.fingerprint not in known}
        if not fresh:
            return None
        imports = store.folder / "imports"
        number = 1 + max((int(path.name.partition("-")[0]) for path in imports.glob("*-*")), default=0)
        folder = imports / f"{number:06d}-{uuid.uuid4().hex[:12]}"
        draft = store.workspace / "drafts" / store.name
        shutil.rmtree(draft, ignore_errors=True)  # What a killed import left.
        draft.mkdir(parents=True)
        try:
            record = _write(list(fresh.values()), draft, folder, number, earlier, progress, on_full)
            record |= {"format": FORMAT_VERSION, "number": number, "id": folder.name, "note": note}
            record["sources"] = {fingerprint: source.name for fingerprint, source in fresh.items()}
            record["imported_at"] = datetime.now(UTC).isoformat(timespec="seconds")
            tables.write_json(record, draft / "import.json")
            for path in [*draft.iterdir(), draft]:
                tables.sync(path)
            progress.check()
            imports.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)
            tables.sync(imports)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return store.snapshot([number]).imports[0]


def _write(
    sources: list[Source],
    draft: Path,
    folder: Path,
    number: int,
    earlier: Snapshot,
    progress: Progress,
    on_full: OnPack,
) -> dict[str, Any]:
    skips = Skips()
    captures = CaptureWriter(draft, number)
    revisits = [CAPTURES.remove(0).empty_table()]
    n_read = reported = 0
    with closing(PackWriter(draft, folder, number, earlier, on_full)) as packs:
        for done, source in enumerate(sources):
            for where, batch in source.read(skips):
                progress.check()
                rows = _keyed(batch, where, skips)
                if not len(rows):
                    continue
                rows = rows.append_column("content", packs.add(rows))
                rows = rows.append_column("lists_links", rows["links"].is_valid()).select(CAPTURES.names[1:])
                is_revisit = pc.equal(rows["kind"], Kind.REVISIT.value)
                if pc.any(is_revisit).as_py():
                    revisits.append(rows.filter(is_revisit).cast(revisits[0].schema))
                    rows = rows.filter(pc.invert(is_revisit))
                captures.add(rows)
                n_read += len(batch)
                if n_read > reported * 1.3 + 2_000:
                    reported = n_read
                    progress.say(f"Read {n_read:,} records ({source.name})", done / len(sources))
        packs.finish()
    captures.flush()
    captures.add(resolve_revisits(pa.concat_tables(revisits), captures.files, earlier))
    captures.flush()
    if not captures.files:
        cause = skips.describe() or f"{sources[0].name} has no rows"
        raise InputError(f"Nothing was imported. {cause[0].upper()}{cause[1:]}.")
    record = _describe(captures.files, earlier.packs, packs.packs, draft)
    if record["facets"] == ["labels"] and not earlier.imports:
        raise InputError(
            f"{sources[0].name} gives labels, but no text or links, and the corpus has no pages to label. "
            "Import the pages with it, or collect them with `crawlscope crawl`."
        )
    return record | {"new_bytes": packs.new_bytes, "skipped": dict(skips.counts), "examples": skips.examples}


def _keyed(batch: pa.Table, where: str, skips: Skips) -> pa.Table:
    """The batch with each row's page key, less the rows that have none."""
    if not len(batch):
        return batch
    if batch["url"][0].as_py() == NO_ADDRESS:
        digests = [xxhash.xxh3_64_hexdigest(body or b"") for body in batch["body"].to_pylist()]
        batch = batch.set_column(0, "url", pa.array([f"row:1-{digest}" for digest in digests]))
    shown, keys = urls.page_keys(batch["url"].combine_chunks())
    rows = batch.set_column(0, "url", shown).append_column("page", keys)
    if keys.null_count:
        for row in rows.select(["place", "url"]).filter(keys.is_null()).to_pylist():
            reason = "the URL is not valid" if row["url"] else "no URL"
            skips.add(reason, f"{where.replace('{}', str(row['place']))}: {row['url'] or ''}".removesuffix(": "))
        rows = rows.filter(keys.is_valid())
    return rows.combine_chunks()


def _describe(files: list[Path], old_packs: list[Pack], new_packs: list[Pack], draft: Path) -> dict[str, Any]:
    (record,) = tables.select(
        """select count(*) as captures, count(distinct page) filter (kind not in ('redirect', 'revisit',
            'gone')) as pages,
                  min(time) as earliest, max(time) as latest, count(*) filter (kind = 'revisit') as dangling,
                  coalesce(sum(len(links)), 0)::bigint as listed_links,
                  coalesce(list(distinct map_keys(extra)) filter (extra is not null), []) as columns,
                  bool_or(kind in ('html', 'text', 'gone')) as text,
                  bool_or(len(labels) > 0 or kind = 'override' or extra is not null) as labels,
                  bool_or(lists_links or kind in ('html', 'gone', 'redirect')) as links,
                  bool_or(lists_links or kind = 'html') as linking
           from {captures}""",
        captures=files,
    ).to_pylist()
    record["facets"] = [facet for facet in ("text", "labels", "links", "linking") if record.pop(facet)]
    record["columns"] = sorted({name for names in record["columns"] for name in names})
    record |= {"files": [path.name for path in files], "packs": [], "seen_bytes": 0, "ties": 0}
    if packs := packs_holding(old_packs + new_packs, tables.read(files, ["content"])["content"].combine_chunks()):
        record |= tables.select(
            """select coalesce(sum(bytes), 0)::bigint as seen_bytes, count(*) filter (tied) as ties from (
                   select sum(size) as bytes, min(content) <> max(content) as tied
                   from {captures} join {contents} using (content) group by page, time)""",
            captures=files,
            contents=[draft / pack.path.name if pack in new_packs else pack.path for pack in packs],
        ).to_pylist()[0]
        record["packs"] = [{k: v for k, v in dataclasses.asdict(pack).items() if k != "path"} for pack in packs]
    return record


def undo_import(store: Store, number: int) -> Import:
    """Withdraw an import, then delete what it stored, except content that another import points to."""
    with store.locked():
        imports = {one.number: one for one in store.snapshot().imports}
        if number not in imports:
            known = ", ".join(map(str, imports)) or "none"
            raise InputError(f"The corpus {store.name!r} has no import {number}. Its imports are: {known}.")
        (imports[number].folder / "import.json").unlink()
        tables.sync(imports[number].folder)
        _sweep(store)
        return imports[number]


def _sweep(store: Store) -> None:
    """Empty the folders of undone imports. The folders stay, so that an import's number is never used again."""
    live = store.snapshot()
    needed = {pack.path for pack in live.packs}
    for folder in set(store.folder.glob("imports/*")) - {one.folder for one in live.imports}:
        for path in list(folder.iterdir()):
            if path not in needed:
                path.unlink()
                continue
            pack = tables.read(path)
            pointers = tables.read(live.capture_files, ["content"])["content"].drop_null()
            kept = pack.filter(pc.is_in(pack["content"], pointers))
            if len(kept) < len(pack):
                with tables.replacing(path) as scratch:
                    write_pack(kept, scratch)
                    tables.sync(scratch)
