"""Random forests (Breiman 2001) on sparse counts, with no sorting.

A split asks whether a page has a column: a term at least 1, 2, 4… times. A tree is a run of nodes in which a split's
absent side follows it directly and its present side lies `link` nodes on. A leaf is one node for each class in it,
with `column` = -1 - class and `link` = how many more follow. `value` is a split's gain, or a class's share.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crawlscope.engines.local import in_threads
from crawlscope.kernels import inlined, int64, kernel, uint64
from crawlscope.progress import Progress
from crawlscope.text.matrix import TermCounts, frozen

_FREQUENT_COLUMNS = 4096  # These also get a bit in each row, so a small node need not read their long lists.
_PROBE_COST = 2  # Testing a row's bit, against reading one entry of a list.
_ONE = uint64(1)


class Nodes(NamedTuple):
    column: np.ndarray
    link: np.ndarray
    value: np.ndarray


class Matrix(NamedTuple):
    """The training rows three ways: each row's columns, each column's rows, and bits for the frequent columns."""

    ends: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    postings: np.ndarray
    slots: np.ndarray
    bits: np.ndarray


@dataclass(frozen=True)
class Shape:
    """How trees grow. A `depth` of None is unlimited, and `terms_per_split` of None is the square root of the terms."""

    depth: int | None = None
    bins: int = 2
    terms_per_split: int | None = None
    criterion: str = "gini"
    tree_sample: float = 1.0


@kernel
def _binned(ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, n_levels: int) -> tuple[np.ndarray, np.ndarray]:
    new_ends, at = np.zeros(len(ends), np.int64), 0
    columns = np.empty(np.minimum(counts, n_levels).sum(), np.uint32)
    for row in range(len(ends) - 1):
        for pair in range(ends[row], ends[row + 1]):
            for level in range(n_levels):
                if counts[pair] >> level:
                    columns[at] = ids[pair] * n_levels + level
                    at += 1
        new_ends[row + 1] = at
    return new_ends, columns[:at]


def binned_columns(counts: TermCounts, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row ends, and the columns that the rows have."""
    ends, columns = (counts.ends, counts.ids) if bins == 2 else _binned(*counts.arrays, bins - 1)
    return frozen(ends, np.int64), frozen(columns, np.uint32)


@kernel
def _index(ends: np.ndarray, columns: np.ndarray, n_columns: int) -> tuple[np.ndarray, ...]:
    lengths = np.zeros(n_columns, np.int64)
    for column in columns:
        lengths[column] += 1
    frequent = np.argsort(-lengths, kind="mergesort")[:_FREQUENT_COLUMNS]
    slots = np.full(n_columns, len(frequent), np.uint32)  # The others share one spare bit, which is never read.
    slots[frequent] = np.arange(len(frequent))
    starts = np.zeros(n_columns + 2, np.int64)
    starts[2:] = np.cumsum(lengths)
    postings, bits = np.empty(len(columns), np.uint32), np.zeros((len(ends) - 1, len(frequent) // 8 + 1), np.uint8)
    for row in range(len(ends) - 1):
        for pair in range(uint64(ends[row]), uint64(ends[row + 1])):
            column = uint64(columns[pair])
            postings[uint64(starts[column + _ONE])] = row
            starts[column + _ONE] += 1
            bits[row, slots[column] >> 3] |= 1 << (slots[column] & 7)
    return starts[:-1], postings, slots, bits


@inlined
def _next_random(state: int) -> int:
    """Knuth's 64-bit congruential generator. Only its upper half is used."""
    return state * uint64(6364136223846793005) + uint64(1442695040888963407)


@inlined
def _rows_with(
    column: int, first: int, starts: np.ndarray, postings: np.ndarray, slots: np.ndarray, bits: np.ndarray,
    rows: np.ndarray, start: int, end: int, inside: np.ndarray, found: np.ndarray,
) -> int:  # fmt: skip
    """Put the node's rows that have the column in `found`, by whichever way reads less, and return their number.

    With `first` >= 0, return 0 unless that row comes first among them. A column reached through any of the node's
    entries is thus taken once, so that common and rare columns have the same chance.
    """
    n_found, low, high, slot = uint64(0), uint64(starts[column]), uint64(starts[column + _ONE]), slots[column]
    if slot < _FREQUENT_COLUMNS and (end - start) * uint64(_PROBE_COST) < high - low:
        byte, shift, place = uint64(slot >> 3), slot & 7, start
        while first >= 0 and rows[place] != first:
            if bits[rows[place], byte] >> shift & 1:
                return uint64(0)
            place += _ONE
        for later in range(place, end):
            found[n_found] = rows[later]
            n_found += uint64(bits[rows[later], byte] >> shift & 1)
        return n_found
    for entry in range(low, high):
        found[n_found] = postings[entry]
        n_found += uint64(inside[postings[entry]])
    return n_found if first < 0 or found[0] == first else uint64(0)


@inlined
def _purity(present: np.ndarray, totals: np.ndarray, x_log_x: np.ndarray) -> float:
    """Minus the weighted impurity of the two sides, up to a constant. Clears `present`."""
    left = right = 0
    of_left = of_right = 0.0
    for one in range(uint64(len(totals))):
        here, there = present[one], totals[one] - present[one]
        left, right, present[one] = left + here, right + there, 0
        if len(x_log_x):
            of_left, of_right = of_left + x_log_x[here], of_right + x_log_x[there]
        else:
            of_left, of_right = of_left + here * here, of_right + there * there
    if len(x_log_x):
        return of_left + of_right - x_log_x[left] - x_log_x[right]
    return of_left / max(left, 1) + of_right / max(right, 1)


@kernel
def _grow(
    ends: np.ndarray, columns: np.ndarray, starts: np.ndarray, postings: np.ndarray, slots: np.ndarray,
    bits: np.ndarray, classes: np.ndarray, weights: np.ndarray, n_classes: int, n_tried: int, max_depth: int,
    x_log_x: np.ndarray, seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Grow one tree on the rows with a weight. `x_log_x` is a table for entropy, or empty for Gini."""
    rows = np.flatnonzero(weights).astype(np.uint32)
    n_columns, state = len(slots), uint64(seed)
    places, inside = np.zeros(len(weights), np.uint32), np.zeros(len(weights), np.uint8)
    places[rows] = np.arange(len(rows))
    found, best_found = np.empty(len(rows) + 1, np.uint32), np.empty(len(rows) + 1, np.uint32)
    deck, firsts, tried = (
        np.arange(n_columns).astype(np.uint32),
        np.empty(n_columns, np.int64),
        np.empty(n_columns, np.uint32),
    )
    totals, present = np.zeros(n_classes, np.int64), np.zeros(n_classes, np.int64)
    column_of, link_of = np.empty(2 * len(rows), np.int32), np.empty(2 * len(rows), np.int32)
    value_of = np.empty(2 * len(rows), np.float32)
    waiting = np.empty((len(rows) + 1, 4), np.int64)
    waiting[0] = 0, len(rows), 0, -1
    n_waiting, n_nodes = 1, 0
    while n_waiting:
        n_waiting -= 1
        start, end, depth = uint64(waiting[n_waiting, 0]), uint64(waiting[n_waiting, 1]), waiting[n_waiting, 2]
        parent = waiting[n_waiting, 3]
        if parent >= 0:
            link_of[parent] = n_nodes - parent
        totals[:], n_entries = 0, 0
        for place in range(start, end):
            row = rows[place]
            inside[row] = 1
            totals[classes[row]] += weights[row]
            n_entries += ends[row + _ONE] - ends[row]
        while True:  # Down the absent sides, which costs only the rows that leave.
            n_classes_here = 0
            for total in totals:
                n_classes_here += int64(total > 0)
            best, best_column, n_best, n_drawn = -np.inf, -1, uint64(0), n_tried
            while n_classes_here > 1 and depth < max_depth:
                n_candidates = 0
                if n_entries < n_columns:  # Most columns are absent here, so draw among the node's own entries.
                    scale = 1 / math.log1p(-min(n_drawn / n_columns, 1 - 1e-12))
                    state = _next_random(state)
                    gap = int(math.log(((state >> uint64(32)) + 1.0) / 2**32) * scale)
                    for place in range(start, end):
                        row = rows[place]
                        length = ends[row + _ONE] - ends[row]
                        while gap < length:
                            tried[n_candidates], firsts[n_candidates] = columns[ends[row] + gap], row
                            n_candidates += 1
                            state = _next_random(state)
                            gap += 1 + int(math.log(((state >> uint64(32)) + 1.0) / 2**32) * scale)
                        gap -= length
                else:
                    n_candidates = min(n_drawn, n_columns)
                    for k in range(uint64(n_candidates)):
                        state = _next_random(state)
                        other = k + ((state >> uint64(32)) * (uint64(n_columns) - k) >> uint64(32))
                        deck[k], deck[other] = deck[other], deck[k]
                        tried[k], firsts[k] = deck[k], -1
                for k in range(uint64(n_candidates)):
                    n_found = _rows_with(
                        uint64(tried[k]), firsts[k], starts, postings, slots, bits, rows, start, end, inside, found
                    )
                    if 0 < n_found < end - start:
                        for i in range(n_found):
                            present[classes[found[i]]] += weights[found[i]]
                        purity = _purity(present, totals, x_log_x)
                        if purity > best:
                            best, best_column, n_best = purity, int64(tried[k]), n_found
                            for i in range(n_found):
                                best_found[i] = found[i]
                if best_column >= 0 or n_drawn >= n_columns:
                    break
                n_drawn *= 2
            if best_column < 0:
                break
            column_of[n_nodes], value_of[n_nodes] = best_column, best - _purity(present, totals, x_log_x)
            depth += 1
            waiting[n_waiting, 0], waiting[n_waiting, 1] = end - n_best, end
            waiting[n_waiting, 2], waiting[n_waiting, 3] = depth, n_nodes
            n_waiting, n_nodes = n_waiting + 1, n_nodes + 1
            for i in range(n_best):
                row, end = best_found[i], end - _ONE
                rows[places[row]], places[rows[end]] = rows[end], places[row]
                rows[end], places[row], inside[row] = row, end, 0
                totals[classes[row]] -= weights[row]
                n_entries -= ends[row + _ONE] - ends[row]
        weight = totals.sum()
        for one in range(n_classes):
            if totals[one]:
                n_classes_here -= 1
                column_of[n_nodes], link_of[n_nodes], value_of[n_nodes] = -1 - one, n_classes_here, totals[one] / weight
                n_nodes += 1
        for place in range(start, end):
            inside[rows[place]] = 0
    return column_of[:n_nodes].copy(), link_of[:n_nodes].copy(), value_of[:n_nodes].copy()


def grow(
    counts: TermCounts, classes: np.ndarray, shape: Shape, seeds: list[tuple[int, int]], even: bool, progress: Progress
) -> list[Nodes]:
    """One tree for each seed, on rows drawn with replacement; with `even`, each class is drawn equally often."""
    ends, columns = binned_columns(counts, shape.bins)
    matrix = Matrix(ends, columns, *_index(ends, columns, len(counts.terms) * (shape.bins - 1)))
    sizes, by_class = np.bincount(classes), np.argsort(classes, kind="stable")
    n_draws = max(1, round(len(classes) * shape.tree_sample))
    n_tried = (shape.terms_per_split or math.isqrt(len(counts.terms))) * (shape.bins - 1)
    whole = np.arange(n_draws + 1.0 if shape.criterion == "entropy" else 0.0)
    x_log_x, codes = whole * np.log(np.maximum(whole, 1)), classes.astype(np.uint16)

    def grow_one(*seed: int) -> Nodes:
        progress.check()
        random = np.random.default_rng(seed)
        if even:
            drawn = random.integers(len(sizes), size=n_draws)
            rows = by_class[(np.cumsum(sizes) - sizes)[drawn] + random.integers(sizes[drawn])]
        else:
            rows = random.integers(len(classes), size=n_draws)
        weights = np.bincount(rows, minlength=len(classes)).astype(np.int32)
        depth, state = shape.depth or len(classes), int(random.integers(1 << 62))
        return Nodes(*_grow(*matrix, codes, weights, len(sizes), n_tried, depth, x_log_x, state))

    return in_threads(grow_one, seeds)
