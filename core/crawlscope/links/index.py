"""The reference index.

Nodes are numbered in the order of their shown URLs, so edges sorted by number are sorted as strings. Tables:
`nodes` (url, page), whose rows are the numbers; `keys` (page, node), by page; `edges` (target, source, anchor), by
target and source; and `aliases` (page, node, how), by page: other addresses whose referrers arrive at that page.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.engines.local import in_threads
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.links.reading import read_partition
from crawlscope.results import part
from crawlscope.store import as_of
from crawlscope.store.snapshot import Pack

MAX_REDIRECTS = 10
LOOKUP_ROWS = 4_096
_NO_ADDRESSES = pa.schema({"url": pa.string(), "page": pa.string(), "n": pa.int64()}).empty_table()
_NO_EDGES = pa.schema({"source": pa.int32(), "target": pa.int32(), "anchor": pa.string()}).empty_table()


def build(work: Work) -> Summary:
    snapshot = work.snapshot
    contents = as_of.content_files(snapshot, work.scratch)
    live = work.query(
        "scratch/live", as_of.live_link_captures(work.window), captures=snapshot.capture_files, contents=contents
    )
    sources: list[Path | Pack] = [pack for pack in snapshot.packs if pack.kind == "html"]
    has_html = bool(sources)
    sources += [path for one in snapshot.imports if one.listed_links or not one.packs for path in one.capture_files]
    tasks = [(source, live, work.scratch / f"partition-{number}") for number, source in enumerate(sources)]
    partitions = [folder for folder in work.map(read_partition, tasks, holds_gil=has_html) if folder]
    numbered, summary = work.call(_number, partitions, snapshot.capture_files, work.window)
    edges = work.query(
        "edges",
        "select target, source, max(anchor) as anchor from {edges} group by target, source order by target, source",
        edges=numbered,
    )
    return summary | {"links": tables.n_rows(edges)}


def _nodes(addresses: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """The pages in their commonest spellings, in order, and each address's node, or -1 if it is not valid."""
    spellings = addresses["url"].combine_chunks().dictionary_encode()
    of_address = spellings.indices.to_numpy()
    example = np.empty(len(spellings.dictionary), np.int64)
    example[of_address] = np.arange(len(of_address))
    order = pc.sort_indices(spellings.dictionary).to_numpy()
    mentions = np.bincount(of_address, addresses["n"].to_numpy(), len(example))[order]
    keys = addresses["page"].take(example[order]).combine_chunks().dictionary_encode()
    pages = keys.indices.fill_null(-1).to_numpy()
    by_preference = np.argsort(mentions[::-1], kind="stable")  # The last written wins: most mentions, then first.
    shown = np.empty(len(keys.dictionary) + 1, np.int64)
    shown[pages[::-1][by_preference]] = len(pages) - 1 - by_preference
    rows = np.sort(shown[:-1])
    node_of_page = np.full(len(shown), -1, np.int32)
    node_of_page[pages[rows]] = np.arange(len(rows))
    node_of_spelling = np.empty(len(order), np.int32)
    node_of_spelling[order] = node_of_page[pages]
    nodes = pa.table({"url": spellings.dictionary.take(order[rows]), "page": keys.dictionary.take(pages[rows])})
    return nodes, node_of_spelling[of_address]


def _number(job: Job, partitions: list[Path], captures: list[Path], window: as_of.Window) -> tuple[list[Path], Summary]:
    addresses = [tables.read(part(folder, "addresses")) for folder in partitions] or [_NO_ADDRESSES]
    nodes, numbers = _nodes(pa.concat_tables(addresses))
    is_target, written, n_invalid = np.zeros(len(nodes), bool), [], 0

    def write_nodes() -> None:
        options = {"row_group_size": LOOKUP_ROWS, "write_statistics": False}
        tables.write(nodes, part(job.out, "nodes"), **options)
        keys = pa.table({"page": nodes["page"], "node": np.arange(len(nodes), dtype=np.int32)}).sort_by("page")
        tables.write(keys, part(job.out, "keys"), **options)
        tables.write(_aliases(keys, captures, window), part(job.out, "aliases"), **options)

    def write_edges() -> None:
        nonlocal n_invalid
        for number, mapping in enumerate(np.split(numbers, np.cumsum([len(one) for one in addresses])[:-1])):
            job.progress.check()
            edges = tables.read(part(partitions[number], "edges")) if partitions else _NO_EDGES
            sources, targets = (mapping[edges[name].to_numpy()] for name in ("source", "target"))
            valid = targets >= 0
            is_target[targets[valid]] = True
            n_invalid += int((~valid).sum())
            edges = pa.table({"target": targets, "source": sources, "anchor": edges["anchor"]})
            written.append(part(job.out / "scratch", "numbered", number))
            tables.write(edges if valid.all() else edges.filter(valid), written[-1], row_group_size=1 << 17)

    in_threads(lambda task: task(), [(write_nodes,), (write_edges,)])
    return written, {"nodes": len(nodes), "targets": int(is_target.sum()), "invalid_targets": n_invalid}


def _aliases(keys: pa.Table, captures: list[Path], window: as_of.Window) -> pa.Table:
    """Nodes that redirect, or differ from a page only by `index.html` or tracking parameters, under that page."""
    moved = tables.select(
        f"""select page, location from (
                select page, kind, location from {{captures}}
                where kind in ('redirect', 'html', 'text', 'gone') and {window.until}
                  and page in (select page from {{captures}} where kind = 'redirect')
                qualify row_number() over (partition by page order by {as_of.NEWEST}, kind, location) = 1
            ) where kind = 'redirect'""",
        captures=captures,
    )
    redirects = dict(
        zip(moved["page"].to_pylist(), urls.page_keys(moved["location"].combine_chunks())[1].to_pylist(), strict=True)
    )
    candidates = pc.or_(pc.is_in(keys["page"], moved["page"]), pc.match_substring_regex(keys["page"], urls.NOT_PLAIN))
    rows = []
    for page, node in zip(*keys.filter(candidates).to_pydict().values(), strict=True):
        final = page
        for _ in range(MAX_REDIRECTS):
            final = redirects.get(final) or final
        if (plain := urls.plain_form(final)) != page:
            how = "redirect" if final != page else "tracking parameters" if "?" in page else "index file"
            rows.append({"page": plain, "node": node, "how": how})
    schema = pa.schema({"page": pa.string(), "node": pa.int32(), "how": pa.string()})
    return pa.Table.from_pylist(rows, schema).sort_by("page")
