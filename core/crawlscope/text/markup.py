"""Main text and links in one pass over HTML that a parser has written out.

There every element is closed, every attribute is in double quotes, and only five characters are escaped.
"""

import numpy as np
from numba import int64, types, uint8, uint64

from crawlscope.kernels import inlined, kernel

ANCHOR_BYTES = 200
LEAST_MAIN_CHARS = 100

(BLOCK, VOID, RAW, UNSEEN, FURNITURE, MAY_BE_NAMED, LINK, JOINS, LIST, MAIN, ARTICLE, DIV, HEADER, TITLE, BASE) = (
    1 << n for n in range(15)
)
HREF, NAME, ROLE, HIDDEN, MODAL, FURNITURE_NAME, SKIP_NAME, FURNITURE_ROLE = (1 << n for n in range(15, 23))
# What each tag, attribute, and word of a class, id or role means. `a-b` is two words in a row.
_MEANINGS = {
    BLOCK: """p div br li tr td th h1 h2 h3 h4 h5 h6 dt dd pre blockquote section article header footer nav aside main
        ul ol dl table form figure figcaption address hr option button label summary center caption img""",
    VOID: "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr",
    RAW: "script style iframe noembed noframes",
    UNSEEN: "noscript template svg object canvas title",
    FURNITURE: "nav footer aside dialog select button textarea label",
    MAY_BE_NAMED: "div section ul header form",
    LINK: "a area",
    JOINS: "a span",
    LIST: "ul", MAIN: "main", ARTICLE: "article", DIV: "div", HEADER: "header", TITLE: "title", BASE: "base",
    HREF: "href", NAME: "class id", ROLE: "role", HIDDEN: "hidden", MODAL: "aria-modal",
    FURNITURE_NAME: """nav navbar navigation menu megamenu footer sidebar breadcrumb breadcrumbs cookie cookies consent
        gdpr modal popup newsletter subscribe share sharing social related recommend recommended recommendation
        recommendations comments respond pagination masthead topbar drawer dropdown ad ads advert advertisement
        advertising promo skip sr-only visually-hidden reader-text toc author byline tags site-header login signup
        tooltip toolbar filter filters""",
    SKIP_NAME: "skip sr-only visually-hidden reader-text",
    FURNITURE_ROLE: "navigation banner contentinfo complementary dialog search",
}  # fmt: skip
_FACTOR, _SLOTS, _ONE = uint64(1_000_003), 2_048, uint64(1)
_SPACE, _NEWLINE, _QUOTE, _AMPERSAND, _DASH, _SLASH, _OPEN, _EQUALS, _CLOSE, _BANG, _SEMICOLON = b' \n"&-/<=>!;'
# The columns of the table of elements, which are in document order.
_FLAGS, _PARENT, _START, _END, _CHARS, _LINK_CHARS, _HREF_START, _HREF_END, _DROPPED = range(9)


def _table() -> np.ndarray:
    """An open-addressed table from a word's hash to its meanings."""
    table = np.zeros((_SLOTS, 2), np.uint64)
    for meaning, words in _MEANINGS.items():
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


@kernel
def count_openings(html: np.ndarray) -> int:
    """At least as many as the tags that open an element, in any HTML."""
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
    """The meaning of the tag or attribute name here, and where it ends."""
    digest = uint64(0)
    while at < len(html) and html[at] != _SPACE and html[at] != _CLOSE and html[at] != or_until:
        digest, at = digest * _FACTOR + uint64(html[at]), at + 1
    return _meaning(digest), at


@inlined
def _words(html: np.ndarray, start: int, end: int) -> int:
    """The meanings of all runs of letters in a value, and of all pairs of them."""
    found, word, pair = 0, uint64(0), uint64(0)
    for at in range(uint64(start), uint64(end + 1)):
        letter = uint64(html[at] | 0x20)
        if 0x61 <= letter <= 0x7A:
            word, pair = word * _FACTOR + letter, pair * _FACTOR + letter
        elif word:
            found |= _meaning(word) | _meaning(pair)
            word, pair = uint64(0), word * _FACTOR + uint64(_DASH)
    return found


@inlined
def _unescaped(html: np.ndarray, at: int) -> tuple[int, int]:
    """The byte that `&amp;`, `&lt;`, `&gt;`, `&quot;` or `&nbsp;` stands for, and its length."""
    first = html[at + 1] if at + 5 < len(html) else 0
    if first == 0x61 and html[at + 4] == _SEMICOLON:
        return _AMPERSAND, 5
    if (first == 0x6C or first == 0x67) and html[at + 3] == _SEMICOLON:
        return _OPEN if first == 0x6C else _CLOSE, 4
    if (first == 0x71 or first == 0x6E) and html[at + 5] == _SEMICOLON:
        return _QUOTE if first == 0x71 else _SPACE, 6
    return _AMPERSAND, 1


@kernel
def _scan(html: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The elements, and all text with a line end at each block's edges. Unseen elements are marked as dropped."""
    size, n_tags = len(html), 1 + count_openings(html)
    elements, text = np.empty((n_tags, 9), np.int32), np.empty(size + 1, np.uint8)
    elements[0] = 0
    at = n_text = current = closed = 0
    n_elements = 1
    while at + 3 < size:
        if html[at] != _OPEN:
            n_chars = closed = 0
            end = _find(html, _OPEN, at, size)
            while at < end:
                n_plain = _find(html, _AMPERSAND, at, end) - at
                for k in range(uint64(n_plain)):
                    plain = html[uint64(at) + k]
                    text[uint64(n_text) + k] = max(plain, uint8(_SPACE))
                    n_chars += (plain > _SPACE) & (plain & 0xC0 != 0x80)
                at, n_text = at + n_plain, n_text + n_plain
                if at < end:
                    text[n_text], length = _unescaped(html, at)
                    at, n_text, n_chars = at + length, n_text + 1, n_chars + (text[n_text] > _SPACE)
            elements[current, _CHARS] += n_chars
            continue
        if html[at + 1] == _BANG:
            at = _find(html, _CLOSE, at + 6, size)
            while at < size and not (html[at - 1] == _DASH and html[at - 2] == _DASH):
                at = _find(html, _CLOSE, at + 1, size)
            at += 1
            continue
        is_closing = html[at + 1] == _SLASH
        tag_start = at + 1 + is_closing
        flags, at = _name(html, tag_start, _CLOSE)
        tag_end, href_start, href_end = at, -1, -1
        while at < size and html[at] != _CLOSE:
            attribute, at = _name(html, at + 1, _EQUALS)
            if at + 1 < size and html[at] == _EQUALS and html[at + 1] == _QUOTE:
                start, at = at + 2, _find(html, _QUOTE, at + 2, size - 1)
                if attribute & HREF:
                    href_start, href_end = start, at
                elif attribute & NAME and flags & (MAY_BE_NAMED | JOINS) and at < size:
                    flags |= (
                        FURNITURE if _words(html, start, at) & (SKIP_NAME if flags & JOINS else FURNITURE_NAME) else 0
                    )
                elif attribute & ROLE and at < size:
                    role = _words(html, start, at)
                    flags |= (FURNITURE if role & FURNITURE_ROLE else 0) | role & MAIN
                elif attribute & MODAL and at - start == len("true"):
                    flags |= FURNITURE
                elif attribute & HIDDEN and not flags & (MAIN | DIV):  # Scripts often reveal a whole page so hidden.
                    flags |= UNSEEN
                at += 1
        at += 1
        if flags & RAW and not is_closing:
            at = _after_raw(html, at, tag_start, tag_end)
            continue
        if flags & BLOCK or (flags & closed & JOINS and not is_closing):
            text[n_text], n_text = _NEWLINE, n_text + 1
        closed = flags if is_closing else 0
        if not is_closing:
            dropped = elements[current, _DROPPED] or flags & UNSEEN
            for column, value in enumerate((flags, current, n_text, n_text, 0, 0, href_start, href_end, dropped)):
                elements[n_elements, column] = value
            n_elements += 1
            current = current if flags & VOID else n_elements - 1
        elif not flags & (VOID | RAW):
            elements[current, _END], current = n_text, elements[current, _PARENT]
    elements[0, _END] = n_text
    return elements[:n_elements], text[:n_text]


@inlined
def _after_raw(html: np.ndarray, at: int, tag_start: int, tag_end: int) -> int:
    """Where the text of a script or the like ends, with its closing tag."""
    length = tag_end - tag_start
    at = _find(html, _OPEN, at, len(html))
    while at + length + 2 < len(html):
        is_closing = html[at + 1] == _SLASH and html[at + length + 2] == _CLOSE
        for k in range(length * is_closing):
            is_closing &= html[at + 2 + k] == html[tag_start + k]
        if is_closing:
            return at + length + 3
        at = _find(html, _OPEN, at + 1, len(html))
    return len(html)


@kernel
def _sizes(elements: np.ndarray) -> np.ndarray:
    """Drop all that lies in a dropped element, and count each element's remaining characters and those in links."""
    for number in range(1, len(elements)):
        elements[number, _DROPPED] |= elements[elements[number, _PARENT], _DROPPED]
    sizes = elements[:, _CHARS].copy()
    elements[:, _LINK_CHARS] = 0
    for number in range(len(elements) - 1, 0, -1):
        if elements[number, _DROPPED]:
            sizes[number] = 0
            continue
        in_links = sizes[number] if elements[number, _FLAGS] & LINK else elements[number, _LINK_CHARS]
        sizes[elements[number, _PARENT]] += sizes[number]
        elements[elements[number, _PARENT], _LINK_CHARS] += in_links
    return sizes


@kernel
def _main_element(elements: np.ndarray) -> int:
    """Drop what is marked or named as page furniture, narrow to the main element, then drop lists of links.

    Returns that element, or -1 if too little would be left.
    """
    sizes = _sizes(elements)
    everything, flags, parents = sizes[0], elements[:, _FLAGS], elements[:, _PARENT]
    for number in range(1, len(elements)):
        above = parents[parents[number]] if flags[parents[number]] & DIV else parents[number]
        is_masthead = flags[number] & HEADER and parents[above] == 1  # Right under the body, which is under the root.
        # Wrappers such as `has-sidebar` hold most of the page, so nothing that large is dropped.
        if (flags[number] & FURNITURE or is_masthead) and sizes[number] < 0.5 * everything:
            elements[number, _DROPPED] = 1
    sizes, root = _sizes(elements), 0
    for kind, share in ((MAIN, 0.25), (ARTICLE, 0.6)):
        best, most = root, share * sizes[root]
        for number in range(root + 1, len(elements)):
            if flags[number] & kind and sizes[number] > most and elements[number, _START] < elements[root, _END]:
                best, most = number, sizes[number]
        root = best
    is_menu, in_menus = np.zeros(len(elements), np.bool_), 0
    for number in range(root + 1, len(elements)):
        if flags[number] & LIST and elements[number, _START] < elements[root, _END]:
            is_menu[number] = elements[number, _LINK_CHARS] > 0.8 * sizes[number]
            in_menus += sizes[number] * is_menu[number]
    if in_menus < 0.7 * sizes[root]:
        for menu in np.flatnonzero(is_menu):
            elements[menu, _DROPPED] = 1
    return root if _sizes(elements)[root] >= min(LEAST_MAIN_CHARS, everything / 2) else -1


@kernel
def _copy_text(elements: np.ndarray, text: np.ndarray, root: int, gap: int, most: int, out: np.ndarray, at: int) -> int:
    """Write up to about `most` bytes of an element's text, less what is dropped below it, and then a zero byte.

    A run of white space becomes one space, or `gap` if it holds the edge of a block.
    """
    first, place, end, number = at, elements[root, _START], elements[root, _END], root + 1
    limit, pending = min(end, place + 20 * most), 0  # 1 after white space, and 3 if that held an edge.
    while place < limit:
        while number < len(elements) and elements[number, _START] < limit:
            if elements[number, _DROPPED] > elements[root, _DROPPED] and elements[number, _START] >= place:
                break
            number += 1
        stop = elements[number, _START] if number < len(elements) and elements[number, _START] < limit else end
        for index in range(uint64(place), uint64(stop)):
            byte = text[index]
            is_ink = byte > _SPACE
            if at - first >= most and is_ink and byte & 0xC0 != 0x80:
                stop = end
                break
            # Without branches, as no processor can guess where words end.
            out[uint64(at)] = gap if pending > 1 else _SPACE
            at += is_ink & (pending != 0) & (at > first)
            out[uint64(at)] = byte
            at, pending = at + is_ink, (pending | 1 | (byte == _NEWLINE) << 1) & (int64(is_ink) - 1)
        place, number = (end if stop == end else max(stop, elements[number, _END])), number + 1
    out[at] = 0
    return at + 1


@inlined
def _copy_href(element: np.ndarray, html: np.ndarray, out: np.ndarray, at: int) -> int:
    place = int64(element[_HREF_START])
    while place < element[_HREF_END]:
        byte, length = int64(html[place]), 1
        if byte == _AMPERSAND:
            byte, length = _unescaped(html, place)
        out[at], at, place = byte, at + 1, place + length
    out[at] = 0
    return at + 1


@kernel
def read(html: np.ndarray, main: bool) -> np.ndarray:
    """The title, the base address, each link's address and anchor text, and the text, each ended by a zero byte."""
    elements, text = _scan(html)
    title = base = n_links = 0
    for number in range(len(elements) - 1, 0, -1):
        flags, is_seen = elements[number, _FLAGS], not elements[elements[number, _PARENT], _DROPPED]
        title = number if flags & TITLE and is_seen else title
        base = number if flags & BASE and elements[number, _HREF_START] >= 0 else base
        n_links += flags & LINK != 0
    out = np.empty(3 * len(html) + n_links * (ANCHOR_BYTES + 8) + 8, np.uint8)
    at = _copy_text(elements, text, title, _SPACE, len(text) * (title > 0), out, 0)
    at = _copy_href(elements[base], html, out, at)
    for number in range(len(elements)):
        element = elements[number]
        if element[_FLAGS] & LINK and element[_HREF_START] >= 0 and not element[_DROPPED]:
            at = _copy_text(elements, text, number, _SPACE, ANCHOR_BYTES, out, _copy_href(element, html, out, at))
    trimmed = elements.copy()
    root = _main_element(trimmed) if main else -1
    return out[
        : _copy_text(trimmed if root >= 0 else elements, text, max(root, 0), _NEWLINE, len(text), out, at)
    ].copy()
