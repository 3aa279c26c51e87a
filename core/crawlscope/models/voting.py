"""Sending rows down the trees of a forest. `trees` describes the nodes."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crawlscope.engines.local import in_threads
from crawlscope.kernels import kernel, uint64
from crawlscope.models.trees import Nodes, binned_columns
from crawlscope.progress import Progress
from crawlscope.text.matrix import TermCounts, frozen

_ONE = uint64(1)


@kernel
def _vote(
    ends: np.ndarray, columns: np.ndarray, n_columns: int, roots: np.ndarray,
    column_of: np.ndarray, link_of: np.ndarray, value_of: np.ndarray, votes: np.ndarray,
) -> None:  # fmt: skip
    """Add each tree's vote for the rows. Sixty-four rows go down a tree together, one bit each."""
    having, waiting = np.zeros(n_columns, np.uint64), np.empty((65, 2), np.uint64)
    for first in range(0, len(votes), 64):
        n_rows = min(64, len(votes) - first)
        for row in range(n_rows):
            for pair in range(uint64(ends[first + row]), uint64(ends[first + row + 1])):
                having[columns[pair]] |= _ONE << uint64(row)
        for root in roots:
            waiting[0, 0], waiting[0, 1], n_waiting = root, ~uint64(0) >> uint64(64 - n_rows), _ONE
            while n_waiting:
                n_waiting -= _ONE
                node, mask = waiting[n_waiting, 0], waiting[n_waiting, 1]
                while mask and column_of[node] >= 0:
                    present = mask & having[uint64(column_of[node])]
                    waiting[n_waiting, 0], waiting[n_waiting, 1] = node + uint64(link_of[node]), present
                    n_waiting += uint64(present != 0)
                    node, mask = node + _ONE, mask ^ present
                while mask:
                    voter = uint64(first) + uint64(trailing_zeros(mask))
                    for leaf in range(node, node + uint64(link_of[node]) + _ONE):
                        votes[voter, uint64(-1 - column_of[leaf])] += value_of[leaf]
                    mask &= mask - _ONE
        for pair in range(uint64(ends[first]), uint64(ends[first + n_rows])):
            having[columns[pair]] = 0


def vote(
    counts: TermCounts, nodes: Nodes, roots: np.ndarray, bins: int, n_classes: int, progress: Progress
) -> np.ndarray:
    """(rows, classes): the mean over trees of each class's share in the row's leaf."""
    ends, columns = binned_columns(counts, bins)
    votes = np.zeros((len(counts), n_classes), np.float32)
    model = (frozen(roots, np.int64), *map(frozen, nodes, (np.int32, np.int32, np.float32)))

    def vote_on(first: int, last: int) -> None:
        progress.check()
        _vote(ends[first : last + 1], columns, len(counts.terms) * (bins - 1), *model, votes[first:last])

    in_threads(vote_on, [(first, first + 512) for first in range(0, len(counts), 512)])
    return votes / np.float32(len(roots))
