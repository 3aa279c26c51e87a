"""The cost model: what a step should take on each engine, from the size of its input and its settings.

The rates are seconds on one core of the machine that docs/performance.md names; `bench/` checks them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from crawlscope.models.passes import default_passes
from crawlscope.runs.graph import Node
from crawlscope.settings import Settings

SPARK_START_SECONDS = 12.0  # With the first job, which is slow.
SPARK_MAP_SECONDS = 0.08
SPARK_QUERY_SECONDS = 0.65
SPARK_QUERY_SLOWDOWN = 6.0  # Spark SQL against DuckDB, core for core.
_PAIRS_PER_TEXT_BYTE, _PAIRS_PER_HTML_BYTE, _HTML_BYTES_PER_LINK = 0.05, 0.015, 500
_SHARD_PAIRS, _RELOAD_SECONDS = 24e6, 0.005


@dataclass(frozen=True)
class Sizes:
    """In millions. `html` and `text` are the bytes of packs still to do; `pairs` are (page, term) pairs."""

    html: float
    text: float
    captures: float
    pages: float
    pairs: float
    terms: float
    links: float
    parts: int  # Packs still to do, or shards.
    classes: int


@dataclass(frozen=True)
class Cost:
    """Seconds of one core: `serial` in one task, `spread` over the parts, and `sql` in queries."""

    serial: float = 0.0
    spread: float = 0.0
    sql: float = 0.0
    maps: int = 1
    queries: int = 0
    megabytes: float = 0.0  # What the largest task holds.


def _upstream(node: Node) -> dict[str, Node]:
    return {one.step.name: one for one in node.walk(set())}


def sizes_of(node: Node) -> Sizes:
    """Measured where an earlier result is cached, and otherwise guessed from the stored bytes."""
    upstream = _upstream(node)
    imports = {one.id: one for earlier in upstream.values() for one in earlier.snapshot.imports}.values()
    all_packs = {pack.id: pack for one in imports for pack in one.packs}.values()
    packs = node.missing_packs() if node.step.pack_kinds else all_packs
    html, text = (sum(pack.n_bytes for pack in packs if pack.kind == kind) / 1e6 for kind in ("html", "text"))
    known = {
        name: result.summary
        for name in ("selection", "totals", "links", "classes")
        if name in upstream and (result := upstream[name].cached())
    }
    share = node.settings.sample if "selection" in upstream else 1
    pairs = share * (text * _PAIRS_PER_TEXT_BYTE + html * _PAIRS_PER_HTML_BYTE)
    pages = share * sum(one.pages for one in imports) / 1e6
    if "selection" in known:
        pairs, pages = known["selection"]["pairs"] / 1e6, known["selection"]["examples"] / 1e6
    links = sum(one.listed_links for one in imports) / 1e6 + html / _HTML_BYTES_PER_LINK
    links = known["links"]["links"] / 1e6 if "links" in known else links
    terms = known["totals"]["terms"] / 1e6 if "totals" in known else 0.08 * pairs**0.7
    by_pack = node.step.pack_kinds or node.step.name == "links"
    parts = len(packs) if by_pack else node.settings.shards or math.ceil(pairs * 1e6 / _SHARD_PAIRS)
    classes = len(known["classes"]["names"]) if "classes" in known else 2 if node.settings.positive else 12
    return Sizes(
        html, text, sum(one.captures for one in imports) / 1e6, pages, pairs, terms, links, max(parts, 1), classes
    )


def _forest(z: Sizes, s: Settings) -> Cost:
    share = s.tree_sample * (0.35 if s.balance else 1) / z.parts
    per_tree = (
        (z.pairs * share) ** 1.35 * (0.0025 if z.classes == 2 else 0.004) * (min(1, s.depth / 150) if s.depth else 1)
    )
    nodes = s.trees * min(z.pages * share * 1.2, 2.0 ** min(s.depth or 60, 60) / 1e6)
    return Cost(
        0.02,
        z.pairs * 0.03 + s.trees * (per_tree + z.pages * min(0.8, 6 * z.pages)),
        maps=2,
        megabytes=30 * z.pairs / z.parts + 36 * nodes,
    )


def _topics(z: Sizes, s: Settings) -> Cost:
    width = 8 * math.ceil(s.topics / 8)
    passes = s.passes or default_passes(int(z.pages * 1e6 / z.parts))
    megabytes = (30 * z.pairs + 16 * z.pages * width) / z.parts + 32 * s.topic_terms * width / 1e6
    spread = z.pairs * 0.6 * (passes + 15) * (0.01 + 0.00027 * width)
    return Cost(0.06 + 0.03 * z.pairs, spread, maps=1 if z.parts == 1 else 6, megabytes=megabytes)


def _linear(z: Sizes, s: Settings) -> Cost:
    n_models = 1 if z.classes == 2 else z.classes
    return Cost(0.1, z.pairs / z.parts * (0.1 + 0.15 * n_models) + 0.03 * z.pairs, megabytes=60 * z.pairs / z.parts)


def _by_page(rate: float) -> Callable[[Sizes, Settings], Cost]:
    return lambda z, s: Cost(0.02 + rate * z.pages, megabytes=600 * z.pages)


_COSTS: dict[str, Callable[[Sizes, Settings], Cost]] = {
    "extract": lambda z, s: Cost(0.08, 0.026 * z.html),
    "languages": lambda z, s: Cost(0.08, 0.022 * z.text + 0.007 * z.html),
    "counts": lambda z, s: Cost(0.02, 0.011 * z.text + 0.005 * z.html),
    "pages": lambda z, s: Cost(0.015, 1.0 * z.captures, 5 * z.captures, queries=1),
    "templates": lambda z, s: Cost(0.02, sql=0.002 * z.html, maps=2 * (z.html > 0), queries=z.html > 0),
    "recounts": lambda z, s: Cost(0.02 + 0.2 * z.pages, 0.005 * z.html, maps=2),
    "labels": lambda z, s: Cost(0.02 + 0.5 * z.captures),
    "catalog": _by_page(3.5),
    "selection": _by_page(2.3),
    "bag": lambda z, s: Cost(0.01, (0.055 if z.parts == 1 else 0.12) * z.pairs, megabytes=30 * z.pairs / z.parts),
    "totals": lambda z, s: Cost(0.02, 0.016 * z.pairs),
    "stop_terms": lambda z, s: Cost(0.01, 0.007 * z.pairs),
    "vocabulary": lambda z, s: Cost(0.012 + 0.1 * z.terms + 0.001 * z.pairs),
    "word_index": lambda z, s: Cost(0.02, 0.08 * z.pairs + 11 * z.terms, megabytes=40 * z.pairs / z.parts),
    "classes": _by_page(0.6),
    "features": lambda z, s: Cost(0.015 + 0.011 * z.pairs),
    "training": lambda z, s: Cost(0.015 + 0.005 * z.pairs),
    "forest": _forest,
    "linear": _linear,
    "classifier": _by_page(1.8),
    "topics": _topics,
    "topic_quality": _topics,
    "topic_map": lambda z, s: Cost(0.01 + s.topics * s.topic_terms * 1.2e-7),
    "topic_profile": lambda z, s: Cost(0.02 + z.pages * s.topics * 0.05),
    "clusters": lambda z, s: Cost(0.03 + min(z.pages, 0.02) * s.clusters * s.topics * 0.015, z.pages * 0.3, maps=2),
    "topic_history": lambda z, s: Cost(0.1 + 6 * z.captures, z.pairs * 0.15, maps=2),
    "sweep": lambda z, s: Cost(0.01, maps=0),
    "links": lambda z, s: Cost(
        0.03 + 0.3 * z.links,
        0.6 * z.links + 0.012 * z.html,
        1.8 * z.captures,
        maps=3,
        queries=1,
        megabytes=80 * z.links,
    ),
    "ranks": lambda z, s: Cost(0.02 + 1.2 * z.links, sql=0.1 * z.links, queries=1, megabytes=80 * z.links),
    "changes": lambda z, s: Cost(0.08 + z.pages, sql=z.links, queries=1),
}
_ONE_THREAD_A_PART = ("extract", "languages", "counts", "links", "pages", "stop_terms")


def cost_of(node: Node, sizes: Sizes) -> Cost:
    return _COSTS[node.step.name](sizes, node.settings)


def seconds(node: Node, sizes: Sizes, cores: int, on_spark: bool) -> float:
    """The time on warm cores. Kernels spread one part over threads; plain Python gives each part one core."""
    cost = cost_of(node, sizes)
    useful = min(cores, sizes.parts if node.step.name in _ONE_THREAD_A_PART else sizes.parts * 8)
    total = cost.serial + cost.spread / useful + cost.sql / cores * (SPARK_QUERY_SLOWDOWN if on_spark else 1)
    total += _RELOAD_SECONDS * sizes.pairs * (sizes.parts > 1 and "bag" in node.inputs)  # One shard stays in memory.
    return total + on_spark * (cost.maps * SPARK_MAP_SECONDS + cost.queries * SPARK_QUERY_SECONDS)
