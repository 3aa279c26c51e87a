"""The labels that one cell of a table holds."""

import re
import unicodedata
from functools import lru_cache

import orjson

# How people, spreadsheets, databases, pandas and R write that a value is missing, in lower case.
MISSING = frozenset(r"n/a n.a. na #n/a #na <na> nan -nan nat null (null) #null! \n none undefined - -- – — ?".split())
_QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\""""
_LIST = re.compile(rf"""\[(?:{_QUOTED}|[^\[\]'"])*\]|[({{]\s*(?:(?:{_QUOTED})[,\s]*)+[)}}]""")
_ITEM = re.compile(rf"{_QUOTED}|([^,\s][^,]*)")
_NAME = re.compile(r"(?:&(?:amp|quot|apos|lt|gt|#\d+);|[^;|])+")  # The `;` of `&amp;` parts nothing.
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def tidy(label: str) -> str:
    """A label as stored: no white space around its parts, and no empty part."""
    parts = (" ".join(part.split()) for part in unicodedata.normalize("NFC", label).split("/"))
    return "/".join(part for part in parts if part)


def is_missing(cell: str) -> bool:
    """Whether a cell is blank, or a usual spelling of a missing value."""
    return not cell.strip() or cell.strip().lower() in MISSING


def labels_in(cell: str) -> list[str]:
    """A cell's distinct labels, as they are stored.

    >>> labels_in("['news', 'sport']"), labels_in("news; N/A | 1.0")
    (['news', 'sport'], ['news', '1'])
    """
    return list(_labels_in(cell))


@lru_cache(maxsize=1 << 12)  # Rows come by the million, and their labels repeat.
def _labels_in(cell: str) -> tuple[str, ...]:
    names = [name.strip() for item in _items(cell.strip()) for name in _NAME.findall(item)]
    tidied = [tidy(_without_zero_decimals(name)) for name in names if not is_missing(name)]
    return tuple(dict.fromkeys(label for label in tidied if label))


def _items(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy writes it. Any other cell is one item."""
    if not _LIST.fullmatch(cell):
        return [cell]
    try:
        return [str(item) for item in orjson.loads(cell)]
    except orjson.JSONDecodeError:
        items = ["".join(groups) for groups in _ITEM.findall(cell[1:-1])]
        return [re.sub(r"""\\(['"\\])""", r"\1", item) for item in items]


def _without_zero_decimals(name: str) -> str:
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name
