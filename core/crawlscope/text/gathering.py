"""Gathering the term counts of examples from the packs that hold them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.engines.local import in_threads
from crawlscope.engines.work import Job, Work
from crawlscope.results import part
from crawlscope.text.matrix import Piece, TermCounts, combine

MOST_READERS = 3  # Up to here, it is quicker for every shard to read all packs than to have them dealt out.


def sources(work: Work, shards: list[Path]) -> list[list[Path]]:
    """For each file of examples, the folders to gather its rows from."""
    packs = list(work.inputs["counts"].packs.values())
    if len(shards) <= MOST_READERS:
        return [packs] * len(shards)
    groups = [group for start in range(len(shards)) if (group := packs[start :: len(shards)])]
    dealt = work.map(_deal, [(group, shards, work.scratch / f"dealt-{n}") for n, group in enumerate(groups)])
    return [list(folders) for folders in zip(*dealt, strict=True)]


def _contents(folder: Path) -> np.ndarray:
    return tables.read_arrays(part(folder, "texts"), "content")[0]


def _deal(job: Job, folders: list[Path], shards: list[Path], out: Path) -> list[Path]:
    contents = np.concatenate([_contents(folder) for folder in folders])
    whole = _gather(folders, contents)
    for number, shard in enumerate(shards):
        job.progress.check()
        found = pc.index_in(tables.read(shard, ["content"])["content"], pa.array(contents)).drop_null()
        rows = np.unique(found.to_numpy())
        whole.excerpt(rows).save(out / str(number))
        tables.write_numbers({"content": contents[rows]}, part(out / str(number), "texts"))
    return [out / str(number) for number in range(len(shards))]


def _gather(folders: list[Path], wanted: np.ndarray) -> TermCounts:
    order = np.argsort(wanted, kind="stable")
    ascending = wanted[order]

    def piece(folder: Path) -> Piece:
        contents = _contents(folder)
        first, last = np.searchsorted(ascending, [contents[0], contents[-1] + 1]) if len(contents) else (0, 0)
        rows = np.searchsorted(contents, ascending[first:last])
        is_here = contents[rows] == ascending[first:last]
        counts, rows, places = TermCounts.load(folder), rows[is_here], order[first:last][is_here]
        if 2 * len(rows) < len(counts):
            return counts.excerpt(rows), np.arange(len(rows)), places
        return counts, rows, places

    return combine(in_threads(piece, [(folder,) for folder in folders]))


def gather(folders: list[Path], shard: Path) -> TermCounts:
    """The counts of a file's examples, in its order."""
    return _gather(folders, tables.read_arrays(shard, "content")[0])
