"""A page's title, text and links. Lexbor parses the HTML as a browser does, and writes it out again well formed."""

import re
from dataclasses import dataclass

import numpy as np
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


class TooDeepError(Exception):
    """The page nests past the limit."""


@dataclass(frozen=True)
class Extracted:
    title: str
    text: str
    base: str | None
    hrefs: list[str]
    anchors: list[str]
    links_cut: bool


def extract(body: bytes, charset: str | None = None, main: bool = True) -> Extracted:
    """With `main`, leave out menus, footers and banners, unless the page is little else."""
    if headers := _HTTP_BLOCK.match(body):  # Some collections keep the response's headers before the page.
        declared = _CHARSET.search(headers[0])
        body, charset = body[headers.end() :], charset or (declared[1].decode() if declared else None)
    _refuse_deep(body)
    root = LexborHTMLParser(as_text(body, charset), options=LexborDocumentOptions.WO_EVENTS).root
    title, base, text, *links = markup.read((root and root.html) or "", main)
    return Extracted(
        title[:500],
        text,
        base or None,
        links[: 2 * MAX_LINKS : 2],
        links[1 : 2 * MAX_LINKS : 2],
        len(links) > 2 * MAX_LINKS,
    )


def _refuse_deep(body: bytes) -> None:
    if len(body) > 3 * MAX_NESTING and body.count(b"<") - body.count(b"</") > MAX_NESTING:
        steps = [-1 if closing else 1 for closing, name in _TAG.findall(body) if name.lower() not in _NEVER_NEST]
        depths = np.cumsum([0, *steps])
        if (depths - np.minimum.accumulate(depths)).max() > MAX_NESTING:
            raise TooDeepError
