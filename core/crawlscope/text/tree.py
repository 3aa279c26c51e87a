"""Lexbor's tree of a page, written out as markup that can be read in only one way.

Lexbor escapes all text but that of scripts and the like, and closes every element but the void ones, except in SVG and
MathML. Once those are gone, `<` always starts a tag, a comment or an instruction, and a tag's name tells if it closes.
"""

import re
from collections.abc import Collection

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

DESCRIPTION_CHARS = 1_000
LONGEST_NOTICE_CHARS = 600
LEAST_STORY_CHARS = 100

_FALLBACKS = ("noscript", "noframes")
_NOT_TEXT = ("script", "style", "template", "svg", "noembed", *_FALLBACKS)
_FLATTENED = {"math": "span", "xmp": "pre", "plaintext": "pre"}  # Each gives its text to an ordinary element.
SPECIAL_TAGS = (*_NOT_TEXT, *_FLATTENED, "iframe", "meta")

_TEXT_OR_REFRESH = re.compile(r">\s*+[^<]|http-equiv", re.IGNORECASE)
_ABOUT_THE_BROWSER = re.compile(r"javascript|\b(?:js|scripts?|scripting|frames?|browsers?)\b", re.IGNORECASE)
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
            if _is_notice(holder.text(separator=" ", strip=True), has_more_to_say):
                _remove_notice(holder)
    return tree


def read_metas(tree: LexborHTMLParser) -> str:
    """Return the description, and put a link beside each refresh."""
    contents: dict[str, str] = {}
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        content = attributes.get("content") or ""
        if (attributes.get("http-equiv") or "").lower() == "refresh":
            _add_refresh_link(tree, meta, content)
        if content.strip():
            contents.setdefault((attributes.get("name") or "").lower(), content)
            contents.setdefault((attributes.get("property") or "").lower(), content)
    description = contents.get("description") or contents.get("og:description") or ""
    return " ".join(description[:DESCRIPTION_CHARS].split())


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


def _is_notice(text: str, page_has_more_to_say: bool) -> bool:
    if len(text) <= LONGEST_NOTICE_CHARS and _ABOUT_THE_BROWSER.search(text):
        return True
    return page_has_more_to_say and len(text) < LEAST_STORY_CHARS


def _remove_notice(notice: LexborNode) -> None:
    """Its links go too, as they lead to help with the browser. A refresh stays."""
    for meta in notice.css("meta"):
        notice.insert_before(meta)
    notice.decompose()


def _flatten(tree: LexborHTMLParser, tag: str, ordinary: str) -> None:
    for node in tree.tags(tag):
        holder = tree.create_node(ordinary)
        holder.insert_child(node.text())
        node.insert_before(holder, move=True)
        node.decompose()  # This empties all that was nested in it, so no text is copied twice.
