"""What a table's cell looks like, whatever its column is called."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from crawlscope.store.label_cells import is_missing

ADDRESS = re.compile(r"(?i)(?:https?|ftp|file)://\S+|(?:[\w-]+\.)+[^\W\d_][\w-]+(?:[/:?#]\S*)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d",
        r"(?:199|20\d)\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d\d){0,3}",
        rf"(?:[a-z]+,? )?(?:\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )\d{{4}}",
    ]
)
_DATE = re.compile(rf"(?i)(?:{_DAY})(?:(?:T|,? )\d\d?:\d\d.{{0,40}})?")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*%?")
_PROSE_CHARS, _PROSE_WORDS = 80, 8
_MOST = 0.7  # The share of a column's cells that settles its look, so that some broken rows do not.


class Look(Enum):
    MISSING = "missing"
    ADDRESS = "address"
    DATE = "date"
    NUMBER = "number"
    PROSE = "prose"
    WORDS = "words"  # A name, a label or a short text.


def look_of(cell: str) -> Look:
    if is_missing(cell):
        return Look.MISSING
    if ADDRESS.fullmatch(cell):
        return Look.ADDRESS
    if len(cell) >= _PROSE_CHARS:
        return Look.PROSE
    if _DATE.fullmatch(cell):
        return Look.DATE
    if _NUMBER.fullmatch(cell):
        return Look.NUMBER
    return Look.PROSE if len(cell.split()) >= _PROSE_WORDS else Look.WORDS


def look_of_column(cells: Iterable[str]) -> Look:
    """The look of most cells that are not missing. A mixed column counts as words."""
    looks = Counter(look for look in map(look_of, cells) if look is not Look.MISSING)
    if not looks:
        return Look.MISSING
    ((look, count),) = looks.most_common(1)
    return look if count >= _MOST * looks.total() else Look.WORDS
