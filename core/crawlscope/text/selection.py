"""The selection: which pages every model sees, with copies merged into examples and examples cut into shards."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from crawlscope import tables
from crawlscope.engines.local import in_threads, side_by_side
from crawlscope.engines.work import Job, Summary, Work
from crawlscope.errors import MissingDataError
from crawlscope.results import Result, part
from crawlscope.store import labels
from crawlscope.text import copies, recounting
from crawlscope.text.counting import Counted
from crawlscope.text.tokeniser import terms_of

SHARD_PAIRS = 24_000_000
FEW_SITES = 50
DOMINANT_SITES, DOMINANT_SHARE = 5, 0.8


def stable_hashes(names: pa.Array | pa.ChunkedArray, seed: int = 0) -> np.ndarray:
    """A number for each name that depends on nothing else in the corpus."""
    return np.array([xxhash.xxh3_64_intdigest(name, seed) for name in names.cast(pa.binary()).to_pylist()], np.uint64)


def under(page_labels: pa.Table, chosen: tuple[str, ...]) -> pa.ChunkedArray:
    """For rows with a `label`, whether it is one of those chosen or lies below one."""
    names = [name for name in pc.unique(page_labels["label"]).to_pylist() if labels.is_under(name, chosen)]
    return pc.is_in(page_labels["label"], pa.array(names, pa.string()))


def build(work: Work) -> Summary:
    matches = None
    if work.settings.search:
        parts = enumerate(recounting.all_counted(work.inputs))
        matches = work.map(_search_pack, [(counted, part(work.scratch, "matches", n)) for n, counted in parts])
    return work.call(_select, matches)


def _search_pack(job: Job, counted: Counted, out: Path) -> Path:
    words = pa.array(terms_of(job.settings.search, job.settings.stem), pa.string())
    found = np.diff(counted.load().over(words).ends) == max(len(words), 1)
    tables.write(tables.read(counted.facts, ["content"]).filter(found), out)
    return out


def _filtered(job: Job, texts: pa.Table, matches: list[Path] | None, left_out: dict[str, int]) -> pa.Table:
    settings, inputs = job.settings, job.inputs
    pages = recounting.with_ids(inputs["pages"].table("pages", ["page", "site", "content"]), inputs["recounts"])

    def keep(reason: str, column: str, wanted: pa.ChunkedArray) -> None:
        nonlocal pages
        before, pages = len(pages), pages.filter(pc.is_in(pages[column], wanted))
        if len(pages) < before:
            left_out[reason] = before - len(pages)

    keep("no terms", "counted", texts["content"].filter(pc.greater(texts["n_terms"], 0)))
    if settings.language:
        found = inputs["languages"].table("languages", ["content", "language"])
        codes = pa.array([code.lower() for code in settings.language])
        keep("another language", "content", found["content"].filter(pc.is_in(found["language"], codes)))
    if settings.only_label:
        page_labels = inputs["labels"].table("labels")
        keep("another label", "page", page_labels["page"].filter(under(page_labels, settings.only_label)))
    if matches is not None:
        keep("not matching the search", "counted", tables.read(matches)["content"])
    if settings.accepted:
        accepted = tables.select(
            "select page from {members} join {scores} using (example) where predicted = 1",
            members=inputs["scored"].files("members"),
            scores=inputs["classifier"].files("scores"),
        )
        keep("not accepted by the classifier", "page", accepted["page"])
    if settings.sample < 1:
        keep("outside the sample", "page", _stratified(pages, inputs["labels"], settings.sample))
    return pages


def _stratified(pages: pa.Table, page_labels: Result, share: float) -> pa.ChunkedArray:
    """Of each label's pages, the share with the lowest hashes. New pages move only that cut, not the order."""
    return tables.select(
        """select page from {pages} left join (select page, min(label) as label from {labels} group by page)
            using (page)
           qualify row_number() over (partition by label order by draw) <= ceil(? * count(*) over (partition by
               label))""",
        [share],
        pages=pa.table({"page": pages["page"], "draw": stable_hashes(pages["page"])}),
        labels=page_labels.files("labels"),
    )["page"]


def _owners(job: Job, rows: np.ndarray, texts: pa.Table) -> np.ndarray:
    """For each page, the page that stands for it. `rows` gives each page's row in `texts`."""
    if job.settings.copies == "keep":
        return np.arange(len(rows))
    owners = copies.exact_owners(texts["hash"].to_numpy()[rows])
    if job.settings.copies == "near":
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


def _select(job: Job, matches: list[Path] | None) -> Summary:
    left_out: dict[str, int] = {}
    texts = tables.read([counted.facts for counted in recounting.all_counted(job.inputs)])
    pages = _filtered(job, texts, matches, left_out)
    if not len(pages):
        reasons = (
            "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items()) or "none was live at that date"
        )
        raise MissingDataError(f"No page with text is selected ({reasons}). Loosen the selection or the date.")
    rows = pc.index_in(pages["counted"], texts["content"]).to_numpy()
    by_site = pc.sort_indices(pages["site"]).to_numpy()  # Stable, so pages stay in order within a site.
    unit, why = _unit(job.settings.unit, pages["site"])
    names = pages["page"] if unit == "page" else pc.coalesce(pages["site"], pages["page"])
    found, hashes = side_by_side(lambda: _owners(job, rows[by_site], texts), lambda: stable_hashes(names))
    owners = np.empty(len(pages), np.int64)
    owners[by_site] = by_site[found]
    standing = np.flatnonzero(owners == np.arange(len(pages)))

    # Examples go in the order of their unit's hash, which keeps a site together and makes each shard a fair sample.
    standing = standing[np.argsort(hashes[standing], kind="stable")]
    hashes = hashes[standing]
    pairs = np.cumsum(texts["n_terms"].to_numpy()[rows[standing]])
    n_shards = min(job.settings.shards or -(-int(pairs[-1]) // SHARD_PAIRS), len(standing))
    bounds = np.unique([0, *np.searchsorted(pairs, pairs[-1] * np.arange(1, n_shards) / n_shards), len(standing)])
    examples = pages.take(standing).add_column(0, "example", pa.array(np.arange(len(standing), dtype=np.int32)))
    units = np.cumsum(np.concatenate([[0], hashes[1:] != hashes[:-1]]), dtype=np.int32)
    examples = examples.append_column("unit", pa.array(units)).append_column("draw", pa.array(hashes.view(np.int64)))
    numbers = np.empty(len(pages), np.int32)
    numbers[standing] = np.arange(len(standing))
    files = [(examples[bounds[n] : bounds[n + 1]], part(job.out, "examples", n)) for n in range(len(bounds) - 1)]
    members = pa.table({"page": pages["page"], "example": numbers[owners]})
    in_threads(partial(tables.write, **tables.QUICK), [*files, (members, part(job.out, "members"))])
    return {
        "pages": len(pages),
        "examples": len(standing),
        "units": int(units[-1]) + 1,
        "unit": unit,
        "unit_reason": why,
        "pairs": int(pairs[-1]),
        "bounds": bounds.tolist(),
        "left_out": left_out,
    }
