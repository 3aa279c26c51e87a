"""Term counts for each pack, so that a new import never tokenises old pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, PackStep, PackTask, Sizes
from crawlscope.text.extraction import Extraction, read_texts, to_count
from crawlscope.text.matrix import TermCounts
from crawlscope.text.tokeniser import tokenise


@dataclass(frozen=True)
class PackCounts(PackStep):
    """Beside the counts, `texts` has what finding copies needs."""

    name = "counts"
    title = "Term counts"
    version = 2
    reads = (Extraction,)
    uses = ("stem",)
    libraries = ("pystemmer",)
    requires = "text"

    pairs: int = 0

    texts_table = Table(content="int64", n_terms="int64", hash="int64", signature="binary")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.01 * (sizes.text + sizes.html), sizes.packs)

    @classmethod
    def build_pack(cls, task: PackTask) -> Self:
        ids, texts = [], []
        for rows in read_texts(task.pack, task.inputs.get(Extraction.name)):
            ids.append(rows["content"].chunk(0))
            texts.append(to_count(rows))
        return cls(task.out, pairs=count(pa.chunked_array(ids), texts, task.settings.stem, Counted(task.out)))


@dataclass(frozen=True)
class Counted:
    """Where the counts of some texts lie. Their `facts` list them in the same order, by ascending `content`."""

    folder: Path
    number: int = 0

    @property
    def facts(self) -> Path:
        return PackCounts.texts_table.part(self.folder, self.number)

    def ids(self) -> np.ndarray:
        return tables.read_arrays(self.facts, "content")[0]

    def load(self) -> TermCounts:
        return TermCounts.load(self.folder, self.number)


def count(ids: pa.ChunkedArray, texts: Sequence[pa.Array], stem: str, out: Counted) -> int:
    """Write the texts' counts and facts, and return the number of (text, term) pairs."""
    found = tokenise(texts, stem)
    found.counts.save(out.folder, out.number)
    width = pa.binary(found.signatures[0].nbytes)
    facts = {
        "content": ids,
        "n_terms": np.diff(found.counts.ends),
        "hash": found.hashes,
        "signature": pa.Array.from_buffers(width, len(found.hashes), [None, pa.py_buffer(found.signatures)]),
    }
    tables.write_numbers(facts, out.facts)
    return len(found.counts.ids)
