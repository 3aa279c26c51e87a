"""One crawl's records. A record waits on disk until it is released, so none is fetched twice."""

import base64
import gzip
import hashlib
import io
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crawlscope import tables, urls
from crawlscope.sources import streams, warc
from crawlscope.sources.client import Client
from crawlscope.sources.commoncrawl import languages
from crawlscope.sources.commoncrawl.index import Line, damage
from crawlscope.store.schema import Kind
from crawlscope.store.skips import Skips
from crawlscope.tables import Row


def problem_with(member: bytes, line: Line) -> str:
    """What sets a fetched record apart from its index line, if anything."""
    if problem := damage(member):
        return problem
    headers, _, rest = gzip.decompress(member).partition(b"\r\n\r\n")
    target = re.search(rb"(?im)^WARC-Target-URI: *<?(.*?)>?\r?$", headers)
    if target is None or urls.page_key(target[1].decode(errors="replace")) != urls.page_key(line.url):
        return "the record is of another page"
    payload = rest.partition(b"\r\n\r\n")[2].removesuffix(b"\r\n\r\n")
    # CC-MAIN-2018-34 has a stray line end before each payload.
    digests = (
        base64.b32encode(hashlib.sha1(one).digest()).decode() for one in (payload, payload.removeprefix(b"\r\n"))
    )
    return "" if not line.digest or warc.payload_alias(line.digest) in list(digests) else "the record's digest is wrong"


def _name(line: Line) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{line.filename} {line.offset}"))


class Records:
    """Also answers what the index of an older crawl leaves out: a page's language and a redirect's target."""

    def __init__(self, client: Client, folder: Path, data_url: str, language_of: Callable[[Row], str]) -> None:
        self._client, self._folder, self._data_url = client, folder, data_url.rstrip("/")
        self._language_of = language_of
        self._detected: dict[str, str] = {}  # By record name. This is saved, so that it outlasts the records.
        with suppress(FileNotFoundError, ValueError):
            self._detected = tables.read_json(folder / "languages.json")
        self.pages_downloaded = 0

    def _path(self, line: Line) -> Path:
        return self._folder / f"{_name(line)}.warc.gz"

    def _capture(self, line: Line, skips: Skips) -> Row:
        """The record's row. It is empty if the record is of no use."""
        path = self._path(line)
        if not path.exists() or problem_with(path.read_bytes(), line):
            url = f"{self._data_url}/{line.filename}"
            member = self._client.read_range(url, line.offset, line.length, lambda found: problem_with(found, line))
            with tables.replacing(path) as scratch:
                scratch.write_bytes(member)
            self.pages_downloaded += line.is_page
        stream = streams.unpacked(io.BytesIO(path.read_bytes()), streams.Allowance.of(path))
        return next(warc.read_archive(stream, line.url, skips), {})

    def page(self, line: Line, skips: Skips) -> Row | None:
        """The page's row, or None if it is empty or is counted in `skips`."""
        capture = self._capture(line, skips)
        if not capture.get("body"):
            return None
        if not line.language and _name(line) not in self._detected:
            self._detected[_name(line)] = languages.code_of(self._language_of(capture))
        return capture

    def language(self, line: Line) -> str:
        """The page's language, by the index or else by its text. "" if neither tells."""
        if not line.language and _name(line) not in self._detected:
            self.page(line, Skips())
        return line.language or self._detected.get(_name(line), "")

    def redirect(self, line: Line) -> str:
        """Where a redirect leads, by the index or else by its record. "" if it names no address."""
        if line.redirect:
            return urls.resolve(line.url, line.redirect) or ""
        capture = self._capture(line, Skips())
        return capture["location"] if capture.get("kind") == Kind.REDIRECT else ""

    def release(self, lines: list[Line]) -> None:
        """Delete records that are no longer needed."""
        if self._detected:
            tables.write_json(self._detected, self._folder / "languages.json")
        for line in lines:
            self._path(line).unlink(missing_ok=True)
