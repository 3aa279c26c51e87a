"""Finding copies and near-copies of a text."""

import numpy as np

from crawlscope.kernels import kernel, uint64

NEAR = 0.7  # The share of three-term shingles that two texts must have in common.
_BINS_IN_A_BAND = 4
_EMPTY_BIN = 0xFFFF


def exact_owners(hashes: np.ndarray) -> np.ndarray:
    """For each text, the first text with the same terms in the same order."""
    _, first, groups = np.unique(hashes, return_index=True, return_inverse=True)
    return first[groups]


@kernel
def near_owners(signatures: np.ndarray) -> np.ndarray:
    """For each text, an earlier owner that it resembles, or itself.

    Candidates share a band of their MinHash signatures (Broder 1997). A text is compared with owners only, never with
    their copies, so a chain of small edits cannot join unlike texts.
    """
    n_texts, n_bins = signatures.shape
    bands = signatures.view(np.uint64)
    shift = uint64(62 - int(np.log2(max(n_texts, 1))))
    tables = np.full((n_bins // _BINS_IN_A_BAND, 1 << (64 - int(shift))), -1, np.int32)
    mask = uint64(tables.shape[1] - 1)
    owners = np.arange(n_texts)
    slots, firsts = np.empty(len(tables), np.uint64), np.empty(len(tables), np.int32)
    for text in range(n_texts):
        best = NEAR
        for band in range(len(tables)):  # On their own, these reads wait for memory together.
            slots[band] = bands[text, band] * uint64(0x9E3779B97F4A7C15) >> shift
            firsts[band] = tables[band, slots[band]]
        for band in range(len(tables)):
            slot, other = slots[band], firsts[band]
            while other >= 0 and bands[other, band] != bands[text, band]:
                slot = (slot + uint64(1)) & mask
                other = tables[band, slot]
            slots[band] = slot
            if other >= 0 and other != owners[text]:
                same = empty = 0
                for k in range(n_bins):
                    same += signatures[text, k] == signatures[other, k]
                    empty += (signatures[text, k] & signatures[other, k]) == _EMPTY_BIN
                if (same - empty) / max(n_bins - empty, 1) >= best:
                    best, owners[text] = (same - empty) / max(n_bins - empty, 1), other
        if owners[text] == text:
            for band in range(len(tables)):
                if tables[band, slots[band]] < 0:
                    tables[band, slots[band]] = text
    return owners
