"""Telling whether what is imported is a new source, an edit of a known one, or a known one that has moved."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import DamagedError
from crawlscope.store.skips import Skips
from crawlscope.store.snapshot import Snapshot, Version
from crawlscope.store.workspace import Store

Batch = tuple[str, pa.Table]  # Where the rows came from, with `{}` for their place, and the rows.


@dataclass(frozen=True)
class Source:
    """Something to import. `Version` describes the fields that the two share."""

    name: str
    fingerprint: str
    read: Callable[[Skips], Iterable[Batch]]
    place: str = ""
    digest: str = ""
    reading: str = ""
    folder: str = ""
    kept_options: dict[str, str] = dataclasses.field(default_factory=dict)
    captured_at: int | None = None  # The time of the rows that carry none.
    format_1_fingerprint: str = ""
    format_1_digest: str = ""  # Its fingerprint in format 1, had it been read with no options.

    def version(self, source_id: int, root: str) -> Version:
        digest = self.digest or self.fingerprint
        return Version(
            source_id,
            self.name,
            self.fingerprint,
            self.place,
            digest,
            self.reading,
            self.folder,
            root,
            self.kept_options,
        )

    def equals(self, version: Version) -> bool:
        return version.fingerprint in (self.fingerprint, self.format_1_fingerprint)

    def is_read_anew(self, version: Version) -> bool:
        """Whether it has that version's bytes, and other options to read them with."""
        digest = version.fingerprint if version.is_format_1 else version.digest
        return digest in (self.digest, self.format_1_digest) and self.reading != version.reading


@dataclass(frozen=True)
class Arrival:
    """A source that has to be read. `previous` is its latest stored version, which the import `previous_in` brought."""

    source: Source
    id: int
    previous: Version | None = None
    previous_in: int = 0


@dataclass(frozen=True)
class _Move:
    """A stored version that was met at a new place, after the import of this number. `left` is free again."""

    after: int
    version: Version
    left: str


class Origins:
    """The sources that a corpus knows, and the version that was last seen at each place."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._path, self._last_import = store.folder / "moves.json", max(snapshot.numbers, default=0)
        self._latest = {version.id: (version, one.number) for one in snapshot.imports for version in one.sources}
        self._by_fingerprint = {version.fingerprint: version for version in snapshot.sources}
        self._by_digest = {version.digest: version for version in snapshot.sources}
        self._moves = self._saved_moves()
        stored = {(version.id, version.fingerprint) for version in snapshot.sources}
        events = [_Move(one.number, version, "") for one in snapshot.imports for version in one.sources]
        events += [move for move in self._moves if (move.version.id, move.version.fingerprint) in stored]
        self.at_place: dict[str, Version] = {}
        for event in sorted(events, key=lambda event: event.after):
            self._apply(event)

    def _saved_moves(self) -> list[_Move]:
        try:
            saved = tables.read_json(self._path) if self._path.exists() else []
            return [_Move(move["after"], Version(**move["version"]), move["left"]) for move in saved]
        except (ValueError, KeyError, TypeError):
            raise DamagedError(
                f"{self._path} is damaged. Delete it, then import each file that you have moved before you edit it."
            ) from None

    def _apply(self, move: _Move) -> None:
        self.at_place.pop(move.left, None)
        if move.version.place:
            self.at_place[move.version.place] = move.version

    def kept_options(self, place: str, digest: str) -> dict[str, str]:
        """The options that the source at this place, or else the one with these bytes, keeps from before."""
        if place in self.at_place:
            return self._latest[self.at_place[place].id][0].kept_options
        return self._by_digest[digest].kept_options if digest in self._by_digest else {}

    def sort_out(self, sources: Sequence[Source]) -> list[Arrival]:
        """The sources that bring something. Those that have only moved are remembered at their new places."""
        n_moves, given = len(self._moves), {source.place: source for source in sources}
        for source in sources:
            same = self._find(source.fingerprint, source.format_1_fingerprint)
            if same and source.place not in self.at_place:
                self._note_move(same, source, given)
        if len(self._moves) > n_moves:
            tables.write_json([dataclasses.asdict(move) for move in self._moves], self._path)
        arrivals, seen = [], set[str]()
        new_ids = itertools.count(1 + max([0, *self._latest]))
        for source in sources:
            if (source.place or source.fingerprint) in seen or not self._brings_something(source, seen):
                continue
            seen |= {source.fingerprint, source.place or source.fingerprint}
            if edited := self._edit_of(source, given):
                arrivals.append(Arrival(source, edited.id, *self._latest[edited.id]))
            else:
                arrivals.append(Arrival(source, next(new_ids)))
        return arrivals

    def _brings_something(self, source: Source, seen: set[str]) -> bool:
        if known := self.at_place.get(source.place):
            return not source.equals(known) or self._was_overtaken(known)
        return source.fingerprint not in seen and not self._find(source.fingerprint, source.format_1_fingerprint)

    def _was_overtaken(self, known: Version) -> bool:
        """Whether a version was read at its place, and an edited copy elsewhere has corrected it since."""
        is_move = any(move.version is known for move in self._moves)
        return not is_move and known != self._latest[known.id][0]

    def _edit_of(self, source: Source, given: dict[str, Source]) -> Version | None:
        """The version that a source corrects. An original and its edited copy, both imported, are two sources."""
        known = self.at_place.get(source.place)
        if known is None:
            return self._placeless(source)
        latest = self._latest[known.id][0]
        if (
            latest.place
            and latest.place != source.place
            and latest.place in given
            and given[latest.place].equals(latest)
        ):
            return None
        return None if self._was_overtaken(known) else known

    def _find(self, *fingerprints: str) -> Version | None:
        return next((self._by_fingerprint[one] for one in fingerprints if one in self._by_fingerprint), None)

    def _placeless(self, source: Source) -> Version | None:
        """A format 1 source, whose place is not known, that has these very bytes."""
        version = self._find(source.format_1_digest)
        return version if version and version.is_format_1 and not version.place else None

    def _note_move(self, version: Version, source: Source, given: dict[str, Source]) -> None:
        """A copy of an older version, such as a backup, is not the source itself.

        The old place is free if it is gone, or if it comes with other content in the same import.
        """
        if not source.place or version != self._latest[version.id][0]:
            return
        places = [place for place, seen in self.at_place.items() if seen.id == version.id]
        gone = [place for place in places if Path(place).is_absolute() and not Path(place).exists()]
        refilled = [place for place in places if place in given and not given[place].equals(self.at_place[place])]
        left = next(iter(gone + refilled), "")
        moved = dataclasses.replace(version, place=source.place, folder=source.folder)
        self._moves.append(_Move(self._last_import, moved, left))
        self._apply(self._moves[-1])
