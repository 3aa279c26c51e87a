"""The inner loops of LDA. Every matrix has one row of float32 for each page or term, padded to whole `lanes`.

With `own` the row of a page and `others` those of its terms, or the other way round, a pair's tokens go to topic k
in the share own[k] × other[k] / (own · other). So one function serves both halves of a step.
"""

import numpy as np
from numba import float32, njit, uint64

from crawlscope.models.lanes import WIDTH, load, multiply_add, spread, store, total
from crawlscope.text.matrix import kernel

inlined = njit(inline="always", error_model="numpy")
BLOCK_TERMS = 64
_RUN = uint64(96)  # Pairs whose rows stay in the first-level cache between the two loops.
_STEP, _ZERO, _ONE, _TWO = uint64(WIDTH), uint64(0), uint64(1), uint64(2)


@inlined
def _gather(
    own: np.ndarray, others: np.ndarray, ids: np.ndarray, counts: np.ndarray, start: int, end: int,
    inverse: np.ndarray, first: np.ndarray, second: np.ndarray,
) -> None:  # fmt: skip
    """Sum count × r into `first` and count × r² into `second`, where r = other / (own · other)."""
    width, nothing = uint64(len(own)), spread(float32(0))
    for k in range(_ZERO, width, _STEP):
        store(first, k, nothing)
        store(second, k, nothing)
    while start < end:
        n_pairs = min(end - start, _RUN)
        for i in range(n_pairs):
            row, product, k = uint64(ids[start + i]) * width, nothing, _ZERO
            while k < width:
                product = multiply_add(load(own, k), load(others, row + k), product)
                k += _STEP
            inverse[i] = total(product)
        for i in range(n_pairs):
            inverse[i] = float32(1) / inverse[i]
            inverse[_RUN + i] = inverse[i] * float32(counts[start + i])
        k = _ZERO
        while k < width:
            sums, squares = load(first, k), load(second, k)
            for i in range(n_pairs):
                other = load(others, uint64(ids[start + i]) * width + k)
                weighted = multiply_add(other, spread(inverse[_RUN + i]), nothing)
                sums = multiply_add(other, spread(inverse[_RUN + i]), sums)
                squares = multiply_add(multiply_add(other, spread(inverse[i]), nothing), weighted, squares)
            store(first, k, sums)
            store(second, k, squares)
            k += _STEP
        start += n_pairs


@kernel
def update_pages(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, term_views: np.ndarray, alpha: np.ndarray,
    scale: np.ndarray, leave_out: float, n_rounds: int, page_counts: np.ndarray, page_views: np.ndarray,
    scaled: np.ndarray,
) -> None:  # fmt: skip
    width = len(alpha)
    inverse, first, second = np.empty(2 * _RUN, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    own = np.empty(width, np.float32)
    for page in range(uint64(len(page_counts))):
        for k in range(uint64(width)):
            own[k] = (page_views[page, k] + alpha[k]) * scale[k]
        for _ in range(n_rounds):
            _gather(own, term_views, ids, counts, uint64(ends[page]), uint64(ends[page + _ONE]), inverse, first, second)
            for k in range(uint64(width)):
                count = own[k] * first[k]
                view = max(count - float32(leave_out) * own[k] * second[k] / (first[k] + float32(1e-30)), float32(0))
                page_counts[page, k], page_views[page, k] = count, view
                own[k] = (view + alpha[k]) * scale[k]
        for k in range(uint64(width)):
            scaled[page, k] = own[k]


@kernel
def update_terms(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, scaled: np.ndarray, beta: float, keep: float, add: float,
    leave_out: float, refresh: bool, blocks: np.ndarray, term_counts: np.ndarray, term_squares: np.ndarray,
    term_views: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    width = term_counts.shape[1]
    inverse, first, second = np.empty(2 * _RUN, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    own, sums = np.empty(width, np.float32), np.empty(width, np.float32)
    for block in blocks:
        sums[:] = 0
        for term in range(uint64(block * BLOCK_TERMS), uint64(min((block + 1) * BLOCK_TERMS, len(term_counts)))):
            for k in range(_ZERO, uint64(width), _STEP):
                store(own, k, load(term_views, term * uint64(width) + k))
            _gather(own, scaled, ids, counts, uint64(ends[term]), uint64(ends[term + _ONE]), inverse, first, second)
            for k in range(uint64(width)):
                count = float32(keep) * term_counts[term, k] + float32(add) * own[k] * first[k] + float32(1e-12)
                square = float32(keep) * term_squares[term, k] + float32(add) * own[k] * own[k] * second[k] + float32(1e-24)
                term_counts[term, k], term_squares[term, k] = count, square
                sums[k] += count
                if refresh:
                    term_views[term, k] = max(count - float32(leave_out) * square / count, float32(0)) + float32(beta)
        totals[block] = sums
