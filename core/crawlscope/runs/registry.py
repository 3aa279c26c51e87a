"""Every step. To add one, write its module and list it here."""

import dataclasses
from collections import Counter

from crawlscope.errors import InputError
from crawlscope.links import index, ranks
from crawlscope.models import (
    changes,
    classes,
    classifier,
    clusters,
    features,
    forest,
    linear,
    sweep,
    topic_history,
    topic_map,
    topic_profile,
    topics,
    training,
)
from crawlscope.models.scoring import Model
from crawlscope.settings import Declared, Settings
from crawlscope.steps import Step
from crawlscope.text import (
    bag,
    catalog,
    counting,
    extraction,
    labels,
    languages,
    pages,
    recounting,
    selection,
    stop_terms,
    templates,
    totals,
    vocabulary,
    word_index,
)

_LISTED: list[type[Step]] = [
    extraction.Extraction,
    languages.Languages,
    counting.PackCounts,
    pages.LivePages,
    templates.Templates,
    recounting.Recounts,
    labels.PageLabels,
    catalog.Catalog,
    selection.Selection,
    bag.Bag,
    totals.Totals,
    stop_terms.StopTerms,
    vocabulary.Vocabulary,
    classes.Classes,
    features.Features,
    training.Training,
    forest.Forest,
    linear.Linear,
    classifier.Classifier,
    topics.Topics,
    topics.TopicQuality,
    topic_map.TopicMap,
    topic_profile.TopicProfile,
    index.LinkIndex,
    ranks.Ranks,
    word_index.WordIndex,
    clusters.Clusters,
    topic_history.TopicHistory,
    changes.Changes,
    sweep.Sweep,
]
STEPS = {step.name: step for step in _LISTED}
USUAL = [step for step in _LISTED if step.is_usual]
MODELS = {step.name: step for step in _LISTED if issubclass(step, Model)}
MODEL_TITLES = {name: step.title for name, step in MODELS.items()} | {classifier.BLEND: "Mean of forest and linear"}


def _all_settings() -> type[Settings]:
    """The shared settings with each step's own, and with the registered models to choose from."""
    own = dict.fromkeys(step.own_settings for step in _LISTED if step.own_settings is not Declared)
    names = Counter(Settings.rules().keys())
    names.update(name for declared in own for name in declared.rules())
    names.update(f"step {step.name}" for step in _LISTED)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise TypeError(f"These names are declared twice, so choose others: {', '.join(repeated)}.")
    rule = dataclasses.replace(Settings.rules()["model"], choices=tuple(MODEL_TITLES))
    model = ("model", str, dataclasses.field(default=rule.default, metadata={"rule": rule}))
    return dataclasses.make_dataclass("AllSettings", [model], bases=(*reversed(own), Settings), frozen=True)


AllSettings = _all_settings()


def step_named(step: type[Step] | str) -> type[Step]:
    if not isinstance(step, str):
        return step
    if step not in STEPS:
        raise InputError(f"There is no step {step!r}. The steps are: {', '.join(STEPS)}.")
    return STEPS[step]
