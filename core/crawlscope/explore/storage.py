"""What a corpus holds on disk: its imports, cached results and past runs."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.runs.history import Run, past_runs
from crawlscope.runs.steps import STEPS
from crawlscope.store import damage, times
from crawlscope.store.snapshot import Import, Pack, Snapshot
from crawlscope.store.workspace import Store, folder_bytes
from crawlscope.tables import Row

_DAMAGED = "Its import.json is damaged. Restore that file, or undo the import."


def space(store: Store) -> dict[str, float]:
    """`seen_mb` is the content of every capture, `distinct_mb` each content once, and `stored_mb` that on disk."""
    found = store.readable()
    sizes = {
        "seen_mb": sum(one.seen_bytes for one in found.imports),
        "distinct_mb": sum(_content_bytes(pack, found) for pack in found.packs),
        "stored_mb": folder_bytes(store.folder / "imports"),
        "results_mb": folder_bytes(store.results),
    }
    return {"imports": len(store.import_ids())} | {name: round(size / 1e6, 2) for name, size in sizes.items()}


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


def settings_text(run: Run) -> str:
    shown = {name: " + ".join(value) if isinstance(value, tuple) else value for name, value in run.changed.items()}
    return ", ".join(f"{name} = {value}" for name, value in shown.items()) or "defaults"


def runs(store: Store) -> pa.Table:
    rows = [
        {"run": run.id, "step": run.step, "made_at": run.made_at[:19].replace("T", " "), "settings": settings_text(run)}
        | {name: run.scores.get(name) for name in ("f1", "roc_auc", "coherence", "fit_seconds")}
        | {"imports": ", ".join(map(str, run.imports)), "engine": run.engine}
        | {"version": run.version + (" (earlier)" if run.caveat else ""), "command": run.command(store)}
        for run in past_runs(store)
    ]
    return pa.Table.from_pylist(rows)


def differences(a: Run, b: Run) -> list[dict[str, str]]:
    """Two runs side by side: their scores, and the settings and imports in which they differ."""
    sides = [run.settings | {"imports": run.imports, "version": run.version} for run in (a, b)]
    rows = [
        {"what": name}
        | {key: str(side.get(name, "")) for key, side in zip(("run_a", "run_b"), sides, strict=True)}
        | {"change": ""}
        for name in sides[0] | sides[1]
        if sides[0].get(name) != sides[1].get(name) and (a.step == b.step or (name in sides[0] and name in sides[1]))
    ]
    for name in a.scores | b.scores:
        first, second = (f"{run.scores[name]:.3f}" if name in run.scores else "" for run in (a, b))
        change = f"{b.scores[name] - a.scores[name]:+.3f}" if first and second else ""
        rows.append({"what": name, "run_a": first, "run_b": second, "change": change})
    return rows
