"""A search for pages, declared as settings are."""

from dataclasses import dataclass

from crawlscope.settings import Declared, setting


# fmt: off
@dataclass(frozen=True)
class PageQuery(Declared):
    """Which pages to list or to label. All conditions that are given must hold."""

    words: str = setting("", "query", "Words", "Pages that hold all of these words.")
    label: str = setting("", "query", "Label", "Pages with this label, or one below it.")
    site: str = setting("", "query", "Site", "Pages on this site.")
    prefix: str = setting("", "query", "Path prefix", "Pages under example.com/blog, or under /blog on any site.")
    in_language: str = setting("", "query", "Language", "Pages in this language, such as en or de.")
    topic: int = setting(0, "query", "Topic", "Pages whose main topic has this number.", (0, 500))
    cluster: int = setting(0, "query", "Cluster", "Pages in the cluster with this number.", (0, 200))
    predicted: str = setting("", "query", "Predicted class", "Pages that the classifier puts in this class.")
    # fmt: on
