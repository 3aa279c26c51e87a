"""Each page's labels as of the date."""

from dataclasses import dataclass

from crawlscope import tables
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.store.as_of import Window
from crawlscope.store.labels import page_labels
from crawlscope.store.snapshot import Snapshot


@dataclass(frozen=True)
class PageLabels(Step):
    name = "labels"
    title = "Labels"
    version = 2
    uses = ("as_of", "label_column")
    facet = "labels"

    rows: int

    labels_table = Table(page="string", label="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(sizes.captures)

    @classmethod
    def build(cls, work: Work) -> "PageLabels":
        return work.call(_write, work.snapshot, work.window)


def _write(task: Task, snapshot: Snapshot, window: Window) -> PageLabels:
    found = page_labels(snapshot, window, task.settings.label_column)
    tables.write(found, PageLabels.labels_table.part(task.out))
    return PageLabels(task.out, rows=len(found))
