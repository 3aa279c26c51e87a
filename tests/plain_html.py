"""Title, text and links by a plain walk of selectolax's tree: the reference for the kernels.

It shares their lists of words and their thresholds, and the parsing. It never sees the markup that they read.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from crawlscope.text import html, markup, tree
from crawlscope.text import main_text as rules

WORDS = {meaning: set(words.split()) for meaning, words in markup.MEANINGS.items()}
NOT_TEXT = {"script", "style", "template", "svg", "noembed", "noscript", "noframes"}
READ_AS = {"math": "span", "xmp": "pre", "plaintext": "pre"}
WHITE_SPACE = re.compile("[\0- \xa0]")


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    children: list["Element | str"] = field(default_factory=list)
    is_dropped: bool = False
    text: int = 0  # Sizes, as `measure` left them.
    links: int = 0
    prose: int = 0
    own_prose: int = 0

    def is_a(self, meaning):
        return self.tag in WORDS[meaning]

    def descendants(self):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                found += [child, *child.descendants()]
        return found

    def is_seen(self):
        is_hidden = self.is_a(markup.UNSEEN) or ("hidden" in self.attributes and not self.is_a(markup.REVEALED))
        return not is_hidden and (self.parent is None or self.parent.is_seen())

    def address(self):
        name = "src" if self.is_a(markup.FRAME) else "href" if self.is_a(markup.LINK) else None
        return self.attributes.get(name)

    def block(self):
        return self if self.is_a(markup.BLOCK) or self.parent is None else self.parent.block()

    def says(self, attribute, meaning):
        value = self.attributes.get(attribute, "").replace("&", " amp ").replace('"', " quot ")
        words = [word.lower() for word in re.findall("[A-Z]+[a-z]*|[a-z]+", value)]
        pairs = [f"{first}-{second}" for first, second in pairwise(words)]
        return not WORDS[meaning].isdisjoint(words + pairs)

    def is_named(self, meaning):
        by_class = self.is_a(markup.NAMED_BY_CLASS) and self.says("class", meaning)
        return by_class or (self.is_a(markup.NAMED_BY_ID) and self.says("id", meaning))


def extract(body, charset, main):
    """One row of `html.extract`."""
    parsed = tree.parse(html.as_utf8(body, charset))
    document = Element("", {}, None)
    for node in parsed.css(",".join(NOT_TEXT)):
        node.decompose(recursive=False)
    for node in parsed.css("math meta"):
        node.unwrap(delete_empty=True)
    description = tree.read_metas(parsed)
    add(parsed.root, document)
    elements = document.descendants()
    titles = ["".join(one.children) for one in elements if one.tag == "title" and one.is_seen()]
    bases = [one.attributes["href"] for one in elements if one.tag == "base" and "href" in one.attributes]
    links = [one for one in elements if one.address() is not None and one.is_seen()]
    return {
        "title": one_line(titles[0])[:500] if titles else "",
        "description": description,
        "base": (bases[0].replace("\xa0", " ") if bases else "") or None,
        "hrefs": [link.address().replace("\xa0", " ") for link in links],
        "anchors": [shortened(one_line(text_of(link))) for link in links],
        "text": lines((main and main_text(document)) or text_of(document, with_dropped=True)),
    }


def add(node, parent):
    if node.is_text_node:
        parent.children.append(WHITE_SPACE.sub(" ", node.text_content))
    elif node.is_element_node and node.tag in READ_AS:
        parent.children.append(Element(READ_AS[node.tag], {}, parent, [WHITE_SPACE.sub(" ", node.text())]))
    elif node.is_element_node:
        element = Element(node.tag, {name: value or "" for name, value in node.attributes.items()}, parent)
        parent.children.append(element)
        if node.tag != "iframe":
            for child in node.iter(include_text=True):
                add(child, element)


def pieces_of(element, with_dropped):
    """Text, line ends, and each element both where it starts and where it ends."""
    pieces, previous = [element], None
    if element.is_dropped and not with_dropped:
        return [element, " ", element]
    for child in element.children if element.is_seen() and element.tag != "title" else []:
        if isinstance(child, Element):
            is_joined = isinstance(previous, Element) and previous.is_a(markup.JOINS) and child.is_a(markup.JOINS)
            edge = "\n" if child.is_a(markup.BLOCK) else ""
            pieces += ["\n" if is_joined else edge, *pieces_of(child, with_dropped), edge]
        else:
            pieces.append(child)
        previous = child or previous
    return [*pieces, element]


def text_of(element, with_dropped=False):
    return "".join(piece for piece in pieces_of(element, with_dropped) if isinstance(piece, str))


def one_line(text):
    return " ".join(word for word in re.split("[ \n]", text) if word)


def lines(text):
    return "\n".join(filter(None, map(one_line, text.split("\n"))))


def shortened(anchor):
    kept = ""
    for character in re.findall(" ?[^ ]", anchor):
        if len(kept.encode()) >= markup.ANCHOR_BYTES:
            break
        kept += character
    return kept


def measure(document):
    elements = [document, *document.descendants()]
    in_links = set()
    for element in elements:
        element.text = element.links = element.own_prose = element.prose = 0
        element.is_dropped |= element.parent is not None and element.parent.is_dropped
        if element.address() is not None or element.parent in in_links:
            in_links.add(element)
        if element.is_seen() and not element.is_dropped and element.tag != "title":
            own_text = "".join(child for child in element.children if isinstance(child, str))
            element.text = len(own_text.replace(" ", "").encode())
            element.links = element.text if element in in_links else 0
            element.block().own_prose += element.text - element.links
    for element in reversed(elements):
        if element.own_prose < rules.PROSE_BYTES:
            element.own_prose = 0
        element.prose += element.own_prose
        if element.parent:
            element.parent.text += element.text
            element.parent.links += element.links
            element.parent.prose += element.prose


def is_furniture(element, page):
    if not 0 < element.text < rules.WRAPPER_SHARE * page.text:
        return False
    above = element.parent.parent if element.parent.tag == "div" else element.parent
    if (
        element.is_a(markup.FURNITURE)
        or (element.tag == "header" and above.tag == "body")
        or element.attributes.get("aria-modal") == "true"
        or element.says("role", markup.FURNITURE_ROLE)
        or element.says("style", markup.NO_DISPLAY)
        or element.is_named(markup.SKIP_NAME)
        or (element.is_a(markup.BLOCK) and element.is_named(markup.FURNITURE_NAME))
    ):
        return True
    block = element.block()
    if block is not element and (block.own_prose or block.tag == "pre" or block.is_a(markup.HEADING)):
        return False
    is_box = element.tag == "form" or element.is_named(markup.SIDEBAR_NAME)
    is_suspect = (
        element.is_named(markup.SUSPECT_NAME)
        or element.is_named(markup.FURNITURE_NAME)
        or (is_box and element.prose <= rules.BOX_PROSE_SHARE * element.text)
    )
    return is_suspect and element.prose <= rules.SUSPECT_PROSE_SHARE * page.prose


def largest(candidates, around, share):
    large = [one for one in candidates if one.text > share * around.text]
    return max(large, key=lambda one: one.text, default=around)


def story_in(root):
    if root.prose < rules.LEAST_STORY_BYTES or root.links > rules.MENU_LINK_SHARE * root.text:
        return root
    holders = [
        one
        for one in root.descendants()
        if one.is_a(markup.CONTAINER)
        and one.prose > one.own_prose
        and one.prose >= rules.STORY_PROSE_SHARE * root.prose
        and one.text - one.links >= rules.STORY_TEXT_SHARE * (root.text - root.links)
    ]
    return holders[-1] if holders else root


def menus_in(story, is_hand_written):
    menus, in_menus = [], set()
    for one in story.descendants():
        if one in in_menus:
            continue
        if is_hand_written and (one.is_a(markup.HEADING) or one.own_prose):
            break
        if one.parent.is_a(markup.CELL) and one.text < rules.PROSE_BYTES:
            continue
        if one.is_a(markup.GROUP) and not one.prose and one.links > rules.MENU_LINK_SHARE * one.text:
            menus.append(one)
            in_menus.update(one.descendants())
    return menus if sum(menu.text for menu in menus) < rules.DIRECTORY_SHARE * story.text else []


def main_text(document):
    """None if too little would be left."""
    elements = document.descendants()
    measure(document)
    n_page_bytes = document.text
    for element in elements:
        element.is_dropped = is_furniture(element, document)
    measure(document)
    mains = [one for one in elements if one.tag == "main" or one.says("role", markup.MAIN)]
    root = largest(mains, document, rules.MAIN_SHARE)
    root = largest([one for one in root.descendants() if one.tag == "article"], root, rules.ARTICLE_SHARE)
    story = story_in(root)
    in_root = [root, *root.descendants()]
    headlines = [one for one in in_root[1 : in_root.index(story)] if one.tag == "h1" and one.text]
    menus = menus_in(story, is_hand_written=not any("class" in one.attributes for one in elements))
    if story.text - sum(menu.text for menu in menus) < min(rules.LEAST_MAIN_BYTES, n_page_bytes / 2):
        return None
    for menu in menus:
        menu.is_dropped = True
    pieces = pieces_of(root, with_dropped=False)
    start = pieces.index(headlines[-1] if headlines else story)
    end = pieces.index(story, pieces.index(story) + 1)
    return "".join(piece for piece in pieces[start:end] if isinstance(piece, str))
