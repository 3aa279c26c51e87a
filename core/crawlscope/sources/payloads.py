"""The body of an HTTP response, freed of its transfer and content encodings."""

import io
import re
import zlib

import brotlicffi
import zstandard
from w3lib.encoding import html_to_unicode
from warcio.bufferedreaders import ChunkedDataReader

from crawlscope.sources import limits

_HTML_OPENING = re.compile(
    r"""(?: \s | <\?xml [^>]* > | <!-- .*? --> )*+
        < (?: !doctype \s+ html | html | head | body | title | meta | link | script | style | frameset | iframe
            | div | table | center | font | h[1-6] | p | br | a | b ) (?: \s | /?> )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)

TRUNCATED = "the crawler kept only part of the page"


class BadPayloadError(Exception):
    """Carries the reason under which the record is counted."""


def as_text(body: bytes, charset: str | None = None) -> str:
    """Decode as a browser does: by byte-order mark, header, meta tag, and then by the bytes themselves."""
    return html_to_unicode(f"text/html; charset={charset}" if charset else None, body)[1]


def opens_as_html(text: str) -> bool:
    """Whether a tag of HTML comes first, after any comments. Text that only mentions tags stays text."""
    return bool(_HTML_OPENING.match(text[:4096]))


def decoded(body: bytes, transfer: str, encodings: str) -> bytes:
    """Undo the encodings that the headers name. Many crawlers undo them and keep the headers."""
    if "chunked" in transfer.lower():
        body = ChunkedDataReader(io.BytesIO(body)).read()
    for encoding in reversed(encodings.lower().replace(",", " ").split()):
        try:
            body = _unpack(body, encoding)
        except (zlib.error, brotlicffi.error, zstandard.ZstdError):
            if b"\0" in body[:1024] or b"<" not in body[:1024]:
                raise BadPayloadError("the compressed body is damaged") from None
        if len(body) > limits.RECORD_BYTES:
            raise BadPayloadError(limits.TOO_LARGE)
    return body


def _unpack(body: bytes, encoding: str) -> bytes:
    most = limits.RECORD_BYTES + 1
    if not body:
        return body
    if encoding in ("gzip", "x-gzip", "deflate"):
        headerless = encoding == "deflate" and int.from_bytes(body[:2]) % 31 != 0
        unpacker = zlib.decompressobj(-zlib.MAX_WBITS if headerless else zlib.MAX_WBITS | 32)
        plain = unpacker.decompress(body, most)
        if encoding != "deflate" and not unpacker.eof and len(plain) < most:
            raise BadPayloadError(TRUNCATED)
        return plain
    if encoding == "br":
        if not (plain := brotlicffi.Decompressor().process(body, output_buffer_limit=most)):
            raise brotlicffi.error("no output")
        return plain
    if encoding == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True).read(most)
    return body
