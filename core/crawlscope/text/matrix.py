"""Sparse counts of terms in texts, and the operations that models share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.kernels import kernel, uint64
from crawlscope.results import part


def frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """A read-only view, so that kernels compile once whether their input comes from a file or from memory."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True)
class TermCounts:
    """Compressed rows: row `r` has the terms `ids[ends[r]:ends[r + 1]]`, which index `terms`, and their `counts`."""

    terms: pa.Array
    ends: np.ndarray
    ids: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        for name, dtype in (("ends", np.int64), ("ids", np.uint32), ("counts", np.uint32)):
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))

    def __len__(self) -> int:
        return len(self.ends) - 1

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.ends, self.ids, self.counts

    def over(self, terms: pa.Array, rows: np.ndarray | None = None) -> "TermCounts":
        """The same rows, or those given, over another list of terms."""
        rows = np.arange(len(self)) if rows is None else rows
        mapping = pc.index_in(self.terms, terms).fill_null(-1).to_numpy()
        return TermCounts(terms, *_select(*self.arrays, frozen(rows, np.int64), frozen(mapping, np.int32)))

    def take(self, rows: np.ndarray) -> "TermCounts":
        same = frozen(np.arange(len(self.terms)), np.int32)
        return TermCounts(self.terms, *_select(*self.arrays, frozen(rows, np.int64), same))

    def excerpt(self, rows: np.ndarray) -> "TermCounts":
        """The given rows, over only the terms that they hold."""
        used, arrays = _excerpt(*self.arrays, frozen(rows, np.int64), len(self.terms))
        return TermCounts(self.terms.take(used), *arrays)

    def respelled(self, spellings: pa.Array) -> "TermCounts":
        """Give each term a new spelling. Terms that now share one are added up, and those with none are dropped."""
        encoded = spellings.dictionary_encode()
        mapping = frozen(encoded.indices.fill_null(-1).to_numpy(), np.int32)
        if len(encoded.dictionary) == len(spellings) - spellings.null_count:
            return TermCounts(
                encoded.dictionary, *_select(*self.arrays, frozen(np.arange(len(self)), np.int64), mapping)
            )
        return TermCounts(encoded.dictionary, *_merge(*self.arrays, mapping, len(encoded.dictionary)))

    def by_term(self, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The transpose of all rows, or of those given: for each term, its rows' places in order and its counts."""
        rows = np.arange(len(self)) if rows is None else rows
        return _transpose(*self.arrays, frozen(rows, np.int64), len(self.terms))

    def presence(self, classes: np.ndarray, n_classes: int) -> np.ndarray:
        """(terms, classes): the rows of each class that hold each term. Rows of class -1 are passed over."""
        return _presence(self.ends, self.ids, frozen(classes, np.int32), len(self.terms), n_classes)

    def statistics(self, units: np.ndarray) -> dict[str, np.ndarray]:
        """Each term's units, rows and count, and its first and last unit, over as many rows as there are `units`.

        The rows of one unit must be adjacent. A term that is in none has -1 as its last.
        """
        found = _statistics(*self.arrays, frozen(units, np.int32), len(self.terms))
        return dict(zip(("sites", "pages", "count", "first_unit", "last_unit"), found, strict=True))

    def row_totals(self) -> np.ndarray:
        return _row_totals(self.ends, self.counts)

    def save(self, folder: Path, number: int = 0) -> None:
        tables.write_numbers({"term": self.terms}, part(folder, "spellings", number))
        tables.write_numbers({"end": self.ends[1:]}, part(folder, "rows", number))
        pairs = {"term": self.ids.view(np.int32), "count": self.counts.view(np.int32)}
        tables.write_numbers(pairs, part(folder, "pairs", number))

    @classmethod
    def load(cls, folder: Path, number: int = 0) -> "TermCounts":
        ids, counts = tables.read_arrays(part(folder, "pairs", number), "term", "count")
        (ends,) = tables.read_arrays(part(folder, "rows", number), "end")
        terms = tables.read(part(folder, "spellings", number))["term"].combine_chunks()
        return cls(terms, np.concatenate([[0], ends]), ids.view(np.uint32), counts.view(np.uint32))


Piece = tuple[TermCounts, np.ndarray, np.ndarray]  # A matrix, the rows to take from it, and the places they go to.


def combine(pieces: Sequence[Piece]) -> TermCounts:
    """One matrix from pieces that together fill all of its rows."""
    encoded = pa.concat_arrays([piece.terms for piece, _, _ in pieces]).dictionary_encode()
    mappings = np.split(encoded.indices.to_numpy(), np.cumsum([len(piece.terms) for piece, _, _ in pieces]))
    ends = np.zeros(sum(len(rows) for _, rows, _ in pieces) + 1, np.int64)
    for piece, rows, places in pieces:
        ends[places + 1] = np.diff(piece.ends)[rows]
    np.cumsum(ends, out=ends)
    ids, counts = np.empty(ends[-1], np.uint32), np.empty(ends[-1], np.uint32)
    tasks = [
        (*piece.arrays, frozen(rows, np.int64), frozen(mapping, np.int32), ends[places], ids, counts)
        for (piece, rows, places), mapping in zip(pieces, mappings, strict=False)
    ]
    in_threads(_place, tasks)
    return TermCounts(encoded.dictionary, ends, ids, counts)


Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def _select(ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, rows: np.ndarray, mapping: np.ndarray) -> Arrays:
    most = (ends[rows + 1] - ends[rows]).sum() + 1
    new_ends, new_ids, new_counts = (
        np.zeros(len(rows) + 1, np.int64),
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
    )
    at = uint64(0)
    for place, row in enumerate(rows):
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            term = mapping[ids[pair]]
            new_ids[at], new_counts[at] = term, counts[pair]
            at += uint64(term >= 0)
        new_ends[place + 1] = at
    return new_ends, new_ids[:at], new_counts[:at]


@kernel
def _excerpt(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, rows: np.ndarray, n_terms: int
) -> tuple[np.ndarray, Arrays]:
    new_ends = np.zeros(len(rows) + 1, np.int64)
    new_ends[1:] = np.cumsum(ends[rows + 1] - ends[rows])
    new_ids, new_counts = np.empty(new_ends[-1], np.uint32), np.empty(new_ends[-1], np.uint32)
    used, numbers = np.empty(n_terms + 1, np.uint32), np.zeros(n_terms, np.uint32)  # Numbers start at 1.
    at = n_used = uint64(0)
    for row in rows:
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            term = used[n_used] = ids[pair]
            is_new = uint64(numbers[term] == 0)
            n_used += is_new
            numbers[term] += n_used * is_new
            new_ids[at], new_counts[at] = numbers[term] - 1, counts[pair]
            at += uint64(1)
    return used[:n_used], (new_ends, new_ids, new_counts)


@kernel
def _merge(ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, mapping: np.ndarray, n_terms: int) -> Arrays:
    new_ends, new_ids, new_counts = (
        np.zeros(len(ends), np.int64),
        np.empty(len(ids), np.uint32),
        np.zeros(len(ids), np.uint32),
    )
    places, at = np.full(n_terms, -1), 0
    for row in range(len(ends) - 1):
        for pair in range(ends[row], ends[row + 1]):
            term = mapping[ids[pair]]
            if term >= 0:
                if places[term] < new_ends[row]:
                    places[term], new_ids[at] = at, term
                    at += 1
                new_counts[places[term]] += counts[pair]
        new_ends[row + 1] = at
    return new_ends, new_ids[:at], new_counts[:at]


@kernel
def _place(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, rows: np.ndarray, mapping: np.ndarray,
    starts: np.ndarray, new_ids: np.ndarray, new_counts: np.ndarray,
) -> None:  # fmt: skip
    for place, row in enumerate(rows):
        shift = uint64(starts[place]) - uint64(ends[row])
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            new_ids[pair + shift], new_counts[pair + shift] = mapping[ids[pair]], counts[pair]


@kernel
def _transpose(ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, rows: np.ndarray, n_terms: int) -> Arrays:
    places = np.zeros(n_terms + 2, np.int64)
    for row in rows:
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            places[uint64(ids[pair]) + uint64(2)] += 1
    places = np.cumsum(places)
    new_rows, new_counts = np.empty(places[-1], np.uint32), np.empty(places[-1], np.uint32)
    for new_row, row in enumerate(rows):
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            term = uint64(ids[pair]) + uint64(1)
            place = uint64(places[term])
            new_rows[place], new_counts[place] = new_row, counts[pair]
            places[term] += 1
    return places[:-1], new_rows, new_counts


@kernel
def _presence(ends: np.ndarray, ids: np.ndarray, classes: np.ndarray, n_terms: int, n_classes: int) -> np.ndarray:
    present = np.zeros((n_classes, n_terms), np.int32)
    for row in range(len(classes)):
        if classes[row] >= 0:
            of_class = present[classes[row]]
            for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
                of_class[ids[pair]] += 1
    return present.T


@kernel
def _row_totals(ends: np.ndarray, counts: np.ndarray) -> np.ndarray:
    totals = np.empty(len(ends) - 1, np.int64)
    for row in range(len(totals)):
        totals[row] = counts[ends[row] : ends[row + 1]].sum()
    return totals


@kernel
def _statistics(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, units: np.ndarray, n_terms: int
) -> tuple[np.ndarray, ...]:
    found = np.zeros((n_terms, 4), np.int32)
    found[:, 3] = -1
    totals = np.zeros(n_terms, np.int64)
    for row in range(len(units)):
        unit = units[row]
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            term = ids[pair]
            found[term, 2] = unit if found[term, 1] == 0 else found[term, 2]
            found[term, 0] += found[term, 3] != unit
            found[term, 1] += 1
            found[term, 3] = unit
            totals[term] += counts[pair]
    return found[:, 0].astype(np.int64), found[:, 1].astype(np.int64), totals, found[:, 2].copy(), found[:, 3].copy()
