"""Opening files, compressed or not, with a limit on how far they may unpack."""

import io
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import zstandard
from isal.igzip_lib import DECOMP_GZIP, IgzipDecompressor
from w3lib.encoding import html_encoding
from xopen import xopen

from crawlscope.errors import CrawlscopeError, InputError
from crawlscope.sources import limits

HEAD_BYTES = 1 << 20
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
_PACKED = (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", *(b"BZh%d" % level for level in range(1, 9)))
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"


@dataclass
class Allowance:
    """The bytes that one of the user's files, with all archives inside it, may still unpack to."""

    name: str
    remaining: int

    @classmethod
    def of(cls, path: Path) -> "Allowance":
        return cls(str(path), limits.FREE_BYTES + limits.EXPANSION * path.stat().st_size)

    def spend(self, n_bytes: int) -> None:
        self.remaining -= n_bytes
        if self.remaining < 0:
            raise InputError(f"{self.name} unpacks to over {limits.EXPANSION} times its size, which is the limit.")


class _Guarded(io.RawIOBase):
    """Ends quietly where the packed data is cut or damaged, so that what came before is kept."""

    def __init__(self, unpacked: Any, allowance: Allowance) -> None:
        self._read = getattr(unpacked, "read1", unpacked.read)
        self._allowance = allowance
        self.cut = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and not self.cut:
            try:
                block = self._read(min(len(buffer) - filled, 1 << 16))
            except (CrawlscopeError, MemoryError):
                raise
            except Exception:  # Each decompressor has its own family of errors.
                self.cut = True
                break
            if not block:
                break
            buffer[filled : filled + len(block)] = block
            filled += len(block)
        self._allowance.spend(filled)
        return filled


class _Gunzipped:
    """Gzip members in a row. Libraries' file objects drop what they have unpacked when they meet a cut."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed, self._member = packed, IgzipDecompressor(DECOMP_GZIP)

    def read(self, size: int) -> bytes:
        while True:
            given = b""
            if self._member.eof:
                given = self._member.unused_data.lstrip(b"\0") or self._packed.read(1 << 15).lstrip(b"\0")
                if not given:
                    return b""
                self._member = IgzipDecompressor(DECOMP_GZIP)
            elif self._member.needs_input and not (given := self._packed.read(1 << 15)):
                raise EOFError
            if block := self._member.decompress(given, size):
                return block


class Stream(io.BufferedReader):
    """Unpacked bytes. `head` is their start, and `path` the file to seek in, if they lie there as they are."""

    def __init__(self, unpacked: Any, allowance: Allowance, path: Path | None) -> None:
        self._guarded = _Guarded(unpacked, allowance)
        super().__init__(self._guarded, HEAD_BYTES)
        self.allowance = allowance
        self.path = path
        self.head = self.peek(HEAD_BYTES)

    @property
    def cut(self) -> bool:
        return self._guarded.cut

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        if self.path:
            yield self.path
            return
        with tempfile.NamedTemporaryFile() as copy:
            shutil.copyfileobj(self, copy)
            copy.flush()
            yield Path(copy.name)

    def text(self, encoding: str = "", newline: str | None = None) -> io.TextIOWrapper:
        """The bytes as text. Those that the encoding cannot read come through as lone surrogates."""
        # Without `<`, a meta tag inside a cell cannot pass for the file's own declaration.
        name = encoding or html_encoding(None, self.head.replace(b"<", b" "))
        text = io.TextIOWrapper(self, name, errors="surrogateescape", newline=newline)
        if self.head.startswith(("\ufeff".encode(name, "ignore") or b"\xef\xbb\xbf",)) and name != "utf-16":
            text.read(1)
        return text


def unpacked(raw: IO[bytes], allowance: Allowance, path: Path | None = None) -> Stream:
    stream = Stream(raw, allowance, path)
    if stream.head.startswith(_ZSTD_DICTIONARY) and len(stream.head) > 8:
        (size,) = struct.unpack("<I", stream.read(8)[4:])
        words = unpacked(io.BytesIO(stream.read(min(size, limits.RECORD_BYTES))), allowance).read(limits.RECORD_BYTES)
        decompressor = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(words))
        return Stream(decompressor.stream_reader(stream, read_across_frames=True), allowance, None)
    if stream.head.startswith(b"\x1f\x8b"):
        return Stream(_Gunzipped(stream), allowance, None)
    if stream.head.startswith(_PACKED):
        return Stream(xopen(stream, "rb", threads=0), allowance, None)
    return stream


@contextmanager
def open_file(path: Path) -> Iterator[Stream]:
    with path.open("rb", buffering=0) as raw:
        yield unpacked(raw, Allowance.of(path), path)


def lines(text: IO[str], name: str) -> Iterator[str]:
    """The lines of a file, refusing one that is past the limit before it fills memory."""
    try:
        while line := text.readline(limits.RECORD_BYTES + 1):
            if len(line) > limits.RECORD_BYTES:
                raise InputError(f"{name} has a line of over {limits.RECORD_BYTES >> 20} MiB, which is the limit.")
            yield line
    except UnicodeError as error:
        raise InputError(f"{name} cannot be decoded ({error}). Name its encoding with --encoding.") from None


def is_decoded(text: str) -> bool:
    """Whether text holds none of the lone surrogates that stand for unreadable bytes."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def suffix_of(name: str) -> str:
    """The lower-cased suffix that says what a file holds once it is unpacked."""
    path = Path(name.lower())
    return path.with_suffix("").suffix if path.suffix in PACKED_SUFFIXES else path.suffix
