"""A page's title, text and links. Lexbor parses the HTML as a browser does, and writes it out again well formed."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawlscope.sources.payloads import as_text
from crawlscope.text import markup

MAX_NESTING = 4_000  # Parsing takes time in the square of the depth.
MAX_LINKS = 50_000

_HTTP_BLOCK = re.compile(rb"(?:HTTP/\d[^\n]*\n(?:[\w-]+:[^\n]*\n)+|(?:[A-Z][\w-]+:[^\n]*\n){2,})\r?\n")
_CHARSET = re.compile(rb"(?im)^content-type:.*charset=[\"']?([\w-]+)")
_TAG = re.compile(rb"<(/?)([a-zA-Z][\w-]*)")
# Elements that the parser closes by itself, so leaving them open nests nothing.
_NEVER_NEST = frozenset(
    b"a area base br col dd dt embed hr img input li link meta option p param path source td th tr track use wbr "
    b"circle rect line polygon polyline ellipse stop".split()
)
_NOTHING = np.zeros(3, np.uint8)


def extract(bodies: Iterable[bytes], charsets: Iterable[str | None], main: bool) -> tuple[pa.Table, Counter[str]]:
    """Each page's `title`, `description`, `text`, `base`, `hrefs` and `anchors`, and a count of pages by problem.

    With `main`, leave out menus, footers and banners, unless the page is little else.
    """
    found = [_read(body, charset, main) for body, charset in zip(bodies, charsets, strict=True)]
    pages = [page for page, _ in found]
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
        "description": pa.array([description for _, description in found], pa.string()),
        "text": values.take(bounds[1:] - 2),
        "base": pc.if_else(pc.equal(bases, ""), None, bases),
        "hrefs": pa.ListArray.from_arrays(starts, fields(hrefs)),
        "anchors": pa.ListArray.from_arrays(starts, fields(hrefs + 2)),
    }
    problems = {
        f"HTML nested over {MAX_NESTING:,} deep, not read": sum(page is _NOTHING for page in pages),
        f"over {MAX_LINKS:,} links, the rest not read": int((n_found > MAX_LINKS).sum()),
    }
    return pa.table(columns), +Counter(problems)


def _read(body: bytes, charset: str | None, main: bool) -> tuple[np.ndarray, str]:
    if headers := _HTTP_BLOCK.match(body):  # Some collections keep the response's headers before the page.
        declared = _CHARSET.search(headers[0])
        body, charset = body[headers.end() :], charset or (declared[1].decode() if declared else None)
    if _is_too_deep(body):
        return _NOTHING, ""
    tree = LexborHTMLParser(as_text(body, charset), options=LexborDocumentOptions.WO_EVENTS)
    return markup.read(np.frombuffer(((tree.root and tree.root.html) or "").encode(), np.uint8), main), _description(
        tree
    )


def _description(tree: LexborHTMLParser) -> str:
    for selector in ('meta[name="description" i]', 'meta[property="og:description" i]'):
        for meta in tree.css(selector):
            if words := (meta.attrs.get("content") or "").split():
                return " ".join(words)[:1_000]
    return ""


def _is_too_deep(body: bytes) -> bool:
    if len(body) <= 3 * MAX_NESTING or markup.count_openings(np.frombuffer(body, np.uint8)) <= MAX_NESTING:
        return False
    steps = [-1 if closing else 1 for closing, name in _TAG.findall(body) if name.lower() not in _NEVER_NEST]
    depths = np.cumsum([0, *steps])
    return (depths - np.minimum.accumulate(depths)).max() > MAX_NESTING
