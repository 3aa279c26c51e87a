"""The inner loops of LDA. Every matrix has one row of float32 for each page or term, padded to whole `lanes`.

With `own` the row of a page and `others` those of its terms, or the other way round, a pair's tokens go to topic k
in the share own[k] × other[k] / (own · other). So one function serves both halves of a step, and as each half writes
only its own rows, the result does not depend on the number of threads.
"""

import numpy as np
from numba import float32, uint64

from crawlscope.kernels import inlined, kernel
from crawlscope.models.lanes import WIDTH, load, multiply_add, spread, store, totals

BLOCK_TERMS = 64
_RUN = 48  # Pairs whose rows stay in the first-level cache between the two loops.
_STEP = uint64(WIDTH)
_0, _1, _2, _3, _4 = (uint64(number) for number in range(5))
_FLOOR = float32(1e-9)  # Keeps products clear of denormal floats, which are slow.


@inlined
def _gather(
    own: np.ndarray, others: np.ndarray, ids: np.ndarray, counts: np.ndarray, start: int, end: int,
    rows: np.ndarray, weights: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Set `sums` to the sum over pairs of count × other / (own · other). Pairs go four at a time."""
    width, nothing = uint64(len(own)), spread(float32(0))
    for k in range(_0, width, _STEP):
        store(sums, k, nothing)
    while start < end:
        n_pairs = min(end - start, uint64(_RUN))
        for i in range(n_pairs):
            rows[i] = uint64(ids[start + i]) * width
        rows[n_pairs] = rows[n_pairs + _1] = rows[n_pairs + _2] = rows[0]
        i = _0
        while i < n_pairs:
            a, b, c, d, k = rows[i], rows[i + _1], rows[i + _2], rows[i + _3], _0
            of_a = of_b = of_c = of_d = nothing
            while k < width:
                mine = load(own, k)
                of_a, of_b = (
                    multiply_add(mine, load(others, a + k), of_a),
                    multiply_add(mine, load(others, b + k), of_b),
                )
                of_c, of_d = (
                    multiply_add(mine, load(others, c + k), of_c),
                    multiply_add(mine, load(others, d + k), of_d),
                )
                k += _STEP
            store(weights, i, totals(of_a, of_b, of_c, of_d))
            i += _4
        for i in range(n_pairs):
            weights[i] = float32(counts[start + i]) / weights[i]
        store(weights, n_pairs, nothing)
        i = _0
        while i < n_pairs:
            a, b, c, d, k = rows[i], rows[i + _1], rows[i + _2], rows[i + _3], _0
            of_a, of_b = spread(weights[i]), spread(weights[i + _1])
            of_c, of_d = spread(weights[i + _2]), spread(weights[i + _3])
            while k < width:
                found = multiply_add(of_b, load(others, b + k), multiply_add(of_a, load(others, a + k), load(sums, k)))
                store(sums, k, multiply_add(of_d, load(others, d + k), multiply_add(of_c, load(others, c + k), found)))
                k += _STEP
            i += _4
        start += n_pairs


@kernel
def update_pages(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, pages: np.ndarray, term_rows: np.ndarray, alpha: np.ndarray,
    scale: np.ndarray, damping: float, n_rounds: int, page_counts: np.ndarray, page_rows: np.ndarray,
) -> None:  # fmt: skip
    """Refit the given pages' tokens in each topic, and leave in `page_rows` what the terms' half needs.

    A count n acts as n² / (n + damping), which shrinks topics that a page holds only by chance. `scale` is one over
    each topic's tokens, and 0 in the padding.
    """
    width = uint64(len(alpha))
    rows, weights = np.empty(_RUN + WIDTH, np.uint64), np.empty(_RUN + WIDTH, np.float32)
    own, sums = np.empty(len(alpha), np.float32), np.empty(len(alpha), np.float32)
    for page in range(uint64(len(pages))):
        start, end = uint64(ends[pages[page]]), uint64(ends[pages[page] + 1])
        for done in range(n_rounds + 1):
            for k in range(width):
                count = page_counts[page, k]
                own[k] = (count * count / (count + float32(damping)) + alpha[k]) * scale[k]
            if done < n_rounds:
                _gather(own, term_rows, ids, counts, start, end, rows, weights, sums)
                for k in range(width):
                    page_counts[page, k] = own[k] * sums[k] + _FLOOR
        for k in range(width):
            page_rows[page, k] = own[k]


@kernel
def update_terms(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, page_rows: np.ndarray, term_rows: np.ndarray,
    prior: np.ndarray, keep: float, add: float, blocks: np.ndarray, out: np.ndarray, sizes: np.ndarray,
) -> None:  # fmt: skip
    """Set `out`, less the prior, to `keep` times itself plus `add` times the batch's tokens of each term in each topic.

    Only the terms of the given blocks are touched, and `sizes` gets each block's sum of `out`. `prior` has a row for
    each term, or one for all.
    """
    width = uint64(out.shape[1])
    rows, weights = np.empty(_RUN + WIDTH, np.uint64), np.empty(_RUN + WIDTH, np.float32)
    own, sums = np.empty(out.shape[1], np.float32), np.empty(out.shape[1], np.float32)
    nothing, kept, added, rest = (
        spread(float32(0)),
        spread(float32(keep)),
        spread(float32(add)),
        spread(float32(1 - keep)),
    )
    stride = width if len(prior) > 1 else _0
    for block in blocks:
        sizes[block] = 0
        for term in range(uint64(block * BLOCK_TERMS), uint64(min((block + 1) * BLOCK_TERMS, len(out)))):
            for k in range(_0, width, _STEP):
                store(own, k, load(term_rows, term * width + k))
            _gather(own, page_rows, ids, counts, uint64(ends[term]), uint64(ends[term + _1]), rows, weights, sums)
            for k in range(_0, width, _STEP):
                value = multiply_add(
                    rest, load(prior, term * stride + k), multiply_add(kept, load(out, term * width + k), nothing)
                )
                value = multiply_add(multiply_add(added, load(own, k), nothing), load(sums, k), value)
                store(out, term * width + k, value)
                store(
                    sizes,
                    uint64(block) * width + k,
                    multiply_add(spread(float32(1)), value, load(sizes, uint64(block) * width + k)),
                )
