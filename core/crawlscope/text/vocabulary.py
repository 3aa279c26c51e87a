"""The vocabulary: a cut of the term totals. It never rewrites the matrix, so a new threshold costs little."""

from dataclasses import dataclass

import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.errors import MissingDataError
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Inputs, Sizes, Step, Task, Work
from crawlscope.text.characters import HANGUL_SYLLABLES, UNSPACED_RANGES
from crawlscope.text.stop_terms import StopTerms, unwanted
from crawlscope.text.totals import Totals

# Many Korean words have two syllables, and scripts without spaces are cut into pairs of characters.
_SHORT_SCRIPTS = "".join(f"{chr(low)}-{chr(high)}" for low, high in (HANGUL_SYLLABLES, *UNSPACED_RANGES))


def length_needed(min_length: int) -> str:
    """SQL for the characters that a `term` needs. Two are enough in Korean and in scripts without spaces."""
    return f"if(regexp_matches(term, '^[{_SHORT_SCRIPTS}]'), least({min_length:d}, 2), {min_length:d})"


def long_enough(min_length: int) -> str:
    """SQL for whether a `term` passes the length limit. Most do so by the first, cheaper test."""
    return f"(length(term) >= {min_length:d} or length(term) >= {length_needed(min_length)})"


@dataclass(frozen=True)
class Vocabulary(Step):
    """`curve` is its size at each minimum of sites. `all_terms` counts the terms before the cut."""

    name = "vocabulary"
    title = "Vocabulary"
    uses = Settings.in_group("terms")
    is_usual = True

    terms: int
    all_terms: int
    min_sites: int

    terms_table = Table(term="string", sites="int64", pages="int64", count="int64")
    curve_table = Table(min_sites="int64", terms="int64")

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        return [Totals, StopTerms] if settings.stop_words else [Totals]

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.01 * sizes.pairs)

    @classmethod
    def build(cls, work: Work) -> "Vocabulary":
        return work.call(_cut)

    def for_models(self) -> pa.Array:
        if not self.terms:
            raise MissingDataError(
                f"No term is on {self.min_sites} sites or more, so the vocabulary is empty. "
                "Lower the minimum sites, or import more pages."
            )
        return self.terms_table.read(["term"])["term"].combine_chunks()


def _cut(task: Task) -> Vocabulary:
    settings = task.settings
    allowed = f"select * from {{terms}} anti join {{unwanted}} using (term) where {long_enough(settings.min_length)}"
    sources = {
        "terms": task[Totals].terms_table.files,
        "unwanted": unwanted(settings.stop_word, settings.stem, task.get(StopTerms)),
    }

    def write(table: Table, sql: str, *values: int) -> int:
        rows = tables.select(sql, values, **sources)
        tables.write(rows, table.part(task.out))
        return len(rows)

    terms = f"{allowed} and sites >= ? order by sites desc, term"
    curve = f"""select sites as min_sites, (sum(count(*)) over (order by sites desc))::bigint as terms
                from ({allowed}) group by sites order by sites"""
    n_terms, _ = in_threads(
        write, [(Vocabulary.terms_table, terms, settings.min_sites), (Vocabulary.curve_table, curve)]
    )
    return Vocabulary(task.out, terms=n_terms, all_terms=task[Totals].terms, min_sites=settings.min_sites)
