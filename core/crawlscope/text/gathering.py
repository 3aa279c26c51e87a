"""Gathering the term counts of examples from the packs that hold them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.steps import Task, Work
from crawlscope.text import recounting
from crawlscope.text.counting import Counted, PackCounts
from crawlscope.text.matrix import Piece, TermCounts, combine
from crawlscope.text.recounting import Recounts

MOST_READERS = 3  # Up to here, it is quicker for every shard to read all packs than to have them dealt out.


def sources(work: Work, shards: list[Path]) -> list[list[Counted]]:
    """For each file of examples, the parts to gather its rows from."""
    packs = recounting.all_counted(work[Recounts], work[PackCounts])
    if len(shards) <= MOST_READERS:
        return [packs] * len(shards)
    groups = [group for start in range(len(shards)) if (group := packs[start :: len(shards)])]
    dealt = work.map(_deal, [(group, shards, work.scratch / f"dealt-{n}") for n, group in enumerate(groups)])
    return [list(parts) for parts in zip(*dealt, strict=True)]


def _deal(task: Task, parts: list[Counted], shards: list[Path], out: Path) -> list[Counted]:
    ids = np.concatenate([counted.ids() for counted in parts])
    whole, dealt = _gather(parts, ids), [Counted(out, number) for number in range(len(shards))]
    for shard, counted in zip(shards, dealt, strict=True):
        task.progress.check()
        found = pc.index_in(tables.read(shard, ["counted"])["counted"], pa.array(ids)).drop_null()
        rows = np.unique(found.to_numpy())
        whole.excerpt(rows).save(counted.folder, counted.number)
        tables.write_numbers({"content": ids[rows]}, counted.facts)
    return dealt


def _gather(parts: list[Counted], wanted: np.ndarray) -> TermCounts:
    order = np.argsort(wanted, kind="stable")
    ascending = wanted[order]

    def piece(counted: Counted) -> Piece:
        ids = counted.ids()
        first, last = np.searchsorted(ascending, [ids[0], ids[-1] + 1]) if len(ids) else (0, 0)
        rows = np.searchsorted(ids, ascending[first:last])
        is_here = ids[rows] == ascending[first:last]
        counts, rows, places = counted.load(), rows[is_here], order[first:last][is_here]
        if 2 * len(rows) < len(counts):
            return counts.excerpt(rows), np.arange(len(rows)), places
        return counts, rows, places

    return combine(in_threads(piece, [(counted,) for counted in parts]))


def gather(parts: list[Counted], shard: Path) -> TermCounts:
    """The counts of a file's examples, in its order."""
    return _gather(parts, tables.read_arrays(shard, "counted")[0])
