"""Elements, text and links in one pass over the markup that `text.tree` writes.

There every element is closed, every attribute is in double quotes, and only five characters are escaped.
`tests/plain_html.py` does the same on the tree itself.
"""

import numpy as np
from numba import int64, types, uint8, uint64

from crawlscope.kernels import inlined, kernel

ANCHOR_BYTES = 200
MAX_LINKS = 50_000
_ANCHOR_SEARCH_BYTES = 4_000  # Links can nest, so a long run of white space must not be read for each of them.

# Elements are in document order, after one that stands for the document. Their text is `text[start:end]`.
# The value is the address of a link or a base, or the words of a title, as a place in the markup.
ELEMENT = np.dtype(
    [(name, np.int32) for name in ("parent", "last_descendant", "start", "end", "value_start", "value_end")]
    + [("n_own_bytes", np.int32)]  # Of the text directly in it, without white space.
    + [
        (name, np.bool_)
        for name in """is_unseen is_title is_base is_link is_block is_code is_heading is_headline is_group
            is_container is_cell is_main is_article has_class is_furniture is_suspect is_box""".split()
    ],
    align=True,
)

(BLOCK, VOID, UNSEEN, REVEALED, JOINS, LINK, FRAME, TITLE, BASE, BODY, DIV, HEADER) = (1 << n for n in range(12))
(CODE, HEADING, HEADLINE, GROUP, CONTAINER, CELL, MAIN, ARTICLE, FORM) = (1 << n for n in range(12, 21))
(FURNITURE, NAMED_BY_CLASS, NAMED_BY_ID, HREF, SRC, CLASS, ID, ROLE, STYLE) = (1 << n for n in range(21, 30))
(HIDDEN, MODAL, FURNITURE_ROLE, NO_DISPLAY) = (1 << n for n in range(30, 34))
(FURNITURE_NAME, SKIP_NAME, SUSPECT_NAME, SIDEBAR_NAME) = (1 << n for n in range(34, 38))
MEANINGS = {
    # Of tags.
    BLOCK: """p div br li tr td th h1 h2 h3 h4 h5 h6 dt dd pre blockquote section article header footer nav aside main
        ul ol dl table form figure figcaption address hr option button label summary center caption img""",
    VOID: "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr",
    UNSEEN: "object canvas",
    REVEALED: "html body main div",  # Scripts often reveal a whole page that is marked as hidden.
    JOINS: "a span",
    LINK: "a area", FRAME: "frame iframe", TITLE: "title", BASE: "base", BODY: "body", DIV: "div", HEADER: "header",
    CODE: "pre", HEADING: "h1 h2 h3 h4 h5 h6", HEADLINE: "h1", MAIN: "main", ARTICLE: "article", FORM: "form",
    GROUP: "div section p ul ol dl table",
    CONTAINER: "div article main td",  # Not a section, which is one part of a story.
    CELL: "td th",
    FURNITURE: "nav footer aside dialog select button textarea label figcaption",
    NAMED_BY_CLASS: "div section header form ul ol li dl table figure p h2 h3 h4 a span small time",
    NAMED_BY_ID: "div header form ul ol table",  # The id of a section or a heading tends to repeat its subject.
    # Of attributes.
    HREF: "href", SRC: "src", CLASS: "class", ID: "id", ROLE: "role", STYLE: "style", HIDDEN: "hidden",
    MODAL: "aria-modal",
    # Of the words in a role, a style, a class or an id. `a-b` is two words in a row.
    FURNITURE_ROLE: "navigation banner contentinfo complementary dialog search",
    NO_DISPLAY: "display-none",
    FURNITURE_NAME: "footer comments cookie cookies cookieconsent consent",
    SKIP_NAME: "skip sr-only visually-hidden reader-text",
    SUSPECT_NAME: """nav navi navbar navigation mainnav subnav topnav menu submenu megamenu breadcrumb breadcrumbs
        masthead topbar site-header drawer dropdown toolbar toc filter filters pagination pager prev previous
        gdpr modal popup tooltip newsletter subscribe paywall login signup respond ratings noprint
        share sharing sharedaddy shariff social socials related popular recommend recommended recommendation
        recommendations ad ads advert advertisement advertising promo
        author byline date dateline tags tag-list meta metadata postmeta postmetadata caption credit credits
        copyright""",
    SIDEBAR_NAME: "sidebar side-bar",
}  # fmt: skip
_FACTOR, _SLOTS, _ONE = uint64(1_000_003), 4_096, uint64(1)
_SPACE, _NEWLINE, _QUOTE, _AMPERSAND, _DASH, _SLASH = b' \n"&-/'
_OPEN, _EQUALS, _CLOSE, _BANG, _QUESTION = b"<=>!?"


def _table() -> np.ndarray:
    """An open-addressed table from a word's hash to its meanings."""
    table = np.zeros((_SLOTS, 2), np.uint64)
    for meaning, words in MEANINGS.items():
        for word in words.split():
            digest = 0
            for byte in word.encode():
                digest = (digest * int(_FACTOR) + byte) % 2**64
            slot = digest % _SLOTS
            while int(table[slot, 0]) not in (0, digest):
                slot = (slot + 1) % _SLOTS
            table[slot] = digest, int(table[slot, 1]) | meaning
    return table


_TABLE = _table()
_memchr = types.ExternalFunction("memchr", types.uintp(types.uintp, types.intc, types.uintp))


@inlined
def _find(html: np.ndarray, byte: int, at: int, end: int) -> int:
    """The first place from `at` that holds the byte, or `end` if none before it does."""
    found = _memchr(html.ctypes.data + uint64(at), byte, max(end - at, 0))
    return int64(found - html.ctypes.data) if found else max(at, end)


@inlined
def _count_tags(html: np.ndarray) -> int:
    found = 0
    for place in range(uint64(max(len(html) - 1, 0))):
        found += (html[place] == _OPEN) & (html[place + _ONE] != _SLASH)
    return found


@inlined
def _meaning(digest: int) -> int:
    slot = digest % uint64(_SLOTS)
    while _TABLE[slot, 0] != digest and _TABLE[slot, 0] != 0:
        slot = (slot + _ONE) % uint64(_SLOTS)
    return int64(_TABLE[slot, 1])


@inlined
def _name(html: np.ndarray, at: int, or_until: int) -> tuple[int, int]:
    """The meaning of the tag or attribute name here, and where it ends. Any byte can start a name, even `=`."""
    digest = uint64(0)
    while at < len(html):
        byte = html[uint64(at)]
        if digest and (byte == _SPACE) | (byte == _CLOSE) | (byte == or_until):
            break
        digest, at = digest * _FACTOR + uint64(byte), at + 1
    return _meaning(digest), at


@inlined
def _words(html: np.ndarray, start: int, end: int) -> int:
    """The meanings of all words in a value, and of all pairs of them. `mainNav` and `main_nav` are two words each."""
    found, word, pair, previous = 0, uint64(0), uint64(0), uint8(0)
    for at in range(uint64(start), uint64(end + 1)):  # The closing quote ends the last word.
        byte = html[at]
        letter = uint64(byte | 0x20)
        is_letter = 0x61 <= letter <= 0x7A
        if word and (not is_letter or byte < 0x61 <= previous):
            found |= _meaning(word) | _meaning(pair)
            word, pair = uint64(0), word * _FACTOR + uint64(_DASH)
        if is_letter:
            word, pair = word * _FACTOR + letter, pair * _FACTOR + letter
        previous = byte
    return found


@inlined
def _unescaped(html: np.ndarray, at: int) -> tuple[int, int]:
    """The byte that `&amp;`, `&lt;`, `&gt;`, `&quot;` or `&nbsp;` stands for, and its length."""
    first = html[at + 1]
    if first == ord("l"):
        return _OPEN, 4
    if first == ord("g"):
        return _CLOSE, 4
    if first == ord("q"):
        return _QUOTE, 6
    if first == ord("n"):
        return _SPACE, 6
    return _AMPERSAND, 5


@inlined
def _after_comment(html: np.ndarray, at: int) -> int:
    """Where a comment, or an instruction such as `<?php ?>`, ends."""
    if html[at + 1] == _QUESTION:
        return _find(html, _CLOSE, at, len(html)) + 1
    at = _find(html, _CLOSE, at + len("<!----"), len(html))
    while at < len(html) and not (html[at - 1] == _DASH and html[at - 2] == _DASH):
        at = _find(html, _CLOSE, at + 1, len(html))
    return at + 1


@inlined
def _append_text(html: np.ndarray, at: int, end: int, text: np.ndarray, n_text: int) -> tuple[int, int]:
    """Add unescaped text, with spaces for all white space. Returns the new length, and how many bytes are not space."""
    n_ink = 0
    while at < end:
        n_plain = _find(html, _AMPERSAND, at, end) - at
        for k in range(uint64(n_plain)):
            plain = html[uint64(at) + k]
            text[uint64(n_text) + k] = max(plain, uint8(_SPACE))
            n_ink += plain > _SPACE
        at, n_text = at + n_plain, n_text + n_plain
        if at < end:
            text[n_text], length = _unescaped(html, at)
            at, n_text, n_ink = at + length, n_text + 1, n_ink + (text[n_text] > _SPACE)
    return n_text, n_ink


@inlined
def _read_attributes(html: np.ndarray, at: int, tag: int, element: np.record) -> int:
    """Describe an element by its tag's meanings and its attributes. Returns where its start tag ends."""
    names = role = style = present = 0
    is_modal = False
    element.value_start = element.value_end = -1
    while at < len(html) and html[at] != _CLOSE:
        attribute, at = _name(html, at + 1, _EQUALS)
        start = at + len('="')
        end = _find(html, _QUOTE, start, len(html) - 1)
        at, present = end + 1, present | attribute
        if (attribute & HREF and tag & (LINK | BASE)) or (attribute & SRC and tag & FRAME):
            element.value_start, element.value_end = start, end
        elif (attribute & CLASS and tag & NAMED_BY_CLASS) or (attribute & ID and tag & NAMED_BY_ID):
            names |= _words(html, start, end)
        elif attribute & ROLE:
            role = _words(html, start, end)
        elif attribute & STYLE:
            style = _words(html, start, end)
        elif attribute & MODAL:
            is_modal = end - start == len("true")
    element.is_unseen = bool(tag & UNSEEN or (present & HIDDEN and not tag & REVEALED))
    element.is_title, element.is_base = bool(tag & TITLE), bool(tag & BASE)
    element.is_link = element.value_start >= 0 and not tag & BASE
    element.is_block, element.is_code = bool(tag & BLOCK), bool(tag & CODE)
    element.is_heading, element.is_headline = bool(tag & HEADING), bool(tag & HEADLINE)
    element.is_group, element.is_container = bool(tag & GROUP), bool(tag & CONTAINER)
    element.is_main, element.is_article = bool((tag | role) & MAIN), bool(tag & ARTICLE)
    element.is_cell, element.has_class = bool(tag & CELL), bool(present & CLASS)
    is_marked = is_modal or bool(tag & FURNITURE | role & FURNITURE_ROLE | style & NO_DISPLAY | names & SKIP_NAME)
    element.is_furniture = is_marked or bool(tag & BLOCK and names & FURNITURE_NAME)
    element.is_suspect = bool(names & (SUSPECT_NAME | FURNITURE_NAME))
    element.is_box = bool(tag & FORM | names & SIDEBAR_NAME)
    return at + 1


@kernel
def scan(html: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The elements, and all text that is seen, with a line end at each block's edges."""
    n_tags = 1 + _count_tags(html)
    elements, tags = np.empty(n_tags, ELEMENT), np.zeros(n_tags, np.int64)
    text = np.empty(len(html), np.uint8)
    elements[:1] = np.zeros(1, ELEMENT)
    at = n_text = current = just_closed = 0
    n_elements = 1
    while at + 3 < len(html):
        parent = elements[current]
        if html[at] != _OPEN:
            end = _find(html, _OPEN, at, len(html))
            if tags[current] & TITLE:
                parent.value_start, parent.value_end = at, end
            elif not parent.is_unseen:
                n_text, n_ink = _append_text(html, at, end, text, n_text)
                parent.n_own_bytes += n_ink
            at, just_closed = end, 0
        elif html[at + 1] == _BANG or html[at + 1] == _QUESTION:
            at = _after_comment(html, at)
        elif html[at + 1] == _SLASH:
            parent.end, parent.last_descendant = n_text, n_elements - 1
            if parent.is_block and not parent.is_unseen:
                text[n_text], n_text = _NEWLINE, n_text + 1
            at, just_closed, current = _after_end_tag(html, at), tags[current], parent.parent
        else:
            element = elements[n_elements]
            tag, at = _name(html, at + 1, _CLOSE)
            at = _read_attributes(html, at, tag, element)
            element.is_unseen |= parent.is_unseen
            if not parent.is_unseen and (tag & BLOCK or tag & just_closed & JOINS):
                text[n_text], n_text = _NEWLINE, n_text + 1
            above = parent.parent if tags[current] & DIV else current
            if tag & HEADER and tags[above] & BODY:  # The site's masthead, not an article's header.
                element.is_furniture = True
            element.parent, element.last_descendant, element.n_own_bytes = current, n_elements, 0
            element.start = element.end = n_text
            tags[n_elements], just_closed = tag, 0
            if not tag & VOID:
                current = n_elements
            n_elements += 1
    elements[0].end, elements[0].last_descendant = n_text, n_elements - 1
    return elements[:n_elements], text[:n_text]


@inlined
def _after_end_tag(html: np.ndarray, at: int) -> int:
    while at < len(html) and html[uint64(at)] != _CLOSE:
        at += 1
    return at + 1


@kernel
def _write_text(text: np.ndarray, gap: int, most_bytes: int, out: np.ndarray, at: int) -> int:
    """Write text until `most_bytes` are reached, and then a zero byte.

    A run of white space becomes one space, or `gap` if it holds the edge of a block.
    """
    first, pending = at, 0  # 1 after white space, and 3 if that held an edge.
    for byte in text:
        is_ink = byte > _SPACE
        if at - first >= most_bytes and is_ink and byte & 0xC0 != 0x80:
            break
        # Without branches, as no processor can guess where words end.
        out[uint64(at)] = gap if pending > 1 else _SPACE
        at += is_ink & (pending != 0) & (at > first)
        out[uint64(at)] = byte
        at, pending = at + is_ink, (pending | 1 | (byte == _NEWLINE) << 1) & (int64(is_ink) - 1)
    out[at] = 0
    return at + 1


@inlined
def _write_address(element: np.record, html: np.ndarray, out: np.ndarray, at: int) -> int:
    place = int64(element.value_start)
    while place < element.value_end:
        byte, length = int64(html[uint64(place)]), 1
        if byte == _AMPERSAND:
            byte, length = _unescaped(html, place)
        out[uint64(at)], at, place = byte, at + 1, place + length
    out[at] = 0
    return at + 1


@kernel
def fields(html: np.ndarray, elements: np.ndarray, text: np.ndarray, kept_text: np.ndarray) -> np.ndarray:
    """The title, the base address, each link's address and anchor text, and `kept_text`, each ended by a zero byte.

    One link more than `MAX_LINKS` is written, to show that the page has too many.
    """
    title = base = 0
    for number in range(len(elements) - 1, 0, -1):
        if elements[number].is_title and not elements[number].is_unseen:
            title = number
        if elements[number].is_base and elements[number].value_start >= 0:
            base = number
    out = np.empty(len(html) + min(len(elements), MAX_LINKS + 1) * (ANCHOR_BYTES + 8) + 8, np.uint8)
    title_text = np.empty(elements[title].value_end - elements[title].value_start, np.uint8)
    n_title, _ = _append_text(html, elements[title].value_start, elements[title].value_end, title_text, 0)
    at = _write_text(title_text[:n_title], _SPACE, n_title, out, 0)
    at = _write_address(elements[base], html, out, at)
    n_links = 0
    for number in range(len(elements)):
        element = elements[number]
        if element.is_link and not element.is_unseen and n_links <= MAX_LINKS:
            at = _write_address(element, html, out, at)
            end = min(element.end, element.start + _ANCHOR_SEARCH_BYTES)
            while end < element.end and text[end] & 0xC0 == 0x80:  # Do not cut a character.
                end += 1
            at = _write_text(text[element.start : end], _SPACE, ANCHOR_BYTES, out, at)
            n_links += 1
    at = _write_text(kept_text, _NEWLINE, len(kept_text), out, at)
    return out[:at].copy()
