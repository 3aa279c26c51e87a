"""Every step, declared once: its settings, its inputs, and the function that builds it.

Functions are named, not imported, so that reading a cached result loads neither Numba nor Spark.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crawlscope.errors import InputError
from crawlscope.settings import Settings, in_group
from crawlscope.store.snapshot import Facet


class Need(NamedTuple):
    """An input: a step, under the name `alias`, with some settings changed. `optional` if the data may lack it."""

    step: str
    alias: str = ""
    changes: Mapping[str, Any] = {}
    optional: bool = False


Needs = list[str | Need | None]


@dataclass(frozen=True)
class Step:
    """`facet` is the part of the store that the step reads. Raise `version` when its results change."""

    name: str
    title: str
    function: str
    needs: Callable[[Settings], Needs] = lambda _: []
    uses: tuple[str, ...] = ()
    facet: Facet | None = None
    requires: str | None = None  # What some import must bring: text, labels or linking.
    pack_kinds: tuple[str, ...] = ()  # If given, the step is built and cached for each pack of these kinds.
    holds_gil: bool = False
    fixes: Mapping[str, Any] = field(default_factory=dict)  # Settings held fixed here and in all inputs.
    scores: tuple[str, ...] = ()  # If given, each result is listed as a run, with these fields of its summary.
    version: int = 1


def _when(condition: object, need: str | Need) -> str | Need | None:
    return need if condition else None


DATE = in_group("date")
BOTH_KINDS = ("html", "text")
UNFILTERED = {"accepted": False}  # A classifier learns from the pages that it has not filtered.
MODEL_PARTS = {"forest": ("forest",), "linear": ("linear",), "blend": ("forest", "linear")}
FOREST_SETTINGS = ("trees", "depth", "bins", "terms_per_split", "criterion", "tree_sample", "seed")
TOPIC_SETTINGS = (*in_group("topics"), "stem")


def _selection_needs(s: Settings) -> Needs:
    if s.accepted and not s.positive:
        raise InputError("To keep only accepted pages, choose a positive label for the classifier.")
    return [
        "pages",
        "counts",
        "recounts",
        _when(s.language, "languages"),
        _when(s.only_label or s.sample < 1, "labels"),
        _when(s.accepted, "classifier"),
        _when(s.accepted, Need("selection", "scored", UNFILTERED)),
    ]


def _topic_needs(s: Settings) -> Needs:
    return ["selection", "bag", "vocabulary", _when(s.topic_stop_words, "stop_terms"), _when(s.even_classes, "classes")]


def sweep_step(setting: str) -> str:
    """The step by which a sweep over this setting is judged."""
    rule = Settings.rules().get(setting)
    if rule is None or rule.group not in ("pages", "terms", "classifier", "topics"):
        choices = ", ".join(in_group("pages", "terms", "classifier", "topics"))
        raise InputError(f"A sweep cannot vary {setting!r}. It can vary: {choices}.")
    return "topic_quality" if rule.group == "topics" else "classifier"


def _sweep_needs(s: Settings) -> Needs:
    step = sweep_step(s.vary)
    if not s.value:
        raise InputError(f"Give the values of {s.vary} to try.")
    is_switch = isinstance(getattr(s, s.vary), bool)
    words = {"true": True, "false": False} if is_switch else {}
    return [Need(step, value, {s.vary: words.get(value.lower(), value)}) for value in s.value]


def _changes_needs(s: Settings) -> Needs:
    if not s.since:
        raise InputError("Give the earlier of the two dates to compare, with --since.")
    later: Needs = [Need(step, optional=True) for step in ("pages", "counts", "selection", "totals", "ranks")]
    earlier = [
        Need(step, f"earlier_{step}", {"as_of": s.since}, True) for step in ("pages", "selection", "totals", "ranks")
    ]
    return [*later, *earlier]


# fmt: off
STEPS = {step.name: step for step in (
    Step("extract", "Text and links from HTML", "text.extraction:extract_pack", uses=("text",),
         pack_kinds=("html",), holds_gil=True, version=2),
    Step("languages", "Languages", "text.extraction:describe_pack", lambda s: ["extract"],
         pack_kinds=BOTH_KINDS, requires="text", holds_gil=True, version=3),
    Step("counts", "Term counts", "text.counting:count_pack", lambda s: ["extract"], ("stem",),
         pack_kinds=BOTH_KINDS, requires="text", version=2),
    Step("pages", "Pages as of the date", "text.pages:build_pages", uses=DATE, facet="text", requires="text",
         version=2),
    Step("templates", "Site templates", "text.templates:build", lambda s: ["pages", "extract"], ("text",)),
    Step("recounts", "Terms without templates", "text.recounting:build", lambda s: ["pages", "extract", "templates"],
         ("stem",), facet="text"),
    Step("labels", "Labels", "text.pages:build_labels", uses=("as_of", "label_column"), facet="labels", version=2),
    Step("catalog", "Catalog", "text.pages:build_catalog",
         lambda s: [*(Need(step, optional=True) for step in ("pages", "languages", "templates")), "labels"], DATE,
         facet="all"),
    Step("selection", "Selection", "text.selection:build", _selection_needs,
         ("language", "only_label", "search", "accepted", "sample", "copies", "unit", "shards", "stem")),
    Step("bag", "Bag of words", "text.bag:build", lambda s: ["selection", "counts", "recounts"], version=2),
    Step("totals", "Term totals", "text.totals:build", lambda s: ["selection", "bag"]),
    Step("stop_terms", "Stop words", "text.vocabulary:build_stop_terms", lambda s: ["selection", "bag", "languages"],
         ("stem",)),
    Step("vocabulary", "Vocabulary", "text.vocabulary:build", lambda s: ["totals", _when(s.stop_words, "stop_terms")],
         in_group("terms")),
    Step("word_index", "Word index", "text.word_index:build", lambda s: ["bag", "totals", "stop_terms"]),
    Step("classes", "Classes and split", "models.classes:build", lambda s: ["selection", "labels"],
         (*in_group("classes"), "split_seed"), requires="labels"),
    Step("features", "Chi-square", "models.features:build", lambda s: ["bag", "vocabulary", "classes"]),
    Step("training", "Training set", "models.training:build", lambda s: ["selection", "bag", "vocabulary", "classes"],
         ("balance", "top_terms", "seed"), fixes=UNFILTERED),
    Step("forest", "Random forest", "models.forest:build", lambda s: ["selection", "bag", "training"],
         FOREST_SETTINGS, fixes=UNFILTERED),
    Step("linear", "Logistic regression", "models.linear:build", lambda s: ["selection", "bag", "training"],
         ("penalty", "url_words", "seed"), fixes=UNFILTERED),
    Step("classifier", "Classifier scores", "models.classifier:build",
         lambda s: ["selection", "classes", *MODEL_PARTS[s.model]], ("model", "balance", "threshold"),
         fixes=UNFILTERED, scores=("f1", "precision", "recall", "accuracy", "roc_auc", "pr_auc", "fit_seconds")),
    Step("topics", "Topics", "models.topics:build", _topic_needs, TOPIC_SETTINGS,
         scores=("coherence", "diversity", "fit_seconds"), version=2),
    Step("topic_quality", "Held-out topic quality", "models.topics:build_held_out", _topic_needs, TOPIC_SETTINGS,
         version=2),
    Step("topic_map", "Topic map", "models.topic_map:build", lambda s: ["topics"]),
    Step("topic_profile", "Topics by label and site", "models.topic_profile:build",
         lambda s: ["topics", "selection", "labels", _when(s.positive, "classes")]),
    Step("clusters", "Clusters", "models.clusters:build", lambda s: ["topics", "selection"],
         ("clusters", "topic_seed")),
    Step("topic_history", "Topics over time", "models.topic_history:build", lambda s: ["topics", "counts", "extract"],
         (*DATE, "text", "stem"), facet="text"),
    Step("sweep", "Sweep", "models.sweep:build", _sweep_needs, in_group("sweep")),
    Step("links", "Reference index", "links.index:build", lambda s: ["extract"], DATE, facet="links",
         requires="linking", fixes={"text": "main"}, version=2),
    Step("ranks", "PageRank", "links.ranks:build", lambda s: ["links"]),
    Step("changes", "Changes between dates", "models.changes:build", _changes_needs, ("min_length",),
         fixes={"lookback": 0}),
)}
# fmt: on
