"""The text of single captures, stored or not, by the same extraction that steps use."""

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope.store.schema import INCOMING, Kind
from crawlscope.tables import Row
from crawlscope.text.extraction import extract_rows, to_count
from crawlscope.text.languages import languages_of


def texts_of(rows: pa.Table, text: str, with_headings: bool = False) -> pa.Array:
    """The text of rows of `kind`, `body` and `charset`. `text` is the setting of that name.

    `with_headings` puts the title and description of HTML before it, as they count as terms.
    """
    is_html = pc.equal(rows["kind"], Kind.HTML.value).combine_chunks()
    extracted, _ = extract_rows(rows.select(["body", "charset"]).filter(is_html), text == "main")
    plain = pc.if_else(is_html, None, rows["body"].combine_chunks()).cast(pa.large_string())
    of_html = to_count(extracted) if with_headings else extracted["text"].combine_chunks()
    return pc.replace_with_mask(plain, is_html, of_html)


def language_of(capture: Row) -> str:
    """The ISO 639-1 code of one capture's main text, or `unknown`."""
    return languages_of(texts_of(pa.Table.from_pylist([capture], INCOMING), "main"))[0]
