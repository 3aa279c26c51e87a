"""LDA as a step. One shard trains in one task; with more, each refines its copy for a few rounds between merges."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import MissingDataError
from crawlscope.models import lda, topic_checks, training
from crawlscope.models.classes import Classes
from crawlscope.models.topic_model import TopicModel
from crawlscope.models.topic_settings import TopicSettings, passes_for
from crawlscope.results import Table, part
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Inputs, Sizes, Step, Task, Work, own
from crawlscope.text.bag import Bag
from crawlscope.text.matrix import TermCounts
from crawlscope.text.selection import Selection
from crawlscope.text.stop_terms import StopTerms, unwanted
from crawlscope.text.vocabulary import Vocabulary

MERGE_ROUNDS = 3
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 2_000
N_LISTED = 12
MIN_PAGES_FOR_SHARE = 10  # With fewer, every term that two pages share would count as near-universal.


@dataclass(frozen=True)
class TopicFit(Step):
    """What the two kinds of fit share."""

    version = 2
    uses = ("stem",)
    own_settings = TopicSettings

    topics: int
    terms: int
    tokens: int
    fit_seconds: float
    coherence: float
    diversity: float

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        chosen = own(TopicSettings, settings)
        found: Inputs = [Selection, Bag, Vocabulary]
        if chosen.topic_stop_words:
            found.append(StopTerms)
        if chosen.even_classes:
            found.append(Classes)
        return found

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        chosen = own(TopicSettings, settings)
        passes = passes_for(chosen, int(sizes.pages * 1e6 / sizes.shards))
        of_pages = (30 * sizes.pairs + 16 * sizes.pages * chosen.topics) / sizes.shards
        of_terms = 32 * chosen.topic_terms * chosen.topics / 1e6
        return Cost(sizes.pairs * passes * (0.01 + chosen.topics / 4_000), 8 * sizes.shards, of_pages + of_terms)


@dataclass(frozen=True)
class Topics(TopicFit):
    """Topics are numbered from 1. `mixtures` has each example's main topic, then its shares as `t1`, `t2` and so on."""

    name = "topics"
    title = "Topics"
    run_scores = ("coherence", "diversity", "fit_seconds")
    is_usual = True

    topics_table = Table(
        topic="int64", pages="int64", share="double", terms="string[]", coherence="double", flag="string"
    )
    terms_table = Table(term="string")  # With the next two, the saved `TopicModel`.
    counts_table = Table(count="float32")
    alpha_table = Table(alpha="float32")
    mixtures_table = Table(example="int32", topic="int32", tokens="int64", t1="float32")

    @classmethod
    def build(cls, work: Work) -> Self:
        fit = _train(work, hold_out=False)
        n_pages = np.sum(work.map(_write_mixtures, work[Bag].shards), 0)
        rows = tables.read(part(work.scratch, "topics"))
        tables.write(rows.add_column(1, "pages", pa.array(n_pages)), cls.topics_table.part(work.out))
        return cls(work.out, **fit.summary)

    @property
    def model(self) -> TopicModel:
        return TopicModel.load(self.folder)

    def mixtures(self, shard: int | None = None) -> np.ndarray:
        """(examples, topics), of all shards or of one."""
        files = self.mixtures_table.files
        columns = [f"t{topic + 1}" for topic in range(self.topics)]
        return np.column_stack(tables.read_arrays(files if shard is None else files[shard], *columns))


@dataclass(frozen=True)
class TopicQuality(TopicFit):
    """The same fit without some pages, and its perplexity on them."""

    name = "topic_quality"
    title = "Held-out topic quality"

    perplexity: float

    @classmethod
    def build(cls, work: Work) -> Self:
        fit = _train(work, hold_out=True)
        return cls(work.out, perplexity=work.call(_perplexity), **fit.summary)


def _settings(task: Task) -> TopicSettings:
    return own(TopicSettings, task.settings)


def _train(work: Work, hold_out: bool) -> TopicFit:
    shards = [number for number, _ in work[Bag].shards]
    if len(shards) == 1:
        return work.call(_fit_alone, hold_out)
    started = time.perf_counter()
    merged = work.scratch / "start"
    work.call(_fit_first, hold_out, merged)
    copies: list[Path | None] = [None] * len(shards)
    for number in range(MERGE_ROUNDS):
        tasks = [(hold_out, shard, merged, copies[shard], work.scratch / f"{number}-{shard}") for shard in shards]
        copies = [*work.map(_refine, tasks)]
        merged = work.scratch / f"merged-{number}"
        _merge([copy for copy in copies if copy], _settings(work).beta).save(merged)
    return work.call(_finish_merged, hold_out, merged, time.perf_counter() - started)


def _terms(task: Task) -> pa.Array:
    settings, n_examples = _settings(task), task[Selection].examples
    task[Vocabulary].for_models()
    terms = tables.select(
        "select term from {terms} anti join {unwanted} using (term) where pages <= ? order by sites desc, term limit ?",
        [max(settings.max_share * n_examples, MIN_PAGES_FOR_SHARE), settings.topic_terms],
        terms=task[Vocabulary].terms_table.files,
        unwanted=unwanted(settings.topic_stop_word, task.settings.stem, task.get(StopTerms)),
    )
    if len(terms) < 2:
        raise MissingDataError(
            "Stop words and near-universal terms leave too few terms for topics. "
            "Lower the minimum sites, or raise the near-universal share."
        )
    return terms["term"].combine_chunks()


def _held_out(task: Task) -> np.ndarray:
    """Early examples, which lie in the first shard. All fits of one selection are judged on the same ones."""
    bounds = task[Bag].bounds
    early = np.random.default_rng(0).permutation(min(bounds[1], 5 * MOST_HELD_OUT))
    return np.sort(early[: max(1, min(int(bounds[-1] * HELD_OUT_SHARE), MOST_HELD_OUT, len(early) // 2))])


def _fitted_rows(task: Task, shard: int, terms: pa.Array, hold_out: bool) -> TermCounts:
    span = task[Bag].shards[shard][1]
    examples = np.arange(span.start, span.stop)
    if _settings(task).even_classes:
        (classes,) = task[Classes].classes_table.arrays("class")
        labelled = np.flatnonzero(classes >= 0)
        random = np.random.default_rng(_settings(task).topic_seed)
        examples = np.intersect1d(
            examples, labelled[training.capped(classes[labelled], np.bincount(classes[labelled]).min(), random)]
        )
    examples = np.setdiff1d(examples, _held_out(task), assume_unique=True) if hold_out else examples
    return task[Bag].shard(shard).over(terms, examples - span.start)


def _fit(task: Task, counts: TermCounts) -> TopicModel:
    settings = _settings(task)
    if not len(counts.ids):
        raise MissingDataError("No page to fit on holds a term of the topics' vocabulary. Select more pages.")
    passes = passes_for(settings, len(counts))
    return lda.fit(
        counts, settings.topics, passes, settings.alpha, settings.beta, (settings.topic_seed,), task.progress
    )


def _fit_alone(task: Task, hold_out: bool) -> TopicFit:
    counts = _fitted_rows(task, 0, _terms(task), hold_out)
    started = time.perf_counter()
    model = _fit(task, counts)
    return _finish(task, model, counts, time.perf_counter() - started)


def _fit_first(task: Task, hold_out: bool, out: Path) -> None:
    _fit(task, _fitted_rows(task, 0, _terms(task), hold_out)).save(out)


def _refine(task: Task, hold_out: bool, shard: int, merged: Path, own: Path | None, out: Path) -> Path:
    """Refit one shard's tokens with all others held. In the first round, the start stands in for the others."""
    settings, start = _settings(task), TopicModel.load(merged)
    counts = _fitted_rows(task, shard, start.terms, hold_out)
    elsewhere = np.maximum(start.counts - (TopicModel.load(own).counts if own else settings.beta), 0)
    passes = max(3, passes_for(settings, len(counts)) // 4)
    seed = (settings.topic_seed, shard)
    lda.fit(counts, settings.topics, passes, settings.alpha, settings.beta, seed, task.progress, start, elsewhere).save(
        out
    )
    return out


def _merge(copies: list[Path], beta: float) -> TopicModel:
    first = TopicModel.load(copies[0])
    counts, alpha = first.counts.copy(), first.alpha.copy()
    for model in map(TopicModel.load, copies[1:]):
        counts += np.maximum(model.counts - np.float32(beta), 0)
        alpha += model.alpha
    return TopicModel(first.terms, counts, alpha / len(copies))


def _finish_merged(task: Task, hold_out: bool, merged: Path, seconds: float) -> TopicFit:
    model = TopicModel.load(merged)
    return _finish(task, model, _fitted_rows(task, 0, model.terms, hold_out), seconds)


def _finish(task: Task, model: TopicModel, counts: TermCounts, seconds: float) -> TopicFit:
    """Number the topics from the largest down, judge them on the first shard, and save them."""
    tokens = np.maximum(model.counts.sum(0, dtype=np.float64) - _settings(task).beta * len(model.terms), 1e-9)
    order = np.argsort(-tokens, kind="stable")
    model = TopicModel(model.terms, np.ascontiguousarray(model.counts[:, order]), model.alpha[order])
    top = np.argsort(-model.weights, axis=1, kind="stable")[:, :N_LISTED]
    judged = top[:, : topic_checks.N_JUDGED]
    coherence = topic_checks.coherence(counts, judged)
    model.save(task.out)
    terms = [model.terms.take(ids).to_pylist() for ids in top]
    rows = {
        "topic": np.arange(len(order)) + 1,
        "share": tokens[order] / tokens.sum(),
        "terms": terms,
        "coherence": coherence,
        "flag": [
            topic_checks.flag(one[: topic_checks.N_JUDGED], score) for one, score in zip(terms, coherence, strict=True)
        ],
    }
    tables.write(rows, part(task.scratch, "topics"))
    return TopicFit(
        task.out,
        topics=len(order),
        terms=len(model.terms),
        tokens=round(tokens.sum()),
        fit_seconds=seconds,
        coherence=float(coherence.mean()),
        diversity=topic_checks.diversity(judged),
    )


def _perplexity(task: Task) -> float:
    model = TopicModel.load(task.out)
    return topic_checks.perplexity(model, task[Bag].shard(0).over(model.terms, _held_out(task)))


def _write_mixtures(task: Task, shard: int, span: slice) -> np.ndarray:
    """Returns how many examples have each topic as their main one. That is 0 for an example with no term."""
    model = TopicModel.load(task.out)
    counts = task[Bag].shard(shard).over(model.terms)
    mixtures, tokens = lda.infer(model, counts, task.progress), counts.row_totals()
    main = np.where(tokens > 0, mixtures.argmax(1) + 1, 0).astype(np.int32)
    columns = {"example": np.arange(span.start, span.stop, dtype=np.int32), "topic": main, "tokens": tokens}
    columns |= {f"t{topic + 1}": shares for topic, shares in enumerate(np.ascontiguousarray(mixtures.T))}
    tables.write(
        columns,
        Topics.mixtures_table.part(task.out, shard),
        row_group_size=8_192,
        compression="none",
        write_statistics=["example"],
    )
    return np.bincount(main, minlength=mixtures.shape[1] + 1)[1:]
