"""The tokeniser: one pass over Arrow's UTF-8 buffer.

A text is first normalised, and folded to lower case with a zero byte for each break. Its terms are then counted in a
hash table that compares their bytes, so no two terms are ever merged.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from numpy import uint8

from crawlscope.kernels import inlined, int64, kernel, uint64
from crawlscope.text.characters import KIND_SHIFT, MARK, UNSPACED, character_table
from crawlscope.text.matrix import TermCounts
from crawlscope.text.passages import buffers_of, normalised_batches

SIGNATURE_BINS = 64
_GOLDEN = uint64(0x9E3779B97F4A7C15)
_ONE, _EIGHT = uint64(1), uint64(8)
_N_TERMS, _N_PAIRS = 0, 1


@inlined
def _encode(code: int, out: np.ndarray, at: int) -> int:
    """Write a code point as UTF-8, and return the place after it."""
    n_more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[at] = code if n_more == 0 else (0xFF80 >> n_more) | (code >> 6 * n_more)
    for i in range(n_more):
        out[at + n_more - i] = 0x80 | (code >> 6 * i) & 0x3F
    return at + 1 + n_more


@kernel
def _fold(text: np.ndarray, table: np.ndarray, out: np.ndarray) -> int:
    """Write a text's terms to `out` with zero bytes between them, and return the length.

    In a script without spaces, `abc` becomes `ab bc`; a mark stays with the character before it.
    """
    i, at, size = uint64(0), 0, uint64(len(text))
    while i < size:
        shift = uint64(at) - i
        while i < size and text[i] < 0x80:
            out[i + shift] = uint8(table[text[i]])
            i += _ONE
        at = int64(i + shift)
        n_unspaced, last = 0, 0  # The length of the current run, and where its last character starts.
        while i < size and text[i] >= 0x80:
            n_more = 1 + (text[i] >= 0xE0) + (text[i] >= 0xF0)
            code = text[i] & (0x3F >> n_more)
            for k in range(n_more):
                code = code << 6 | text[min(i + uint64(k + 1), size - _ONE)] & 0x3F
            i += uint64(n_more + 1)
            entry = table[min(code, 0x10FFFF)]
            kind = entry >> KIND_SHIFT
            if kind == UNSPACED:
                if n_unspaced != 1:
                    end = at
                    out[at] = 0
                    at += 1
                    for k in range(last, end if n_unspaced else last):
                        out[at] = out[k]
                        at += 1
                n_unspaced, last = n_unspaced + 1, at
            elif kind != MARK and n_unspaced:
                out[at] = 0
                at, n_unspaced = at + 1, 0
            lower = entry & 0xFFFFFF
            if code == 0x3A3 and at and out[at - 1] and (i >= size or text[i] not in (0xCE, 0xCF)):
                lower = 0x3C2  # A capital sigma that ends a word.
            at = _encode(lower, out, at)
        if n_unspaced:
            out[at] = 0
            at += 1
    out[at] = 0
    return at + 1


@inlined
def _first_bytes(word: int, length: int) -> int:
    return word & (~uint64(0) >> (uint64(64) - _EIGHT * min(length, _EIGHT)))


@inlined
def _same_tail(words: np.ndarray, start: int, spellings: np.ndarray, other: int, length: int) -> bool:
    done = _EIGHT
    while done < length:
        if _first_bytes(words[start + done] ^ spellings[other + done], length - done):
            return False
        done += _EIGHT
    return True


@kernel
def _count(
    data: np.ndarray, offsets: np.ndarray, table: np.ndarray,
    folded: np.ndarray, words: np.ndarray, edges: np.ndarray,
    slots: np.ndarray, arena: np.ndarray, spellings: np.ndarray, starts: np.ndarray, places: np.ndarray,
    sizes: np.ndarray, terms: np.ndarray, counts: np.ndarray, ends: np.ndarray, signatures: np.ndarray,
    hashes: np.ndarray,
) -> bool:  # fmt: skip
    """Count the terms of a batch of texts. Returns whether the dictionary ran out of room.

    `words` and `spellings` read eight bytes from any place in `folded` and `arena`. A slot holds a term's first
    eight bytes, and its length above its id. `signatures` gets a one-permutation MinHash of each text's
    three-term shingles (Li, Owen and Zhang 2012), and `hashes` a hash of all its terms in order.
    """
    mask, n_terms, n_pairs = uint64(len(slots) - 1), uint64(sizes[_N_TERMS]), uint64(sizes[_N_PAIRS])
    least = np.empty(SIGNATURE_BINS, np.uint64)
    for doc in range(len(offsets) - 1):
        n_folded = _fold(data[offsets[doc] : offsets[doc + 1]], table, folded)
        n_edges, inside = uint64(0), False
        for i in range(uint64(n_folded)):
            edges[n_edges] = i
            n_edges += uint64((folded[i] != 0) != inside)
            inside = folded[i] != 0
        if 2 * n_terms + n_edges > mask or starts[n_terms] + n_folded + 16 > len(arena):
            return True
        least[:] = ~uint64(0)
        row_start, whole, before, earlier = n_pairs, uint64(0), uint64(0), uint64(0)
        for edge in range(uint64(0), n_edges, uint64(2)):
            start = uint64(edges[uint64(edge)])
            length = uint64(edges[uint64(edge) + _ONE]) - start
            head = _first_bytes(words[start], length)
            digest, done = head * _GOLDEN, _EIGHT
            while done < length:
                digest = (digest ^ digest >> uint64(29) ^ _first_bytes(words[start + done], length - done)) * _GOLDEN
                done += _EIGHT
            slot = digest >> uint64(32) & mask
            while True:
                term = slots[slot, 1] & uint64(0xFFFFFFFF)
                if slots[slot, 0] == head and slots[slot, 1] >> uint64(32) == length:
                    if length <= _EIGHT or _same_tail(words, start, spellings, uint64(starts[term]), length):
                        break
                elif slots[slot, 0] == 0:
                    term, n_terms = n_terms, n_terms + _ONE
                    slots[slot, 0], slots[slot, 1] = head, length << uint64(32) | term
                    starts[n_terms] = starts[term] + np.int64(length)
                    for k in range(length):
                        arena[uint64(starts[term]) + k] = folded[start + k]
                    break
                slot = (slot + _ONE) & mask
            # `places` is one past the term's latest pair, so the term is new to this text if that lies before it.
            is_new = uint64(places[term]) <= row_start
            counts[n_pairs] = 0
            terms[n_pairs] = term
            n_pairs += uint64(is_new)
            place = n_pairs if is_new else uint64(places[term])
            places[term] = place
            counts[place - _ONE] += 1
            shingle = (digest ^ before >> uint64(21) ^ before << uint64(43) ^ earlier >> uint64(42)) * _GOLDEN
            least[shingle >> uint64(58)] = min(least[shingle >> uint64(58)], shingle)
            whole, before, earlier = (whole ^ whole >> uint64(31) ^ digest) * _GOLDEN, digest, before
        ends[doc], hashes[doc] = n_pairs, whole
        for k in range(SIGNATURE_BINS):
            signatures[doc, k] = least[k] >> uint64(24)
    sizes[_N_TERMS], sizes[_N_PAIRS] = n_terms, n_pairs
    return False


def _with_words(size: int) -> tuple[np.ndarray, np.ndarray]:
    """A byte buffer, and a view of it that reads eight bytes from any place."""
    buffer = np.zeros(size + 16, np.uint8)
    return buffer, np.ndarray(size + 8, np.uint64, buffer, strides=(1,))


@dataclass(frozen=True)
class Tokenised:
    counts: TermCounts
    signatures: np.ndarray  # (texts, SIGNATURE_BINS) of uint16
    hashes: np.ndarray  # (texts,) of int64; equal for texts with the same terms in the same order


def _tokenise(batches: list[pa.Array], capacity: int) -> Tokenised | None:
    """None if the dictionary outgrows `capacity` slots."""
    buffers = [buffers_of(texts) for texts in batches]
    n_texts = sum(map(len, batches))
    n_bytes = sum(int(offsets[-1] - offsets[0]) for _, offsets in buffers)
    longest = max((int(np.diff(offsets).max(initial=0)) for _, offsets in buffers), default=0)
    folding = (*_with_words(3 * longest + 1), np.empty(2 * longest + 4, np.uint32))
    starts = np.zeros(capacity // 2 + 1, np.int64)
    arena, spellings = _with_words(capacity * 8 + 3 * longest)
    dictionary = (np.zeros((capacity, 2), np.uint64), arena, spellings, starts, np.zeros(capacity // 2, np.uint32))
    sizes, ends = np.zeros(2, np.int64), np.zeros(n_texts + 1, np.int64)
    terms, counts = (np.empty(n_bytes // 2 + n_texts + 1, np.uint32) for _ in range(2))
    signatures, hashes = np.empty((n_texts, SIGNATURE_BINS), np.uint16), np.empty(n_texts, np.uint64)
    done = 0
    for data, offsets in buffers:
        rows = (ends[done + 1 :], signatures[done:], hashes[done:])
        if _count(data, offsets, character_table(), *folding, *dictionary, sizes, terms, counts, *rows):
            return None
        done += len(offsets) - 1
    n_terms, n_pairs = sizes
    spelled = pa.LargeStringArray.from_buffers(n_terms, pa.py_buffer(starts), pa.py_buffer(arena)).cast(pa.string())
    return Tokenised(TermCounts(spelled, ends, terms[:n_pairs], counts[:n_pairs]), signatures, hashes.view(np.int64))


def tokenise(batches: Iterable[pa.Array], stem: str = "none") -> Tokenised:
    """Count the terms of texts, which come in batches. This is the only path from text to features."""
    plain = [batch for texts in batches for batch in normalised_batches(texts.cast(pa.large_string()).fill_null(""))]
    capacity = 1 << max(10, (sum(texts.nbytes for texts in plain) // 96).bit_length())
    while (found := _tokenise(plain, capacity)) is None:
        capacity *= 4
    spellings = pc.if_else(pc.utf8_is_decimal(found.counts.terms), None, found.counts.terms)
    if stem != "none":
        stemmer = Stemmer.Stemmer(stem, 0)
        spellings = pa.array([term and stemmer.stemWord(term) for term in spellings.to_pylist()], pa.string())
    return Tokenised(found.counts.respelled(spellings), found.signatures, found.hashes)


def terms_of(text: str, stem: str = "none") -> list[str]:
    """The distinct terms of one text, in order."""
    return tokenise([pa.array([text])], stem).counts.terms.to_pylist()
