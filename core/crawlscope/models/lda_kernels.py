"""The inner loops of LDA. Every matrix has one row of float32 for each page or term, padded to a multiple of `WIDTH`.

With `own` the row of a page and `others` those of its terms, or the other way round, a pair's tokens go to topic k
in the share own[k] × other[k] / (own · other). So one function serves both halves of a step, and as each half writes
only its own rows, the result does not depend on the number of threads.
"""

import numpy as np

from crawlscope.kernels import float32, inlined, uint64, vectorised_kernel

WIDTH = 8  # The floats that one vector instruction takes.
BLOCK_TERMS = 64
_1, _2, _3, _4 = (uint64(number) for number in range(1, 5))  # Unsigned indexes need no check for negatives.
_FLOOR = float32(1e-9)  # Keeps products clear of denormal floats, which are slow.


@inlined
def _gather(
    own: np.ndarray, others: np.ndarray, ids: np.ndarray, counts: np.ndarray, start: int, end: int, sums: np.ndarray
) -> None:
    """Set `sums` to the sum over pairs of count × other / (own · other). Pairs go four at a time while they can."""
    width, pair = uint64(len(own)), start
    for k in range(width):
        sums[k] = 0
    while pair + _4 <= end:
        a, b, c, d = uint64(ids[pair]), uint64(ids[pair + _1]), uint64(ids[pair + _2]), uint64(ids[pair + _3])
        dot_a = dot_b = dot_c = dot_d = float32(0)
        for k in range(width):
            dot_a += own[k] * others[a, k]
            dot_b += own[k] * others[b, k]
            dot_c += own[k] * others[c, k]
            dot_d += own[k] * others[d, k]
        of_a, of_b = float32(counts[pair]) / dot_a, float32(counts[pair + _1]) / dot_b
        of_c, of_d = float32(counts[pair + _2]) / dot_c, float32(counts[pair + _3]) / dot_d
        for k in range(width):
            sums[k] += of_a * others[a, k] + of_b * others[b, k] + of_c * others[c, k] + of_d * others[d, k]
        pair += _4
    while pair < end:
        a, dot_a = uint64(ids[pair]), float32(0)
        for k in range(width):
            dot_a += own[k] * others[a, k]
        of_a = float32(counts[pair]) / dot_a
        for k in range(width):
            sums[k] += of_a * others[a, k]
        pair += _1


@vectorised_kernel
def update_pages(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, pages: np.ndarray, term_rows: np.ndarray, alpha: np.ndarray,
    scale: np.ndarray, damping: float, n_rounds: int, page_counts: np.ndarray, page_rows: np.ndarray,
) -> None:  # fmt: skip
    """Refit the given pages' tokens in each topic, and leave in `page_rows` what the terms' half needs.

    A count n acts as n² / (n + damping), which shrinks topics that a page holds only by chance. `scale` is one over
    each topic's tokens, and 0 in the padding.
    """
    width = uint64(len(alpha))
    own, sums = np.empty(len(alpha), np.float32), np.empty(len(alpha), np.float32)
    for page in range(uint64(len(pages))):
        start, end = uint64(ends[pages[page]]), uint64(ends[pages[page] + 1])
        for done in range(n_rounds + 1):
            for k in range(width):
                count = page_counts[page, k]
                own[k] = (count * count / (count + float32(damping)) + alpha[k]) * scale[k]
            if done < n_rounds:
                _gather(own, term_rows, ids, counts, start, end, sums)
                for k in range(width):
                    page_counts[page, k] = own[k] * sums[k] + _FLOOR
        for k in range(width):
            page_rows[page, k] = own[k]


@vectorised_kernel
def update_terms(
    ends: np.ndarray, ids: np.ndarray, counts: np.ndarray, page_rows: np.ndarray, term_rows: np.ndarray,
    prior: np.ndarray, keep: float, add: float, blocks: np.ndarray, out: np.ndarray, sizes: np.ndarray,
) -> None:  # fmt: skip
    """Set `out`, less the prior, to `keep` times itself plus `add` times the batch's tokens of each term in each topic.

    Only the terms of the given blocks are touched, and `sizes` gets each block's sum of `out`. `prior` has a row for
    each term, or one for all.
    """
    width = uint64(out.shape[1])
    own, sums = np.empty(out.shape[1], np.float32), np.empty(out.shape[1], np.float32)
    kept, added, rest = float32(keep), float32(add), float32(1 - keep)
    for block in blocks:
        block_sizes = sizes[block]
        block_sizes[:] = 0
        for term in range(uint64(block * BLOCK_TERMS), uint64(min((block + 1) * BLOCK_TERMS, len(out)))):
            for k in range(width):
                own[k] = term_rows[term, k]
            _gather(own, page_rows, ids, counts, uint64(ends[term]), uint64(ends[term + _1]), sums)
            prior_row = term if len(prior) > 1 else uint64(0)
            for k in range(width):
                value = kept * out[term, k] + rest * prior[prior_row, k] + added * own[k] * sums[k]
                out[term, k] = value
                block_sizes[k] += value
