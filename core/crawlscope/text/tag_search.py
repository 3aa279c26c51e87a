"""Which tags that need special care a page may hold. One look at its bytes saves a search of its tree for each."""

from functools import cache

import numpy as np
from numba import int64, types, uint64

from crawlscope.kernels import kernel
from crawlscope.text.tree import SPECIAL_TAGS

_LETTER = 0x1F  # The bits that a small letter shares with its capital.
_memchr = types.ExternalFunction("memchr", types.uintp(types.uintp, types.intc, types.uintp))


def _bits_by_letters() -> np.ndarray:
    """For the first three letters of a name, a bit for each special tag that starts with them."""
    bits = np.zeros((_LETTER + 1,) * 3, np.uint16)
    for number, tag in enumerate(SPECIAL_TAGS):
        first, second, third = (byte & _LETTER for byte in tag.encode()[:3])
        bits[first, second, third] |= 1 << number
    return bits


_BITS = _bits_by_letters()


def special_tags(page: bytes) -> tuple[str, ...]:
    """All of `SPECIAL_TAGS` that the page holds, and perhaps others."""
    return _tags_of(_search(np.frombuffer(page, np.uint8), _BITS))


@cache
def _tags_of(bits: int) -> tuple[str, ...]:
    return tuple(tag for number, tag in enumerate(SPECIAL_TAGS) if bits & 1 << number)


@kernel
def _search(page: np.ndarray, bits: np.ndarray) -> int:
    found = at = 0
    end = len(page) - len("svg")
    while at < end:
        address = _memchr(page.ctypes.data + uint64(at), ord("<"), end - at)
        if not address:
            break
        at = int64(address - page.ctypes.data) + 1
        found |= bits[page[at] & _LETTER, page[at + 1] & _LETTER, page[at + 2] & _LETTER]
    return found
