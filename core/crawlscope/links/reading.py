"""Each live capture's links, with its addresses numbered within one partition."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.results import part
from crawlscope.steps import Task
from crawlscope.store.snapshot import Pack
from crawlscope.text.extraction import Extraction


def read_partition(task: Task, source: Path | Pack, live: list[Path], out: Path) -> Path | None:
    """For a capture file or a pack of HTML, write its `addresses` with their uses, and its `edges` between them."""
    sources, parents, targets, anchors = (
        _from_html(task, source, live) if isinstance(source, Pack) else _from_lists(source, live)
    )
    if not len(sources):
        return None
    encoded = pa.concat_arrays([sources, targets]).dictionary_encode()
    numbers = encoded.indices.to_numpy()
    shown, keys = urls.page_keys(encoded.dictionary)
    uses = {"n": np.bincount(numbers), "as_target": np.bincount(numbers[len(sources) :], minlength=len(shown))}
    tables.write_numbers({"url": shown, "page": keys} | uses, part(out, "addresses"))
    edges = pa.table({"source": numbers[parents], "target": numbers[len(sources) :], "anchor": anchors})
    tables.write_numbers(edges, part(out, "edges"))
    return out


Links = tuple[pa.Array, np.ndarray, pa.Array, pa.Array]  # Sources; and for each link its source's row, target, anchor.


def _from_lists(path: Path, live: list[Path]) -> Links:
    rows = tables.read(path, ["capture", "url", "links", "anchors"])
    is_live = pc.is_in(rows["capture"], tables.read(live)["capture"]).to_numpy()
    sources, links, anchors = (
        column.combine_chunks() for column in (rows if is_live.all() else rows.filter(is_live)).columns[1:]
    )
    parents, targets = pc.list_parent_indices(links).to_numpy(), links.flatten().fill_null("")
    has_anchor = anchors.is_valid().take(parents)
    flat = pc.replace_with_mask(pa.nulls(len(targets), pa.string()), has_anchor, anchors.flatten())
    return sources, parents, targets, flat


def _from_html(task: Task, pack: Pack, live: list[Path]) -> Links:
    wanted = tables.select(
        "select content, url from {live} where content between ? and ?", [pack.first, pack.last], live=live
    ).combine_chunks()
    extracted = tables.read(
        Extraction.extracted_table.part(task[Extraction].packs[pack.id]), ["content", "base", "hrefs", "anchors"]
    )
    _, declared, hrefs, anchors = (
        column.combine_chunks()
        for column in extracted.take(pc.index_in(wanted["content"], extracted["content"])).columns
    )
    addresses = map(urls.with_scheme, wanted["url"].to_pylist())
    bases = [
        (base and urls.resolve(own, base)) or own for own, base in zip(addresses, declared.to_pylist(), strict=True)
    ]
    parents, texts = pc.list_parent_indices(hrefs).to_numpy(), anchors.flatten()
    targets = urls.resolve_all(pa.array(bases, pa.string()), parents, hrefs.flatten())
    is_link = targets.is_valid().to_numpy(zero_copy_only=False)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    return wanted["url"].combine_chunks(), parents[is_link], targets.filter(is_link), texts.filter(is_link)
