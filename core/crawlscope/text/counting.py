"""Term counts for each pack, so that a new import never tokenises old pages."""

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import PackJob, Summary
from crawlscope.results import part
from crawlscope.text.extraction import read_texts
from crawlscope.text.tokeniser import tokenise


def count_pack(job: PackJob) -> Summary:
    contents, texts = zip(*read_texts(job.pack, job.inputs.get("extract")), strict=True)
    found = tokenise(texts, job.settings.stem)
    found.counts.save(job.out)
    width = pa.binary(found.signatures[0].nbytes)
    facts = {
        "content": pa.chunked_array(contents),
        "n_terms": np.diff(found.counts.ends),
        "hash": found.hashes,
        "signature": pa.Array.from_buffers(width, len(found.hashes), [None, pa.py_buffer(found.signatures)]),
    }
    tables.write_numbers(facts, part(job.out, "texts"))
    return {"pairs": len(found.counts.ids)}
