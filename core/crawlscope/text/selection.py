"""The selection: which pages every model sees, with copies merged into examples and examples cut into shards."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from crawlscope import tables
from crawlscope.engines.local import in_threads, side_by_side
from crawlscope.errors import InputError, MissingDataError
from crawlscope.results import Table, part
from crawlscope.settings import Settings
from crawlscope.steps import Input, Inputs, Step, Task, Work
from crawlscope.store import labels
from crawlscope.text import copies, recounting
from crawlscope.text.counting import Counted, PackCounts
from crawlscope.text.labels import PageLabels
from crawlscope.text.languages import Languages
from crawlscope.text.pages import LivePages
from crawlscope.text.recounting import Recounts
from crawlscope.text.tokeniser import terms_of

SHARD_PAIRS = 24_000_000
UNFILTERED = (("accepted", False),)  # A classifier learns from the pages that it has not filtered.
FEW_SITES = 50
DOMINANT_SITES, DOMINANT_SHARE = 5, 0.8


@dataclass(frozen=True)
class Selection(Step):
    """`members` gives each selected page its example. `bounds` are where each shard of examples starts and ends."""

    name = "selection"
    title = "Selection"
    uses = ("language", "only_label", "search", "accepted", "sample", "copies", "unit", "shards", "stem")

    pages: int
    examples: int
    units: int
    unit: str  # What is counted and held out together: a site or a page.
    unit_reason: str
    pairs: int
    bounds: list[int]
    left_out: dict[str, int]

    examples_table = Table(
        example="int32", page="string", site="string", content="int64", counted="int64", unit="int32", draw="int64"
    )
    members_table = Table(page="string", example="int32")

    @classmethod
    def inputs(cls, settings: Settings) -> Inputs:
        found: Inputs = [LivePages, PackCounts, Recounts]
        if settings.language:
            found.append(Languages)
        if settings.only_label or settings.sample < 1:
            found.append(PageLabels)
        if settings.accepted:
            if not settings.positive:
                raise InputError("To keep only accepted pages, choose a positive label for the classifier.")
            found += [
                Input("classifier"),
                Input(Selection, "scored", dict(UNFILTERED)),
            ]  # By name, as it reads this step.
        return found

    @classmethod
    def build(cls, work: Work) -> "Selection":
        matches = None
        if work.settings.search:
            parts = enumerate(recounting.all_counted(work[Recounts], work[PackCounts]))
            matches = work.map(_search_pack, [(counted, part(work.scratch, "matches", n)) for n, counted in parts])
        return work.call(_select, matches)


def stable_hashes(names: pa.Array | pa.ChunkedArray, seed: int = 0) -> np.ndarray:
    """A number for each name that depends on nothing else in the corpus."""
    return np.array([xxhash.xxh3_64_intdigest(name, seed) for name in names.cast(pa.binary()).to_pylist()], np.uint64)


def under(page_labels: pa.Table, chosen: tuple[str, ...]) -> pa.ChunkedArray:
    """For rows with a `label`, whether it is one of those chosen or lies below one."""
    names = [name for name in pc.unique(page_labels["label"]).to_pylist() if labels.is_under(name, chosen)]
    return pc.is_in(page_labels["label"], pa.array(names, pa.string()))


def _search_pack(task: Task, counted: Counted, out: Path) -> Path:
    words = pa.array(terms_of(task.settings.search or "", task.settings.stem), pa.string())
    found = np.diff(counted.load().over(words).ends) == max(len(words), 1)
    tables.write(tables.read(counted.facts, ["content"]).filter(found), out)
    return out


def _filtered(task: Task, texts: pa.Table, matches: list[Path] | None, left_out: dict[str, int]) -> pa.Table:
    settings = task.settings
    pages = recounting.with_ids(task[LivePages].pages_table.read(["page", "site", "content"]), task[Recounts])

    def keep(reason: str, column: str, wanted: pa.ChunkedArray) -> None:
        nonlocal pages
        before, pages = len(pages), pages.filter(pc.is_in(pages[column], wanted))
        if len(pages) < before:
            left_out[reason] = before - len(pages)

    keep("no terms", "counted", texts["content"].filter(pc.greater(texts["n_terms"], 0)))
    if settings.language:
        found = task[Languages].languages_table.read(["content", "language"])
        codes = pa.array([code.lower() for code in settings.language])
        keep("another language", "content", found["content"].filter(pc.is_in(found["language"], codes)))
    if settings.only_label:
        page_labels = task[PageLabels].labels_table.read()
        keep("another label", "page", page_labels["page"].filter(under(page_labels, settings.only_label)))
    if matches is not None:
        keep("not matching the search", "counted", tables.read(matches)["content"])
    if scored := task.get(Selection, "scored"):
        accepted = tables.select(
            "select page from {members} join {scores} using (example) where predicted = 1",
            members=scored.members_table.files,
            scores=task.inputs["classifier"].table("scores", ["example", "predicted"]),
        )
        keep("not accepted by the classifier", "page", accepted["page"])
    if settings.sample < 1:
        keep("outside the sample", "page", _stratified(pages, task[PageLabels], settings.sample))
    return pages


def _stratified(pages: pa.Table, page_labels: PageLabels, share: float) -> pa.ChunkedArray:
    """Of each label's pages, the share with the lowest hashes. New pages move only that cut, not the order."""
    return tables.select(
        """select page from {pages} left join (select page, min(label) as label from {labels} group by page)
            using (page)
           qualify row_number() over (partition by label order by draw) <= ceil(? * count(*) over (partition by
               label))""",
        [share],
        pages=pa.table({"page": pages["page"], "draw": stable_hashes(pages["page"])}),
        labels=page_labels.labels_table.files,
    )["page"]


def _owners(task: Task, rows: np.ndarray, texts: pa.Table) -> np.ndarray:
    """For each page, the page that stands for it. `rows` gives each page's row in `texts`."""
    if task.settings.copies == "keep":
        return np.arange(len(rows))
    owners = copies.exact_owners(texts["hash"].to_numpy()[rows])
    if task.settings.copies == "near":
        distinct = np.flatnonzero(owners == np.arange(len(rows)))
        signatures = texts["signature"].take(rows[distinct]).combine_chunks()
        bins = np.frombuffer(signatures.buffers()[1], np.uint16, len(distinct) * signatures.type.byte_width // 2)
        near = distinct[copies.near_owners(bins.reshape(len(distinct), -1).copy())]
        owners = near[np.searchsorted(distinct, owners)]
    return owners


def _unit(chosen: str, sites: pa.ChunkedArray) -> tuple[str, str]:
    """Whether sites or pages are counted, and why if it is pages."""
    if chosen != "auto":
        return chosen, "as set"
    sizes = np.sort(pc.value_counts(sites.fill_null("")).field("counts").to_numpy())
    if len(sizes) < FEW_SITES:
        return "page", f"the corpus has under {FEW_SITES} sites"
    if sizes[-DOMINANT_SITES:].sum() > DOMINANT_SHARE * len(sites):
        return "page", f"the {DOMINANT_SITES} largest sites hold over {DOMINANT_SHARE:.0%} of the pages"
    return "site", ""


def _select(task: Task, matches: list[Path] | None) -> Selection:
    left_out: dict[str, int] = {}
    texts = tables.read([counted.facts for counted in recounting.all_counted(task[Recounts], task[PackCounts])])
    pages = _filtered(task, texts, matches, left_out)
    if not len(pages):
        reasons = (
            "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items()) or "none was live at that date"
        )
        raise MissingDataError(f"No page with text is selected ({reasons}). Loosen the selection or the date.")
    rows = pc.index_in(pages["counted"], texts["content"]).to_numpy()
    by_site = pc.sort_indices(pages["site"]).to_numpy()  # Stable, so pages stay in order within a site.
    unit, why = _unit(task.settings.unit, pages["site"])
    names = pages["page"] if unit == "page" else pc.coalesce(pages["site"], pages["page"])
    found, hashes = side_by_side(lambda: _owners(task, rows[by_site], texts), lambda: stable_hashes(names))
    owners = np.empty(len(pages), np.int64)
    owners[by_site] = by_site[found]
    standing = np.flatnonzero(owners == np.arange(len(pages)))

    # Examples go in the order of their unit's hash, which keeps a site together and makes each shard a fair sample.
    standing = standing[np.argsort(hashes[standing], kind="stable")]
    hashes = hashes[standing]
    pairs = np.cumsum(texts["n_terms"].to_numpy()[rows[standing]])
    n_shards = min(task.settings.shards or -(-int(pairs[-1]) // SHARD_PAIRS), len(standing))
    bounds = np.unique([0, *np.searchsorted(pairs, pairs[-1] * np.arange(1, n_shards) / n_shards), len(standing)])
    examples = pages.take(standing).add_column(0, "example", pa.array(np.arange(len(standing), dtype=np.int32)))
    units = np.cumsum(np.concatenate([[0], hashes[1:] != hashes[:-1]]), dtype=np.int32)
    examples = examples.append_column("unit", pa.array(units)).append_column("draw", pa.array(hashes.view(np.int64)))
    numbers = np.empty(len(pages), np.int32)
    numbers[standing] = np.arange(len(standing))
    files = [
        (examples[bounds[n] : bounds[n + 1]], Selection.examples_table.part(task.out, n))
        for n in range(len(bounds) - 1)
    ]
    members = pa.table({"page": pages["page"], "example": numbers[owners]})
    in_threads(partial(tables.write, **tables.QUICK), [*files, (members, Selection.members_table.part(task.out))])
    return Selection(
        task.out,
        pages=len(pages),
        examples=len(standing),
        units=int(units[-1]) + 1,
        unit=unit,
        unit_reason=why,
        pairs=int(pairs[-1]),
        bounds=bounds.tolist(),
        left_out=left_out,
    )
