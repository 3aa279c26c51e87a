"""One page through time. These are point queries on the sorted capture files, and run no step."""

import difflib
import re
from collections.abc import Iterator

import pyarrow as pa

from crawlscope import sorted_table, tables
from crawlscope.errors import InputError
from crawlscope.explore.reader import Reader
from crawlscope.store import damage, times
from crawlscope.store.as_of import Window
from crawlscope.store.contents import packs_holding
from crawlscope.store.schema import Kind
from crawlscope.store.snapshot import Snapshot
from crawlscope.tables import Row
from crawlscope.text.captures import texts_of
from crawlscope.urls import key_of

MAX_COMPARED_WORDS = 3_000
_TIMELINE = pa.schema(
    {
        "captured_at": pa.string(),
        "changed": pa.bool_(),
        "kind": pa.string(),
        "status": pa.int32(),
        "url": pa.string(),
        "location": pa.string(),
        "import": pa.int64(),
        "content": pa.int64(),
    }
)


def seen(snapshot: Snapshot, page: str, window: Window) -> list[Row]:
    """A page's captures up to the end of the window, oldest first. Labels alone are no capture."""
    columns = ["capture", "url", "time", "kind", "status", "location", "content", "links"]
    with damage.named(snapshot):
        files = [sorted_table.opened([path]) for path in snapshot.capture_files]
        found = [row for file in files for row in file.find("page", page, columns)]
        withdrawn = _withdrawn(snapshot, [row["capture"] for row in found])
    found = [row for row in found if row["kind"] not in (Kind.LABELS, Kind.OVERRIDE, Kind.FILLER)]
    found = [row for row in found if row["capture"] not in withdrawn]
    found = [row for row in found if window.end is None or row["time"] is None or row["time"] <= window.end]
    return sorted(found, key=lambda row: (row["time"] is not None, row["time"] or 0, row["capture"]))


def _withdrawn(snapshot: Snapshot, captures: list[int]) -> set[int]:
    if not snapshot.correction_files:
        return set()
    sql = "select capture from {corrections} where ends is null and capture in (select unnest(?::bigint[]))"
    return set(tables.select(sql, [captures], corrections=snapshot.correction_files)["capture"].to_pylist())


def timeline(view: Reader, url: str) -> pa.Table:
    """A page's captures. `changed` is whether one differs from the one before it. The first one does."""
    found = seen(view.snapshot, key_of(url), Window.of(view.snapshot, view.settings.as_of))
    if any(row["content"] is not None for row in found):
        found = [row for row in found if row["kind"] != Kind.LINKS]
    rows, listed, before = [], set(), None
    for row in found:
        state = (row["kind"], row["content"], row["location"], row["kind"] == Kind.LINKS and tuple(row["links"] or ()))
        if (row["time"], state) not in listed:
            listed.add((row["time"], state))
            changed = row["kind"] != Kind.REVISIT and state != before
            rows.append(
                row | {"captured_at": times.to_text(row["time"]), "changed": changed, "import": row["capture"] >> 32}
            )
            before = before if row["kind"] == Kind.REVISIT else state
    return pa.Table.from_pylist(rows, _TIMELINE)


def compare(view: Reader, url: str, first: int, second: int) -> list[tuple[str, str]]:
    """The pieces of text that are the `same`, `removed` or `added` between two captures, counted from 1."""
    contents = timeline(view, url)["content"].to_pylist()
    for number in (first, second):
        if not 1 <= number <= len(contents):
            raise InputError(f"The page has {len(contents)} captures; got {number}.")
    before, after = (text_of(view.snapshot, contents[number - 1], view.settings.text) for number in (first, second))
    return list(differences(before, after))


def text_of(snapshot: Snapshot, content: int | None, text: str = "main") -> str:
    for pack in packs_holding(snapshot.packs, pa.array([content], pa.int64())):
        with damage.named(snapshot):
            stored = sorted_table.opened([pack.path])
            rows = stored.rows(stored.span("content", content))
        if not len(rows):
            raise InputError("That capture's import has been undone.")
        return texts_of(rows.append_column("kind", pa.array([pack.kind])), text)[0].as_py()
    return ""


def differences(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Pieces of text that are the `same`, `removed` or `added`: by sentence, and by word within changed ones."""
    old, new = (re.findall(r"(?s).+?(?:[.!?] |\n|\Z)", text) for text in (before, after))
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        removed, added = ("".join(lines).replace("\n", "\n ").split(" ") for lines in (old[a:b], new[c:d]))
        pieces = [(tag, 0, len(removed), 0, len(added))]
        if tag == "replace" and len(removed) + len(added) <= MAX_COMPARED_WORDS:
            pieces = list(difflib.SequenceMatcher(None, removed, added, autojunk=False).get_opcodes())
        for kind, e, f, g, h in pieces:
            sides = [("same", removed[e:f])] if kind == "equal" else [("removed", removed[e:f]), ("added", added[g:h])]
            yield from ((name, " ".join(words)) for name, words in sides if any(words))
