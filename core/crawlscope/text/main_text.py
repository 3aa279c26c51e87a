"""Which of a page's text is its main text. `tests/plain_html.py` applies the same rules to the tree itself.

Sizes are bytes of UTF-8 without white space, so a Chinese character weighs about as much as a short word.
Prose is the text of a block that has at least `PROSE_BYTES` outside links.
"""

import numpy as np

from crawlscope.kernels import kernel

PROSE_BYTES = 60
LEAST_STORY_BYTES = 400  # A page with less prose has no story to narrow down to.
LEAST_MAIN_BYTES = 100

WRAPPER_SHARE = 0.5  # Of the page's text. Names such as `has-sidebar` are given to wrappers, which must stay.
SUSPECT_PROSE_SHARE = 0.4  # Of the page's prose. With more, an element stays in spite of its name.
BOX_PROSE_SHARE = 0.5  # Of the text of a sidebar or a form. With more, it is part of the story.
MAIN_SHARE, ARTICLE_SHARE = 0.25, 0.5  # Of the text around them, for `main` and `article` to be believed.
STORY_PROSE_SHARE, STORY_TEXT_SHARE = 0.8, 0.6  # Of all prose, and of all text outside links.
MENU_LINK_SHARE = 0.8  # Of a group's or a page's text.
DIRECTORY_SHARE = 0.4  # Of the story's text. With more in lists of links, those lists are what the page is for.

_SIZE = np.dtype([(name, np.int32) for name in ("text", "links", "prose", "own_prose", "block")])
_SPACE = ord(" ")


@kernel
def keep(elements: np.ndarray, text: np.ndarray) -> np.ndarray:
    """The main text, from the results of `markup.scan`. It is all the text if too little would be left."""
    # In Numba a record does not keep its array alive. So sizes are read by column here, and no helper is inlined.
    is_dropped = np.zeros(len(elements), np.bool_)
    sizes = _measure(elements, is_dropped)
    n_page_bytes = sizes["text"][0]
    _drop_furniture(elements, sizes, is_dropped)
    sizes = _measure(elements, is_dropped)
    root = _marked_root(elements, sizes)
    story = _story(elements, sizes, root)
    first = _headline(elements, sizes, root, story)
    n_menu_bytes = _drop_menus(elements, sizes, story, is_dropped)
    if sizes["text"][story] - n_menu_bytes < min(LEAST_MAIN_BYTES, n_page_bytes / 2):
        return text
    return _text_between(elements, text, first, story, is_dropped)


@kernel
def _measure(elements: np.ndarray, is_dropped: np.ndarray) -> np.ndarray:
    """Each element's size, and the block that it lies in. All that lies in a dropped element is dropped too."""
    sizes, is_in_link = np.zeros(len(elements), _SIZE), np.zeros(len(elements), np.bool_)
    for number in range(1, len(elements)):
        element, size = elements[number], sizes[number]
        is_dropped[number] |= is_dropped[element.parent]
        is_in_link[number] = element.is_link or is_in_link[element.parent]
        size.block = number if element.is_block else sizes[element.parent].block
        size.text = 0 if is_dropped[number] else element.n_own_bytes
        size.links = size.text if is_in_link[number] else 0
        sizes[size.block].own_prose += size.text - size.links
    for number in range(len(elements) - 1, -1, -1):
        size, parent_size = sizes[number], sizes[elements[number].parent]
        if size.own_prose < PROSE_BYTES:
            size.own_prose = 0
        size.prose += size.own_prose
        if number > 0:
            parent_size.text += size.text
            parent_size.links += size.links
            parent_size.prose += size.prose
    return sizes


@kernel
def _drop_furniture(elements: np.ndarray, sizes: np.ndarray, is_dropped: np.ndarray) -> None:
    """Drop what is marked as furniture, and what is named like it unless its prose speaks against that."""
    page = sizes[0]
    for number in range(1, len(elements)):
        element, size = elements[number], sizes[number]
        if size.text == 0 or size.text >= WRAPPER_SHARE * page.text:
            continue
        if element.is_furniture:
            is_dropped[number] = True
        elif element.is_suspect or (element.is_box and size.prose <= BOX_PROSE_SHARE * size.text):
            block = elements[size.block]
            is_in_sentence = not element.is_block and (
                sizes[size.block].own_prose > 0 or block.is_code or block.is_heading
            )
            is_dropped[number] = not is_in_sentence and size.prose <= SUSPECT_PROSE_SHARE * page.prose


@kernel
def _marked_root(elements: np.ndarray, sizes: np.ndarray) -> int:
    """The largest `main`, and in it the largest `article`, each only if it is large enough."""
    main, most = 0, MAIN_SHARE * sizes[0].text
    for number in range(1, len(elements)):
        if elements[number].is_main and sizes[number].text > most:
            main, most = number, sizes[number].text
    article, most = main, ARTICLE_SHARE * sizes[main].text
    for number in range(main + 1, elements[main].last_descendant + 1):
        if elements[number].is_article and sizes[number].text > most:
            article, most = number, sizes[number].text
    return article


@kernel
def _story(elements: np.ndarray, sizes: np.ndarray, root: int) -> int:
    """The innermost container that holds most of the root's prose and text. A page of links is not narrowed."""
    story, whole = root, sizes[root]
    if whole.prose < LEAST_STORY_BYTES or whole.links > MENU_LINK_SHARE * whole.text:
        return root
    for number in range(root + 1, elements[root].last_descendant + 1):
        size = sizes[number]
        has_the_prose = size.prose >= STORY_PROSE_SHARE * whole.prose
        has_the_text = size.text - size.links >= STORY_TEXT_SHARE * (whole.text - whole.links)
        is_one_paragraph = size.own_prose == size.prose
        if elements[number].is_container and has_the_prose and has_the_text and not is_one_paragraph:
            story = number
    return story


@kernel
def _headline(elements: np.ndarray, sizes: np.ndarray, root: int, story: int) -> int:
    """Where the main text starts: at the last `h1` before the story, as a lead often follows it, else at the story."""
    for number in range(story - 1, root, -1):
        if elements[number].is_headline and sizes[number].text > 0:
            return number
    return story


@kernel
def _drop_menus(elements: np.ndarray, sizes: np.ndarray, story: int, is_dropped: np.ndarray) -> int:
    """Drop the groups in the story that are nearly all links, and return their size.

    A page without classes is written by hand, and there the lists after the first heading or prose are content.
    """
    is_hand_written = not elements["has_class"].any()
    is_menu, n_menu_bytes = np.zeros(len(elements), np.bool_), 0
    number = story + 1
    while number <= elements[story].last_descendant:
        element, size = elements[number], sizes[number]
        if is_hand_written and (element.is_heading or size.own_prose > 0):
            break
        is_all_links = size.prose == 0 and size.links > MENU_LINK_SHARE * size.text
        is_table_entry = elements[element.parent].is_cell and size.text < PROSE_BYTES
        if element.is_group and is_all_links and not is_table_entry:
            is_menu[number] = True
            n_menu_bytes += size.text
            number = element.last_descendant
        number += 1
    if n_menu_bytes >= DIRECTORY_SHARE * sizes[story].text:
        return 0
    is_dropped |= is_menu
    return n_menu_bytes


@kernel
def _text_between(elements: np.ndarray, text: np.ndarray, first: int, last: int, is_dropped: np.ndarray) -> np.ndarray:
    """The text from the start of one element to the end of another, with a space for each dropped element."""
    kept, n_kept = np.empty(len(text) + len(elements), np.uint8), 0
    at, number = elements[first].start, first + 1
    while number <= elements[last].last_descendant:
        if is_dropped[number]:
            n_kept = _append(text[at : elements[number].start], kept, n_kept)
            kept[n_kept] = _SPACE
            n_kept += 1
            at, number = elements[number].end, elements[number].last_descendant
        number += 1
    return kept[: _append(text[at : elements[last].end], kept, n_kept)]


@kernel
def _append(piece: np.ndarray, kept: np.ndarray, n_kept: int) -> int:
    for place in range(np.uint64(len(piece))):
        kept[np.uint64(n_kept) + place] = piece[place]
    return n_kept + len(piece)
