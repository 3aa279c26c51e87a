"""The vocabulary: a cut of the term totals. It never rewrites the matrix, so a new threshold costs little."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.errors import MissingDataError
from crawlscope.results import Result, part
from crawlscope.text import bag
from crawlscope.text.characters import HANGUL_SYLLABLES, UNSPACED_RANGES
from crawlscope.text.extraction import UNKNOWN_LANGUAGE
from crawlscope.text.stop_lists import stop_words
from crawlscope.text.tokeniser import terms_of

# Many Korean words have two syllables, and scripts without spaces are cut into pairs of characters.
_SHORT_SCRIPTS = "".join(f"{chr(low)}-{chr(high)}" for low, high in (HANGUL_SYLLABLES, *UNSPACED_RANGES))


def length_needed(min_length: int) -> str:
    """SQL for the characters that a `term` needs. Two are enough in Korean and in scripts without spaces."""
    return f"if(regexp_matches(term, '^[{_SHORT_SCRIPTS}]'), least({min_length:d}, 2), {min_length:d})"


def long_enough(min_length: int) -> str:
    """SQL for whether a `term` passes the length limit. Most do so by the first, cheaper test."""
    return f"(length(term) >= {min_length:d} or length(term) >= {length_needed(min_length)})"


def build_stop_terms(work: Work) -> Summary:
    """The terms that are stop words in the language of at least half of the pages that hold them.

    So German `die` goes from a German corpus, and stays in an English one with a few German pages.
    """
    counted = work.map(_count_stop_terms, [(shard,) for shard, _ in bag.shards(work.inputs["bag"])])
    found = tables.select(
        "select term from {counted} group by term having 2 * sum(listed) >= sum(pages) order by term", counted=counted
    )
    tables.write(found, part(work.out, "terms"))
    return {"terms": len(found)}


def _count_stop_terms(job: Job, shard: int) -> Path:
    described = job.inputs["languages"].table("languages", ["content", "language"])
    contents = tables.read(job.inputs["selection"].files("examples")[shard], ["content"])["content"]
    languages = described["language"].take(pc.index_in(contents, described["content"])).combine_chunks()
    encoded = languages.dictionary_encode()
    codes, numbers = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    sizes = {code: n for code, n in zip(codes, np.bincount(numbers), strict=True) if code != UNKNOWN_LANGUAGE}
    usual = max(sorted(sizes), key=sizes.__getitem__, default="en")
    lists = [stop_words(usual if code == UNKNOWN_LANGUAGE else code, job.settings.stem) for code in codes]
    terms = pa.array(sorted(frozenset().union(*lists)), pa.string())
    present = bag.load_shard(job.inputs["bag"], shard).over(terms).presence(numbers, len(codes))
    is_listed = np.column_stack([pc.is_in(terms, pa.array(one, pa.string())) for one in lists])
    counted = pa.table({"term": terms, "pages": present.sum(1), "listed": (present * is_listed).sum(1)})
    tables.write(counted.filter(present.any(1)), part(job.out / "scratch", "counted", shard))
    return part(job.out / "scratch", "counted", shard)


def unwanted(typed: Sequence[str], stem: str, stop_terms: Result | None) -> pa.Table:
    """The user's stop words, read as the tokeniser reads text, and the corpus's own if they are given."""
    listed = stop_terms.table("terms")["term"].to_pylist() if stop_terms else []
    return pa.table({"term": pa.array(listed + (terms_of(" ".join(typed), stem) if typed else []), pa.string())})


def build(work: Work) -> Summary:
    return work.call(_cut)


def _cut(job: Job) -> Summary:
    settings = job.settings
    allowed = f"select * from {{terms}} anti join {{unwanted}} using (term) where {long_enough(settings.min_length)}"
    sources = {
        "terms": job.inputs["totals"].files("terms"),
        "unwanted": unwanted(settings.stop_word, settings.stem, job.inputs.get("stop_terms")),
    }

    def write(name: str, sql: str, *values: int) -> int:
        rows = tables.select(sql, values, **sources)
        tables.write(rows, part(job.out, name))
        return len(rows)

    terms = f"{allowed} and sites >= ? order by sites desc, term"
    curve = f"""select sites as min_sites, (sum(count(*)) over (order by sites desc))::bigint as terms
                from ({allowed}) group by sites order by sites"""
    n_terms, _ = in_threads(write, [("terms", terms, settings.min_sites), ("curve", curve)])
    return {"terms": n_terms, "all_terms": job.inputs["totals"].summary["terms"], "min_sites": settings.min_sites}


def terms_for_models(vocabulary: Result) -> pa.Array:
    if not vocabulary.summary["terms"]:
        raise MissingDataError(
            f"No term is on {vocabulary.summary['min_sites']} sites or more, so the vocabulary is empty. "
            "Lower the minimum sites, or import more pages."
        )
    return vocabulary.table("terms", ["term"])["term"].combine_chunks()
