"""Latent Dirichlet allocation by stochastic EM over distinct (page, term) pairs (Cappé and Moulines 2009)."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy

from crawlscope.engines.local import in_threads
from crawlscope.models import lda_kernels
from crawlscope.models.lda_kernels import WIDTH
from crawlscope.models.topic_model import TopicModel
from crawlscope.progress import Progress, n_cores
from crawlscope.text.matrix import TermCounts

DAMPING = 2.0
FIRST_ALPHA = 0.5
FIRST_STEP, LAST_STEP_BY_PASSES = 0.9, 4.0  # Long steps shake topics loose; more passes allow shorter ones.
BATCH_PAIRS, BATCH_PAGES, MOST_BATCHES = 45_000, 200, 64
SEED_PAGES, SEED_SHARE = 2, 0.1
ROUNDS, INFERENCE_ROUNDS = 3, 8


def _padded(values: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """A float32 copy with rows of a multiple of `WIDTH`, which starts on a cache line."""
    shape = (*values.shape[:-1], -(-values.shape[-1] // WIDTH) * WIDTH)
    buffer = np.full(np.prod(shape) + 16, fill, np.float32)
    skipped = -buffer.ctypes.data % 64 // 4
    out = buffer[skipped : skipped + np.prod(shape)].reshape(shape)
    out[..., : values.shape[-1]] = values
    return out


def _start(counts: TermCounts, n_topics: int, random: np.random.Generator) -> np.ndarray:
    """Each topic starts as the corpus's own distribution, tilted towards a few random pages."""
    totals = counts.statistics(np.zeros(len(counts)))["count"].astype(np.float32)
    start = (0.85 + 0.3 * random.random((len(totals), n_topics), np.float32)) * totals[:, None] / n_topics
    for topic in range(n_topics):
        seeds = counts.take(random.integers(len(counts), size=SEED_PAGES))
        np.add.at(
            start[:, topic],
            seeds.ids,
            seeds.counts * (SEED_SHARE * totals.sum() / n_topics / max(seeds.counts.sum(), 1)),
        )
    return start


def _learned_alpha(page_counts: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """A step of Minka's fixed point (2000) on expected counts, each taken as Poisson to say how likely it is not 0."""
    counts = page_counts.astype(np.float64)
    used = -np.expm1(-counts)
    above = (used * (scipy.special.digamma(counts / used + alpha) - scipy.special.digamma(alpha))).sum(0)
    below = (scipy.special.digamma(counts.sum(1) + alpha.sum()) - scipy.special.digamma(alpha.sum())).sum()
    return np.clip(alpha * above / max(below, 1e-9), 1e-3, 10)


def _even_cuts(lengths: np.ndarray, n_parts: int) -> list[int]:
    """Where to cut rows of these lengths into parts with equally many pairs."""
    return [0, *np.searchsorted(np.cumsum(lengths), np.arange(1, n_parts) * lengths.sum() / n_parts), len(lengths)]


def fit(
    counts: TermCounts, n_topics: int, passes: int, alpha: float | None, beta: float, seed: tuple[int, ...],
    progress: Progress, start: TopicModel | None = None, elsewhere: np.ndarray | None = None,
) -> TopicModel:  # fmt: skip
    """An `alpha` of None is learned. To refine `start` on one shard of many, give the others' tokens as `elsewhere`."""
    random = np.random.default_rng(seed)
    n_batches = max(1, min(MOST_BATCHES, len(counts.ids) // BATCH_PAIRS + 3, len(counts) // BATCH_PAGES))
    batches = [np.sort(rows) for rows in np.array_split(random.permutation(len(counts)), n_batches)]
    by_term = in_threads(counts.by_term, [(rows,) for rows in batches])
    prior = _padded(np.full((1, n_topics), beta) if elsewhere is None else elsewhere + beta, 1)
    term_rows = _padded(start.counts if start else _start(counts, n_topics, random) + beta, 1)
    alphas = _padded(start.alpha if start else np.full(n_topics, alpha or FIRST_ALPHA))
    is_topic, blocks = _padded(np.ones(n_topics)), np.arange(-(-len(term_rows) // lda_kernels.BLOCK_TERMS))
    sizes = np.zeros((len(blocks), len(alphas)), np.float32)
    sizes[0] = term_rows.sum(0)
    page_counts = [np.ones((len(batch), len(alphas)), np.float32) for batch in batches]
    page_rows = _padded(np.zeros((len(batches[0]), n_topics)))
    n_threads = min(n_cores(), max(1, len(counts.ids) // n_batches // 10_000))
    shares = [np.ascontiguousarray(blocks[thread::n_threads]) for thread in range(n_threads)]
    lengths = np.diff(counts.ends)
    cuts = [_even_cuts(lengths[batch], n_threads) for batch in batches]

    with ThreadPoolExecutor(n_threads) as pool:

        def together(task: Callable[[int], None]) -> None:
            others = [pool.submit(task, thread) for thread in range(1, n_threads)]
            task(0)
            for other in others:
                other.result()

        def step(number: int, n_rounds: int, scale: np.ndarray, keep: float, add: float, out: np.ndarray) -> None:
            def pages(thread: int) -> None:
                first, last = cuts[number][thread : thread + 2]
                rows = (page_counts[number][first:last], page_rows[first:last])
                fixed = (term_rows, alphas, scale, DAMPING, n_rounds)
                lda_kernels.update_pages(*counts.arrays, batches[number][first:last], *fixed, *rows)

            together(pages)
            together(
                lambda thread: lda_kernels.update_terms(
                    *by_term[number], page_rows, term_rows, prior, keep, add, shares[thread], out, sizes
                )
            )

        reported = time.monotonic()
        last = max(min(0.25, LAST_STEP_BY_PASSES / passes), min(FIRST_STEP, 2 / n_batches))
        for done, rate in enumerate(np.geomspace(last if start else FIRST_STEP, last, passes)):
            for number in range(n_batches):
                progress.check()
                n_rounds = INFERENCE_ROUNDS if start and not done else ROUNDS
                step(number, n_rounds, is_topic / sizes.sum(0), 1 - rate, rate * n_batches, term_rows)
            if not alpha and done >= 2:
                alphas[:n_topics] = _learned_alpha(
                    page_counts[done % n_batches][:500, :n_topics], alphas[:n_topics].astype(float)
                )
            if time.monotonic() > reported + 2:
                reported = time.monotonic()
                progress.say(f"Topics: pass {done + 1} of {passes}", (done + 1) / passes)

        # One last pass with the topics fixed counts every page once, free of the steps' noise.
        exact, scale = _padded(np.zeros((len(term_rows), n_topics))), is_topic / sizes.sum(0)
        prior = _padded(np.full((1, n_topics), beta))
        for number in range(n_batches):
            step(number, 1, scale, float(number > 0), 1.0, exact)
    return TopicModel(counts.terms, exact[:, :n_topics].copy(), alphas[:n_topics].copy())


def infer(topics: TopicModel, counts: TermCounts, progress: Progress) -> np.ndarray:
    """(rows, topics): the share of each row's tokens in each fixed topic. An empty row gets the prior."""
    n_topics = len(topics.alpha)
    term_rows, alphas, scale = _padded(topics.counts), _padded(topics.alpha), _padded(1 / topics.counts.sum(0))
    page_counts = np.ones((len(counts), len(alphas)), np.float32)

    def infer_from(first: int) -> None:
        progress.check()
        rows = page_counts[first : first + 512]
        fixed = (term_rows, alphas, scale, DAMPING, INFERENCE_ROUNDS)
        lda_kernels.update_pages(*counts.arrays, first + np.arange(len(rows)), *fixed, rows, np.empty_like(rows))

    in_threads(infer_from, [(first,) for first in range(0, len(counts), 512)])
    shares = page_counts[:, :n_topics] + np.float32(1e-3) * topics.alpha
    return shares / shares.sum(1, keepdims=True)
