"""Drawing seeds from a directory."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.sources.directory import Directory
from crawlscope.store import labels
from crawlscope.store.label_cells import tidy

NOT_SUBJECTS = ("Adult", "World", "Regional")


@dataclass(frozen=True)
class Drawn:
    """`seeds` has `url`, `labels` and `class`. `left_out` counts every other listing under a reason."""

    seeds: pa.Table
    left_out: dict[str, int]
    attribution: str


def _rows(directory: Directory) -> Iterator[tuple[str, str, str]]:
    with pq.ParquetFile(directory.listings_table.files[0]) as file:
        for batch in file.iter_batches(20_000):
            yield from zip(*batch.to_pydict().values(), strict=True)


def _stratum(label: str, options: CrawlOptions) -> tuple[str | None, str]:
    """A listing's class and the stratum in it, or None and why it is left out."""
    top = label.partition("/")[0].lower()
    if labels.is_under(label, options.exclude):
        return None, "in an excluded category"
    if not options.positive:
        return top, top
    for name, chosen in (("positive", options.positive), ("negative", options.negative)):
        if matches := [one for one in chosen if labels.is_under(label, [one])]:
            return name, matches[0]
    if options.negative or not label:
        return None, "in no chosen category"
    return (None, "in Adult, World or Regional") if labels.is_under(label, NOT_SUBJECTS) else ("negative", top)


def draw(directory: Directory, options: CrawlOptions) -> Drawn:
    """Each class takes from its strata in turn. Within one, the pages with the lowest seeded hashes are drawn."""
    for one in (*options.positive, *options.negative, *options.exclude):
        sql = "select 1 from {categories} where lower(category) = lower(?)"
        if not len(tables.select(sql, [tidy(one)], categories=directory.categories_table.files)):
            near = directory.categories(search=one.rpartition("/")[2], limit=8) or directory.categories(limit=20)
            raise InputError(
                f"The directory has no category {one!r}. It has: {', '.join(near['category'].to_pylist()) or 'none'}."
            )
    stratum_of = lru_cache(4_096)(lambda label: _stratum(label, options))
    positive_sites = set()
    if options.positive:
        positive_sites = {
            urls.site_of(page) for _, page, label in _rows(directory) if stratum_of(label)[0] == "positive"
        }
    left_out = Counter[str](directory.skipped)
    heaps: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)  # The highest hash is on top.
    kept: dict[tuple[str, str, str], tuple[str, list[str]]] = {}
    n_eligible = 0
    for url, page, label in _rows(directory):
        name, stratum = stratum_of(label)
        if name == "negative" and options.positive and urls.site_of(page) in positive_sites:
            name, stratum = None, "on a site with a positive listing"
        if name is None:
            left_out[stratum] += 1
            continue
        n_eligible += 1
        if (name, stratum, page) not in kept:
            heap, entry = heaps[name, stratum], (-xxhash.xxh3_64_intdigest(page.encode(), options.seed), page)
            if len(heap) >= options.seeds_per_class:
                if entry < heap[0]:
                    continue
                del kept[name, stratum, heapq.heappop(heap)[1]]
            heapq.heappush(heap, entry)
        kept.setdefault((name, stratum, page), (url, []))[1].extend([label] if label else [])
    rows = []
    for name, strata in itertools.groupby(sorted(heaps, reverse=True), lambda key: key[0]):
        queues = [[(*key, page) for _, page in sorted(heaps[key], reverse=True)] for key in strata]
        in_turn = {key[2]: kept[key] for turn in itertools.zip_longest(*queues) for key in turn if key}
        chosen = itertools.islice(in_turn.values(), options.seeds_per_class)
        rows += [{"url": url, "labels": sorted(set(found)), "class": name} for url, found in chosen]
    if not rows:
        raise InputError("No listing is left to draw seeds from. Choose other categories.")
    left_out["not drawn, or listed again"] = n_eligible - len(rows)
    schema = pa.schema({"url": pa.string(), "labels": pa.list_(pa.string()), "class": pa.string()})
    return Drawn(pa.Table.from_pylist(rows, schema), dict(left_out), directory.attribution)
