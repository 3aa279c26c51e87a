"""Steps cached for each pack: text and links out of HTML, and each text's language."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pycld2

from crawlscope import tables
from crawlscope.engines.work import PackJob, Summary
from crawlscope.results import part
from crawlscope.store.contents import group_rows
from crawlscope.store.snapshot import Pack
from crawlscope.text import html

UNKNOWN_LANGUAGE = "unknown"
_STRETCH_BYTES = 350
_OLD_CODES = {"un": UNKNOWN_LANGUAGE, "xx": UNKNOWN_LANGUAGE, "xxx": UNKNOWN_LANGUAGE, "iw": "he", "jw": "jv"}
_NOT_FOR_DETECTION = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe-\U0010ffff]")


def extract_rows(contents: pa.Table, main: bool) -> tuple[pa.Table, Counter[str]]:
    """The title, text and links of rows of `body` and `charset`, and the problems by reason."""
    return html.extract(contents["body"].to_pylist(), contents["charset"].to_pylist(), main)


def extract_pack(job: PackJob) -> Summary:
    problems = Counter[str]()
    parts = []
    with pq.ParquetFile(job.pack.path, page_checksum_verification=True) as file:
        for group in range(file.num_row_groups):
            job.progress.check()
            rows = file.read_row_group(group, ["content", "charset", "body"], use_threads=False)
            extracted, found = extract_rows(rows, job.settings.text == "main")
            parts.append(extracted.add_column(0, "content", rows["content"]))
            problems += found
    table = pa.concat_tables(parts)
    options = {"row_group_size": group_rows(len(table), table.nbytes), "write_statistics": ["content"]}
    tables.write(table, part(job.out, "extracted"), **options)
    return problems


def to_count(extracted: pa.Table) -> pa.Array:
    """What gives a page its terms: its title, its description and its text."""
    if "title" not in extracted.column_names:
        return extracted["text"].combine_chunks()
    parts = [extracted[name].combine_chunks().cast(pa.large_string()) for name in ("title", "description", "text")]
    return pc.binary_join_element_wise(*parts, pa.scalar("\n", pa.large_string()))


def read_texts(pack: Pack, extracted: Path | None) -> Iterator[pa.Table]:
    """A pack's `content`, `title`, `description` and `text`, a row group at a time. Stored text has only the last."""
    path = pack.path if extracted is None else part(extracted, "extracted")
    columns = ["content", "body"] if extracted is None else ["content", "title", "description", "text"]
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group, columns, use_threads=False)
            if extracted is None:
                rows = pa.table({"content": rows["content"], "text": rows["body"].chunk(0).view(pa.large_string())})
            yield rows


def languages_of(texts: pa.Array) -> list[str]:
    """ISO 639-1 codes, judged on the first and last stretch of each text, as menus often lead in English."""
    codes = []
    for text in texts.cast(pa.large_binary()).to_pylist():
        sample = b"%b %b" % (text[:_STRETCH_BYTES], text[_STRETCH_BYTES:20_000][-_STRETCH_BYTES:])
        readable = _NOT_FOR_DETECTION.sub(" ", sample.decode(errors="ignore"))
        codes.append(pycld2.detect(readable, isPlainText=True)[2][0][1].partition("-")[0])
    return [_OLD_CODES.get(code, code) for code in codes]


def describe_pack(job: PackJob) -> Summary:
    """Each content's language and title. A plain text's title is its first line."""
    parts = []
    for rows in read_texts(job.pack, job.inputs.get("extract")):
        job.progress.check()
        texts = rows["text"].combine_chunks()
        openings = pc.utf8_slice_codeunits(texts, 0, 100).to_pylist()
        titles = pa.array([re.split(r"[\r\n]", opening.strip(), maxsplit=1)[0] for opening in openings])
        if job.pack.kind == "html":
            titles = pc.if_else(pc.equal(rows["title"], ""), titles, rows["title"])
            texts = pc.if_else(pc.equal(texts, ""), to_count(rows), texts)
        parts.append(pa.table({"content": rows["content"], "language": languages_of(texts), "title": titles}))
    tables.write(pa.concat_tables(parts), part(job.out, "languages"))
    return {}
