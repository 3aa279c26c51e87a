"""A page's title, description, text and links. Lexbor parses it as a browser does, and kernels read the result."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from w3lib.encoding import html_encoding

from crawlscope.sources.payloads import as_text
from crawlscope.text import main_text, markup, parser_process, tag_search
from crawlscope.text.markup import MAX_LINKS

TOO_COSTLY = "HTML too costly to parse, not read"

_HTTP_BLOCK = re.compile(rb"(?:HTTP/\d[^\n]*\n(?:[\w-]+:[^\n]*\n)+|(?:[A-Z][\w-]+:[^\n]*\n){2,})\r?\n")
_HTTP_BLOCK_BYTES = 64 << 10
_CHARSET = re.compile(rb"(?im)^content-type:.*charset=[\"']?([\w-]+)")
_SAMPLE_BYTES = 4 << 20
_NOT_ASCII = bytes(range(0x80, 0x100))
_NOTHING = np.zeros(3, np.uint8)


def extract(bodies: Iterable[bytes], charsets: Iterable[str | None], main: bool) -> tuple[pa.Table, Counter[str]]:
    """Each page's `title`, `description`, `text`, `base`, `hrefs` and `anchors`, and a count of pages by problem.

    With `main`, leave out menus, footers and banners, unless the page is little else.
    """
    sources = (as_utf8(body, charset) for body, charset in zip(bodies, charsets, strict=True))
    pages, descriptions = [], []
    for rewritten in parser_process.rewrite_all((page, tag_search.special_tags(page)) for page in sources):
        pages.append(_read(rewritten[0], main) if rewritten else _NOTHING)
        descriptions.append(rewritten[1] if rewritten else "")
    data = np.concatenate([_NOTHING[:0], *pages])
    ends = np.flatnonzero(data == 0)
    offsets = np.append(0, np.column_stack([ends, ends + 1]))  # Field n is value 2n, and the next is its zero byte.
    values = pa.LargeStringArray.from_buffers(2 * len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
    bounds = 2 * np.searchsorted(ends, np.cumsum([0, *map(len, pages)]))
    firsts, n_found = bounds[:-1], np.diff(bounds) // 4 - 1
    n_links = np.minimum(n_found, MAX_LINKS)
    starts = np.append(0, np.cumsum(n_links)).astype(np.int32)
    hrefs = 4 * np.arange(starts[-1]) + np.repeat(firsts + 4 - 4 * starts[:-1], n_links)

    def fields(places: np.ndarray) -> pa.Array:
        return values.take(places).cast(pa.string())

    bases = fields(firsts + 2)
    columns = {
        "title": pc.utf8_slice_codeunits(fields(firsts), 0, 500),
        "description": pa.array(descriptions, pa.string()),
        "text": values.take(bounds[1:] - 2),
        "base": pc.if_else(pc.equal(bases, ""), None, bases),
        "hrefs": pa.ListArray.from_arrays(starts, fields(hrefs)),
        "anchors": pa.ListArray.from_arrays(starts, fields(hrefs + 2)),
    }
    problems = {
        TOO_COSTLY: sum(page is _NOTHING for page in pages),
        f"over {MAX_LINKS:,} links, the rest not read": int((n_found > MAX_LINKS).sum()),
    }
    return pa.table(columns), +Counter(problems)


def as_utf8(body: bytes, charset: str | None) -> bytes:
    """The page in UTF-8. Bytes that are not valid may stay, as the parser replaces them."""
    # Some collections keep the response's headers before the page.
    if headers := _HTTP_BLOCK.match(body, 0, _HTTP_BLOCK_BYTES):
        declared = _CHARSET.search(headers[0])
        body, charset = body[headers.end() :], charset or (declared[1].decode() if declared else None)
    # Guessing an encoding is slow, so only the start of a large page is judged, cut between two characters.
    sample = body if len(body) <= _SAMPLE_BYTES else body[:_SAMPLE_BYTES].rstrip(_NOT_ASCII)
    encoding = html_encoding(f"text/html; charset={charset}" if charset else None, sample)
    if encoding == "utf-8":
        return body.removeprefix(codecs.BOM_UTF8)
    return as_text(body, encoding).encode()


def _read(rewritten: bytes, main: bool) -> np.ndarray:
    html = np.frombuffer(rewritten, np.uint8)
    elements, text = markup.scan(html)
    return markup.fields(html, elements, text, main_text.keep(elements, text) if main else text)
