"""Reading results under one choice of settings and imports: what every look-up starts from."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, cast, overload

from crawlscope.errors import CrawlscopeError
from crawlscope.runs.cache import Lease
from crawlscope.runs.graph import Graph, Node
from crawlscope.runs.registry import step_named
from crawlscope.settings import Settings
from crawlscope.steps import S, Step
from crawlscope.store.snapshot import Snapshot
from crawlscope.store.workspace import Store

FILTERS = frozenset({"language", "only_label", "search", "accepted", "sample"})
Provide = Callable[[Node], Step]  # Gives a step's result, from the cache or by computing it, or raises `NotReadyError`.


@dataclass(frozen=True)
class Reader:
    """While it lives, the results that it has read stay in the cache."""

    graph: Graph
    settings: Settings
    provide: Provide
    lease: Lease

    @property
    def store(self) -> Store:
        return self.graph.store

    @property
    def snapshot(self) -> Snapshot:
        return self.graph.snapshot

    @property
    def is_filtered(self) -> bool:
        """Whether its settings keep only some of the pages."""
        return not FILTERS.isdisjoint(self.settings.changed())

    def changed(self, **settings: Any) -> Self:
        """The same corpus under other settings."""
        return dataclasses.replace(self, settings=self.settings.replace(**settings))

    def provided_by(self, provide: Provide) -> Self:
        """The same view, with another way to come by its results."""
        return dataclasses.replace(self, provide=provide)

    def node(self, step: type[Step] | str) -> Node:
        """A step with its inputs and its cache key. Raises if the corpus lacks the kind of data for it."""
        return self.graph.node(step, self.settings)

    @overload
    def get(self, step: type[S]) -> S: ...
    @overload
    def get(self, step: str) -> Step: ...
    def get(self, step: type[Step] | str) -> Step:
        """A step's result."""
        node = self.node(step)
        self.lease.hold(node)
        return self.provide(node)

    def peek(self, step: type[S]) -> S | None:
        """A step's result if it is cached."""
        if not self.allows(step):
            return None
        node = self.node(step)
        self.lease.hold(node)
        return cast(S | None, node.cached())

    def allows(self, step: type[Step] | str) -> bool:
        """Whether the corpus has the kind of data that a step needs."""
        step = step_named(step)
        try:
            self.node(step)
        except CrawlscopeError:
            return False
        return True
