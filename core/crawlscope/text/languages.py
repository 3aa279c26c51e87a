"""Each content's language and title, cached for each pack."""

import re
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from crawlscope import tables
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, PackStep, PackTask, Sizes
from crawlscope.text.extraction import Extraction, read_texts, to_count

UNKNOWN_LANGUAGE = "unknown"
_STRETCH_BYTES = 350
_OLD_CODES = {"un": UNKNOWN_LANGUAGE, "xx": UNKNOWN_LANGUAGE, "xxx": UNKNOWN_LANGUAGE, "iw": "he", "jw": "jv"}
_NOT_FOR_DETECTION = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe-\U0010ffff]")


@dataclass(frozen=True)
class Languages(PackStep):
    """A plain text's title is its first line."""

    name = "languages"
    title = "Languages"
    version = 3
    reads = (Extraction,)
    libraries = ("pycld2",)
    requires = "text"
    holds_gil = True

    languages_table = Table(content="int64", language="string", title="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.02 * sizes.text + 0.01 * sizes.html, sizes.packs)

    @classmethod
    def build_pack(cls, task: PackTask) -> Self:
        _describe(task)
        return cls(task.out)


def languages_of(texts: pa.Array) -> list[str]:
    """ISO 639-1 codes, judged on the first and last stretch of each text, as menus often lead in English."""
    codes = []
    for text in texts.cast(pa.large_binary()).to_pylist():
        sample = b"%b %b" % (text[:_STRETCH_BYTES], text[_STRETCH_BYTES:20_000][-_STRETCH_BYTES:])
        readable = _NOT_FOR_DETECTION.sub(" ", sample.decode(errors="ignore"))
        codes.append(pycld2.detect(readable, isPlainText=True)[2][0][1].partition("-")[0])
    return [_OLD_CODES.get(code, code) for code in codes]


def _describe(task: PackTask) -> None:
    parts = []
    for rows in read_texts(task.pack, task.inputs.get(Extraction.name)):
        task.progress.check()
        texts = rows["text"].combine_chunks()
        openings = pc.utf8_slice_codeunits(texts, 0, 100).to_pylist()
        titles = pa.array([re.split(r"[\r\n]", opening.strip(), maxsplit=1)[0] for opening in openings])
        if task.pack.kind == "html":
            titles = pc.if_else(pc.equal(rows["title"], ""), titles, rows["title"])
            texts = pc.if_else(pc.equal(texts, ""), to_count(rows), texts)
        parts.append(pa.table({"content": rows["content"], "language": languages_of(texts), "title": titles}))
    tables.write(pa.concat_tables(parts), Languages.languages_table.part(task.out))
