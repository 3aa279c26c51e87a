"""LDA as a step. One shard trains in one task; with more, each refines its copy for a few rounds between merges."""

import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.errors import MissingDataError
from crawlscope.models import lda, topic_checks, training
from crawlscope.models.passes import default_passes
from crawlscope.models.topic_model import TopicModel
from crawlscope.results import part
from crawlscope.text import bag, vocabulary
from crawlscope.text.matrix import TermCounts

MERGE_ROUNDS = 3
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 2_000
N_LISTED = 12
MIN_PAGES_FOR_SHARE = 10  # With fewer, every term that two pages share would count as near-universal.


def build(work: Work) -> Summary:
    summary = _train(work, hold_out=False)
    others = bag.shards(work.inputs["bag"])[1:]
    sums = np.sum([summary.pop("sums"), *work.map(_write_mixtures, others)], 0)
    rows = tables.read(part(work.scratch, "topics"))
    tables.write(rows.add_column(1, "pages", pa.array(sums)), part(work.out, "topics"))
    return summary


def build_held_out(work: Work) -> Summary:
    """The same fit without some pages, and its perplexity on them."""
    return _train(work, hold_out=True)


def _train(work: Work, hold_out: bool) -> Summary:
    shards = [number for number, _ in bag.shards(work.inputs["bag"])]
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
        _merge([copy for copy in copies if copy], work.settings.beta).save(merged)
    return work.call(_finish_merged, hold_out, merged, time.perf_counter() - started)


def _terms(job: Job) -> pa.Array:
    settings, n_examples = job.settings, job.inputs["selection"].summary["examples"]
    vocabulary.terms_for_models(job.inputs["vocabulary"])
    terms = tables.select(
        "select term from {terms} anti join {unwanted} using (term) where pages <= ? order by sites desc, term limit ?",
        [max(settings.max_share * n_examples, MIN_PAGES_FOR_SHARE), settings.topic_terms],
        terms=job.inputs["vocabulary"].files("terms"),
        unwanted=vocabulary.unwanted(settings.topic_stop_word, settings.stem, job.inputs.get("stop_terms")),
    )
    if len(terms) < 2:
        raise MissingDataError(
            "Stop words and near-universal terms leave too few terms for topics. "
            "Lower the minimum sites, or raise the near-universal share."
        )
    return terms["term"].combine_chunks()


def _held_out(job: Job) -> np.ndarray:
    """Early examples, which lie in the first shard. All fits of one selection are judged on the same ones."""
    bounds = job.inputs["bag"].summary["bounds"]
    early = np.random.default_rng(0).permutation(min(bounds[1], 5 * MOST_HELD_OUT))
    return np.sort(early[: max(1, min(int(bounds[-1] * HELD_OUT_SHARE), MOST_HELD_OUT, len(early) // 2))])


def _fitted_rows(job: Job, shard: int, terms: pa.Array, hold_out: bool) -> TermCounts:
    span = bag.shards(job.inputs["bag"])[shard][1]
    examples = np.arange(span.start, span.stop)
    if job.settings.even_classes:
        (classes,) = job.inputs["classes"].arrays("classes", "class")
        labelled = np.flatnonzero(classes >= 0)
        random = np.random.default_rng(job.settings.topic_seed)
        examples = np.intersect1d(
            examples, labelled[training.capped(classes[labelled], np.bincount(classes[labelled]).min(), random)]
        )
    examples = np.setdiff1d(examples, _held_out(job), assume_unique=True) if hold_out else examples
    return bag.load_shard(job.inputs["bag"], shard).over(terms, examples - span.start)


def _fit(job: Job, counts: TermCounts) -> TopicModel:
    settings = job.settings
    if not len(counts.ids):
        raise MissingDataError("No page to fit on holds a term of the topics' vocabulary. Select more pages.")
    passes = settings.passes or default_passes(len(counts))
    return lda.fit(counts, settings.topics, passes, settings.alpha, settings.beta, (settings.topic_seed,), job.progress)


def _fit_alone(job: Job, hold_out: bool) -> Summary:
    counts = _fitted_rows(job, 0, _terms(job), hold_out)
    started = time.perf_counter()
    model = _fit(job, counts)
    return _finish(job, model, counts, hold_out, time.perf_counter() - started)


def _fit_first(job: Job, hold_out: bool, out: Path) -> None:
    _fit(job, _fitted_rows(job, 0, _terms(job), hold_out)).save(out)


def _refine(job: Job, hold_out: bool, shard: int, merged: Path, own: Path | None, out: Path) -> Path:
    """Refit one shard's tokens with all others held. In the first round, the start stands in for the others."""
    settings, start = job.settings, TopicModel.load(merged)
    counts = _fitted_rows(job, shard, start.terms, hold_out)
    elsewhere = np.maximum(start.counts - (TopicModel.load(own).counts if own else settings.beta), 0)
    passes = max(3, (settings.passes or default_passes(len(counts))) // 4)
    seed = (settings.topic_seed, shard)
    lda.fit(counts, settings.topics, passes, settings.alpha, settings.beta, seed, job.progress, start, elsewhere).save(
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


def _finish_merged(job: Job, hold_out: bool, merged: Path, seconds: float) -> Summary:
    model = TopicModel.load(merged)
    return _finish(job, model, _fitted_rows(job, 0, model.terms, hold_out), hold_out, seconds)


def _finish(job: Job, model: TopicModel, counts: TermCounts, hold_out: bool, seconds: float) -> Summary:
    """Number the topics from the largest down, judge them on the first shard, and save them."""
    tokens = np.maximum(model.counts.sum(0, dtype=np.float64) - job.settings.beta * len(model.terms), 1e-9)
    order = np.argsort(-tokens, kind="stable")
    model = TopicModel(model.terms, np.ascontiguousarray(model.counts[:, order]), model.alpha[order])
    top = np.argsort(-model.weights, axis=1, kind="stable")[:, :N_LISTED]
    judged = top[:, : topic_checks.N_JUDGED]
    coherence = topic_checks.coherence(counts, judged)
    summary = {"topics": len(order), "terms": len(model.terms), "tokens": round(tokens.sum()), "fit_seconds": seconds}
    summary |= {"coherence": float(coherence.mean()), "diversity": topic_checks.diversity(judged)}
    if hold_out:
        held = bag.load_shard(job.inputs["bag"], 0).over(model.terms, _held_out(job))
        return summary | {"perplexity": topic_checks.perplexity(model, held)}
    model.save(job.out)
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
    tables.write(rows, part(job.out / "scratch", "topics"))
    return summary | {"sums": _write_mixtures(job, *bag.shards(job.inputs["bag"])[0])}


def _write_mixtures(job: Job, shard: int, span: slice) -> np.ndarray:
    """Returns how many examples have each topic as their main one. That is 0 for an example with no term."""
    model = TopicModel.load(job.out)
    counts = bag.load_shard(job.inputs["bag"], shard).over(model.terms)
    mixtures, tokens = lda.infer(model, counts, job.progress), counts.row_totals()
    main = np.where(tokens > 0, mixtures.argmax(1) + 1, 0).astype(np.int32)
    columns = {"example": np.arange(span.start, span.stop, dtype=np.int32), "topic": main, "tokens": tokens}
    columns |= {f"t{topic + 1}": shares for topic, shares in enumerate(np.ascontiguousarray(mixtures.T))}
    tables.write(
        columns,
        part(job.out, "mixtures", shard),
        row_group_size=8_192,
        compression="none",
        write_statistics=["example"],
    )
    return np.bincount(main, minlength=mixtures.shape[1] + 1)[1:]
