"""Normalising many texts at once. Most need no change, so only the passages that may are made Python strings."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy import uint8, uint64

from crawlscope.kernels import inlined, kernel
from crawlscope.text.normalising import MAY_CHANGE, check_table, normalised

_BLOCK_BYTES = 64
_PASSAGE_BYTES = 200  # So that a text with much to change is not normalised word by word.
_SPACE = ord(" ")


def buffers_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of an array of large strings, and the offsets of its texts in them."""
    _, offsets, data = texts.buffers()
    bytes_ = np.frombuffer(data or b"\0", np.uint8)
    bytes_.flags.writeable = False
    return bytes_, np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8).copy()


def normalised_batches(texts: pa.Array) -> list[pa.Array]:
    """What `normalised` makes of large strings with no nulls, in order. Texts that need no change are not copied."""
    data, offsets = buffers_of(texts)
    starts, ends = _passages(data, offsets, check_table())
    if not len(starts):
        return [texts]
    n_passages_before = np.searchsorted(starts, offsets)
    has_passage = np.diff(n_passages_before) > 0
    turns = np.flatnonzero(has_passage[1:] != has_passage[:-1]) + 1
    batches = []
    for low, high in pairwise([0, *turns.tolist(), len(texts)]):
        if has_passage[low]:
            own = slice(n_passages_before[low], n_passages_before[high])
            batches.append(_rewritten(data, offsets[low : high + 1], starts[own], ends[own]))
        else:
            batches.append(texts[low:high])
    return batches


def _rewritten(data: np.ndarray, offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The texts at `offsets`, with each passage normalised."""
    pieces, growths, done = [], [0], offsets[0]
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        passage = data[start:end].tobytes().decode()
        plain = np.frombuffer(normalised(passage).encode(), np.uint8)
        pieces += [data[done:start], plain]
        growths.append(len(plain) - (end - start))
        done = end
    pieces.append(data[done : offsets[-1]])
    n_passages_before = np.searchsorted(starts, offsets)
    new_offsets = offsets - offsets[0] + np.cumsum(growths)[n_passages_before]
    new_data = np.concatenate(pieces)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(new_offsets), pa.py_buffer(new_data))


@kernel
def _passages(data: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of passages that hold all that may change. Each is whole words of one text."""
    starts, ends = [], []
    place = _next_to_change(data, offsets[0], offsets[-1], table)
    while place < offsets[-1]:
        text = np.searchsorted(offsets, place, "right") - 1
        start, end = place, min(place + _PASSAGE_BYTES, offsets[text + 1])
        while start > offsets[text] and data[start] != _SPACE:
            start -= 1
        while end < offsets[text + 1] and data[end] != _SPACE:
            end += 1
        starts.append(start)
        ends.append(end)
        place = _next_to_change(data, end, offsets[-1], table)
    return np.array(starts), np.array(ends)


@kernel
def _next_to_change(data: np.ndarray, start: int, end: int, table: np.ndarray) -> int:
    """The place of the first character that may change, or `end`. It is the quick check of Unicode's Annex 15."""
    last_class, last_end = 0, 0
    for block in range(start, end, _BLOCK_BYTES):
        if block + _BLOCK_BYTES + 2 <= end and _is_all_common(data, block):
            continue
        for place in range(block, min(block + _BLOCK_BYTES, end)):
            if data[uint64(place)] < 0xC0:  # ASCII, or not the first byte of its character.
                continue
            code, n_bytes = _decode(data, place)
            combining_class = table[code]
            if combining_class == 0:
                continue
            is_out_of_order = place == last_end and combining_class < last_class
            if combining_class == MAY_CHANGE or is_out_of_order:
                return place
            last_class, last_end = combining_class, place + n_bytes
    return end


@inlined
def _is_all_common(data: np.ndarray, block: int) -> bool:
    """Whether only common characters that never change start in a block. It reads two bytes beyond the block."""
    any_other = uint8(0)  # Bytes throughout and no branches, so that the loop is vectorised.
    for i in range(_BLOCK_BYTES):
        first, second, third = data[uint64(block + i)], data[uint64(block + i + 1)], data[uint64(block + i + 2)]
        latin = (first < 0xC2) | ((first == 0xC2) & (second <= 0xA9)) | (first == 0xC3)
        cyrillic = (first == 0xD0) | (first == 0xD1)
        punctuation = (first == 0xE2) & (second == 0x80) & (third >= 0x90)
        han = (first >= 0xE4) & (first <= 0xE9)
        hangul = ((first == 0xEA) & (second >= 0xB0)) | ((first >= 0xEB) & (first <= 0xED))
        any_other = uint8(any_other | uint8(not (latin | cyrillic | punctuation | han | hangul)))
    return any_other == 0


@inlined
def _decode(data: np.ndarray, place: int) -> tuple[int, int]:
    """The code point beyond ASCII that starts at a place, and its length in bytes."""
    first = data[uint64(place)]
    n_bytes = 2 + (first >= 0xE0) + (first >= 0xF0)
    code = first & (0x7F >> n_bytes)
    for later in range(place + 1, min(place + n_bytes, len(data))):
        code = code << 6 | data[uint64(later)] & 0x3F
    return min(code, 0x10FFFF), n_bytes
