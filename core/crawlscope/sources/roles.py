"""Which column of a table holds what."""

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
    "target": "destination dest target targeturl tourl to dst destdomain tonodeid",
    "anchor": "anchor anchortext ancrage linktext",
}
# Screaming Frog's page export has no body, so these stand in for it.
SUMMARY_NAMES = ("title1", "metadescription1", "h11", "h21")
# Archives Unleashed writes its parts without a header; the number of columns tells them apart.
HEADERLESS = {
    8: "crawl_date last_modified_date domain url mime_type_web_server mime_type_tika language content",
    7: "crawl_date domain url mime_type_web_server mime_type_tika language content",
    4: "crawl_date src dest anchor",
}


def folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def recognise(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Role to column, for the user's choices and then for usual names."""
    columns = {folded(name): name for name in reversed(names)}
    roles = {role: columns[folded(name)] for role, name in chosen.items() if name and folded(name) in columns}
    for role, usual in USUAL_NAMES.items():
        free = [columns[name] for name in usual.split() if name in columns and columns[name] not in roles.values()]
        if role not in chosen and free:
            roles[role] = free[0]
    is_edges = "source" in roles and "target" in roles and ("target" in chosen or not {"text", "html"} & set(roles))
    edge_roles = {"source", "target", "anchor"}
    return {role: name for role, name in roles.items() if role == "date" or (role in edge_roles) == is_edges}


def require(file: str, names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """As `recognise`, but refuses a table that gives nothing to import."""
    listing = ", ".join(name[:40] for name in names[:40] if name)
    for name in chosen.values():
        if name and folded(name) not in map(folded, names):
            raise InputError(f"{file} has no column {name!r}. Its columns are: {listing}.")
    roles = recognise(names, chosen)
    has_body = {"text", "html"} & set(roles) or SUMMARY_NAMES[0] in map(folded, names)
    if not (has_body or "target" in roles or ("url" in roles and {"links", "label"} & set(roles))):
        raise InputError(
            f"{file} has no column of text, HTML, links or labels that Crawlscope knows. Its columns are: {listing}. "
            "Name them, as in --column url=NAME --column text=NAME."
        )
    return roles
