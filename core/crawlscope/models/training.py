"""What a classifier learns from: the training examples, and terms chosen and weighted on those alone."""

import numpy as np

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.errors import MissingDataError
from crawlscope.models import features
from crawlscope.models.metrics import TRAIN
from crawlscope.results import part
from crawlscope.text import bag
from crawlscope.text.vocabulary import terms_for_models


def build(work: Work) -> Summary:
    return work.call(_choose)


def _choose(job: Job) -> Summary:
    classes, parts = job.inputs["classes"].arrays("classes", "class", "part")
    classes = np.where(parts == TRAIN, classes, -1)
    examples = np.flatnonzero(classes >= 0)
    sizes = np.bincount(classes[examples])
    terms = terms_for_models(job.inputs["vocabulary"])
    present = features.presence(job.inputs["bag"], terms, classes, len(sizes))
    on_pages = present.sum(1)
    kept = np.flatnonzero(on_pages)
    if not len(kept):
        raise MissingDataError("No training page holds a term of the vocabulary. Lower the minimum sites.")
    if job.settings.top_terms:
        statistic, _ = features.chi_square(present[kept], sizes)
        kept = np.sort(kept[np.argsort(-statistic, kind="stable")[: job.settings.top_terms]])
    tables.write({"term": terms.take(kept), "idf": idf(on_pages[kept], len(examples))}, part(job.out, "terms"))
    tables.write({"example": examples, "class": classes[examples]}, part(job.out, "rows"))
    return {
        "examples": len(examples),
        "terms": len(kept),
        "n_classes": len(sizes),
        "balance": job.settings.balance,
        "most_rows": max(span.stop - span.start for _, span in bag.shards(job.inputs["bag"])),
    }


def idf(on_pages: np.ndarray, n_pages: int) -> np.ndarray:
    return 1 + np.log((1 + n_pages) / (1 + on_pages))


def capped(classes: np.ndarray, most_of_a_class: int, random: np.random.Generator) -> np.ndarray:
    """Ascending rows: all of each class, or a random draw of that many."""
    groups = [np.flatnonzero(classes == one) for one in np.unique(classes)]
    return np.sort(np.concatenate([random.permutation(rows)[:most_of_a_class] for rows in groups]))


def bounded(classes: np.ndarray, most_rows: int, random: np.random.Generator) -> np.ndarray:
    """Ascending rows: all, or a random draw of about `most_rows` in which each class keeps its share."""
    groups = [np.flatnonzero(classes == one) for one in np.unique(classes)]
    share = min(1, most_rows / len(classes))
    return np.sort(np.concatenate([random.permutation(rows)[: int(np.ceil(share * len(rows)))] for rows in groups]))
