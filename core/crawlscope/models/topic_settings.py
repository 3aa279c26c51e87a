"""The settings of a topic model."""

from dataclasses import dataclass

from crawlscope.settings import SEEDS, Declared, setting


@dataclass(frozen=True)
class TopicSettings(Declared):
    topics: int = setting(20, "topics", "Topics", "The number of topics, K.", (1, 500))
    passes: int | None = setting(
        0, "topics", "Passes", "Passes over the pages. 0 chooses from the size of the corpus.", (0, 2_000), none=True
    )
    alpha: float | None = setting(
        0.0,
        "topics",
        "Page prior",
        "Alpha: lower gives each page fewer topics. 0 learns one for each topic.",
        (0, 100),
        none=True,
    )
    beta: float = setting(0.01, "topics", "Term prior", "Beta: lower gives each topic fewer terms.", (0.0001, 100))
    topic_terms: int = setting(
        11_000, "topics", "Vocabulary size", "Use this many terms, those on the most sites.", (2, 500_000)
    )
    max_share: float = setting(
        0.5, "topics", "Near-universal share", "Leave out terms found on more than this share of pages.", (0.001, 1)
    )
    topic_stop_words: bool = setting(True, "topics", "Leave out stop words", "Use the list for each page's language.")
    topic_stop_word: tuple[str, ...] = setting((), "topics", "Your stop words", "Leave these terms out of the topics.")
    even_classes: bool = setting(False, "topics", "Even mix of the classes", "Fit on equally many pages of each class.")
    topic_seed: int = setting(0, "topics", "Seed", "Fixes the random start of the topics.", SEEDS)


def passes_for(settings: TopicSettings, n_pages: int) -> int:
    """A small corpus has few batches in a pass, so by default it gets more passes."""
    return settings.passes or min(60, max(20, 80_000 // max(n_pages, 1)))
