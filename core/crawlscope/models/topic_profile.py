"""Where each topic lives: its share in each label and class, and its typical pages and sites."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from crawlscope import tables
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.results import part

N_TYPICAL = 50
N_LABELS = 40


def read_mixtures(files: list[Path], n_topics: int) -> np.ndarray:
    """(examples, topics)."""
    return np.column_stack(tables.read_arrays(files, *(f"t{topic + 1}" for topic in range(n_topics))))


def build(work: Work) -> Summary:
    return work.call(_profile)


def _sums(
    groups: np.ndarray, examples: np.ndarray, mixtures: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's examples, and their mixtures added up."""
    members = sparse.csr_array((np.ones(len(groups), np.float32), (groups, examples)), (n_groups, len(mixtures)))
    return np.bincount(groups, minlength=n_groups), members @ mixtures


def _leaders(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (rows, topics) scores, each topic's best rows in order, as flat rows and topics."""
    n_best = min(N_TYPICAL, len(scores))
    best = [np.argpartition(-column, n_best - 1)[:n_best] if n_best else np.empty(0, int) for column in scores.T]
    rows = [rows[np.argsort(-column[rows], kind="stable")] for rows, column in zip(best, scores.T, strict=True)]
    return np.concatenate(rows), np.repeat(np.arange(scores.shape[1]), n_best)


def _profile(job: Job) -> Summary:
    topics, selection = job.inputs["topics"], job.inputs["selection"]
    n_topics = topics.summary["topics"]
    mixtures = read_mixtures(topics.files("mixtures"), n_topics)
    examples = selection.table("examples", ["page", "site"])

    # A short page is easily all one topic, so typical pages must also have some length.
    (tokens,) = topics.arrays("mixtures", "tokens")
    rows, of = _leaders(mixtures * (tokens / (tokens + 20.0)).astype(np.float32)[:, None])
    tables.write(
        {"topic": of + 1, "page": examples["page"].take(rows), "share": mixtures[rows, of]}, part(job.out, "pages")
    )

    sites = examples["site"].combine_chunks().dictionary_encode()
    numbers = sites.indices.fill_null(-1).to_numpy()
    sizes, sums = _sums(numbers[numbers >= 0], np.flatnonzero(numbers >= 0), mixtures, len(sites.dictionary))
    rows, of = _leaders(sums / (sizes[:, None] + 2))
    columns = {"site": sites.dictionary.take(rows), "pages": sizes[rows], "share": sums[rows, of] / sizes[rows]}
    tables.write({"topic": of + 1} | columns, part(job.out, "sites"))

    labelled = tables.select(
        "select distinct example, label from {members} join {labels} using (page) order by all",
        members=selection.files("members"),
        labels=job.inputs["labels"].files("labels"),
    )
    if len(pc.unique(labelled["label"])) > N_LABELS:
        labelled = tables.select(
            "select distinct example, split_part(label, '/', 1) as label from {rows} order by all", rows=labelled
        )
    names = labelled["label"].combine_chunks().dictionary_encode()
    sizes, sums = _sums(names.indices.to_numpy(), labelled["example"].to_numpy(), mixtures, len(names.dictionary))
    largest = np.argsort(-sizes, kind="stable")[:N_LABELS]
    rows, of = np.repeat(largest, n_topics), np.tile(np.arange(n_topics), len(largest))
    columns = {"label": names.dictionary.take(rows), "pages": sizes[rows], "share": sums[rows, of] / sizes[rows]}
    tables.write({"topic": of + 1} | columns, part(job.out, "labels"))

    if "classes" not in job.inputs:
        return {}
    (classes,) = job.inputs["classes"].arrays("classes", "class")
    rest, chosen = (mixtures[classes == one].mean(0, dtype=np.float64) for one in (0, 1))
    contrast = {
        "topic": np.arange(n_topics) + 1,
        "share_in_class": chosen,
        "share_in_rest": rest,
        "difference": chosen - rest,
    }
    tables.write(pa.table(contrast).sort_by([("difference", "descending")]), part(job.out, "contrast"))
    return {"names": job.inputs["classes"].summary["names"]}
