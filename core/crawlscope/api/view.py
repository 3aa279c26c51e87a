"""The door for reading: a corpus under fixed settings."""

from datetime import date

from crawlscope.explore import captures, differences, links, pages, predictions, topics, words
from crawlscope.explore.reader import Reader
from crawlscope.store import times
from crawlscope.store.as_of import Window


class View(Reader):
    """Made by `Corpus.view`. `get(Vocabulary)` gives any step's typed result, and the methods below look things up.

    Each method is the function of that subject's module, which has its docstring.
    """

    count_pages = pages.count
    find_pages = pages.find
    pages_with_text = pages.listed
    page = pages.one
    similar_pages = pages.similar
    main_topics = pages.main_topics

    terms = words.terms
    features = words.features
    word = words.look_up
    word_company = words.company
    word_in_context = words.in_context

    score = predictions.of_pasted
    score_page = predictions.of_page
    importances = predictions.importances
    mistakes = predictions.mistakes
    curves = predictions.curves
    at_threshold = predictions.at_threshold

    topic_list = topics.overview
    topic_titles = topics.titles
    topic_terms = topics.terms
    topic_names_set_aside = topics.names_set_aside
    topics_of_word = topics.of_term
    topics_of_page = topics.of_page
    typical_of_topic = topics.typical
    clusters = topics.clusters
    cluster_map = topics.cluster_map

    referrers = links.referrers
    describe_referrers = links.described
    reference_index = links.whole_index
    links_out = links.outgoing
    urls_starting = links.suggestions
    ranks = links.ranks
    site_ranks = links.site_ranks
    new_seeds = links.new_seeds

    history = captures.timeline
    compare_captures = captures.compare
    changes = differences.changes
    topic_shares = differences.topic_shares

    @property
    def corpus_name(self) -> str:
        return self.store.name

    @property
    def imports(self) -> list[int]:
        """The numbers of the imports that it reads."""
        return self.snapshot.numbers

    @property
    def extra_columns(self) -> list[str]:
        return self.snapshot.columns

    @property
    def credits(self) -> list[str]:
        """What the imports say of where their data came from."""
        return self.snapshot.credits

    @property
    def capture_days(self) -> tuple[date, date] | None:
        """The days of the first and the last capture, if any is dated."""
        span = self.snapshot.span
        return None if span is None else (_day(span[0]), _day(span[1]))

    @property
    def as_of_day(self) -> date | None:
        return None if self.settings.as_of is None else _day(times.parse(self.settings.as_of))

    @property
    def has_later_captures(self) -> bool:
        """Whether its date leaves out any capture."""
        return Window.of(self.snapshot, self.settings.as_of).end is not None


def _day(micros: int) -> date:
    return date.fromisoformat(times.to_day(micros))
