"""Text and links out of HTML, cached for each pack."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlscope import tables
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, PackStep, PackTask, Sizes
from crawlscope.store.contents import group_rows
from crawlscope.store.snapshot import Pack


@dataclass(frozen=True)
class Extraction(PackStep):
    name = "extract"
    title = "Text and links from HTML"
    version = 2
    uses = ("text",)
    libraries = ("selectolax", "w3lib")
    pack_kinds = ("html",)
    holds_gil = True

    problems: dict[str, int] = field(default_factory=dict)  # The pages with each.

    extracted_table = Table(
        content="int64",
        title="string",
        description="string",
        text="string",
        base="string",
        hrefs="string[]",
        anchors="string[]",
    )

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.03 * sizes.html, sizes.packs)

    @classmethod
    def build_pack(cls, task: PackTask) -> Self:
        problems, parts = Counter[str](), []
        with pq.ParquetFile(task.pack.path, page_checksum_verification=True) as file:
            for group in range(file.num_row_groups):
                task.progress.check()
                rows = file.read_row_group(group, ["content", "charset", "body"], use_threads=False)
                extracted, found = extract_rows(rows, task.settings.text == "main")
                parts.append(extracted.add_column(0, "content", rows["content"]))
                problems += found
        table = pa.concat_tables(parts)
        options = {"row_group_size": group_rows(len(table), table.nbytes), "write_statistics": ["content"]}
        tables.write(table, cls.extracted_table.part(task.out), **options)
        return cls(task.out, problems=dict(problems))


def extract_rows(contents: pa.Table, main: bool) -> tuple[pa.Table, Counter[str]]:
    """The title, text and links of rows of `body` and `charset`, and the problems by reason."""
    from crawlscope.text import html  # It loads Numba.

    return html.extract(contents["body"].to_pylist(), contents["charset"].to_pylist(), main)


def to_count(extracted: pa.Table) -> pa.Array:
    """What gives a page its terms: its title, its description and its text."""
    if "title" not in extracted.column_names:
        return extracted["text"].combine_chunks()
    parts = [extracted[name].combine_chunks().cast(pa.large_string()) for name in ("title", "description", "text")]
    return pc.binary_join_element_wise(*parts, pa.scalar("\n", pa.large_string()))


def read_texts(pack: Pack, extracted: Path | None) -> Iterator[pa.Table]:
    """A pack's `content`, `title`, `description` and `text`, a row group at a time. Stored text has only the last."""
    path = pack.path if extracted is None else Extraction.extracted_table.part(extracted)
    columns = ["content", "body"] if extracted is None else ["content", "title", "description", "text"]
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group, columns, use_threads=False)
            if extracted is None:
                rows = pa.table({"content": rows["content"], "text": rows["body"].chunk(0).view(pa.large_string())})
            yield rows
