"""Lexbor's tree of a page, written out as markup that can be read in only one way.

Lexbor escapes all text but that of scripts and the like, and closes every element but the void ones, except in SVG and
MathML. Once those are gone, `<` always starts a tag, a comment or an instruction, and a tag's name tells if it closes.
"""

import re
from collections.abc import Collection

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

DESCRIPTION_CHARS = 1_000
LONGEST_NOTICE_CHARS = 400
LEAST_STORY_CHARS = 100

_FALLBACKS = ("noscript", "noframes")
_NOT_TEXT = ("script", "style", "template", "svg", "noembed", *_FALLBACKS)
_FLATTENED = {"math": "span", "xmp": "pre", "plaintext": "pre"}  # Each gives its text to an ordinary element.
SPECIAL_TAGS = (*_NOT_TEXT, *_FLATTENED, "iframe", "meta")

_TEXT_OR_REFRESH = re.compile(r">\s*+[^<]|http-equiv", re.IGNORECASE)
_ABOUT_THE_BROWSER = re.compile(r"javascript|\b(?:js|scripts?|scripting|frames?|browsers?)\b", re.IGNORECASE)
_PLEA = re.compile(r"(?:en|dis)abl|a[ck]tiv|habilit|turn(?:ed)? o|requir|support|upgrad|capable", re.IGNORECASE)
_REFRESH = re.compile(r"\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.*))", re.IGNORECASE | re.DOTALL)


def rewrite(page: bytes, tags: Collection[str]) -> tuple[bytes, str]:
    """The markup and the description of a page in UTF-8.

    `tags` are those of `SPECIAL_TAGS` that the page may hold, as each takes a search of the tree.
    """
    tree = parse(page, tags)
    tree.strip_tags([tag for tag in _NOT_TEXT if tag in tags])
    for tag, ordinary in _FLATTENED.items():
        if tag in tags:
            _flatten(tree, tag, ordinary)
    if "iframe" in tags:
        for frame in tree.tags("iframe"):
            for child in list(frame.iter(include_text=True)):
                child.decompose()
    description = read_metas(tree) if "meta" in tags else ""
    markup = tree.root.html if tree.root else None
    if markup is None:
        raise MemoryError
    return markup.encode(), description


def parse(page: bytes, tags: Collection[str] = SPECIAL_TAGS) -> LexborHTMLParser:
    """The tree that a browser builds, and in it the stories that are meant for browsers without scripts or frames."""
    tree = LexborHTMLParser(page, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
    fallbacks = [node for tag in _FALLBACKS if tag in tags for node in tree.tags(tag)]
    opened = [_open(tree, node) for node in fallbacks if _TEXT_OR_REFRESH.search(">" + node.text(deep=False))]
    if opened:
        tree.strip_tags(list(_NOT_TEXT))
        has_more_to_say = len(tree.text(strip=True)) > 2 * LEAST_STORY_CHARS
        for holder in opened:
            _remove_notices(holder, has_more_to_say)
    return tree


def read_metas(tree: LexborHTMLParser) -> str:
    """Return the description, and put a link beside each refresh."""
    description = og_description = ""
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        kind = attributes.get("name") or attributes.get("property") or attributes.get("http-equiv")
        content = attributes.get("content")
        if not kind or not content:
            continue
        kind = kind.lower()
        if kind == "description":
            description = description or content.strip()
        elif kind == "og:description" or attributes.get("property") == "og:description":
            og_description = og_description or content.strip()
        elif kind == "refresh":
            _add_refresh_link(tree, meta, content)
    return " ".join((description or og_description)[:DESCRIPTION_CHARS].split())


def _add_refresh_link(tree: LexborHTMLParser, meta: LexborNode, content: str) -> None:
    found = _REFRESH.match(content)
    address = "".join(found.groups("")).strip() if found else ""
    if address:
        link = tree.create_node("a")
        link.attrs["href"] = address
        meta.insert_before(link, move=True)


def _open(tree: LexborHTMLParser, fallback: LexborNode) -> LexborNode:
    """Parse what a browser leaves unparsed, on its own, so that an unclosed tag there hides nothing after it."""
    holder = tree.create_node("div")
    holder.inner_html = fallback.text(deep=False)
    fallback.insert_before(holder, move=True)
    return holder


def _remove_notices(holder: LexborNode, page_has_more_to_say: bool) -> None:
    """Remove each short block that asks for another browser, and all the rest if that is no story."""
    mentions_the_browser = _ABOUT_THE_BROWSER.search(holder.text(separator=" ")) is not None
    for meta in holder.css("meta"):  # A refresh stays in any case.
        holder.insert_before(meta)
    for block in reversed(holder.css("p, div, li, center, h1, h2, h3, h4")):  # Inner ones first, the holder last.
        text = block.text(separator=" ", strip=True)
        if len(text) <= LONGEST_NOTICE_CHARS and _ABOUT_THE_BROWSER.search(text) and _PLEA.search(text):
            block.decompose()
    if (mentions_the_browser or page_has_more_to_say) and len(holder.text(strip=True)) < LEAST_STORY_CHARS:
        holder.decompose()


def _flatten(tree: LexborHTMLParser, tag: str, ordinary: str) -> None:
    for node in tree.tags(tag):
        holder = tree.create_node(ordinary)
        holder.insert_child(node.text())
        node.insert_before(holder, move=True)
        node.decompose()  # This empties all that was nested in it, so no text is copied twice.
