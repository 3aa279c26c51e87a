"""Adding an import. It lands whole or not at all."""

import dataclasses
import shutil
import uuid
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.progress import Progress
from crawlscope.store import corrections, damage, effects, records
from crawlscope.store.addresses import Naming, Roots
from crawlscope.store.captures import CaptureWriter
from crawlscope.store.contents import PackWriter, packs_holding
from crawlscope.store.origins import Arrival, Origins, Source
from crawlscope.store.revisits import resolve_revisits
from crawlscope.store.schema import CAPTURES, FORMAT_VERSION, Kind
from crawlscope.store.skips import Skips
from crawlscope.store.snapshot import CORRECTIONS_FILE, Import, Pack, Snapshot, Version
from crawlscope.store.workspace import Store

# What captures must say for their import to be read for each facet of the store.
_FACETS = {
    "text": "kind in ('html', 'text', 'gone')",
    "labels": "len(labels) > 0 or kind = 'override' or extra is not null or alternate is not null",
    "links": "lists_links or kind in ('html', 'gone', 'redirect')",
}
# What an import can bring that some steps depend on: any links, pages known by links alone, and second addresses.
_BRINGS = {"linking": "lists_links or kind = 'html'", "bare": "kind = 'links'", "alternates": "alternate is not null"}


def add_import(store: Store, sources: Sequence[Source], progress: Progress, note: str = "") -> Import | None:
    """Import the sources. Returns None, and adds nothing, if all were imported before."""
    with store.locked():
        earlier = store.snapshot()
        origins = Origins(store, earlier)
        if not (arrivals := origins.sort_out(sources)):
            return None
        number = 1 + max(store.import_folders(), default=0)
        folder = store.folder / "imports" / f"{number:06d}-{uuid.uuid4().hex[:12]}"
        draft = store.workspace / "drafts" / store.name
        shutil.rmtree(draft, ignore_errors=True)  # What a killed import left.
        draft.mkdir(parents=True)
        try:
            with damage.named(earlier):
                writer = _Writer(draft, folder, number, earlier, progress)
                writer.read(arrivals, Roots(earlier, origins.at_place.values()))
                records.write(writer.finish(arrivals, note), draft)
            for path in [*draft.iterdir(), draft]:
                tables.sync(path)
            progress.check()
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)
            tables.sync(folder.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return records.read(folder)


class _Writer:
    """Fills the `draft` of an import that is to be published as `folder`."""

    def __init__(self, draft: Path, folder: Path, number: int, earlier: Snapshot, progress: Progress) -> None:
        self._draft, self._folder, self._number = draft, folder, number
        self._earlier, self._progress = earlier, progress
        self._captures, self._skips = CaptureWriter(draft, number), Skips()
        self._revisits = [CAPTURES.remove(0).empty_table()]
        self._versions: list[Version] = []
        self._new_packs: list[Pack] = []

    def read(self, arrivals: list[Arrival], roots: Roots) -> None:
        n_read = reported = 0
        with closing(PackWriter(self._draft, self._folder, self._number, self._earlier)) as packs:
            for done, arrival in enumerate(arrivals):
                source, naming = arrival.source, Naming(arrival, self._earlier, roots)
                for where, batch in source.read(self._skips):
                    self._progress.check()
                    if len(batch):
                        self._add(_keyed(naming.named(batch), where, self._skips), arrival, packs)
                    n_read += len(batch)
                    if n_read > reported * 1.3 + 2_000:
                        reported = n_read
                        self._progress.say(f"Read {n_read:,} records ({source.name})", done / len(arrivals))
                self._versions.append(source.version(arrival.id, naming.root))
            packs.finish()
        self._new_packs = [dataclasses.replace(pack, path=self._draft / pack.path.name) for pack in packs.packs]
        self._captures.flush()
        self._captures.add(resolve_revisits(pa.concat_tables(self._revisits), self._captures.files, self._earlier))
        self._captures.flush()

    def _add(self, rows: pa.Table, arrival: Arrival, packs: PackWriter) -> None:
        if not len(rows):
            return
        if arrival.source.captured_at is not None:
            rows = rows.set_column(1, "time", rows["time"].fill_null(arrival.source.captured_at))
        rows = rows.append_column("content", packs.add(rows))
        rows = rows.append_column("lists_links", rows["links"].is_valid())
        rows = rows.append_column("source", pa.repeat(arrival.id, len(rows))).select(CAPTURES.names[1:])
        is_revisit = pc.equal(rows["kind"], Kind.REVISIT.value)
        if pc.any(is_revisit).as_py():
            self._revisits.append(rows.filter(is_revisit).cast(self._revisits[0].schema))
            rows = rows.filter(pc.invert(is_revisit))
        self._captures.add(rows)

    def finish(self, arrivals: list[Arrival], note: str) -> Import:
        """Write the corrections, and describe the import."""
        files, earlier, first_name = self._captures.files, self._earlier, arrivals[0].source.name
        if not files:
            cause = self._skips.describe() or f"{first_name} has no rows"
            raise InputError(f"Nothing was imported. {cause[0].upper()}{cause[1:]}.")
        corrected = corrections.find(arrivals, self._number, files, earlier)
        facts = _facts(files) | _content_facts(files, earlier.packs + self._new_packs)
        if facts["facets"] == ["labels"] and not earlier.imports:
            raise InputError(
                f"{first_name} gives labels, but no text or links, and the corpus has no pages to label. "
                "Import the pages with it, or collect them with `crawlscope crawl`."
            )
        if len(corrected.rows):
            tables.write(corrected.rows, self._draft / CORRECTIONS_FILE, write_page_checksum=True)
            facts["facets"] = sorted({*facts["facets"], *_facets_of(corrected.rows, files + earlier.capture_files)})
        made = Import(
            number=self._number,
            id=self._folder.name,
            folder=self._draft,
            imported_at=datetime.now(UTC).isoformat(timespec="seconds"),
            format=FORMAT_VERSION,
            sources=self._versions,
            note=note,
            pages=0,
            new_bytes=sum(pack.n_bytes for pack in self._new_packs),
            files=[path.name for path in files],
            skipped=dict(self._skips.counts),
            examples=self._skips.examples,
            notes=list(dict.fromkeys(self._skips.notes)),
            corrections=len(corrected.rows),
            **facts,
        )
        counts, unmatched = effects.of(made, earlier)
        counts = dataclasses.replace(counts, withdrawn=corrected.withdrawn, unlisted=corrected.unlisted)
        n_pages = counts.new + counts.changed + counts.unchanged
        return dataclasses.replace(made, pages=n_pages, effects=counts, unmatched_examples=unmatched)


def _keyed(batch: pa.Table, where: str, skips: Skips) -> pa.Table:
    """The batch with each row's page key, less the rows that have none."""
    shown, keys = urls.page_keys(batch["url"].combine_chunks())
    rows = batch.set_column(0, "url", shown).append_column("page", keys)
    if keys.null_count:
        for row in rows.select(["place", "url"]).filter(keys.is_null()).to_pylist():
            reason = "the URL is not valid" if row["url"] else "no URL"
            skips.add(reason, f"{where.replace('{}', str(row['place']))}: {row['url'] or ''}".removesuffix(": "))
        rows = rows.filter(keys.is_valid())
    return rows.combine_chunks()


def _any_holds(conditions: dict[str, str]) -> str:
    return ", ".join(f"bool_or({condition}) as {name}" for name, condition in conditions.items())


def _facts(files: list[Path]) -> dict[str, Any]:
    (facts,) = tables.select(
        f"""select count(*) as captures, min(time) as earliest, max(time) as latest,
                   count(*) filter (kind = 'revisit') as dangling, coalesce(sum(len(links)), 0)::bigint as listed_links,
                   coalesce(list(distinct map_keys(extra)) filter (extra is not null), []) as columns,
                   {_any_holds(_FACETS | _BRINGS)}
            from {{captures}}""",
        captures=files,
    ).to_pylist()
    facts["facets"] = [facet for facet in _FACETS | _BRINGS if facts.pop(facet)]
    facts["columns"] = sorted({name for names in facts["columns"] for name in names})
    return facts


def _facets_of(corrected: pa.Table, files: list[Path]) -> list[str]:
    """The facets of the captures that are corrected, which must be read with their corrections."""
    sql = f"select {_any_holds(_FACETS)} from {{captures}} semi join {{corrected}} using (capture)"
    (found,) = tables.select(sql, captures=files, corrected=corrected).to_pylist()
    return [facet for facet, is_corrected in found.items() if is_corrected]


def _content_facts(files: list[Path], all_packs: list[Pack]) -> dict[str, Any]:
    packs = packs_holding(all_packs, tables.read(files, ["content"])["content"].combine_chunks())
    if not packs:
        return {"packs": [], "seen_bytes": 0, "ties": 0}
    (facts,) = tables.select(
        """select coalesce(sum(bytes), 0)::bigint as seen_bytes, count(*) filter (tied) as ties from (
               select sum(size) as bytes, min(content) <> max(content) as tied
               from {captures} join {contents} using (content) group by page, time)""",
        captures=files,
        contents=[pack.path for pack in packs],
    ).to_pylist()
    return facts | {"packs": packs}
