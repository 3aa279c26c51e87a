"""Telling from their values what the columns hold whose names are unknown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from crawlscope.sources import columns, roles
from crawlscope.sources.cells import Look, look_of_column
from crawlscope.store.label_cells import is_missing

MARKUP = r"(?is)^.{0,200}<(?:!doctype html|html|head|body)[\s>]|^\s*<(?:div|p|h1|article|main|section)[\s>]"
_SAMPLE_ROWS = 200
_SAMPLE_CHARS = 2_000
_SHORT_TEXT_CHARS = 12  # Enough beside an address, if nothing else could be the page.
_TEXT_CHARS = 40
_PAGE_CHARS = 300  # More than a remark or a directory's description.
_LABEL_CHARS = 80
_FEW_ROWS = 20  # Too few for labels to be sure to repeat.
# The most distinct labels for each look, in order of preference. A label may be dotted, as a host is.
_MOST_LABELS = {Look.WORDS: 50, Look.NUMBER: 10, Look.ADDRESS: 50}
_TEXT_HINT = re.compile(r"(?i)text|content|body|copy|html")
_NOT_TEXT_HINT = re.compile(r"(?i)context|copyright|anchor|link|\balt|type|kind|categor|label|title")
_LABEL_HINT = re.compile(r"(?i)label|categor|class|topic|kind|type|section|genre|tag")
_ADDRESS_HINT = re.compile(r"(?i)url|link|address|web|site|domain|host|page")
_MEDIA = re.compile(r"(?i)\.(?:jpe?g|png|gif|webp|svg|ico|mp[34])(?:\?|$)")


@dataclass(frozen=True)
class _Sample:
    """Cells from all over one column, less the missing ones."""

    name: str
    cells: list[str]
    look: Look
    share_filled: float

    @property
    def n_distinct(self) -> int:
        return len(set(self.cells))

    @property
    def mean_chars(self) -> float:
        return sum(map(len, self.cells)) / len(self.cells)

    @property
    def repeats(self) -> bool:
        return self.n_distinct <= len(self.cells) / 2

    def mostly(self, pattern: str | re.Pattern[str]) -> bool:
        return sum(bool(re.search(pattern, cell)) for cell in self.cells) > len(self.cells) / 2


def roles_of(table: pa.Table, chosen: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Role to column for all roles, and for those among them that were told from the values."""
    names = table.column_names
    named = roles.recognise(names, chosen)
    if not len(table) or "target" in named or ("url" in named and roles.has_body(named, names)):
        return named, {}
    samples = _samples(table)
    chosen = roles.applicable(names, chosen)
    found = _as_pages(named, samples, names, chosen)
    if not roles.has_body(found, names) and not roles.is_usable(named, names):
        found = _as_links(roles.by_name(names, chosen), samples, chosen) or found
    if not roles.is_usable(found, names):
        return found, {}
    return found, {role: name for role, name in found.items() if named.get(role) != name and role not in chosen}


def _samples(table: pa.Table) -> list[_Sample]:
    rows = np.linspace(0, len(table) - 1, min(len(table), _SAMPLE_ROWS), dtype=np.int64)
    samples = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        texts = columns.trimmed(column.combine_chunks(), "; ").take(rows).drop_null().to_pylist()
        cells = [text[:_SAMPLE_CHARS] for text in texts if not is_missing(text)]
        if cells:
            samples.append(_Sample(name, cells, look_of_column(cells), len(cells) / len(rows)))
    return samples


def _as_pages(
    named: dict[str, str], samples: list[_Sample], names: list[str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The named roles and those that the values add. A table that its names make usable gains no label or date."""
    found = dict(named)
    is_usable = roles.is_usable(named, names)

    def free() -> list[_Sample]:
        return [sample for sample in samples if sample.name not in found.values()]

    def give(role: str, sample: _Sample | None) -> None:
        if sample and role not in found and role not in chosen:
            found[role] = sample.name

    if not roles.has_body(found, names) and "text" not in chosen:
        least_chars = _SHORT_TEXT_CHARS if "url" in found or _addresses(free()) else _TEXT_CHARS
        text = _text(free(), _PAGE_CHARS if is_usable else least_chars)
        give("html" if text and text.mostly(MARKUP) else "text", text)
    if not is_usable:
        give("date", _date(free()))
    body = next((sample for sample in samples if sample.name in (found.get("html"), found.get("text"))), None)
    addresses = _addresses(free())
    if is_usable:  # It imports as it is, so a row must not be lost for a guess, nor a file's name pass for a host.
        addresses = [one for one in addresses if one.share_filled == 1]
        addresses = [one for one in addresses if one.mostly("://") or _ADDRESS_HINT.search(one.name)]
    if body and "date" not in found:  # Texts that share an address would become one page.
        addresses = [sample for sample in addresses if sample.n_distinct >= 0.8 * body.n_distinct]
    give("url", max(addresses, key=lambda sample: (sample.mostly("://"), sample.n_distinct), default=None))
    if not is_usable:
        give("label", _label(free()))
    return found


def _as_links(named: dict[str, str], samples: list[_Sample], chosen: Mapping[str, str]) -> dict[str, str] | None:
    """Two columns of addresses are the ends of links, from the first to the second unless a name says otherwise."""
    found = {role: name for role, name in named.items() if role in roles.LINK_ROLES}
    if chosen.get("url") or "" in (chosen.get("source"), chosen.get("target")):
        return None
    ends = [sample for sample in _addresses(samples) if sample.name not in found.values()]
    open_roles = [role for role in ("source", "target") if role not in found]
    if len(ends) < len(open_roles) or _is_page_and_its_host(ends):
        return None
    if len(open_roles) == 1 and not any(sample.name in found.values() for sample in _addresses(samples)):
        return None
    found |= {role: sample.name for role, sample in zip(open_roles, ends, strict=False)}
    if "date" not in found and "date" not in chosen and (date := _date(samples)):
        found["date"] = date.name
    return found


def _is_page_and_its_host(addresses: list[_Sample]) -> bool:
    return len({sample.mostly("://") for sample in addresses[:2]}) == 2


def _addresses(samples: list[_Sample]) -> list[_Sample]:
    addresses = [sample for sample in samples if sample.look is Look.ADDRESS]
    return [sample for sample in addresses if sample.share_filled > 0.5 and not sample.mostly(_MEDIA)]


def _date(samples: list[_Sample]) -> _Sample | None:
    return next((sample for sample in samples if sample.look is Look.DATE), None)


def _text(samples: list[_Sample], least_chars: int) -> _Sample | None:
    """The column with the longest texts. One whose name speaks of text need not be long."""

    def is_text(sample: _Sample) -> bool:
        is_wordy = sample.look in (Look.PROSE, Look.WORDS) and sample.mostly(r"\s|[^\x00-\x7f]|<")
        if not is_wordy or sample.mostly(r'^\[?\{"'):  # Nested JSON is long, but no text.
            return False
        if _TEXT_HINT.search(sample.name) and not _NOT_TEXT_HINT.search(sample.name):
            return True
        return sample.mean_chars >= least_chars and (sample.look is Look.PROSE or not sample.repeats)

    return max(filter(is_text, samples), key=lambda sample: sample.mean_chars, default=None)


def _label(samples: list[_Sample]) -> _Sample | None:
    """A short column whose name speaks of labels, or else one with few distinct values."""
    short = [one for look in _MOST_LABELS for one in samples if one.look is look and one.mean_chars < _LABEL_CHARS]
    short = [one for one in short if not one.mostly("://")]
    hinted = [one for one in short if _LABEL_HINT.search(one.name) and (one.repeats or len(one.cells) < _FEW_ROWS)]
    few = [one for one in short if one.repeats and 1 < one.n_distinct <= _MOST_LABELS[one.look]]
    return next(iter(hinted + few), None)
