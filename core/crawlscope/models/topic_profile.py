"""Where each topic lives: its share in each label and class, and its typical pages and sites."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from crawlscope import tables
from crawlscope.models.classes import Classes
from crawlscope.models.topics import Topics
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Inputs, Step, Task, Work
from crawlscope.text.labels import PageLabels
from crawlscope.text.selection import Selection

N_TYPICAL = 50
N_LABELS = 40


@dataclass(frozen=True)
class TopicProfile(Step):
    """With a positive label, `contrast` sets its class against the rest, and `names` names the two."""

    name = "topic_profile"
    title = "Topics by label and site"
    is_usual = True

    names: list[str] = field(default_factory=list)

    pages_table = Table(topic="int64", page="string", share="float32")
    sites_table = Table(topic="int64", site="string", pages="int64", share="double")
    labels_table = Table(topic="int64", label="string", pages="int64", share="double")
    contrast_table = Table(topic="int64", share_in_class="double", share_in_rest="double", difference="double")

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        return [Topics, Selection, PageLabels, Classes] if settings.positive else [Topics, Selection, PageLabels]

    @classmethod
    def build(cls, work: Work) -> "TopicProfile":
        return work.call(_profile)


def _sums(
    groups: np.ndarray, examples: np.ndarray, mixtures: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's examples, and their mixtures added up."""
    members = scipy.sparse.csr_array((np.ones(len(groups), np.float32), (groups, examples)), (n_groups, len(mixtures)))
    return np.bincount(groups, minlength=n_groups), members @ mixtures


def _leaders(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (rows, topics) scores, each topic's best rows in order, as flat rows and topics."""
    n_best = min(N_TYPICAL, len(scores))
    best = [np.argpartition(-column, n_best - 1)[:n_best] if n_best else np.empty(0, int) for column in scores.T]
    rows = [rows[np.argsort(-column[rows], kind="stable")] for rows, column in zip(best, scores.T, strict=True)]
    return np.concatenate(rows), np.repeat(np.arange(scores.shape[1]), n_best)


def _profile(task: Task) -> TopicProfile:
    topics, selection = task[Topics], task[Selection]
    n_topics = topics.topics
    mixtures = topics.mixtures()
    examples = selection.examples_table.read(["page", "site"])

    # A short page is easily all one topic, so typical pages must also have some length.
    (tokens,) = topics.mixtures_table.arrays("tokens")
    rows, of = _leaders(mixtures * (tokens / (tokens + 20.0)).astype(np.float32)[:, None])
    tables.write(
        {"topic": of + 1, "page": examples["page"].take(rows), "share": mixtures[rows, of]},
        TopicProfile.pages_table.part(task.out),
    )

    sites = examples["site"].combine_chunks().dictionary_encode()
    numbers = sites.indices.fill_null(-1).to_numpy()
    sizes, sums = _sums(numbers[numbers >= 0], np.flatnonzero(numbers >= 0), mixtures, len(sites.dictionary))
    rows, of = _leaders(sums / (sizes[:, None] + 2))
    columns = {"site": sites.dictionary.take(rows), "pages": sizes[rows], "share": sums[rows, of] / sizes[rows]}
    tables.write({"topic": of + 1} | columns, TopicProfile.sites_table.part(task.out))

    labelled = tables.select(
        "select distinct example, label from {members} join {labels} using (page) order by all",
        members=selection.members_table.files,
        labels=task[PageLabels].labels_table.files,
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
    tables.write({"topic": of + 1} | columns, TopicProfile.labels_table.part(task.out))

    if task.get(Classes) is None:
        return TopicProfile(task.out)
    (classes,) = task[Classes].classes_table.arrays("class")
    rest, chosen = (mixtures[classes == one].mean(0, dtype=np.float64) for one in (0, 1))
    contrast = {
        "topic": np.arange(n_topics) + 1,
        "share_in_class": chosen,
        "share_in_rest": rest,
        "difference": chosen - rest,
    }
    tables.write(pa.table(contrast).sort_by([("difference", "descending")]), TopicProfile.contrast_table.part(task.out))
    return TopicProfile(task.out, names=task[Classes].names)
