"""WARC, ARC, WET and WAT records."""

import base64
import logging
import re
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any

import orjson
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecord, ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeadersParserException

from crawlscope import urls
from crawlscope.sources import limits, payloads
from crawlscope.sources.streams import Stream
from crawlscope.store import times
from crawlscope.store.schema import Kind
from crawlscope.store.skips import Skips
from crawlscope.tables import Row

CUT = "the archive is cut off"
SIGNATURES = (b"WARC/", b"filedesc://")
_LINE_BYTES = 1 << 16
_HEADER_LINES = 2_000
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_LOOKS_LIKE_HTML = re.compile(rb"<(?:!doctype html|html|head|body|title)\b", re.IGNORECASE)

logging.getLogger("warcio").setLevel(logging.ERROR)


class _Bounded:
    """Keeps warcio from reading an endless line or header block."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.read, self.tell = stream.read, stream.tell
        self.lines_left = _HEADER_LINES

    def readline(self, length: int | None = None) -> bytes:
        self.lines_left -= 1
        if self.lines_left < 0:
            raise ArchiveLoadFailed("too many headers")
        return self._stream.readline(min(length or _LINE_BYTES, _LINE_BYTES))


def read_archive(stream: Stream, name: str, skips: Skips) -> Iterator[Row]:
    """The captures in an archive. After a damaged record, reading goes on at the next one."""
    is_arc = stream.head.startswith(SIGNATURES[1])
    loader, bounded = ArcWarcRecordLoader(verify_http=False), _Bounded(stream)
    number, lost = 0, False
    while line := stream.readline(_LINE_BYTES):
        if not line.strip():
            continue
        if not is_arc and not line.startswith(SIGNATURES[0]):
            if not lost:
                skips.add("the record is damaged", f"{name}, after record {number}")
            lost = True
            continue
        number, lost, bounded.lines_left = number + 1, False, _HEADER_LINES
        where = f"{name}, record {number}"
        try:
            record = loader.parse_record_stream(bounded, line, "arc" if is_arc else "warc")
            if record.length is None:
                raise ArchiveLoadFailed("no length")
            body = record.raw_stream.read(limits.RECORD_BYTES + 1)
            while record.raw_stream.read(1 << 20):
                pass
            if record.raw_stream.limit:
                raise EOFError
            if row := _capture(record, body):
                yield row | {"place": number}
        except payloads.BadPayloadError as reason:
            skips.add(str(reason), f"{where}: {record.rec_headers.get_header('WARC-Target-URI', '')}")
        except (EOFError, ArchiveLoadFailed, StatusAndHeadersParserException, ValueError, AttributeError):  # No URI.
            if not stream.peek(1):
                skips.add(CUT, where)
                return
            skips.add("the record is damaged", where)
            lost = True
    if stream.cut:
        skips.add(CUT, f"{name}, after record {number}")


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


def _capture(record: ArcWarcRecord, body: bytes) -> Row | None:
    """The row for a record. None for the archive's own bookkeeping, such as requests."""
    header = record.rec_headers.get_header
    if record.rec_type == "metadata" and body.startswith(b"{"):
        return _wat_links(body)
    if record.rec_type not in ("response", "resource", "revisit", "conversion"):
        return None
    url = header("WARC-Target-URI", "")
    if not url.lower().startswith(("http", "ftp:", "file:")):
        raise payloads.BadPayloadError("not a web address")
    if len(body) > limits.RECORD_BYTES:
        raise payloads.BadPayloadError(limits.TOO_LARGE)
    row = {"url": url, "time": _time(header("WARC-Date")), "alias": payload_alias(header("WARC-Payload-Digest"))}
    if record.rec_type == "conversion":
        return row | {"kind": Kind.TEXT, "body": body.decode(errors="replace").encode(), "alias": None}
    http = record.http_headers
    code = http.get_statuscode() if http else "200"
    status = int(code) if re.fullmatch(r"[0-9]{3}", code) else 0
    if status in (404, 410):
        return row | {"kind": Kind.GONE, "status": status}
    if 300 <= status < 400 and (location := urls.resolve(url, http.get_header("Location") or "#")):
        return row | {"kind": Kind.REDIRECT, "status": status, "location": location}
    if status not in (200, 203) and (status, record.rec_type) != (304, "revisit"):
        raise payloads.BadPayloadError(f"HTTP status {status}" if status else "the record is damaged")
    declared = (http.get_header("Content-Type") if http else record.content_type) or ""
    media = declared.partition(";")[0].strip().lower()
    if record.rec_type == "revisit":
        if "html" not in media and http and media and media != "text/plain":
            raise payloads.BadPayloadError("not HTML or text")
        if not row["alias"]:
            raise payloads.BadPayloadError("a revisit that names no digest")
        return row | {"kind": Kind.REVISIT, "status": status}
    if url.endswith("/robots.txt") or ("html" not in media and media not in ("", "text/plain")):
        raise payloads.BadPayloadError("not HTML or text")
    if http:
        body = payloads.decoded(body, http.get_header("Transfer-Encoding", ""), http.get_header("Content-Encoding", ""))
    if not media and not _LOOKS_LIKE_HTML.search(body[:2048]):
        raise payloads.BadPayloadError("not HTML or text")
    charset = found[1].lower() if (found := _CHARSET.search(declared)) else None
    if media == "text/plain":
        return row | {"kind": Kind.TEXT, "status": status, "body": payloads.as_text(body, charset).encode()}
    return row | {"kind": Kind.HTML, "status": status, "charset": charset, "body": body}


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
    url = url.strip("<>")
    base = urls.resolve(url, str(_dig(html, "Head", "Base") or "#")) or url
    listed = _dig(html, "Links")
    found = [
        (target, str(link.get("text") or ""))
        for link in (listed if isinstance(listed, list) else [])
        if _dig(link, "path") in ("A@/href", "AREA@/href") and (target := urls.resolve(base, str(link.get("url", "#"))))
    ]
    row = {"url": url, "time": _time(str(header.get("WARC-Date", ""))), "kind": Kind.LINKS}
    return row | {"links": [target for target, _ in found], "anchors": [anchor for _, anchor in found]}
