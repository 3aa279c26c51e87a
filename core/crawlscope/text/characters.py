"""What the tokeniser makes of each character."""

import unicodedata
from functools import cache

import numpy as np

BREAK, SPACED, UNSPACED, MARK = range(4)
KIND_SHIFT = 24
# Thai, Lao, Burmese, Khmer, kana and Han: scripts that put no spaces between words.
UNSPACED_RANGES = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x30FF), (0x31F0, 0x31FF),
    (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F), (0x20000, 0x323AF),
)  # fmt: skip
HANGUL_SYLLABLES = (0xAC00, 0xD7A3)


@cache
def character_table() -> np.ndarray:
    """For each code point, its kind above `KIND_SHIFT` and its lower case below. 0 for one that ends a term."""
    table = np.zeros(0x110000, np.uint32)
    table[0x20000:0x323B0] = np.arange(0x20000, 0x323B0) | SPACED << KIND_SHIFT
    kinds = dict.fromkeys(("Lu", "Ll", "Lt", "Lm", "Lo", "Nd"), SPACED) | dict.fromkeys(("Mn", "Mc", "Me"), MARK)
    table[:0x20000] = [
        kinds[category] << KIND_SHIFT | ord(character.lower()[0])
        if (category := unicodedata.category(character)) in kinds
        else BREAK
        for character in map(chr, range(0x20000))
    ]
    for low, high in UNSPACED_RANGES:
        span = table[low : high + 1]
        is_letter = np.strings.isalpha(np.arange(low, high + 1, dtype=np.uint32).view("U1")) | (low > 0xFFFF)
        span[is_letter] += (UNSPACED - SPACED) << KIND_SHIFT
    return table
