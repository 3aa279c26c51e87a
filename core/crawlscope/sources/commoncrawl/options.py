"""What to collect, and from where."""

from dataclasses import dataclass

from crawlscope.errors import InputError
from crawlscope.settings import SEEDS, Declared, setting
from crawlscope.sources.commoncrawl import languages

DATA_URL = "https://data.commoncrawl.org"
INDEX_URL = "https://index.commoncrawl.org"
PAUSE_SECONDS = 0.55
SCOPES = ("page", "path", "host", "domain")


# fmt: off
@dataclass(frozen=True)
class Service(Declared):
    crawl: str = setting("", "service", "Crawl", "A crawl's id, such as CC-MAIN-2024-33. By default, the newest.")
    data_url: str = setting(DATA_URL, "service", "Data URL", "The host of the index blocks and records, or a mirror.")
    index_url: str = setting(INDEX_URL, "service", "Index URL", "The host of the list of crawls.")
    pause: float = setting(PAUSE_SECONDS, "service", "Pause in seconds",
                           "The least time between requests. Only a mirror allows less than the default.", (0, 60))
    contact: str = setting("", "service", "Contact", "Your web or mail address, sent in the User-Agent.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if "commoncrawl.org" in self.data_url.lower() and self.pause < PAUSE_SECONDS:
            raise InputError(f"Common Crawl blocks hasty clients, so the pause must be {PAUSE_SECONDS} s or more.")


@dataclass(frozen=True)
class CrawlOptions(Service):
    positive: tuple[str, ...] = setting((), "seeds", "Positive categories",
                                        "The categories to collect. With none, every top category is a class.")
    negative: tuple[str, ...] = setting((), "seeds", "Negative categories",
                                        "Draw negatives from these. By default, all but Adult, World and Regional.")
    exclude: tuple[str, ...] = setting((), "seeds", "Excluded categories", "Never draw from these.")
    seeds_per_class: int = setting(500, "seeds", "Seeds for each class", "How many listings to draw.", (1, 10**6))
    seed: int = setting(0, "seeds", "Random seed", "Fixes which listings and pages are drawn.", SEEDS)
    pages_per_seed: int = setting(3, "pages", "Pages for each seed", "The most pages to take.", (1, 1_000))
    scope: str = setting("path", "pages", "Scope", "Take a seed's own page, or also those under its path, on its host "
                         "or in its domain. A seed below a home page never takes more than its path.", choices=SCOPES)
    page_language: str = setting("auto", "pages", "Language",
                                 "A code or name such as de or German, any, or auto for the positives' main language.")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        typed = self.page_language.strip().lower()
        object.__setattr__(self, "page_language", typed if typed in ("auto", "any") else languages.chosen(typed))
