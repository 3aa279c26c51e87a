"""The data that pyLDAvis draws (Sievert and Shirley 2014), under our own topic numbers.

It is computed here for all topics and relevance steps at once, as `pyLDAvis.prepare` takes seconds. A test compares
the two.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.models.topics import Topics
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work

N_SHOWN = 30
LAMBDA_STEP = 0.05


def coordinates(weights: np.ndarray) -> np.ndarray:
    """(topics, 2): classical scaling of the Jensen-Shannon divergences between topics."""
    narrow = np.maximum(weights, 1e-30).astype(np.float32)
    own = scipy.special.entr(narrow).sum(1, dtype=np.float64)

    def to_earlier(topic: int) -> np.ndarray:
        mixed = (narrow[:topic] + narrow[topic]) / 2
        found = -(mixed * np.log(mixed)).sum(1, dtype=np.float64) - (own[:topic] + own[topic]) / 2
        return np.pad(found, (0, len(own) - topic))

    lower = np.array(in_threads(to_earlier, [(topic,) for topic in range(len(own))]))
    centring = np.eye(len(own)) - 1 / len(own)
    values, vectors = np.linalg.eigh(-centring @ (lower + lower.T) ** 2 @ centring / 2)
    found = (vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    return np.pad(found, ((0, 0), (0, 2 - found.shape[1])))


def _best(scores: np.ndarray, n: int) -> np.ndarray:
    return np.argpartition(-scores, n - 1, axis=-1)[..., :n]


def prepare(terms: list[str], weights: np.ndarray, tokens: np.ndarray) -> dict[str, Any]:
    """From each topic's distribution over terms and its number of tokens."""
    n_topics, n_shown = len(weights), min(N_SHOWN, len(terms))
    counts = weights * tokens[:, None]
    totals = counts.sum(0)
    log_weights, log_shares = np.log(weights), np.log(totals / totals.sum())
    given_term = weights / weights.sum(0)
    saliency = totals * (given_term * np.log(given_term / (tokens / tokens.sum())[:, None])).sum(0)
    salient, countdown = np.argsort(-saliency)[:n_shown], np.arange(n_shown, 0, -1.0)
    groups = [("Default", salient, np.floor(totals[salient]), countdown, countdown)]
    lambdas = np.linspace(0, 1, round(1 / LAMBDA_STEP) + 1)[:, None]
    for topic, logs in enumerate(log_weights):
        lift = logs - log_shares
        floor = np.minimum(logs - np.partition(logs, -n_shown)[-n_shown], 0)
        near = np.flatnonzero(lift >= lift[floor == 0].min())  # No other term can beat the most probable ones.
        ids = near[np.unique(_best(logs[near] - (1 - lambdas) * log_shares[near], n_shown))]
        groups.append((f"Topic{topic + 1}", ids, counts[topic, ids], logs[ids], lift[ids]))
    shown, frequency, log_probability, log_lift = (np.concatenate([group[i] for group in groups]) for i in range(1, 5))
    distinct = np.unique(shown)
    of_term, of_topic = np.nonzero(counts[:, distinct].T >= 0.5)
    x, y = coordinates(weights).T
    numbers = list(range(1, n_topics + 1))
    return {
        "mdsDat": {
            "x": x.tolist(),
            "y": y.tolist(),
            "topics": numbers,
            "cluster": [1] * n_topics,
            "Freq": (100 * tokens / tokens.sum()).tolist(),
        },
        "tinfo": {
            "Term": [terms[term] for term in shown],
            "Freq": frequency.round(3).tolist(),
            "Total": totals[shown].round(3).tolist(),
            "Category": [group[0] for group in groups for _ in group[1]],
            "logprob": log_probability.round(4).tolist(),
            "loglift": log_lift.round(4).tolist(),
        },
        "token.table": {
            "Topic": (of_topic + 1).tolist(),
            "Freq": (counts / totals)[of_topic, distinct[of_term]].round(4).tolist(),
            "Term": [terms[term] for term in distinct[of_term]],
        },
        "R": n_shown,
        "lambda.step": LAMBDA_STEP,
        "plot.opts": {"xlab": "PC1", "ylab": "PC2"},
        "topic.order": numbers,
    }


@dataclass(frozen=True)
class TopicMap(Step):
    name = "topic_map"
    title = "Topic map"
    reads = (Topics,)
    is_usual = True

    map_table = Table(json="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0.1)

    @classmethod
    def build(cls, work: Work) -> "TopicMap":
        return work.call(_write)


def _write(task: Task) -> TopicMap:
    model = task[Topics].model
    data = prepare(model.terms.to_pylist(), model.weights, model.counts.sum(0, dtype=np.float64))
    tables.write(
        {"json": [json.dumps(data, separators=(",", ":"))]}, TopicMap.map_table.part(task.out), write_statistics=False
    )
    return TopicMap(task.out)
