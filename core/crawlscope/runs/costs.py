"""Rough estimates of a step's time on each engine, from the size of its input."""

import math

from crawlscope.links.index import LinkIndex
from crawlscope.models.classes import Classes
from crawlscope.runs.graph import Node
from crawlscope.steps import Cost, PackStep, Sizes
from crawlscope.text.selection import SHARD_PAIRS, Selection

STEP_SECONDS = 0.02
SPARK_START_SECONDS, SPARK_STEP_SECONDS, SPARK_QUERY_SECONDS = 12.0, 0.2, 1.0
_PAIRS_PER_TEXT_BYTE, _PAIRS_PER_HTML_BYTE, _HTML_BYTES_PER_LINK = 0.05, 0.015, 500
_USUAL_CLASSES = 10


def sizes_of(node: Node) -> Sizes:
    """Measured where an earlier result is cached, and otherwise guessed from the stored bytes."""
    upstream = {one.step: one for one in node.walk()}
    imports = {one.id: one for earlier in upstream.values() for one in earlier.snapshot.imports}.values()
    packs = node.missing_packs() if issubclass(node.step, PackStep) else {pack for one in imports for pack in one.packs}
    html, text = (sum(pack.n_bytes for pack in packs if pack.kind == kind) / 1e6 for kind in ("html", "text"))
    share = node.settings.sample if Selection in upstream else 1
    pairs = share * (text * _PAIRS_PER_TEXT_BYTE + html * _PAIRS_PER_HTML_BYTE)
    pages = share * sum(one.pages for one in imports) / 1e6
    links = sum(one.listed_links for one in imports) / 1e6 + html / _HTML_BYTES_PER_LINK
    classes = 2 if node.settings.positive else _USUAL_CLASSES
    for known in (upstream[step].cached() for step in (Selection, LinkIndex, Classes) if step in upstream):
        if isinstance(known, Selection):
            pairs, pages = known.pairs / 1e6, known.examples / 1e6
        elif isinstance(known, LinkIndex):
            links = known.links / 1e6
        elif isinstance(known, Classes):
            classes = len(known.names)
    shards = node.settings.shards or max(1, math.ceil(pairs * 1e6 / SHARD_PAIRS))
    captures = sum(one.captures for one in imports) / 1e6
    return Sizes(html, text, captures, pages, pairs, links, shards, max(len(packs), 1), classes)


def seconds(cost: Cost, cores: int, on_spark: bool) -> float:
    """The time once the engine has started."""
    total = STEP_SECONDS + cost.seconds / min(cores, cost.cores)
    return total + SPARK_STEP_SECONDS + cost.queries * SPARK_QUERY_SECONDS if on_spark else total
