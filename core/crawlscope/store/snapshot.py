"""A pinned set of imports: everything that a step may read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Facet = Literal["text", "labels", "links", "all"]
CORRECTIONS_FILE = "corrections.parquet"


@dataclass(frozen=True)
class Pack:
    """An immutable file of contents of one kind, with ids from `first` to `last`."""

    id: str
    path: Path
    kind: str
    first: int
    last: int
    n_bytes: int

    @property
    def written_by(self) -> str:
        """The id of the import in whose folder it lies."""
        return self.id.partition("/")[0]


@dataclass(frozen=True)
class Version:
    """One version of a source. All versions of a source share its `id`."""

    id: int
    name: str
    fingerprint: str  # Of its bytes and the options that it was read with.
    place: str = ""  # Its resolved path, or `upload:NAME`. Empty if it has none, and so cannot be edited.
    digest: str = ""  # Of its bytes alone.
    reading: str = ""  # The options, other than the date of capture.
    folder: str = ""  # The folder or archive that its files' addresses start from,
    root: str = ""  # and what that is called in those addresses.
    kept_options: dict[str, str] = field(default_factory=dict)  # Those that later versions get, unless given others.

    @property
    def is_format_1(self) -> bool:
        return not self.digest


@dataclass(frozen=True)
class Effects:
    """What an import did to the corpus, in pages."""

    new: int = 0
    changed: int = 0
    unchanged: int = 0
    labelled: int = 0
    unmatched: int = 0  # URLs that came with labels only, and that the corpus lacks.
    withdrawn: int = 0
    outdated: int = 0  # Pages whose content here is not read, as the corpus has a capture with a later date.
    unlisted: int = 0  # Pages that their source no longer lists, and that stay.


@dataclass(frozen=True)
class Import:
    """One published import. `packs` are all those that its captures point to, whichever import wrote them."""

    number: int
    id: str
    folder: Path
    imported_at: str
    format: int
    sources: list[Version]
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
    notes: list[str] = field(default_factory=list)
    corrections: int = 0
    effects: Effects = Effects()
    unmatched_examples: list[str] = field(default_factory=list)

    @property
    def capture_files(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    @property
    def correction_files(self) -> list[Path]:
        return [self.folder / CORRECTIONS_FILE] if self.corrections else []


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
        """The latest import's first, as Spark takes the columns of all from the first."""
        return [path for one in reversed(self.imports) for path in one.capture_files]

    @property
    def correction_files(self) -> list[Path]:
        return [path for one in self.imports for path in one.correction_files]

    @property
    def sources(self) -> list[Version]:
        return [version for one in self.imports for version in one.sources]

    @property
    def packs(self) -> list[Pack]:
        distinct = {pack.id: pack for one in self.imports for pack in one.packs}
        return sorted(distinct.values(), key=lambda pack: pack.first)

    @property
    def has_alternates(self) -> bool:
        return any("alternates" in one.facets for one in self.imports)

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
