"""Judging topics: coherence, diversity, perplexity, and flags on those that are likely to be junk."""

import itertools

import numpy as np

from crawlscope.errors import MissingDataError
from crawlscope.models.topic_model import TopicModel
from crawlscope.text.matrix import TermCounts
from crawlscope.text.stop_lists import listed_languages, stop_words

N_JUDGED = 10
JUDGE_ROUNDS, JUDGE_PRIOR = 30, 0.1
_FURNITURE = frozenset(
    """home contact login log sign signup register menu navigation skip search cart checkout account copyright rights
    reserved sitemap faq faqs facebook twitter instagram youtube linkedin pinterest rss newsletter subscribe toggle
    click javascript browser enable powered top previous share blog http https www com html htm gif jpg""".split()
)


def coherence(counts: TermCounts, top: np.ndarray) -> np.ndarray:
    """For (topics, n) term ids, each topic's mean normalised pointwise mutual information on whole pages."""
    distinct, places = np.unique(top, return_inverse=True)
    starts, rows, _ = counts.over(counts.terms.take(distinct)).by_term()
    first, second = np.triu_indices(top.shape[1], 1)
    scores = []
    for terms in places.reshape(top.shape):
        present = np.zeros((len(terms), len(counts)), np.float32)
        for row, term in enumerate(terms):
            present[row, rows[starts[term] : starts[term + 1]]] = 1
        joint = (present @ present.T).astype(np.float64) / len(counts)
        both, alone = joint[first, second], joint.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(both / alone[first] / alone[second]) / -np.log(both)
        scores.append(np.where(both == 0, -1, np.where(both == 1, 0, npmi)).mean())
    return np.array(scores)


def diversity(top: np.ndarray) -> float:
    """The share of the topics' top terms that are distinct."""
    return len(np.unique(top)) / top.size


def perplexity(model: TopicModel, held: TermCounts) -> float:
    """Fit each held-out page's mixture on a random half of its tokens, and take perplexity on the other half."""
    by_term, seen = np.ascontiguousarray(model.weights.T), np.random.default_rng(0).binomial(held.counts, 0.5)
    unseen, likelihood = held.counts - seen, 0.0
    if not unseen.any():
        raise MissingDataError("There are too few pages to hold some out. Select more pages.")
    for start, end in itertools.pairwise(held.ends):
        terms, mixture = by_term[held.ids[start:end]], np.ones(len(model.alpha))
        for _ in range(JUDGE_ROUNDS):
            mixture = mixture * ((seen[start:end] / (terms @ mixture)) @ terms) + JUDGE_PRIOR
        likelihood += unseen[start:end] @ np.log(terms @ mixture / mixture.sum())
    return float(np.exp(-likelihood / unseen.sum()))


def flag(terms: list[str], score: float) -> str:
    """Why a topic with these top terms may be junk, or nothing."""
    hits, language = max((len(stop_words(code).intersection(terms)), code) for code in listed_languages())
    if hits >= len(terms) / 2:
        return f"stop words ({language})"
    if len(_FURNITURE.intersection(terms)) >= 0.4 * len(terms):
        return "boilerplate"
    return "incoherent" if score < 0 else ""
