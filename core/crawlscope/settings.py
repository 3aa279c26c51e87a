"""Every setting, declared once. Forms, command-line flags and the reference in the docs come from here."""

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
    """What a setting means and which values it takes."""

    group: str
    title: str
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] | None = None


def setting(default: Any, *rule: Any, choices: tuple[str, ...] | None = None) -> Any:
    return dataclasses.field(default=default, metadata={"rule": Rule(*rule, choices=choices)})  # type: ignore[misc]


@dataclass(frozen=True)
class Declared:
    """Frozen values that are checked against their rules on entry."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = _checked(field.name, getattr(self, field.name), field.default, field.metadata["rule"])
            object.__setattr__(self, field.name, value)

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {field.name: field.metadata["rule"] for field in dataclasses.fields(cls)}

    def replace(self, **changes: Any) -> Self:
        if unknown := sorted(set(changes) - set(self.rules())):
            raise InputError(f"There is no setting {unknown[0]!r}. The settings are: {', '.join(self.rules())}.")
        return dataclasses.replace(self, **changes)

    def changed(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        fields = dataclasses.fields(self)
        return {field.name: value for field in fields if (value := getattr(self, field.name)) != field.default}

    @classmethod
    def taken(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Take this declaration's fields out of a mixed dictionary."""
        return {name: values.pop(name) for name in cls.rules() if name in values}

    @classmethod
    def restored(cls, values: Mapping[str, Any]) -> Self:
        """Saved values, less any that this release does not have."""
        return cls(**{name: value for name, value in values.items() if name in cls.rules()})


def _checked(name: str, value: Any, default: Any, rule: Rule) -> Any:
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


# fmt: off
@dataclass(frozen=True)
class Settings(Declared):
    """The settings of every step. A step's cache key holds only those that it declares."""

    as_of: str = setting("", "date", "As of", "Read the corpus as it stood at this date or time, in UTC.")
    lookback: int = setting(0, "date", "Lookback in days", "Leave out pages not seen for this many days. 0 keeps all.",
                            (0, 36_500))
    label_column: str = setting("", "labels", "Label column", "Take labels from this extra column of your tables.")

    text: str = setting("main", "pages", "Text", "Each HTML page's main text, or all its visible text.",
                        choices=("main", "all"))
    language: tuple[str, ...] = setting((), "pages", "Languages", "Keep pages in these languages, such as en or de.")
    only_label: tuple[str, ...] = setting((), "pages", "Only labels", "Keep pages with one of these labels.")
    search: str = setting("", "pages", "Only pages with words", "Keep pages that hold all of these words.")
    accepted: bool = setting(False, "pages", "Only accepted pages", "Keep pages that the classifier accepts.")
    sample: float = setting(1.0, "pages", "Sample", "Keep this share of each label's pages.", (0.0001, 1))
    copies: str = setting("near", "pages", "Copies", "Count near-copies once, only exact copies once, or keep all.",
                          choices=("near", "exact", "keep"))
    unit: str = setting("auto", "pages", "Count by", "What the vocabulary counts and the split keeps together.",
                        choices=("auto", "site", "page"))
    shards: int = setting(0, "pages", "Shards", "Parts of the count matrix. 0 sizes them from the data.", (0, 10_000))

    min_sites: int = setting(5, "terms", "Minimum sites", "Keep terms found on at least this many sites.", (1, 10**6))
    min_length: int = setting(3, "terms", "Minimum length", "Keep terms of at least this many characters.", (1, 50))
    stop_words: bool = setting(False, "terms", "Leave out stop words", "Use the list for each page's language.")
    stop_word: tuple[str, ...] = setting((), "terms", "Your stop words", "Leave these terms out of every model.")
    stem: str = setting("none", "terms", "Stemming", "Merge the forms of a word by this language's rules.",
                        choices=STEMMERS)

    positive: tuple[str, ...] = setting((), "classes", "Positive labels",
                                        "The class to set against the rest. With none, all classes are compared.")
    negative: tuple[str, ...] = setting((), "classes", "Negative labels", "Compare with these only, not all the rest.")
    exclude: tuple[str, ...] = setting((), "classes", "Excluded labels", "Treat pages with these labels as unlabelled.")

    model: str = setting("forest", "classifier", "Model",
                         "A random forest, TF-IDF logistic regression, or the mean of the two.",
                         choices=("forest", "linear", "blend"))
    balance: bool = setting(False, "classifier", "Balance classes", "Train on equally many pages of each class.")
    top_terms: int = setting(0, "classifier", "Top terms", "Use the N terms with the highest chi-square. 0 uses all.",
                             (0, 10**7))
    trees: int = setting(100, "classifier", "Trees", "More trees score more steadily and take longer.", (1, 5_000))
    depth: int = setting(0, "classifier", "Depth", "The most splits from root to leaf. 0 is unlimited.", (0, 10**5))
    bins: int = setting(2, "classifier", "Bins of the count",
                        "2 splits on presence. Each further bin adds a split at 2, 4, 8… occurrences.", (2, 8))
    terms_per_split: int = setting(0, "classifier", "Terms tried at each split",
                                   "0 tries the square root of the number of terms.", (0, 10**6))
    criterion: str = setting("gini", "classifier", "Split criterion", "How the purity of a split is measured.",
                             choices=("gini", "entropy"))
    tree_sample: float = setting(1.0, "classifier", "Sample for each tree",
                                 "Pages drawn for each tree, with replacement, as a share of all.", (0.01, 1))
    penalty: float = setting(0.25, "classifier", "Linear penalty",
                             "The L2 penalty of logistic regression, 1/C.", (0.0001, 1_000))
    url_words: bool = setting(False, "classifier", "Use URL words",
                              "Let logistic regression read the address too. Leave off if labels came from addresses.")
    threshold: float = setting(0.0, "classifier", "Threshold",
                               "Accept pages that score at least this. 0 learns it on the validation sites.", (0, 1))
    seed: int = setting(0, "classifier", "Seed", "Fixes the random draws of training.", SEEDS)
    split_seed: int = setting(0, "classifier", "Split seed", "Fixes which sites are held out.", SEEDS)

    topics: int = setting(20, "topics", "Topics", "The number of topics, K.", (1, 500))
    passes: int = setting(0, "topics", "Passes", "Passes over the pages. 0 chooses from the size of the corpus.",
                          (0, 2_000))
    alpha: float = setting(0.0, "topics", "Page prior",
                           "Alpha: lower gives each page fewer topics. 0 learns one for each topic.", (0, 100))
    beta: float = setting(0.01, "topics", "Term prior", "Beta: lower gives each topic fewer terms.", (0.0001, 100))
    topic_terms: int = setting(11_000, "topics", "Vocabulary size", "Use this many terms, those on the most sites.",
                               (2, 500_000))
    max_share: float = setting(0.5, "topics", "Near-universal share",
                               "Leave out terms found on more than this share of pages.", (0.001, 1))
    topic_stop_words: bool = setting(True, "topics", "Leave out stop words", "Use the list for each page's language.")
    topic_stop_word: tuple[str, ...] = setting((), "topics", "Your stop words", "Leave these terms out of the topics.")
    even_classes: bool = setting(False, "topics", "Even mix of the classes", "Fit on equally many pages of each class.")
    topic_seed: int = setting(0, "topics", "Seed", "Fixes the random start of the topics.", SEEDS)

    clusters: int = setting(8, "clusters", "Clusters", "The number of K-means groups of pages.", (1, 200))

    since: str = setting("", "changes", "Since", "The earlier of the two dates to compare.")

    vary: str = setting("top_terms", "sweep", "Setting to vary", "The name of the setting that a sweep varies.")
    value: tuple[str, ...] = setting((), "sweep", "Values", "The values that a sweep tries.")
# fmt: on


def in_group(*groups: str) -> tuple[str, ...]:
    """The names of the settings in these groups."""
    return tuple(name for name, rule in Settings.rules().items() if rule.group in groups)
