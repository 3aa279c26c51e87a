"""A file that is one page: its address, its label and its content."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import quote

from crawlscope import urls
from crawlscope.sources import limits, payloads, streams
from crawlscope.sources.format import CaptureFormat, Entry
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.store.label_cells import tidy
from crawlscope.store.schema import Kind
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

ASSET = "not a page: an image, a script, a style sheet or the like"
_ASSET_NAME = re.compile(
    r"(?:robots\.txt|.*\.(?:png|jpe?g|gif|svgz?|webp|avif|ico|bmp|tiff?|css|m?js|map|woff2?|[ot]tf|eot|mp[34]|webm|ogg|wav))"
    r"(?:[?@].*)?",
    re.IGNORECASE,
)
# wget's --adjust-extension adds `.html` to a name that has a query or another ending.
_ADDED_SUFFIX = re.compile(r"(\?.*|\.(?:php|aspx?|jsp|cgi|cfm))\.html$")
_TEXT_SUFFIXES = re.compile(r"(\.txt|\.text|\.md|\.\d+)?")
_ABOUT_THE_FOLDER = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.I)
_STARTS_AS_HTML = re.compile(r"\s*(?:<!--.*?-->\s*|<\?xml.*?>\s*)?<(?:!doctype html|html|head|body)", re.I | re.S)
_KEPT_IN_A_PATH = "/!$&'()*+,;=:@"


def may_be_plain_text(entry: Entry) -> bool:
    """Whether a file's name allows it to be a page of text, or a table that was saved as text."""
    has_text_suffix = _TEXT_SUFFIXES.fullmatch(streams.suffix_of(entry.path.name))
    return bool(has_text_suffix) and not _ABOUT_THE_FOLDER.fullmatch(entry.path.name)


def is_asset(name: str) -> bool:
    return bool(_ASSET_NAME.fullmatch(name))


def _read(kind: Kind, stream: Stream, entry: Entry, options: ImportOptions, skips: Skips) -> Iterator[Row]:
    """One page, labelled by the folders that it lies in."""
    body, charset = stream.read(limits.RECORD_BYTES + 1), None
    if len(body) > limits.RECORD_BYTES:
        skips.add(limits.TOO_LARGE, entry.name)
        return
    if options.encoding:
        body, charset = body.decode(options.encoding, "replace").encode(), "utf-8"
    if kind == Kind.TEXT:
        text = payloads.as_text(body, charset).replace("\r\n", "\n").replace("\r", "\n")
        body, charset = text.strip().encode(), None
    path = entry.path.with_suffix("") if entry.path.suffix.lower() in streams.PACKED_SUFFIXES else entry.path
    label = tidy("/".join(path.parts[1:-1]).encode(errors="replace").decode())
    address = _real_address(path, kind, options.base_url, skips)
    yield {
        "url": address or "file:///" + quote(str(path), errors="surrogateescape"),
        "is_file": address is None,
        "alternate": _alternate(address, path.name) if address else None,
        "kind": kind,
        "body": body,
        "charset": charset,
        "labels": [label] if label else [],
    }


def _real_address(path: PurePosixPath, kind: Kind, base_url: str, skips: Skips) -> str | None:
    """From the base URL, or else from a folder that is named after a host, as in a mirror made by wget."""
    hosts = [place for place, name in enumerate(path.parts[:-1][:2]) if urls.is_host(name)]
    if base_url:
        base = urls.INDEX_FILE.sub("", urls.with_scheme(urls.clean(base_url))).rstrip("/")
        names_base = bool(hosts) and urls.key_of(path.parts[hosts[0]]) == urls.key_of(base).partition("/")[0]
        if not names_base:
            return f"{base}/{_quoted(path.parts[1:])}"
        origin = "/".join(base.split("/")[:3])
        return f"{origin}/{_as_fetched(path.parts[hosts[0] + 1 :])}"
    if not hosts or kind != Kind.HTML:
        return None
    note = "Pages in a folder that is named after a host were read as a mirror of it, with http:// addresses."
    if note not in skips.notes:
        skips.notes.append(note)
    return f"http://{path.parts[hosts[0]]}/{_as_fetched(path.parts[hosts[0] + 1 :])}"


def _alternate(address: str, file_name: str) -> str | None:
    """Links name a saved page by its address or by its file, and an index page with or without its file's name."""
    folder = address.partition("?")[0].rpartition("/")[0]
    spellings = [
        f"{folder}/{quote(file_name, _KEPT_IN_A_PATH, errors='surrogateescape')}",
        urls.INDEX_FILE.sub("/", address),
    ]
    return next((key for key in map(urls.page_key, spellings) if key != urls.page_key(address)), None)


def _quoted(parts: tuple[str, ...]) -> str:
    path, mark, query = "/".join(parts).partition("?")
    kept = quote(query, _KEPT_IN_A_PATH + "?%", errors="surrogateescape")
    return quote(path, _KEPT_IN_A_PATH, errors="surrogateescape") + mark + kept


def _as_fetched(parts: tuple[str, ...]) -> str:
    """The path that wget asked for, which it saves as `index.html` if it ends in a slash."""
    name = re.sub(r"^index\.html(?=\?|$)", "", _ADDED_SUFFIX.sub(r"\1", parts[-1]))
    return _quoted((*parts[:-1], name))


HTML = CaptureFormat(
    title="HTML",
    suffixes=(".html", ".htm", ".xhtml", ".shtml"),
    resembles=lambda text, *_: bool(_STARTS_AS_HTML.match(text)),
    captures=partial(_read, Kind.HTML),
    is_document=True,
)
TEXT = CaptureFormat(
    title="text",
    resembles=lambda text, entry, _: may_be_plain_text(entry),
    captures=partial(_read, Kind.TEXT),
    is_document=True,
)
