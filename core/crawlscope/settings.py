"""How a setting is declared, and the settings that steps share. Forms, flags and the reference follow from these."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from crawlscope.errors import InputError

STEMMERS = (
    "none", "arabic", "danish", "dutch", "english", "finnish", "french", "german", "greek", "hindi", "hungarian",
    "indonesian", "italian", "norwegian", "portuguese", "romanian", "russian", "spanish", "swedish", "turkish",
)  # fmt: skip


@dataclass(frozen=True)
class Rule:
    """What a setting means and which values it takes. `default` is as a user spells it."""

    default: Any
    group: str
    title: str
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] | None = None
    default_is_none: bool = False  # The default, 0 or "", leaves the choice to Crawlscope, and is None inside.


def setting(
    default: Any,
    group: str,
    title: str,
    help: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] | None = None,
    none: bool = False,
) -> Any:
    """A field of a `Declared` class. With `none`, the default that users spell as 0 or "" becomes None."""
    rule = Rule(default, group, title, help, limits, choices, none)
    return dataclasses.field(default=None if none else default, metadata={"rule": rule})


@dataclass(frozen=True)
class Declared:
    """Frozen values that are checked against their rules on entry."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            rule, value = field.metadata["rule"], getattr(self, field.name)
            if value is not field.default:
                value = _checked(field.name, rule.default if value is None else value, rule)
                object.__setattr__(self, field.name, field.default if value == rule.default else value)

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {field.name: field.metadata["rule"] for field in dataclasses.fields(cls)}

    @classmethod
    def in_group(cls, *groups: str) -> tuple[str, ...]:
        """The names of the settings in these groups."""
        return tuple(name for name, rule in cls.rules().items() if rule.group in groups)

    def replace(self, **changes: Any) -> Self:
        if unknown := sorted(set(changes) - set(self.rules())):
            raise InputError(f"There is no setting {unknown[0]!r}. The settings are: {', '.join(self.rules())}.")
        return dataclasses.replace(self, **changes)

    def changed(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        fields = dataclasses.fields(self)
        return {field.name: value for field in fields if (value := getattr(self, field.name)) != field.default}

    def spelled(self) -> dict[str, Any]:
        """All the values as a user would give them."""
        return {name: rule.default for name, rule in self.rules().items()} | self.changed()

    @classmethod
    def taken(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Take this declaration's fields out of a mixed dictionary."""
        return {name: values.pop(name) for name in cls.rules() if name in values}

    @classmethod
    def restored(cls, values: Mapping[str, Any]) -> Self:
        """Saved values, less any that this release does not have."""
        return cls(**{name: value for name, value in values.items() if name in cls.rules()})


def _checked(name: str, value: Any, rule: Rule) -> Any:
    default = rule.default
    if isinstance(default, tuple):
        items = [value] if isinstance(value, str) else value
        return tuple(dict.fromkeys(text for item in items if (text := str(item).strip())))
    if isinstance(default, str):
        value = str(value).strip()
        if rule.choices and (value := value.lower()) not in rule.choices:
            raise InputError(f"{name} must be one of {', '.join(rule.choices)}; got {value!r}.")
        return value
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false; got {value!r}.")
        return value
    low, high = rule.limits or (-math.inf, math.inf)
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not low <= number <= high or (isinstance(default, int) and not number.is_integer()):
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise InputError(f"{name} must be {kind} from {low:,} to {high:,}; got {value!r}.")
    return type(default)(number)


SEEDS = (0, 2**31 - 1)


@dataclass(frozen=True)
class Settings(Declared):
    """The settings that several steps read. `registry.AllSettings` adds those that a step declares for itself."""

    as_of: str | None = setting(
        "", "date", "As of", "Read the corpus as it stood at this date or time, in UTC.", none=True
    )
    lookback: int | None = setting(
        0,
        "date",
        "Lookback in days",
        "Leave out pages not seen for this many days. 0 keeps all.",
        (0, 36_500),
        none=True,
    )
    label_column: str | None = setting(
        "", "labels", "Label column", "Take labels from this extra column of your tables.", none=True
    )

    text: str = setting(
        "main", "pages", "Text", "Each HTML page's main text, or all its visible text.", choices=("main", "all")
    )
    language: tuple[str, ...] = setting((), "pages", "Languages", "Keep pages in these languages, such as en or de.")
    only_label: tuple[str, ...] = setting((), "pages", "Only labels", "Keep pages with one of these labels.")
    search: str | None = setting(
        "", "pages", "Only pages with words", "Keep pages that hold all of these words.", none=True
    )
    accepted: bool = setting(False, "pages", "Only accepted pages", "Keep pages that the classifier accepts.")
    sample: float = setting(1.0, "pages", "Sample", "Keep this share of each label's pages.", (0.0001, 1))
    copies: str = setting(
        "near",
        "pages",
        "Copies",
        "Count near-copies once, only exact copies once, or keep all.",
        choices=("near", "exact", "keep"),
    )
    unit: str = setting(
        "auto",
        "pages",
        "Count by",
        "What the vocabulary counts and the split keeps together.",
        choices=("auto", "site", "page"),
    )
    shards: int | None = setting(
        0, "pages", "Shards", "Parts of the count matrix. 0 sizes them from the data.", (0, 10_000), none=True
    )

    min_sites: int = setting(5, "terms", "Minimum sites", "Keep terms found on at least this many sites.", (1, 10**6))
    min_length: int = setting(3, "terms", "Minimum length", "Keep terms of at least this many characters.", (1, 50))
    stop_words: bool = setting(False, "terms", "Leave out stop words", "Use the list for each page's language.")
    stop_word: tuple[str, ...] = setting((), "terms", "Your stop words", "Leave these terms out of every model.")
    stem: str = setting(
        "none", "terms", "Stemming", "Merge the forms of a word by this language's rules.", choices=STEMMERS
    )

    positive: tuple[str, ...] = setting(
        (), "classes", "Positive labels", "The class to set against the rest. With none, all classes are compared."
    )
    negative: tuple[str, ...] = setting((), "classes", "Negative labels", "Compare with these only, not all the rest.")
    exclude: tuple[str, ...] = setting((), "classes", "Excluded labels", "Treat pages with these labels as unlabelled.")

    model: str = setting(
        "forest", "classifier", "Model", "The kind of model. A blend is the mean of forest and linear."
    )
    balance: bool = setting(False, "classifier", "Balance classes", "Train on equally many pages of each class.")
    top_terms: int | None = setting(
        0, "classifier", "Top terms", "Use the N terms with the highest chi-square. 0 uses all.", (0, 10**7), none=True
    )
    threshold: float | None = setting(
        0.0,
        "classifier",
        "Threshold",
        "Accept pages that score at least this. 0 learns it on the validation sites.",
        (0, 1),
        none=True,
    )
    seed: int = setting(0, "classifier", "Seed", "Fixes the random draws of training.", SEEDS)
    split_seed: int = setting(0, "classifier", "Split seed", "Fixes which sites are held out.", SEEDS)


DATE = Settings.in_group("date")
