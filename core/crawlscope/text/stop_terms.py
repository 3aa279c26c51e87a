"""The corpus's stop words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.results import Table, part
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.text.bag import Bag
from crawlscope.text.languages import UNKNOWN_LANGUAGE, Languages
from crawlscope.text.selection import Selection
from crawlscope.text.stop_lists import stop_words
from crawlscope.text.tokeniser import terms_of


@dataclass(frozen=True)
class StopTerms(Step):
    """The terms that are stop words in the language of at least half of the pages that hold them.

    So German `die` goes from a German corpus, and stays in an English one with a few German pages.
    """

    name = "stop_terms"
    title = "Stop words"
    reads = (Selection, Bag, Languages)
    uses = ("stem",)
    libraries = ("stopwordsiso",)

    terms: int

    terms_table = Table(term="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.01 * sizes.pairs, sizes.shards)

    @classmethod
    def build(cls, work: Work) -> Self:
        counted = work.map(_count_stop_terms, [(shard,) for shard, _ in work[Bag].shards])
        sql = "select term from {counted} group by term having 2 * sum(listed) >= sum(pages) order by term"
        found = tables.select(sql, counted=counted)
        tables.write(found, cls.terms_table.part(work.out))
        return cls(work.out, terms=len(found))


def _count_stop_terms(task: Task, shard: int) -> Path:
    described = task[Languages].languages_table.read(["content", "language"])
    contents = tables.read(task[Selection].examples_table.files[shard], ["content"])["content"]
    languages = described["language"].take(pc.index_in(contents, described["content"])).combine_chunks()
    encoded = languages.dictionary_encode()
    codes, numbers = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    sizes = {code: n for code, n in zip(codes, np.bincount(numbers), strict=True) if code != UNKNOWN_LANGUAGE}
    usual = max(sorted(sizes), key=sizes.__getitem__, default="en")
    lists = [stop_words(usual if code == UNKNOWN_LANGUAGE else code, task.settings.stem) for code in codes]
    terms = pa.array(sorted(frozenset().union(*lists)), pa.string())
    present = task[Bag].shard(shard).over(terms).presence(numbers, len(codes))
    is_listed = np.column_stack([pc.is_in(terms, pa.array(one, pa.string())) for one in lists])
    counted = pa.table({"term": terms, "pages": present.sum(1), "listed": (present * is_listed).sum(1)})
    tables.write(counted.filter(present.any(1)), part(task.scratch, "counted", shard))
    return part(task.scratch, "counted", shard)


def unwanted(typed: Sequence[str], stem: str, stop_terms: StopTerms | None) -> pa.Table:
    """The user's stop words, read as the tokeniser reads text, and the corpus's own if they are given."""
    listed = stop_terms.terms_table.read()["term"].to_pylist() if stop_terms else []
    return pa.table({"term": pa.array(listed + (terms_of(" ".join(typed), stem) if typed else []), pa.string())})
