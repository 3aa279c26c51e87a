"""A sweep: one row of scores for each value of a setting, and the value to suggest."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.models.classifier import Classifier
from crawlscope.models.topics import TopicQuality
from crawlscope.results import Table
from crawlscope.settings import Declared, Settings, setting
from crawlscope.steps import Cost, Input, Inputs, Sizes, Step, Work, own

VARIED_GROUPS = ("pages", "terms", "classifier", "topics")
_CLASSIFIER = ("validation_f1", "f1", "precision", "recall", "roc_auc", "pr_auc", "fit_seconds")
_TOPICS = ("perplexity", "coherence", "diversity", "fit_seconds")


@dataclass(frozen=True)
class SweepSettings(Declared):
    vary: str = setting("top_terms", "sweep", "Setting to vary", "The name of the setting that a sweep varies.")
    value: tuple[str, ...] = setting((), "sweep", "Values", "The values that a sweep tries.")


@dataclass(frozen=True)
class Sweep(Step):
    """Its table also has the figures of the step that judged each value."""

    name = "sweep"
    title = "Sweep"
    own_settings = SweepSettings

    vary: str
    suggested: str

    sweep_table = Table(value="string")

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        chosen = own(SweepSettings, settings)
        if chosen.vary not in (choices := settings.in_group(*VARIED_GROUPS)):
            raise InputError(f"A sweep cannot vary {chosen.vary!r}. It can vary: {', '.join(choices)}.")
        if not chosen.value:
            raise InputError(f"Give the values of {chosen.vary} to try.")
        judge = TopicQuality if chosen.vary in settings.in_group("topics") else Classifier
        return [Input(judge, value, {chosen.vary: _as_setting(value)}) for value in chosen.value]

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(0)

    @classmethod
    def build(cls, work: Work) -> Self:
        rows, merits = [], {}
        for value, result in work.inputs.items():
            names = _TOPICS if isinstance(result, TopicQuality) else _CLASSIFIER
            rows.append({"value": value} | {name: result.summary[name] for name in names})
            merits[value] = _merit(result)
        tables.write(pa.Table.from_pylist(rows), cls.sweep_table.part(work.out))
        return cls(work.out, vary=own(SweepSettings, work.settings).vary, suggested=max(merits, key=merits.__getitem__))

    @property
    def suggestion(self) -> dict[str, str | bool]:
        """The setting with its suggested value."""
        return {self.vary: _as_setting(self.suggested)}


def _as_setting(typed: str) -> str | bool:
    return {"true": True, "false": False}.get(typed.lower(), typed)


def _merit(result: Step) -> float:
    """Classifiers are chosen on validation sites, never on test sites; topics by coherence times diversity."""
    if isinstance(result, Classifier):
        return result.validation_f1
    assert isinstance(result, TopicQuality)
    return max(result.coherence, 1e-6) * result.diversity
