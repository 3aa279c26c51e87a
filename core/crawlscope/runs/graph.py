"""A step with its settings and data pinned, and the cache key that follows from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from crawlscope import results
from crawlscope.errors import InputError, MissingDataError
from crawlscope.results import Result
from crawlscope.runs.steps import DATE, STEPS, Need, Step
from crawlscope.settings import Settings
from crawlscope.store.as_of import Window
from crawlscope.store.snapshot import Pack, Snapshot
from crawlscope.store.workspace import Store
from crawlscope.tables import digest

LACKING = {
    "text": "This corpus has no text. Import pages: a WARC, a folder of HTML, or a table with a text or html column.",
    "labels": "This corpus has no labels. Import a table with url and label columns, label pages by rule or from a "
    "directory, or choose a label column.",
    "linking": "This corpus has no links. Import HTML pages, a WARC, a link list or a table of edges.",
}


@dataclass(frozen=True, eq=False)
class Node:
    step: Step
    settings: Settings
    snapshot: Snapshot  # Only the imports that the step reads.
    inputs: dict[str, "Node"]
    store: Store
    pinned: Snapshot  # All the imports that there were to read.

    @cached_property
    def window(self) -> Window:
        uses = self.step.uses
        lookback = self.settings.lookback if "lookback" in uses else 0
        return Window.of(self.snapshot, self.settings.as_of, lookback) if "as_of" in uses else Window()

    @property
    def declared(self) -> Settings:
        """The settings that the step may read. Any other raises, as it would be missing from the key."""
        names = [name for name in self.step.uses if name not in DATE]
        return cast(Settings, SimpleNamespace(**{name: getattr(self.settings, name) for name in names}))

    @cached_property
    def packs(self) -> list[Pack]:
        return [pack for pack in self.snapshot.packs if pack.kind in self.step.pack_kinds]

    def _recipe(self) -> list[Any]:
        return [self.step.name, self.step.version, vars(self.declared), self.window.start, self.window.end]

    def pack_folder(self, pack: Pack) -> Path:
        earlier = [node.pack_folder(pack).name for node in self.inputs.values() if pack.kind in node.step.pack_kinds]
        return self.store.results / f"{self.step.name}-{digest([self._recipe(), pack.id, earlier])}"

    @cached_property
    def key(self) -> str:
        if self.step.pack_kinds:
            return f"{self.step.name}-{digest([self.pack_folder(pack).name for pack in self.packs])}"
        inputs = [(name, node.key) for name, node in self.inputs.items()]
        return f"{self.step.name}-{digest([self._recipe(), self.snapshot.ids, inputs])}"

    @property
    def folder(self) -> Path:
        return self.store.results / self.key

    def missing_packs(self) -> list[Pack]:
        return [pack for pack in self.packs if results.load(self.pack_folder(pack)) is None]

    def cached(self) -> Result | None:
        """The finished result, or None. For a step cached by pack, the summary adds up the packs' counts."""
        if not self.step.pack_kinds:
            return results.load(self.folder)
        folders, summary, engine, seconds = {}, dict[str, int](), "local", 0.0
        for pack in self.packs:
            if (found := results.load(self.pack_folder(pack))) is None:
                return None
            folders[pack.id], engine, seconds = found.folder, found.engine, seconds + found.seconds
            for name, count in found.summary.items():
                summary[name] = summary.get(name, 0) + count
        return Result(self.folder, summary, engine, seconds, folders)

    @property
    def reads(self) -> list[str]:
        """The ids of the imports whose files this node and those before it read."""
        snapshots = [node.snapshot for node in self.walk(set())]
        ids = {one for snapshot in snapshots for one in snapshot.ids}
        return sorted(ids | {pack.written_by for snapshot in snapshots for pack in snapshot.packs})

    def walk(self, seen: set[str]) -> Iterator["Node"]:
        """This node and all before it, inputs first, leaving out keys already seen."""
        if self.key not in seen:
            seen.add(self.key)
            for node in self.inputs.values():
                yield from node.walk(seen)
            yield self


class Graph:
    """Makes nodes over one snapshot, each only once."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.store, self.snapshot = store, snapshot
        self._nodes: dict[tuple[str, Settings], Node] = {}

    def has(self, what: str) -> bool:
        return any(what in one.facets for one in self.snapshot.imports)

    def node(self, name: str, settings: Settings) -> Node:
        if name not in STEPS:
            raise InputError(f"There is no step {name!r}. The steps are: {', '.join(STEPS)}.")
        step = STEPS[name]
        settings = settings.replace(**step.fixes) if step.fixes else settings
        if (name, settings) not in self._nodes:
            self._nodes[name, settings] = self._make(step, settings)
        return self._nodes[name, settings]

    def _make(self, step: Step, settings: Settings) -> Node:
        if not self.snapshot.imports:
            raise MissingDataError(f"The corpus {self.store.name!r} is empty. Import some pages or links first.")
        if "label_column" in step.uses and settings.label_column not in ("", *self.snapshot.columns):
            known = ", ".join(self.snapshot.columns) or "none"
            raise InputError(f"No import has a column {settings.label_column!r}. The extra columns are: {known}.")
        inputs = {}
        for need in filter(None, step.needs(settings)):
            need = need if isinstance(need, Need) else Need(str(need))
            try:
                changed = settings.replace(**need.changes) if need.changes else settings
                inputs[need.alias or need.step] = self.node(need.step, changed)
            except MissingDataError:
                if not need.optional:
                    raise
        if step.requires and not self.has(step.requires):
            raise MissingDataError(LACKING[step.requires])
        facet = "text" if step.pack_kinds else step.facet
        return Node(
            step,
            settings,
            self.snapshot.only(facet) if facet else Snapshot(()),
            inputs,
            self.store,
            self.snapshot,
        )
