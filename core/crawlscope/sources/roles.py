"""Which column of a table holds what, by the user's choices and the columns' names."""

import re
from collections.abc import Mapping, Sequence

from crawlscope.errors import InputError

# For each role, the usual names in order of preference, without case, spaces or punctuation.
USUAL_NAMES = {
    "url": "url address pageurl websiteurl uri targeturi link website href",
    "html": "html rawhtml htmlcontent bodyhtml pagesource",
    "text": "text content body plaintext fulltext bodytext pagetext rawcontent maintext",
    "label": "label labels category categories class topic topics",
    "date": "capturedat date crawldate timestamp crawltimestamp fetchtime crawledat fetchedat datetime ts time",
    "title": "title title1 pagetitle webpagetitle",
    "links": "links outgoinglinks outlinks",
    "status": "statuscode httpstatus status",
    "source": "source src sourceurl fromurl from srcdomain fromnodeid",
    # Beside another name for where a link leads, `Target` is its HTML attribute, such as `_blank`.
    "target": "destination dest targeturl tourl to dst destdomain tonodeid target",
    "anchor": "anchor anchortext ancrage linktext",
}
PAGE_ROLES = ("url", "text", "html", "label", "date", "title", "links", "status")
LINK_ROLES = ("source", "target", "anchor", "date")
# Screaming Frog's page export has no body, so these stand in for it.
SUMMARY_NAMES = ("title1", "metadescription1", "h11", "h21")
_ALL_USUAL = frozenset(" ".join(USUAL_NAMES.values()).split())
_LONGEST_NAME = 80


def folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def column_named(wanted: str, names: Sequence[str]) -> str | None:
    """The column of exactly this name, or else one that differs only in case, or else in spaces and punctuation."""
    for spelling in (str, str.strip, str.lower, folded):
        for name in names:
            if spelling(name) == spelling(wanted) != "":
                return name
    return None


def count_known(cells: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many different usual or chosen names a row holds."""
    names = {folded(cell) for cell in cells if len(cell) < _LONGEST_NAME} - {""}
    return len(names & _ALL_USUAL | names & set(map(folded, chosen.values())))


def applicable(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The choices that bear on a table, in its own spelling: those of its columns, and those that turn a role off."""
    columns = {role: column_named(name, names) if name else "" for role, name in chosen.items()}
    return {role: column for role, column in columns.items() if column is not None}


def by_name(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Role to column, for the choices and then for usual names. It may mix the roles of pages and of links."""
    chosen = applicable(names, chosen)
    found = {role: name for role, name in chosen.items() if name}
    free = [name for name in names if name not in found.values()]
    spelled = set(map(folded, free))
    if {"source", "target", "from", "to"} <= spelled:  # Then `from` and `to` are a pair of their own, such as dates.
        spelled -= {"from", "to"}
    for role, usual in USUAL_NAMES.items():
        present = [name for name in usual.split() if name in spelled]
        if role not in chosen and present and (column := column_named(present[0], free)):
            found[role] = column
    return found


def recognise(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Role to column, for a table either of pages or of links."""
    found = by_name(names, chosen)
    picked = {role for role, name in applicable(names, chosen).items() if name}
    means_pages = bool({"text", "html"} & set(found)) or "url" in picked
    means_links = bool({"source", "target"} & picked)
    is_links = {"source", "target"} <= set(found) and (means_links or not means_pages)
    return {role: name for role, name in found.items() if role in (LINK_ROLES if is_links else PAGE_ROLES)}


def has_summary(names: Sequence[str]) -> bool:
    return SUMMARY_NAMES[0] in map(folded, names)


def has_body(found: Mapping[str, str], names: Sequence[str]) -> bool:
    return "text" in found or "html" in found or has_summary(names)


def is_usable(found: Mapping[str, str], names: Sequence[str]) -> bool:
    """Whether these roles give anything to import."""
    return has_body(found, names) or "target" in found or ("url" in found and ("links" in found or "label" in found))


def listing(names: Sequence[str]) -> str:
    """Column names for a message."""
    return ", ".join(name[:40] for name in names[:40] if name)


def no_column_error(file: str, wanted: str, names: Sequence[str]) -> InputError:
    return InputError(f"{file} has no column {wanted!r}. Its columns are: {listing(names)}.")
