"""A sweep: one row of scores for each value of a setting, and the value to suggest."""

import numpy as np
import pyarrow as pa

from crawlscope import tables
from crawlscope.engines.work import Summary, Work
from crawlscope.results import part

_CLASSIFIER = ("validation_f1", "f1", "precision", "recall", "roc_auc", "pr_auc", "fit_seconds")
_TOPICS = ("perplexity", "coherence", "diversity", "fit_seconds")


def build(work: Work) -> Summary:
    """Classifiers are chosen on validation sites, never on test sites; topics by coherence times diversity."""
    of_topics = all("perplexity" in result.summary for result in work.inputs.values())
    names = _TOPICS if of_topics else _CLASSIFIER
    rows: list[Summary] = [
        {"value": value} | {name: result.summary[name] for name in names} for value, result in work.inputs.items()
    ]
    merits = [max(row["coherence"], 1e-6) * row["diversity"] if of_topics else row["validation_f1"] for row in rows]
    tables.write(pa.Table.from_pylist(rows), part(work.out, "sweep"))
    return {"vary": work.settings.vary, "suggested": rows[int(np.argmax(merits))]["value"]}
