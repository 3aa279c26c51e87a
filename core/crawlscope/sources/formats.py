"""Telling what a file holds."""

import csv
import io
import itertools
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from crawlscope.errors import InputError
from crawlscope.sources import link_lists, payloads, roles, separated, streams, table_files, warc
from crawlscope.sources.cells import Look, look_of_column
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream

TABLE_READERS = {
    "parquet": table_files.read_parquet,
    "separated": table_files.read_separated,
    "spreadsheet": table_files.read_spreadsheet,
    "json": table_files.read_json,
}
HTML_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml")
BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "separated"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "spreadsheet"),
    **dict.fromkeys((".json", ".jsonl", ".jl", ".jsonlines", ".ndjson"), "json"),
    **dict.fromkeys(HTML_SUFFIXES, "html"),
}
_TEXT_SUFFIXES = re.compile(r"(\.txt|\.text|\.md|\.\d+)?")
_STARTS_AS_HTML = re.compile(r"\s*(?:<!--.*?-->\s*|<\?xml.*?>\s*)?<(?:!doctype html|html|head|body)", re.I | re.S)
_BOOKKEEPING = re.compile(r"\..*|__macosx|_success|_metadata|_common_metadata|thumbs\.db|desktop\.ini", re.I)
_ABOUT_THE_FOLDER = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.I)


@dataclass(frozen=True)
class Entry:
    """A file's name for messages, and its path from the folder or archive that the user gave, that one included."""

    name: str
    path: PurePosixPath
    depth: int = 0


def is_bookkeeping(path: PurePosixPath) -> bool:
    """Files that tools leave beside the data."""
    return any(_BOOKKEEPING.fullmatch(part) for part in path.parts)


def format_of(stream: Stream, entry: Entry, options: ImportOptions) -> str:
    head, suffix = stream.head, streams.suffix_of(entry.path.name)
    if head.lstrip().startswith(warc.SIGNATURES):
        return "archive"
    if head.startswith(b"PAR1"):
        return "parquet"
    if head[257:262] == b"ustar":
        return "tar"
    if head.startswith(b"PK") and suffix in (".zip", ".wacz", ""):
        return "zip"
    if suffix in BY_SUFFIX and (head.strip() or suffix in HTML_SUFFIXES):
        return BY_SUFFIX[suffix]
    if not head.strip():
        raise InputError(f"{entry.name} is {'cut off or damaged' if stream.cut else 'empty'}.")
    text = head[:16_384].decode(options.encoding, "replace") if options.encoding else payloads.as_text(head[:16_384])
    if "\0" not in text:
        if _STARTS_AS_HTML.match(text):
            return "html"
        if link_lists.looks_like_link_list(text):
            return "links"
        if _TEXT_SUFFIXES.fullmatch(suffix) and not _ABOUT_THE_FOLDER.fullmatch(entry.path.name):
            if _starts_as_table(text, entry, options):
                return "separated"
            if link_lists.looks_like_url_list(text):
                raise link_lists.url_list_error(entry.name)
            return "text"
    advice = " For a web directory, use `crawlscope crawl` or `crawlscope label`." if "<RDF" in text else ""
    raise InputError(f"{entry.name} is not a file of pages or links that Crawlscope reads.{advice}")


def _starts_as_table(text: str, entry: Entry, options: ImportOptions) -> bool:
    if entry.path.name.startswith("part-") and re.match(r"\d{8,14},", text):
        return True
    chosen = options.columns_for(entry.name)
    lines = [line for line in text.splitlines()[:5] if len(line) < 2_000]
    found = [roles.recognise(re.split(r"[\t,;|]", line), chosen) for line in lines]
    if any(len(one) > 1 and {"url", "target", "text"} & set(one) for one in found):
        return True
    return any("://" in line for line in lines) and any(_has_address_column(text, one) for one in separated.SEPARATORS)


def _has_address_column(text: str, separator: str) -> bool:
    """Whether the first rows are equally wide, and one of their several columns holds addresses."""
    rows = list(itertools.islice(filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=separator)), 5))
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return False
    return any(look_of_column(column) is Look.ADDRESS for column in zip(*rows[1:], strict=True))
