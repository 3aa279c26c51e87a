"""Telling whether what is imported is a new source, an edit of a known one, or a known one that has moved."""

import dataclasses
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
    captured_at: int | None = None  # The time of the rows that carry none.
    format_1_fingerprint: str = ""
    format_1_digest: str = ""  # Its fingerprint in format 1, had it been read with no options.

    def version(self, source_id: int, root: str) -> Version:
        digest = self.digest or self.fingerprint
        return Version(source_id, self.name, self.fingerprint, self.place, digest, self.reading, self.folder, root)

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

    def sort_out(self, sources: Sequence[Source]) -> list[Arrival]:
        """The sources that bring something. Those that have only moved are remembered at their new places."""
        arrivals, seen, n_moves = [], set(), len(self._moves)
        next_id = 1 + max([0, *self._latest])
        for source in sources:
            known = self.at_place.get(source.place)
            if source.place in seen or (known and source.equals(known)):
                continue
            if known is None:
                same = self._find(source.fingerprint, source.format_1_fingerprint)
                if same:
                    self._note_move(same, source)
                if same or source.fingerprint in seen:
                    continue
                known = self._placeless(source)
            seen |= {source.fingerprint, source.place or source.fingerprint}
            arrivals.append(Arrival(source, known.id, *self._latest[known.id]) if known else Arrival(source, next_id))
            next_id += known is None
        if len(self._moves) > n_moves:
            tables.write_json([dataclasses.asdict(move) for move in self._moves], self._path)
        return arrivals

    def _find(self, *fingerprints: str) -> Version | None:
        return next((self._by_fingerprint[one] for one in fingerprints if one in self._by_fingerprint), None)

    def _placeless(self, source: Source) -> Version | None:
        """A format 1 source, whose place is not known, that has these very bytes."""
        version = self._find(source.format_1_digest)
        return version if version and version.is_format_1 and not version.place else None

    def _note_move(self, version: Version, source: Source) -> None:
        """A copy of an older version, such as a backup, is not the source itself."""
        if not source.place or version != self._latest[version.id][0]:
            return
        places = [place for place, seen in self.at_place.items() if seen.id == version.id]
        left = next((place for place in places if Path(place).is_absolute() and not Path(place).exists()), "")
        moved = dataclasses.replace(version, place=source.place, folder=source.folder)
        self._moves.append(_Move(self._last_import, moved, left))
        self._apply(self._moves[-1])
