"""A corpus under one choice of settings and imports: what every look-up starts from."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from crawlscope import sorted_table
from crawlscope.errors import CrawlscopeError
from crawlscope.results import Result
from crawlscope.runs.graph import Graph, Node
from crawlscope.runs.runner import finished
from crawlscope.settings import Settings
from crawlscope.sorted_table import SortedTable


@dataclass(frozen=True)
class View:
    """`compute` builds results that are not cached. The dashboard passes none, as its worker does that."""

    graph: Graph
    settings: Settings
    compute: Callable[[Sequence[Node]], object] = lambda _: None

    def changed(self, **settings: Any) -> "View":
        return dataclasses.replace(self, settings=self.settings.replace(**settings))

    def node(self, step: str) -> Node:
        return self.graph.node(step, self.settings)

    def get(self, step: str) -> Result:
        node = self.node(step)
        if (result := node.cached()) is not None:
            return result
        self.compute([node])
        return finished(node)

    def allows(self, step: str) -> bool:
        """Whether the corpus has the kind of data that the step needs."""
        try:
            self.node(step)
        except CrawlscopeError:
            return False
        return True

    def peek(self, step: str) -> Result | None:
        """The result if it is cached."""
        return self.node(step).cached() if self.allows(step) else None

    def sorted(self, step: str, table: str) -> SortedTable:
        return sorted_table.opened(self.get(step).files(table))
