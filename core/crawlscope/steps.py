"""What a step is, and what it is given to work with.

A step is a class. Its class attributes and methods say how it is built, and an instance is its result.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

from crawlscope.engines.engine import Engine
from crawlscope.progress import Progress
from crawlscope.results import Result, Table
from crawlscope.settings import Declared, Settings
from crawlscope.store.as_of import Window
from crawlscope.store.snapshot import Facet, Pack, Snapshot
from crawlscope.tables import Files

T = TypeVar("T")
S = TypeVar("S", bound="Step")
D = TypeVar("D", bound=Declared)


@dataclass(frozen=True)
class Input:
    """A step that another reads, with some settings changed. `optional` if the corpus may lack the data for it."""

    step: "type[Step] | str"
    alias: str = ""  # Tells apart two inputs of one step.
    changes: Mapping[str, Any] = field(default_factory=dict)
    optional: bool = False


Inputs = list["type[Step] | Input"]


@dataclass(frozen=True)
class Sizes:
    """How large a step's work is, in millions. `html` and `text` are bytes, and `pairs` are (page, term) pairs."""

    html: float
    text: float
    captures: float
    pages: float
    pairs: float
    links: float
    shards: int
    packs: int
    classes: int


@dataclass(frozen=True)
class Cost:
    """A rough guess, for choosing an engine and for refusing what cannot fit."""

    seconds: float  # On one core.
    cores: int = 1  # How many it can use.
    megabytes: float = 0.0  # What its largest task holds.
    queries: int = 0


@dataclass(frozen=True)
class Step(Result):
    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[int] = 1  # Raise it when the results change.
    reads: ClassVar[Sequence["type[Step] | Input"]] = ()
    uses: ClassVar[tuple[str, ...]] = ()  # The settings that it reads, other than its own.
    own_settings: ClassVar[type[Declared]] = Declared
    fixes: ClassVar[Sequence[tuple[str, Any]]] = ()  # Settings and the values that they keep, here and in all inputs.
    libraries: ClassVar[tuple[str, ...]] = ()  # Packages that shape its results, beyond those that all steps use.
    facet: ClassVar[Facet | None] = None  # The part of the store that it reads.
    requires: ClassVar[str | None] = None  # What some import must bring: text, labels or linking.
    run_scores: ClassVar[tuple[str, ...]] = ()  # If given, each result is listed as a run, with these figures.
    is_usual: ClassVar[bool] = False  # Whether `run` computes it, and the worker warms it up.

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        """The steps that it reads under these settings."""
        return list(cls.reads)

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(3 * sizes.pages, megabytes=600 * sizes.pages)

    @classmethod
    def build(cls, work: "Work") -> "Step":
        """Write the tables under `work.out`, and return the result with that folder."""
        raise NotImplementedError

    @classmethod
    def setting_names(cls) -> tuple[str, ...]:
        return (*cls.uses, *cls.own_settings.rules())

    @property
    def key(self) -> str:
        """Changes whenever anything that shapes the result does."""
        return self.folder.name


@dataclass(frozen=True)
class PackStep(Step):
    """A step that is built and cached for each pack of contents. Its figures are counts, which add up."""

    pack_kinds: ClassVar[tuple[str, ...]] = ("html", "text")
    holds_gil: ClassVar[bool] = False
    facet = "text"

    @classmethod
    def build_pack(cls, task: "PackTask") -> "Step":
        raise NotImplementedError


def own(kind: type[D], settings: Settings) -> D:
    """The settings, as the class in which a step declares its own."""
    return cast(D, settings)


@dataclass(frozen=True)
class PackTask:
    """`inputs` are this pack's folders of earlier steps, by their names."""

    pack: Pack
    out: Path
    settings: Settings
    inputs: dict[str, Path]
    progress: Progress


@dataclass(frozen=True)
class Task:
    """What one task of a step may know. `settings` holds only those that the step declared."""

    out: Path
    settings: Settings
    inputs: dict[str, Step]
    progress: Progress

    def __getitem__(self, step: type[S]) -> S:
        return cast(S, self.inputs[step.name])

    def get(self, step: type[S], alias: str = "") -> S | None:
        """An input that the step may lack."""
        return cast(S | None, self.inputs.get(alias or step.name))

    @property
    def scratch(self) -> Path:
        """A folder that all tasks can reach, removed when the step ends."""
        return self.out / "scratch"


@dataclass(frozen=True)
class Work(Task):
    """A whole step's view of the run, from which it starts tasks and queries."""

    snapshot: Snapshot
    window: Window
    runs_on: Engine

    def map(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]], holds_gil: bool = False) -> list[T]:
        """Call `function(task, *one)` for each one of the arguments."""
        task = Task(self.out, self.settings, self.inputs, self.progress)
        return self.runs_on.map(function, [(task, *one) for one in arguments], self.progress, holds_gil)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run one task, off the driver."""
        return self.map(function, [arguments])[0]

    def query(self, into: Table | str, sql: str, **tables: Files) -> list[Path]:
        """Write a table of the result, or a scratch table of this name, and return its files."""
        folder = self.out / into.name if isinstance(into, Table) else self.scratch / into
        self.runs_on.query(sql, tables, folder, self.progress)
        return sorted(folder.glob("part-*.parquet"))
