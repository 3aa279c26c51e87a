"""A step with its settings and data pinned, and the cache key that follows from them."""

import importlib.metadata
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import crawlscope
from crawlscope.errors import InputError, MissingDataError
from crawlscope.runs.registry import step_named
from crawlscope.settings import DATE, Settings
from crawlscope.steps import Input, PackStep, Step
from crawlscope.store.as_of import Window
from crawlscope.store.snapshot import Pack, Snapshot
from crawlscope.store.workspace import Store
from crawlscope.tables import digest

COMMON_LIBRARIES = ("duckdb", "numba", "numpy", "pyarrow", "scipy", "xxhash")
LACKING = {
    "text": "This corpus has no text. Import pages: a WARC, a folder of HTML, or a table with a text or html column.",
    "labels": "This corpus has no labels. Import a table with url and label columns, label pages by rule or from a "
    "directory, or choose a label column.",
    "linking": "This corpus has no links. Import HTML pages, a WARC, a link list or a table of edges.",
}


@cache
def version_of(library: str) -> str:
    return importlib.metadata.version(library)


@dataclass(frozen=True, eq=False)
class Node:
    step: type[Step]
    settings: Settings
    snapshot: Snapshot  # Only the imports that the step reads.
    inputs: dict[str, "Node"]
    store: Store
    pinned: Snapshot  # All the imports that there were to read.

    @cached_property
    def window(self) -> Window:
        if "as_of" not in self.step.uses:
            return Window()
        lookback = self.settings.lookback if "lookback" in self.step.uses else None
        return Window.of(self.snapshot, self.settings.as_of, lookback)

    @property
    def declared(self) -> Settings:
        """The settings that the step may read. Any other raises, as it would be missing from the key."""
        names = [name for name in self.step.setting_names() if name not in DATE]
        return cast(Settings, SimpleNamespace(**{name: getattr(self.settings, name) for name in names}))

    @cached_property
    def _recipe(self) -> list[Any]:
        """All that shapes the result, other than its data and its inputs."""
        libraries = [version_of(library) for library in (*COMMON_LIBRARIES, *self.step.libraries)]
        versions = [crawlscope.__version__, self.step.version, unicodedata.unidata_version, *libraries]
        return [self.step.name, versions, vars(self.declared), self.window.start, self.window.end]

    @cached_property
    def pack_folders(self) -> dict[Pack, Path]:
        """For a step that is cached for each pack, where each pack's result lies."""
        kinds = self.step.pack_kinds if issubclass(self.step, PackStep) else ()
        return {pack: self.pack_folder(pack) for pack in self.snapshot.packs if pack.kind in kinds}

    def pack_folder(self, pack: Pack) -> Path:
        earlier = [node.pack_folders[pack].name for node in self.inputs.values() if pack in node.pack_folders]
        return self.store.results / f"{self.step.name}-{digest([self._recipe, pack.id, earlier])}"

    @cached_property
    def key(self) -> str:
        if issubclass(self.step, PackStep):
            return f"{self.step.name}-{digest([folder.name for folder in self.pack_folders.values()])}"
        inputs = [(name, node.key) for name, node in self.inputs.items()]
        return f"{self.step.name}-{digest([self._recipe, self.snapshot.ids, inputs])}"

    @property
    def folder(self) -> Path:
        return self.store.results / self.key

    @property
    def folders(self) -> list[Path]:
        """All that its result takes up in the cache."""
        return list(self.pack_folders.values()) if issubclass(self.step, PackStep) else [self.folder]

    def missing_packs(self) -> list[Pack]:
        return [pack for pack, folder in self.pack_folders.items() if self.step.load(folder) is None]

    def cached(self) -> Step | None:
        """The finished result, or None."""
        if not issubclass(self.step, PackStep):
            return self.step.load(self.folder)
        parts = {}
        for pack, folder in self.pack_folders.items():
            if (found := self.step.load(folder)) is None:
                return None
            parts[pack.id] = found
        whole = self.step(self.folder, engine="local", packs={pack: one.folder for pack, one in parts.items()})
        return _added_up(whole, list(parts.values())) if parts else whole

    @property
    def imports_read(self) -> list[str]:
        """The ids of the imports whose files this node and those before it read."""
        snapshots = [node.snapshot for node in self.walk()]
        ids = {one for snapshot in snapshots for one in snapshot.ids}
        return sorted(ids | {pack.written_by for snapshot in snapshots for pack in snapshot.packs})

    def walk(self, seen: set[str] | None = None) -> Iterator["Node"]:
        """This node and all before it, inputs first, leaving out the keys already `seen`."""
        seen = set() if seen is None else seen
        if self.key not in seen:
            seen.add(self.key)
            for node in self.inputs.values():
                yield from node.walk(seen)
            yield self


def _added_up(whole: Step, parts: Sequence[Step]) -> Step:
    """A result with the sums of its packs' figures, each a count or a dictionary of counts."""
    figures: dict[str, Any] = {}
    for name, nothing in whole.summary.items():
        values = [getattr(one, name) for one in parts]
        figures[name] = dict(sum(map(Counter, values), Counter())) if isinstance(nothing, dict) else sum(values)
    return replace(whole, engine=parts[-1].engine, seconds=sum(one.seconds for one in parts), **figures)


class Graph:
    """Makes nodes over one snapshot, each only once."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.store, self.snapshot = store, snapshot
        self._nodes: dict[tuple[type[Step], Settings], Node] = {}

    def node(self, step: type[Step] | str, settings: Settings) -> Node:
        step = step_named(step)
        if step.fixes:
            settings = settings.replace(**dict(step.fixes))
        if (step, settings) not in self._nodes:
            self._nodes[step, settings] = self._make(step, settings)
        return self._nodes[step, settings]

    def _make(self, step: type[Step], settings: Settings) -> Node:
        if not self.snapshot.imports:
            raise MissingDataError(f"The corpus {self.store.name!r} is empty. Import some pages or links first.")
        if "label_column" in step.uses and settings.label_column not in (None, *self.snapshot.columns):
            known = ", ".join(self.snapshot.columns) or "none"
            raise InputError(f"No import has a column {settings.label_column!r}. The extra columns are: {known}.")
        inputs = {}
        for listed in step.inputs(settings):
            wanted = listed if isinstance(listed, Input) else Input(listed)
            try:
                node = self.node(wanted.step, settings.replace(**wanted.changes) if wanted.changes else settings)
                inputs[wanted.alias or node.step.name] = node
            except MissingDataError:
                if not wanted.optional:
                    raise
        if step.requires and not any(step.requires in one.facets for one in self.snapshot.imports):
            raise MissingDataError(LACKING[step.requires])
        read = self.snapshot.only(step.facet) if step.facet else Snapshot(())
        return Node(step, settings, read, inputs, self.store, self.snapshot)
