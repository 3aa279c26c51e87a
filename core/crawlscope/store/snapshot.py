"""A pinned set of imports: everything that a step may read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Facet = Literal["text", "labels", "links", "all"]


@dataclass(frozen=True)
class Pack:
    """An immutable file of contents of one kind, with ids from `first` to `last`."""

    id: str
    path: Path
    kind: str
    first: int
    last: int
    n_bytes: int


@dataclass(frozen=True)
class Import:
    """One published import. `packs` are all those that its captures point to, whichever import wrote them."""

    number: int
    id: str
    folder: Path
    imported_at: str
    sources: dict[str, str]  # Fingerprint to name.
    note: str
    facets: list[str]
    packs: list[Pack]
    captures: int
    pages: int
    listed_links: int
    dangling: int
    seen_bytes: int
    new_bytes: int
    ties: int
    earliest: int | None
    latest: int | None
    columns: list[str]
    files: list[str]
    skipped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)

    @property
    def capture_files(self) -> list[Path]:
        return [self.folder / name for name in self.files]


@dataclass(frozen=True)
class Snapshot:
    """Text, labels and links are separate facets, so an import of one leaves the others' results cached."""

    imports: tuple[Import, ...]

    def only(self, facet: Facet) -> "Snapshot":
        return Snapshot(tuple(one for one in self.imports if facet == "all" or facet in one.facets))

    @property
    def ids(self) -> list[str]:
        return [one.id for one in self.imports]

    @property
    def numbers(self) -> list[int]:
        return [one.number for one in self.imports]

    @property
    def capture_files(self) -> list[Path]:
        return [path for one in self.imports for path in one.capture_files]

    @property
    def packs(self) -> list[Pack]:
        distinct = {pack.id: pack for one in self.imports for pack in one.packs}
        return sorted(distinct.values(), key=lambda pack: pack.first)

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and last capture times, if any capture is dated."""
        times = [time for one in self.imports for time in (one.earliest, one.latest) if time is not None]
        return (min(times), max(times)) if times else None

    @property
    def columns(self) -> list[str]:
        return sorted({column for one in self.imports for column in one.columns})

    @property
    def credits(self) -> list[str]:
        """What the imports say of where their data came from."""
        return list(dict.fromkeys(one.note for one in self.imports if one.note))
