"""Term counts for each pack, so that a new import never tokenises old pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import PackJob, Summary
from crawlscope.results import part
from crawlscope.text.extraction import read_texts, to_count
from crawlscope.text.matrix import TermCounts
from crawlscope.text.tokeniser import tokenise


@dataclass(frozen=True)
class Counted:
    """Where the counts of some texts lie. Their `facts` list them in the same order, by ascending `content`."""

    folder: Path
    number: int = 0

    @property
    def facts(self) -> Path:
        return part(self.folder, "texts", self.number)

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


def count_pack(job: PackJob) -> Summary:
    ids, texts = [], []
    for rows in read_texts(job.pack, job.inputs.get("extract")):
        ids.append(rows["content"].chunk(0))
        texts.append(to_count(rows))
    return {"pairs": count(pa.chunked_array(ids), texts, job.settings.stem, Counted(job.out))}
