"""Chi-square for every term, with the class that it signals."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import chdtrc

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import Result, part
from crawlscope.text import bag
from crawlscope.text.vocabulary import terms_for_models


def presence(counts: Result, terms: pa.Array, classes: np.ndarray, n_classes: int) -> np.ndarray:
    """(terms, classes): the examples of each class that hold each term. Reads one shard at a time."""
    present = np.zeros((len(terms), n_classes), np.int64)
    for number, span in bag.shards(counts):
        shard = bag.load_shard(counts, number)
        places = pc.index_in(shard.terms, terms).fill_null(-1).to_numpy()
        present[places[places >= 0]] += shard.presence(classes[span], n_classes)[places >= 0]
    return present


def chi_square(present: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's statistic on each term's table of presence by class, and the class most over its expected count.

    A term that is on every page or on none scores 0.
    """
    share = present.sum(1) / sizes.sum()
    excess = (present - np.outer(share, sizes)) / np.sqrt(np.maximum(sizes, 1))
    variance = share * (1 - share)
    statistic = np.divide(np.einsum("tc,tc->t", excess, excess), variance, np.zeros(len(share)), where=variance > 0)
    return statistic, excess.argmax(1)


def build(work: Work) -> Summary:
    return work.call(_score)


def _score(job: Job) -> Summary:
    terms, names = terms_for_models(job.inputs["vocabulary"]), job.inputs["classes"].summary["names"]
    (classes,) = job.inputs["classes"].arrays("classes", "class")
    sizes = np.bincount(classes[classes >= 0])
    present = presence(job.inputs["bag"], terms, classes, len(names))
    statistic, signals = chi_square(present, sizes)
    inside = present[np.arange(len(terms)), signals]
    scores = {
        "term": terms,
        "chi2": statistic,
        "p_value": chdtrc(len(names) - 1, statistic),
        "signals": pa.array(names).take(signals),
        "share_in_class": inside / sizes[signals],
        "share_elsewhere": (present.sum(1) - inside) / (sizes.sum() - sizes[signals]),
        "pages": present.sum(1),
    }
    tables.write(pa.table(scores).sort_by([("chi2", "descending"), ("term", "ascending")]), part(job.out, "features"))
    return {"terms": len(terms), "names": names}
