"""Stop words for each language."""

from functools import cache

import Stemmer
import stopwordsiso

from crawlscope.text.normalising import normalised

# The published English list also holds subjects such as "computer", "research" and "home", so English has its own.
_ENGLISH = """
a about above across after again against all almost along already also although always am among an and another any
anyone anything are aren around as at be became because become becomes been before being below between both but by
can cannot could couldn did didn do does doesn doing don done down during each either else enough etc even ever every
few for from further get gets got had hadn has hasn have haven having he her here hers herself him himself his how
however i if in into is isn it its itself just least less let like ll many may me might more most much must my myself
neither never no nor not nothing now of off often on once one only onto or other others otherwise our ours ourselves
out over own per perhaps quite rather re really same several shall she should shouldn since so some someone something
still such than that the their theirs them themselves then there therefore these they this those though through
throughout thus to too toward towards two under unless until up upon us ve very via was wasn we well were weren what
whatever when where whether which while who whom whose why will with within without won would wouldn yes yet you your
yours yourself yourselves
"""


@cache
def stop_words(language: str, stem: str = "none") -> frozenset[str]:
    """The list for an ISO 639-1 code, empty if there is none, normalised and stemmed as the corpus is."""
    words = _ENGLISH.split() if language == "en" else [normalised(word) for word in stopwordsiso.stopwords(language)]
    return frozenset(words if stem == "none" else Stemmer.Stemmer(stem).stemWords(words))


def listed_languages() -> list[str]:
    return sorted(stopwordsiso.langs())
