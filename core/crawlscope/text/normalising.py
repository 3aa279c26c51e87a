"""One spelling for each word: the plain one, which pages, queries and stop words are all brought to.

It is Unicode's NFKC for letters, marks and digits. Signs are left alone, or `Java™` would become `JavaTM`.
"""

import re
import unicodedata
from functools import cache
from itertools import chain

import numpy as np

# Characters that change how a word is drawn or where a line breaks, but not which word it is.
_IGNORED = [
    0x00AD,  # Soft hyphen
    0x034F, 0x200C, 0x200D, 0x2060, 0xFEFF,  # Joiners, and the non-joiner
    0x061C, 0x200E, 0x200F,  # Marks of direction
    0x0640,  # Arabic tatweel
    0x180B, 0x180C, 0x180D, 0x180F, *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0),  # Variation selectors
]  # fmt: skip
# The Thai and Lao vowel AM, which NFKC takes apart and does not put together again.
_VOWELS_AM = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
# Signs to Unicode, but text from PDF files has them in place of the Han characters that they look like.
_HAN_RADICALS = range(0x2E80, 0x2FE0)
_HAN_VARIANTS = range(0x2F800, 0x2FA20)
_HANGUL_VOWELS_AND_FINALS = range(0x1161, 0x11C3)

MAY_CHANGE = 255


def normalised(text: str) -> str:
    """The text in its plain spelling. Case is kept."""
    plain = _replaceable().sub(lambda run: run[0].translate(_replacements()), text)
    plain = unicodedata.normalize("NFC", plain)
    for parts, vowel in _VOWELS_AM.items():
        plain = plain.replace(parts, vowel)
    return plain


@cache
def _decomposable() -> list[str]:
    """Every character that Unicode also spells another way, but for Hangul syllables."""
    codes = chain(range(0x20000), _HAN_VARIANTS)
    return list(filter(unicodedata.decomposition, map(chr, codes)))


@cache
def _replacements() -> dict[int, str]:
    """What stands for each code point that is no part of a plain spelling."""
    dropped = dict.fromkeys(_IGNORED, "")
    replaced = {}
    for character in _decomposable():
        category, plain = unicodedata.category(character), unicodedata.normalize("NFKC", character)
        is_in_words = category.startswith(("L", "M", "Nd")) or ord(character) in _HAN_RADICALS
        if is_in_words and plain != character and plain not in _VOWELS_AM:
            # A ligature of several words, such as ﷺ, is no part of the word beside it.
            replaced[ord(character)] = (f" {plain} " if " " in plain else plain).translate(dropped)
    return replaced | dropped


@cache
def _replaceable() -> re.Pattern[str]:
    """Runs of characters that may have a replacement. Those above U+FFFF are one range, as a list of them is slow."""
    listed = "".join(chr(code) for code in _replacements() if code <= 0xFFFF)
    return re.compile(f"[{listed}\U00010000-\U0010ffff]+")


@cache
def check_table() -> np.ndarray:
    """For each code point, `MAY_CHANGE` if it is replaced, dropped or composed, and otherwise its combining class."""
    table = np.zeros(0x110000, np.uint8)
    for mark in filter(unicodedata.combining, map(chr, range(0x20000))):
        table[ord(mark)] = unicodedata.combining(mark)
    for character in _decomposable():
        if not unicodedata.is_normalized("NFC", character):
            table[ord(character)] = MAY_CHANGE
        else:
            for later_part in unicodedata.normalize("NFD", character)[1:]:
                table[ord(later_part)] = MAY_CHANGE
    table[list(_replacements())] = MAY_CHANGE
    table[_HANGUL_VOWELS_AND_FINALS] = MAY_CHANGE
    table[[ord(parts[0]) for parts in _VOWELS_AM]] = MAY_CHANGE
    return table
