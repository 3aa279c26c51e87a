"""The one judge of topics and of main text, for Crawlscope and every peer. It shares no code with the product."""

import re
from collections import Counter

import numpy as np
from scipy import sparse

HELD_OUT_PAGES = 2_000
PAGE_PRIOR = 0.1


def hold_out(counts: sparse.csr_array, seed: int = 0) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The pages to fit on, and a tenth of all pages, at most 2,000, to judge on."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(counts.sum(1) >= 2))
    n_held = min(len(rows) // 10, HELD_OUT_PAGES)
    return counts[np.sort(rows[n_held:])], counts[rows[:n_held]]


def perplexity(topics: np.ndarray, held: sparse.csr_array) -> float:
    """Fit each page's mixture on a random half of its tokens, and take perplexity on the other half."""
    by_term = np.ascontiguousarray((topics / topics.sum(1, keepdims=True)).T, np.float64)
    seen = np.random.default_rng(0).binomial(held.data.astype(np.int64), 0.5)
    likelihood = 0.0
    for start, end in zip(held.indptr, held.indptr[1:], strict=False):
        terms, mixture = by_term[held.indices[start:end]], np.ones(len(topics))
        for _ in range(50):
            mixture = mixture * ((seen[start:end] / (terms @ mixture)) @ terms) + PAGE_PRIOR
        likelihood += (held.data[start:end] - seen[start:end]) @ np.log(terms @ mixture / mixture.sum())
    return float(np.exp(-likelihood / (held.data.sum() - seen.sum())))


def npmi(topics: np.ndarray, counts: sparse.csr_array) -> float:
    """The mean over topics of the normalised mutual information of their top ten terms, on whole pages."""
    present, scores = sparse.csc_array(counts > 0, dtype=np.float64), []
    for top in np.argsort(-topics, axis=1)[:, :10]:
        both = (present[:, top].T @ present[:, top]).toarray() / counts.shape[0]
        for i, j in zip(*np.triu_indices(len(top), 1), strict=True):
            scores.append(np.log(both[i, j] / both[i, i] / both[j, j]) / -np.log(both[i, j]) if both[i, j] else -1)
    return float(np.mean(scores))


def word_f1(found: str, truth: str) -> float:
    a, b = (Counter(re.findall(r"\w+", text.lower())) for text in (found, truth))
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1.0


def snippet_f1(texts: list[str], wanted: list[list[str]], unwanted: list[list[str]]) -> float:
    """F over all pages' snippets: those that a page's main text should hold, and those that it should not."""

    def n_found(snippets: list[list[str]]) -> int:
        return sum(
            " ".join(snippet.split()) in " ".join(text.split())
            for text, of_page in zip(texts, snippets, strict=True)
            for snippet in of_page
        )

    n_right, n_wrong, n_wanted = n_found(wanted), n_found(unwanted), sum(map(len, wanted))
    return 2 * n_right / (n_right + n_wrong + n_wanted)
