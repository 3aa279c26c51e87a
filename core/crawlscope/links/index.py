"""The reference index."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawlscope import tables, urls
from crawlscope.engines.local import side_by_side
from crawlscope.links.reading import read_partition
from crawlscope.results import Table, part
from crawlscope.settings import DATE, Settings
from crawlscope.steps import Cost, Sizes, Step, Task, Work
from crawlscope.store import as_of
from crawlscope.store.snapshot import Pack, Snapshot
from crawlscope.text.extraction import Extraction

MAX_REDIRECTS = 10
LOOKUP_ROWS = 2_048
RANGE_EDGES = 4_000_000
_ADDRESSES = pa.schema({"url": pa.string(), "page": pa.string(), "n": pa.int64(), "as_target": pa.int64()})


@dataclass(frozen=True)
class LinkIndex(Step):
    """Nodes are numbered in the order of their shown URLs, so edges sorted by number are sorted as strings.

    `keys` is sorted by page, and `edges` by target and source. `aliases` are other addresses that lead to a page.
    """

    name = "links"
    title = "Reference index"
    version = 2
    reads = (Extraction,)
    uses = DATE
    fixes = (("text", "main"),)
    libraries = ("ada-url",)
    facet = "links"
    requires = "linking"
    is_usual = True

    nodes: int
    targets: int
    invalid_targets: int
    links: int

    nodes_table = Table(url="string", page="string")
    keys_table = Table(page="string", node="int32")
    edges_table = Table(target="int32", source="int32", anchor="string")
    aliases_table = Table(page="string", node="int32", how="string")

    @classmethod
    def cost(cls, sizes: Sizes, settings: Settings) -> Cost:
        return Cost(sizes.links + 2 * sizes.captures, sizes.packs, megabytes=80 * sizes.links, queries=1)

    @classmethod
    def build(cls, work: Work) -> "LinkIndex":
        snapshot, tasks = work.snapshot, list[tuple[Path | Pack, list[Path]]]()
        if html := [pack for pack in snapshot.packs if pack.kind == "html"]:
            stored = as_of.files_with_contents(snapshot, work.scratch)
            live = work.query("html", as_of.live_html(snapshot, work.window), **stored)
            tasks += [(pack, live) for pack in html]
        if lists := [
            path for one in snapshot.imports if one.listed_links or not one.packs for path in one.capture_files
        ]:
            live = work.query("lists", as_of.live_lists(snapshot, work.window), **as_of.files(snapshot))
            tasks += [(path, live) for path in lists]
        placed = [(*task, work.scratch / f"partition-{number}") for number, task in enumerate(tasks)]
        partitions = [folder for folder in work.map(read_partition, placed, holds_gil=bool(html)) if folder]
        ranges, index = work.call(_number, partitions, snapshot, work.window)
        return replace(index, links=sum(work.map(_sort_range, list(enumerate(ranges)))))


def _alternates(snapshot: Snapshot) -> pa.Table:
    if not snapshot.has_alternates:
        return pa.schema(dict.fromkeys(("alternate", "page", "url"), pa.string())).empty_table()
    return tables.select(f"from {as_of.alternates(snapshot)}", **as_of.files(snapshot))


def _without_alternates(addresses: pa.Table, alternates: pa.Table) -> pa.Table:
    """A link to a saved page's other address is a link to that page."""
    if not len(alternates):
        return addresses
    meant = alternates.take(pc.index_in(addresses["page"], alternates["alternate"]))
    return pa.table(
        {name: pc.coalesce(meant[name], addresses[name]) for name in ("url", "page")} | {"n": addresses["n"]}
    )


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


def _number(
    task: Task, partitions: list[Path], snapshot: Snapshot, window: as_of.Window
) -> tuple[list[Path], LinkIndex]:
    """Write the nodes, and deal the edges out, a partition at a time, into ranges of targets with equally many."""
    addresses = [tables.read(part(folder, "addresses")) for folder in partitions] or [_ADDRESSES.empty_table()]
    alternates = _alternates(snapshot)
    nodes, numbers = _nodes(_without_alternates(pa.concat_tables(addresses), alternates))
    as_target = np.bincount(numbers + 1, pa.concat_tables(addresses)["as_target"].to_numpy(), len(nodes) + 1)
    range_of = np.unique((np.cumsum(as_target[1:]) - as_target[1:]) // RANGE_EDGES, return_inverse=True)[1]
    paths = [part(task.scratch, "ranges", number) for number in range(range_of.max(initial=0) + 1)]

    def write_nodes() -> None:
        options = {"row_group_size": LOOKUP_ROWS, "write_statistics": False}
        tables.write(nodes, LinkIndex.nodes_table.part(task.out), **options)
        keys = pa.table({"page": nodes["page"], "node": np.arange(len(nodes), dtype=np.int32)})
        of_alternates = pa.table(
            {"page": alternates["alternate"], "node": pc.index_in(alternates["page"], nodes["page"])}
        ).drop_null()
        keys = pa.concat_tables([keys, of_alternates]).sort_by("page")
        tables.write(keys, LinkIndex.keys_table.part(task.out), **options)
        tables.write(_aliases(keys, snapshot, window), LinkIndex.aliases_table.part(task.out), **options)

    def deal_edges() -> None:
        with ExitStack() as stack:
            files = [stack.enter_context(tables.replacing(path)) for path in paths]
            writers = [
                stack.enter_context(
                    pq.ParquetWriter(file, LinkIndex.edges_table.schema, use_dictionary=False, **tables.QUICK)
                )
                for file in files
            ]
            mappings = np.split(numbers, np.cumsum([len(one) for one in addresses])[:-1])
            for folder, mapping in zip(partitions, mappings, strict=False):
                task.progress.check()
                edges = tables.read(part(folder, "edges"))
                targets, sources = (mapping[edges[name].to_numpy()] for name in ("target", "source"))
                edges, goes_to = (
                    pa.table([targets, sources, edges["anchor"]], LinkIndex.edges_table.schema),
                    np.append(range_of, -1)[targets],
                )
                for number, writer in enumerate(writers):
                    writer.write_table(edges if (goes_to == number).all() else edges.filter(goes_to == number))

    side_by_side(write_nodes, deal_edges)
    return paths, LinkIndex(
        task.out,
        nodes=len(nodes),
        targets=int(np.count_nonzero(as_target[1:])),
        invalid_targets=int(as_target[0]),
        links=0,
    )


def _sort_range(task: Task, number: int, path: Path) -> int:
    """A page's links to one target become one edge, with the first anchor text that any of them has."""
    edges = tables.read(path)
    pairs = edges["target"].to_numpy().astype(np.int64) << 32 | edges["source"].to_numpy()
    anchored = np.flatnonzero(edges["anchor"].is_valid().to_numpy())
    ordered = np.sort(pairs)
    distinct = ordered[np.diff(ordered, prepend=-1) != 0]
    rows = np.full(len(distinct), -1)
    rows[np.searchsorted(distinct, pairs[anchored[::-1]])] = anchored[::-1]
    columns = [
        (distinct >> 32).astype(np.int32),
        distinct.astype(np.int32),
        edges["anchor"].take(pa.array(rows, mask=rows < 0)),
    ]
    tables.write(
        pa.table(columns, LinkIndex.edges_table.schema),
        LinkIndex.edges_table.part(task.out, number),
        row_group_size=4 * LOOKUP_ROWS,
        write_statistics=["target"],
    )
    return len(distinct)


def _aliases(keys: pa.Table, snapshot: Snapshot, window: as_of.Window) -> pa.Table:
    """Nodes that redirect, or differ from a page only by `index.html` or tracking parameters, under that page."""
    moved = tables.select(
        f"""select page, location from (
                select page, kind, location from {as_of.standing(snapshot)}
                where kind in ('redirect', 'html', 'text', 'gone') and {window.until}
                  and page in (select page from {{captures}} where kind = 'redirect')
                qualify row_number() over (partition by page order by {as_of.NEWNESS} desc, kind, location) = 1
            ) where kind = 'redirect'""",
        **as_of.files(snapshot),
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
    return pa.Table.from_pylist(rows, LinkIndex.aliases_table.schema).sort_by("page")
