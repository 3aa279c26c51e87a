"""Every input format, and telling which one a file has. To add one, write its module and list it here."""

from crawlscope.errors import InputError
from crawlscope.sources import bundles, documents, link_lists, payloads, streams, table_files, warc
from crawlscope.sources.format import Entry, Format
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream

FORMATS: list[Format] = [  # Where a file could be of several, the first wins.
    warc.WARC,
    table_files.PARQUET,
    bundles.TAR,
    bundles.ZIP,
    documents.HTML,
    link_lists.LINK_LIST,
    table_files.SEPARATED,
    table_files.SPREADSHEET,
    table_files.JSON,
    documents.TEXT,
]
_FIRST_TEXT_BYTES = 16_384


def by_suffix(name: str) -> Format | None:
    suffix = streams.suffix_of(name)
    return next((one for one in FORMATS if suffix in one.suffixes), None)


def is_html_name(name: str) -> bool:
    return by_suffix(name) is documents.HTML


def format_of(stream: Stream, entry: Entry, options: ImportOptions) -> Format:
    head, suffix = stream.head, streams.suffix_of(entry.path.name)
    if signed := next((one for one in FORMATS if one.signature(head, suffix)), None):
        return signed
    named = by_suffix(entry.path.name)
    if not head.strip() and named is not documents.HTML:
        raise InputError(f"{entry.name} is {'cut off or damaged' if stream.cut else 'empty'}.")
    if named:
        return named
    start = head[:_FIRST_TEXT_BYTES]
    text = start.decode(options.encoding, "replace") if options.encoding else payloads.as_text(start)
    if "\0" not in text and (alike := next((one for one in FORMATS if one.resembles(text, entry, options)), None)):
        if alike is documents.TEXT and link_lists.looks_like_url_list(text):
            raise link_lists.url_list_error(entry.name)
        return alike
    advice = " For a web directory, use `crawlscope crawl` or `crawlscope label`." if "<RDF" in text else ""
    raise InputError(f"{entry.name} is not a file of pages or links that Crawlscope reads.{advice}")
