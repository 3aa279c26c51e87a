"""LDA beside tomotopy, and beside gensim, scikit-learn and MLlib."""

from collections.abc import Callable
from statistics import fmean

import numpy as np
from scipy import sparse

from bench import data, judge, mllib
from bench.measure import Meter, apart, best_of, compare
from crawlscope.models import lda
from crawlscope.models.topic_settings import TopicSettings, passes_for
from crawlscope.progress import Progress, n_cores

MORE_PASSES = 96
SEEDS = {20: 3, 50: 1, 100: 1}  # For each number of topics.


def _split(name: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    corpus = data.corpus(name)
    return judge.hold_out(data.matrix(corpus, corpus.result("topics").table("terms")["term"]), seed=1)


def _judged(meter: Meter, weights: np.ndarray, train: sparse.csr_array, held: sparse.csr_array) -> Meter:
    meter.facts = {"perplexity": judge.perplexity(weights, held), "NPMI": judge.npmi(weights, train)}
    return meter


def _mean(fit: Callable[..., Meter], name: str, n_topics: int, *more: int) -> Meter:
    """The fewer the topics, the more NPMI depends on the seed, and the more seeds there is time for."""
    meters = [apart(fit, name, n_topics, seed, *more) for seed in range(SEEDS[n_topics])]
    return Meter(
        fmean(meter.seconds for meter in meters),
        rise=max(meter.rise for meter in meters),
        facts={fact: fmean(meter.facts[fact] for meter in meters) for fact in meters[0].facts},
    )


def ours(name: str, n_topics: int, seed: int, passes: int = 0) -> Meter:
    train, held = _split(name)
    counts, fitted = data.as_counts(train), []
    lda.fit(data.as_counts(train[:50]), 2, 1, None, 0.01, (0,), Progress())
    passes = passes or passes_for(TopicSettings(), len(counts))
    meter = best_of(1, lambda: fitted.append(lda.fit(counts, n_topics, passes, None, 0.01, (seed,), Progress())))
    return _judged(meter, fitted[0].weights, train, held)


def tomotopy(name: str, n_topics: int, seed: int) -> Meter:
    from tomotopy import LDAModel

    train, held = _split(name)
    names = np.array([str(term) for term in range(train.shape[1])], object)
    with Meter() as meter:
        model = LDAModel(k=n_topics, seed=seed + 1)
        for start, end in zip(train.indptr, train.indptr[1:], strict=False):
            model.add_doc(names[np.repeat(train.indices[start:end], train.data[start:end])].tolist())
        meter.restart_clock()
        model.train(200, workers=n_cores())
    found = np.array([model.get_topic_word_dist(topic) for topic in range(n_topics)])
    weights = np.repeat(found.min(1, keepdims=True), train.shape[1], 1)
    weights[:, list(map(int, model.used_vocabs))] = found
    return _judged(meter, weights, train, held)


def gensim(name: str, n_topics: int) -> Meter:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaMulticore

    train, held = _split(name)
    pages = list(Sparse2Corpus(sparse.csr_matrix(train), documents_columns=False))
    with Meter() as meter:
        model = LdaMulticore(
            pages, n_topics, {term: str(term) for term in range(train.shape[1])}, n_cores(), passes=10, random_state=0
        )
    return _judged(meter, model.get_topics(), train, held)


def scikit_learn(name: str, n_topics: int) -> Meter:
    from sklearn.decomposition import LatentDirichletAllocation

    train, held = _split(name)
    with Meter() as meter:
        model = LatentDirichletAllocation(n_topics, n_jobs=n_cores(), random_state=0).fit(train)
    return _judged(meter, model.components_, train, held)


def spark_mllib(name: str, n_topics: int) -> Meter:
    train, held = _split(name)
    pages = mllib.frame(mllib.session(), train, np.zeros(train.shape[0]))
    with Meter() as meter:
        weights = mllib.topics(n_topics).fit(pages).topicsMatrix().toArray().T
    return _judged(meter, weights, train, held)


def run() -> None:
    for name in ("20news", "wikispeedia", "dmoz"):
        for n_topics in SEEDS:
            peer, quick = _mean(tomotopy, name, n_topics), _mean(ours, name, n_topics)
            perplexity, npmi = peer.facts.values()
            is_close = quick.facts["perplexity"] <= 1.02 * perplexity and quick.facts["NPMI"] >= npmi - 0.005
            compare(f"LDA, {name}, K={n_topics}", quick, "tomotopy", peer, 10, is_close)
            if quick.facts["perplexity"] > perplexity:
                slow = _mean(ours, name, n_topics, MORE_PASSES)
                compare(
                    f"  with {MORE_PASSES} passes", slow, "tomotopy", peer, 3, slow.facts["perplexity"] <= perplexity
                )
    quick = apart(ours, "20news", 20, 0)
    for other in (gensim, scikit_learn, spark_mllib):
        compare("LDA, 20news, K=20", quick, other.__name__, apart(other, "20news", 20, limit=120))
