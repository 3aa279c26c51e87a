"""A page's title, text and links, from its HTML."""

import re
from dataclasses import dataclass

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawlscope.sources.payloads import as_text

MAX_NESTING = 4_000  # Parsing takes time in the square of the depth.
MAX_LINKS = 50_000
ANCHOR_CHARS = 200

_HTTP_BLOCK = re.compile(rb"(?:HTTP/\d[^\n]*\n(?:[\w-]+:[^\n]*\n)+|(?:[A-Z][\w-]+:[^\n]*\n){2,})\r?\n")
_CHARSET = re.compile(rb"(?im)^content-type:.*charset=[\"']?([\w-]+)")
_TAG = re.compile(rb"<(/?)([a-zA-Z][\w-]*)")
# Elements that the parser closes by itself, so leaving them open nests nothing.
_NEVER_NEST = frozenset(
    b"a area base br col dd dt embed hr img input li link meta option p param path source td th tr track use wbr "
    b"circle rect line polygon polyline ellipse stop".split()
)
_UNSEEN = "script,style,noscript,template,svg,iframe,object,canvas,[hidden]:not(main,div),title"
_BLOCKS = (
    "p,div,br,li,tr,td,th,h1,h2,h3,h4,h5,h6,dt,dd,pre,blockquote,section,article,header,footer,nav,aside,main,ul,ol,"
    "dl,table,form,figure,figcaption,address,hr,option,button,label,summary,center,caption,img,a+a,span+span"
)
_FURNITURE_TAGS = (
    "nav,footer,aside,dialog,select,button,textarea,label,[role=navigation],[role=banner],[role=contentinfo],"
    "[role=complementary],[role=dialog],[role=search],[aria-modal=true],body>header,body>div>header"
)
_FURNITURE_NAME = re.compile(
    r"(?<![a-z])(?:nav|navbar|navigation|menu|megamenu|footer|sidebar|breadcrumbs?|cookies?|consent|gdpr|modal|popup|"
    r"newsletter|subscribe|share|sharing|social|related|recommend\w*|comments|respond|pagination|masthead|topbar|"
    r"drawer|dropdown|ads?|advert\w*|promo|skip|sr-only|visually-hidden|screen-reader-text|toc|author|byline|tags|"
    r"site-header|login|signup|tooltip|toolbar|filters?)(?![a-z])"
)
_LEAST_MAIN_CHARS = 100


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
    tree = LexborHTMLParser(as_text(body, charset), options=LexborDocumentOptions.WO_EVENTS)
    title, base = tree.css_first("title"), tree.css_first("base[href]")
    title_text, base_href = _one_line(title)[:500] if title else "", base.attrs["href"] if base else None
    _drop(tree.css(_UNSEEN))
    links = tree.css("a[href],area[href]")
    hrefs = [link.attrs["href"] or "" for link in links[:MAX_LINKS]]
    anchors = [_one_line(link)[:ANCHOR_CHARS] for link in links[:MAX_LINKS]]
    text = ""
    if (root := tree.body) is not None:
        for block in root.css(_BLOCKS):
            block.insert_before(_BREAK)
            block.insert_after(_BREAK)
        text = everything = root.text()
        if main:
            text = _main_text(root, _n_chars(everything))
            text = text if _n_chars(text) >= min(_LEAST_MAIN_CHARS, _n_chars(everything) / 2) else everything
    return Extracted(title_text, _tidy(text), base_href, hrefs, anchors, len(links) > MAX_LINKS)


_BREAK = "\x1e"  # White space to Python, and apart from the line ends in the source, which mean nothing.


def _refuse_deep(body: bytes) -> None:
    if body.count(b"<") - body.count(b"</") > MAX_NESTING:
        steps = [-1 if closing else 1 for closing, name in _TAG.findall(body) if name.lower() not in _NEVER_NEST]
        depths = np.cumsum([0, *steps])
        if (depths - np.minimum.accumulate(depths)).max() > MAX_NESTING:
            raise TooDeepError


def _one_line(node: LexborNode) -> str:
    return " ".join(node.text().split())


def _tidy(text: str) -> str:
    return "\n".join([" ".join(words) for line in text.split(_BREAK) if (words := line.split())])


def _n_chars(text: str) -> int:
    return len("".join(text.split()))


def _drop(nodes: list[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)


def _main_text(body: LexborNode, n_chars: int) -> str:
    """Drop what is marked or named as page furniture, narrow to the main element, then drop lists of links."""
    named = [
        node
        for node in body.css(
            "div[class],div[id],section,ul[class],ul[id],header,form,span[class*=-only],a[class*=skip]"
        )
        if _is_furniture(node.attrs.get("class"), node.id)
    ]
    # Wrappers such as `has-sidebar` hold most of the page, so nothing that large is dropped.
    _drop([node for node in body.css(_FURNITURE_TAGS) + named if _n_chars(node.text()) < 0.5 * n_chars])
    root, left = body, _n_chars(body.text())
    for selector, share in (("main,[role=main]", 0.25), ("article", 0.6)):
        sizes = [(_n_chars(node.text()), node) for node in root.css(selector)[:50]]
        size, node = max(sizes, key=lambda pair: pair[0], default=(0, root))
        if size > share * left:
            root, left = node, size
    lists = [(node, _n_chars(node.text())) for node in root.css("ul")[:500]]
    menus = [(node, n) for node, n in lists if sum(_n_chars(link.text()) for link in node.css("a")) > 0.8 * n]
    if sum(n for _, n in menus) < 0.7 * left:
        _drop([node for node, _ in menus])
    return root.text()


def _is_furniture(classes: str | None, identifier: str | None) -> bool:
    return _FURNITURE_NAME.search(f"{classes} {identifier}".lower()) is not None
