"""Link lists: each line is a page, then the pages that it links to."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope.errors import InputError
from crawlscope.sources import cells, limits, streams
from crawlscope.sources.columns import lists_of
from crawlscope.sources.format import CaptureFormat, Entry
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.store.origins import Batch
from crawlscope.store.schema import Kind, incoming
from crawlscope.store.skips import Skips

_ADDRESS = re.compile(r"(?:\w+://\S+|(?:[\w-]+\.)+[^\W\d][\w-]+(?:[/:?#]\S*)?|\d+)", re.IGNORECASE)
_REMARKS = ("#", "```")
_BATCH_LINES = 30_000


def _is_links(line: str) -> bool:
    return all(_ADDRESS.fullmatch(word) for word in line.split()[:20])


def _first_lines(head: str) -> list[str]:
    lines = (line.strip() for line in head.splitlines()[:200])
    return [line for line in lines if line and not line.startswith(_REMARKS)]


def looks_like_link_list(head: str) -> bool:
    """Whether nearly all lines are made of addresses, and some line has a link."""
    lines = _first_lines(head)
    listed = [line for line in lines if _is_links(line)]
    return any(len(line.split()) > 1 for line in listed) and len(listed) >= max(0.6 * len(lines), 1)


def looks_like_url_list(head: str) -> bool:
    """Whether the lines, but for a title and a few strays, are one address each."""
    lines = _first_lines(head)
    listed = [line for line in lines if " " not in line and cells.ADDRESS.fullmatch(line)]
    if len(listed) == 1:
        return len(lines) == 1 and "://" in listed[0]
    return len(listed) >= max(0.8 * (len(lines) - 1), 2)


def url_list_error(name: str) -> InputError:
    return InputError(
        f"{name} is a list of URLs, with no text, labels or links to import. "
        "To collect those pages from Common Crawl, give the file to `crawlscope crawl`."
    )


def read_link_list(stream: Stream, name: str, options: ImportOptions, skips: Skips) -> Iterator[pa.Table]:
    source = streams.lines(stream.text(options.encoding), name)
    done = 0
    while batch := list(itertools.islice(source, _BATCH_LINES)):
        kept, places = [], []
        for number, line in enumerate(map(str.strip, batch), done + 1):
            if not line or line.startswith(_REMARKS):
                continue
            first = line.split(None, 1)[0]
            if not streams.is_decoded(line) or not ("." in first[1:-1] or first.isdigit() or "://" in first):
                skips.add("a line that is not a list of addresses", f"{name}, row {number}")
            elif len(line) > limits.LISTED_LINKS and len(line.split()) > limits.LISTED_LINKS:
                skips.add("too many links", f"{name}, row {number}")
            else:
                kept.append(line)
                places.append(number)
        done += len(batch)
        words = pc.utf8_split_whitespace(pa.array(kept, pa.string()))
        is_target = np.ones(len(words.values), bool)
        is_target[words.offsets.to_numpy()[:-1]] = False
        parents = pc.list_parent_indices(words).to_numpy()[is_target]
        yield incoming(
            url=words.values.filter(~is_target),
            kind=pa.repeat(Kind.LINKS.value, len(kept)),
            links=lists_of(parents, words.values.filter(is_target), len(kept)),
            place=pa.array(places, pa.int64()),
        )


def _captures(stream: Stream, entry: Entry, options: ImportOptions, skips: Skips) -> Iterator[Batch]:
    for batch in read_link_list(stream, entry.name, options, skips):
        yield f"{entry.name}, row {{}}", batch


LINK_LIST = CaptureFormat(title="link lists", resembles=lambda text, *_: looks_like_link_list(text), captures=_captures)
