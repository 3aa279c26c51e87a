"""WARC, ARC, WET and WAT records."""

import base64
import io
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

import orjson
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParserException

from crawlscope import urls
from crawlscope.sources import limits, payloads
from crawlscope.sources.format import CaptureFormat
from crawlscope.sources.payloads import TRUNCATED
from crawlscope.sources.streams import Stream
from crawlscope.store import times
from crawlscope.store.schema import Kind
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

CUT = "the archive is cut off"
DAMAGED = "the record is damaged"
MISSING_SEGMENTS = "some of the record's segments are not in the file"
NOT_A_PAGE = "not HTML or text"
SIGNATURES = (b"WARC/", b"filedesc://")
_LINE_BYTES = 1 << 16
_HEADER_LINES = 2_000
_SEGMENT_NUMBER = re.compile(r"0*[1-9][0-9]{0,2}")  # Up to 999, which bounds the work of joining.
_OPEN_RECORDS = 8  # Segmented records that may wait in memory for their other segments.
_EMPTY_ALIAS = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"  # The SHA-1 of no bytes.
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_LOOKS_LIKE_HTML = re.compile(rb"<(?:!doctype html|html|head|body|title)\b", re.IGNORECASE)
_LOADER = ArcWarcRecordLoader(verify_http=False)
_UNREADABLE = (EOFError, ArchiveLoadFailed, StatusAndHeadersParserException, ValueError, AttributeError)
_Earlier = dict[str, tuple[str, str]]  # The URL and date of each capture read so far, by its record's id.

logging.getLogger("warcio").setLevel(logging.ERROR)


@dataclass(slots=True)
class _Record:
    """`headers` have lower-case names. `block` ends one byte past the limit if the record is over it."""

    number: int
    headers: dict[str, str]
    block: bytes

    @property
    def type(self) -> str:
        return self.headers.get("warc-type", "")

    @property
    def url(self) -> str:
        return self.headers.get("warc-target-uri", "")

    def where(self, name: str) -> str:
        return f"{name}, record {self.number}: {self.url}".removesuffix(": ")


class _Bounded:
    """Keeps warcio from reading an endless line or header block."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.read, self.tell = stream.read, stream.tell
        self._lines_left = _HEADER_LINES

    def readline(self, length: int | None = None) -> bytes:
        self._lines_left -= 1
        if self._lines_left < 0:
            raise ArchiveLoadFailed("too many headers")
        return self._stream.readline(min(length or _LINE_BYTES, _LINE_BYTES))


def read_archive(stream: Stream, name: str, skips: Skips) -> Iterator[Row]:
    """The captures in an archive. Each record that should be one, but cannot be used, is counted."""
    earlier: _Earlier = {}
    for record in _joined(_records(stream, name, skips), name, skips):
        try:
            if row := _capture(record, earlier):
                yield row | {"place": record.number}
        except payloads.BadPayloadError as reason:
            skips.add(str(reason), record.where(name))
        except _UNREADABLE:
            skips.add(DAMAGED, record.where(name))


def _records(stream: Stream, name: str, skips: Skips) -> Iterator[_Record]:
    """After a damaged record, reading goes on at the next one."""
    is_arc = stream.head.startswith(SIGNATURES[1])
    number, lost = 0, False
    while line := stream.readline(_LINE_BYTES):
        if not line.strip():
            continue
        if not is_arc and not line.startswith(SIGNATURES[0]):
            if not lost:
                skips.add(DAMAGED, f"{name}, after record {number}")
            lost = True
            continue
        number, lost = number + 1, False
        try:
            yield _read_record(stream, line, "arc" if is_arc else "warc", number)
        except _UNREADABLE:
            if not stream.peek(1):
                skips.add(CUT, f"{name}, record {number}")
                return
            skips.add(DAMAGED, f"{name}, record {number}")
            lost = True
    if stream.cut:
        skips.add(CUT, f"{name}, after record {number}")


def _read_record(stream: Stream, first_line: bytes, layout: str, number: int) -> _Record:
    parsed = _LOADER.parse_record_stream(_Bounded(stream), first_line, layout, no_record_parse=True)
    if parsed.length is None:
        raise ArchiveLoadFailed("no length")
    block = parsed.raw_stream.read(limits.RECORD_BYTES + 1)
    while parsed.raw_stream.read(1 << 20):
        pass
    if parsed.raw_stream.limit:
        raise EOFError
    headers = {name.lower(): value for name, value in reversed(parsed.rec_headers.headers)}  # The first one holds.
    return _Record(number, headers, block)


def _joined(records: Iterable[_Record], name: str, skips: Skips) -> Iterator[_Record]:
    """The records, with the segments of each segmented one made into one record."""
    waiting: dict[str, dict[int, _Record]] = {}  # By the id of the first segment, and then by segment number.

    def give_up_oldest() -> None:
        segments = waiting.pop(next(iter(waiting)))
        skips.add(MISSING_SEGMENTS, segments[min(segments)].where(name))

    for record in records:
        place = record.headers.get("warc-segment-number")
        if place is None and record.type != "continuation":
            yield record
            continue
        if place is None or not _SEGMENT_NUMBER.fullmatch(place):
            skips.add(DAMAGED, record.where(name))
            continue
        origin = _bare(record.headers.get("warc-segment-origin-id") or record.headers.get("warc-record-id", ""))
        segments = waiting.setdefault(origin, {})
        room = limits.RECORD_BYTES + 1 - sum(len(one.block) for one in segments.values())
        segments[int(place)] = _Record(record.number, record.headers, record.block[:room])
        if whole := _whole(segments):
            del waiting[origin]
            yield whole
        elif len(waiting) > _OPEN_RECORDS:
            give_up_oldest()
    while waiting:
        give_up_oldest()


def _whole(segments: dict[int, _Record]) -> _Record | None:
    """The record that the segments make up, if all are there. Only the last one names the total length."""
    last = segments[max(segments)]
    if "warc-segment-total-length" not in last.headers or sorted(segments) != list(range(1, len(segments) + 1)):
        return None
    first, block = segments[1], b"".join(segments[place].block for place in sorted(segments))
    return _Record(first.number, last.headers | first.headers, block)


def _bare(uri: str) -> str:
    """WARC puts angle brackets round record ids, and version 1.0 round other URIs too."""
    return uri.strip("<>")


def payload_alias(digest: str | None) -> str | None:
    """An archive's digest in one spelling, Base32, whether it came as that or as hex."""
    if not digest:
        return None
    value = digest.rpartition(":")[2].strip()
    if re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", value):
        value = base64.b32encode(bytes.fromhex(value)).decode()
    return value.upper().rstrip("=")


def _time(text: str | None) -> int | None:
    if not text:
        return None
    try:
        return times.to_micros(datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), "")))
    except ValueError:
        raise payloads.BadPayloadError("the date cannot be read") from None


def _capture(record: _Record, earlier: _Earlier) -> Row | None:
    """The row for a record. None for the archive's own bookkeeping, such as requests."""
    if record.type == "metadata" and record.block.startswith(b"{"):
        return _wat_links(record.block)
    if record.type not in ("response", "resource", "revisit", "conversion"):
        return None
    url, date = record.url, record.headers.get("warc-date", "")
    if not url.lower().startswith(("http", "ftp:", "file:")):
        raise payloads.BadPayloadError("not a web address" if url else DAMAGED)
    if record_id := record.headers.get("warc-record-id"):
        earlier[_bare(record_id)] = url, date
    if len(record.block) > limits.RECORD_BYTES:
        raise payloads.BadPayloadError(limits.TOO_LARGE)
    row = {"url": url, "time": _time(date), "alias": payload_alias(record.headers.get("warc-payload-digest"))}
    if record.type == "conversion":
        _refuse_truncated(record)
        return row | {"kind": Kind.TEXT, "body": record.block.decode(errors="replace").encode(), "alias": None}
    block = io.BytesIO(record.block)
    http = _LOADER.load_http_headers(record.type, url, _Bounded(block), len(record.block))
    if http and http.get_statuscode() in ("100", "103"):  # The real reply follows.
        http = _LOADER.load_http_headers(record.type, url, _Bounded(block), len(record.block) - block.tell())
    code = http.get_statuscode() if http else "200"
    status = row["status"] = int(code) if re.fullmatch(r"[0-9]{3}", code) else 0
    if status in (404, 410):
        return row | {"kind": Kind.GONE}
    if 300 <= status < 400 and (location := urls.resolve(url, http.get_header("Location") or "#")):
        return row | {"kind": Kind.REDIRECT, "location": location}
    if status not in (200, 203) and (status, record.type) != (304, "revisit"):
        raise payloads.BadPayloadError(f"HTTP status {status}" if status else DAMAGED)
    if url.endswith("/robots.txt"):
        raise payloads.BadPayloadError(NOT_A_PAGE)
    if record.type != "revisit":
        return row | _content(record, http, block.read())
    if http:
        _page_media(http.get_header("Content-Type", ""))
    if status == 304 and row["alias"] == _EMPTY_ALIAS:  # The digest of the reply, which says nothing of the page.
        row["alias"] = None
    return row | _revisit(record, earlier)


def _page_media(content_type: str) -> str:
    """The media type, which must be HTML, plain text or missing."""
    media = content_type.partition(";")[0].strip().lower()
    if "html" not in media and media not in ("", "text/plain"):
        raise payloads.BadPayloadError(NOT_A_PAGE)
    return media


def _refuse_truncated(record: _Record) -> None:
    """Only for records with content: a revisit is often marked as truncated just because it has none."""
    if "warc-truncated" in record.headers:
        raise payloads.BadPayloadError(TRUNCATED)


def _content(record: _Record, http: StatusAndHeaders | None, body: bytes) -> Row:
    declared = http.get_header("Content-Type", "") if http else record.headers.get("content-type", "")
    media = _page_media(declared)
    _refuse_truncated(record)
    if http:
        stated = http.get_header("Content-Length", "")
        if stated.isdecimal() and 2 * len(body) < int(stated[:18]):  # Crawlers that rewrite a body change it less.
            raise payloads.BadPayloadError(TRUNCATED)
        body = payloads.decoded(body, http.get_header("Transfer-Encoding", ""), http.get_header("Content-Encoding", ""))
    if not media and not _LOOKS_LIKE_HTML.search(body[:2048]):
        raise payloads.BadPayloadError(NOT_A_PAGE)
    charset = found[1].lower() if (found := _CHARSET.search(declared)) else None
    if media == "text/plain":
        text = payloads.as_text(body, charset)
        if not payloads.opens_as_html(text):
            return {"kind": Kind.TEXT, "body": text.encode()}
    return {"kind": Kind.HTML, "charset": charset, "body": body}


def _revisit(record: _Record, earlier: _Earlier) -> Row:
    """Which capture a revisit repeats: by its own fields, by the record that it names, or else by its own URL."""
    named_url, named_date = earlier.get(_bare(record.headers.get("warc-refers-to", "")), ("", ""))
    location = _bare(record.headers.get("warc-refers-to-target-uri", "")) or named_url or record.url
    refers_at = None
    with suppress(payloads.BadPayloadError):  # The digest or the URL can still lead to the page.
        refers_at = _time(record.headers.get("warc-refers-to-date") or named_date)
    return {"kind": Kind.REVISIT, "location": location, "refers_at": refers_at}


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _wat_links(body: bytes) -> Row | None:
    envelope = _dig(orjson.loads(body), "Envelope")
    header = _dig(envelope, "WARC-Header-Metadata")
    url = _dig(header, "WARC-Target-URI")
    html = _dig(envelope, "Payload-Metadata", "HTTP-Response-Metadata", "HTML-Metadata")
    if _dig(header, "WARC-Type") != "response" or not isinstance(url, str) or html is None:
        return None
    if "WARC-Truncated" in header:
        raise payloads.BadPayloadError(TRUNCATED)
    url = _bare(url)
    base = urls.resolve(url, str(_dig(html, "Head", "Base") or "#")) or url
    listed = _dig(html, "Links")
    found = [
        (target, str(link.get("text") or ""))
        for link in (listed if isinstance(listed, list) else [])
        if _dig(link, "path") in ("A@/href", "AREA@/href") and (target := urls.resolve(base, str(link.get("url", "#"))))
    ]
    row = {"url": url, "time": _time(str(header.get("WARC-Date", ""))), "kind": Kind.LINKS, "status": 200}
    return row | {"links": [target for target, _ in found], "anchors": [anchor for _, anchor in found]}


WARC = CaptureFormat(
    title="WARC, ARC, WET and WAT",
    signature=lambda head, _: head.lstrip().startswith(SIGNATURES),
    captures=lambda stream, entry, _, skips: read_archive(stream, entry.name, skips),
)
