"""What a corpus holds on disk: its imports, cached results and past runs."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.runs import cache
from crawlscope.runs.history import Run, past_runs
from crawlscope.runs.registry import STEPS
from crawlscope.store import damage, times
from crawlscope.store.snapshot import Import, Pack, Snapshot
from crawlscope.store.workspace import Store, folder_bytes
from crawlscope.tables import Row

_DAMAGED = "Its import.json is damaged. Restore that file, or undo the import."


@dataclass(frozen=True)
class Space:
    """`seen_mb` is the content of every capture, `distinct_mb` each content once, and `stored_mb` that on disk."""

    imports: int
    seen_mb: float
    distinct_mb: float
    stored_mb: float
    results_mb: float
    results_limit_mb: float


def space(store: Store) -> Space:
    found = store.readable()
    sizes = {
        "seen_mb": sum(one.seen_bytes for one in found.imports),
        "distinct_mb": sum(_content_bytes(pack, found) for pack in found.packs),
        "stored_mb": folder_bytes(store.folder / "imports"),
        "results_mb": folder_bytes(store.results),
    }
    megabytes = {name: round(size / 1e6, 2) for name, size in sizes.items()}
    return Space(len(store.import_ids()), **megabytes, results_limit_mb=cache.limit_mb(store))


def _content_bytes(pack: Pack, found: Snapshot) -> int:
    """The pack of an import that was undone has kept only what other imports point to."""
    if pack.written_by in found.ids or not damage.is_whole(pack.path):
        return pack.n_bytes
    return pc.sum(tables.read(pack.path, ["size"])["size"], min_count=0).as_py()


def imports(store: Store) -> pa.Table:
    readable = {one.number: one for one in store.readable().imports}
    rows = [_described(readable[n]) if n in readable else {"import": n, "note": _DAMAGED} for n in store.import_ids()]
    names = list(max(rows, key=len, default={}))
    return pa.table({name: [row.get(name) for row in rows] for name in names})


def _described(one: Import) -> Row:
    return {
        "import": one.number,
        "imported_at": one.imported_at,
        "sources": [version.name for version in one.sources[:5]],
        "pages": one.pages,
        "captures": one.captures,
        "first_capture": times.to_text(one.earliest) or "undated",
        "last_capture": times.to_text(one.latest) or "undated",
        "new_mb": round(one.new_bytes / 1e6, 2),
        "skipped": sum(one.skipped.values()),
        "note": one.note,
    }


def cached(store: Store) -> pa.Table:
    counts, sizes = Counter[str](), Counter[str]()
    for folder in store.results.glob("*-*"):
        step = folder.name.partition("-")[0]
        counts[step] += 1
        sizes[step] += folder_bytes(folder)
    rows = [
        {
            "step": STEPS[step].title if step in STEPS else "Unfinished",
            "results": counts[step],
            "mb": round(size / 1e6, 2),
        }
        for step, size in sizes.most_common()
    ]
    return pa.Table.from_pylist(rows, pa.schema({"step": pa.string(), "results": pa.int64(), "mb": pa.float64()}))


def runs(store: Store) -> pa.Table:
    rows = [
        {"run": run.id, "step": run.step, "made_at": run.made_at[:19].replace("T", " "), "settings": run.settings_text}
        | {name: run.scores.get(name) for name in ("f1", "roc_auc", "coherence", "fit_seconds")}
        | {"imports": ", ".join(map(str, run.imports)), "engine": run.engine}
        | {"version": run.version + (" (earlier)" if run.caveat else ""), "command": run.command(store)}
        for run in past_runs(store)
    ]
    return pa.Table.from_pylist(rows)


def differences(a: Run, b: Run) -> pa.Table:
    """Two runs side by side: their scores, and the settings and imports in which they differ."""
    first, second = (run.settings | {"imports": run.imports, "version": run.version} for run in (a, b))
    rows = []
    for name in first | second:
        is_comparable = a.step == b.step or (name in first and name in second)
        if is_comparable and first.get(name) != second.get(name):
            rows.append((name, str(first.get(name, "")), str(second.get(name, "")), ""))
    for name in a.scores | b.scores:
        of_a, of_b = (f"{run.scores[name]:.3f}" if name in run.scores else "" for run in (a, b))
        rows.append((name, of_a, of_b, f"{b.scores[name] - a.scores[name]:+.3f}" if of_a and of_b else ""))
    return pa.Table.from_pylist([dict(zip(("what", "run_a", "run_b", "change"), row, strict=True)) for row in rows])
