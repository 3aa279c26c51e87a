"""Applying a classifier to a crawl, a batch at a time, and keeping the pages that it accepts."""

import gzip
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import urls
from crawlscope.errors import InputError
from crawlscope.explore import predictions
from crawlscope.explore.reader import Reader
from crawlscope.models.classifier import Classifier
from crawlscope.progress import Progress
from crawlscope.sources import files
from crawlscope.sources.client import Client
from crawlscope.sources.commoncrawl.index import cache_folder, choose_crawl
from crawlscope.sources.commoncrawl.options import Service
from crawlscope.sources.options import ImportOptions
from crawlscope.store.importing import add_import
from crawlscope.store.origins import Batch, Source
from crawlscope.store.skips import Skips
from crawlscope.store.workspace import Store
from crawlscope.tables import Row
from crawlscope.text.captures import texts_of
from crawlscope.text.tokeniser import tokenise

PREVIEW_ACCEPTED, PREVIEW_SCORED = 50, 20_000


@dataclass
class Sifted:
    """`examples` are the first accepted pages."""

    threshold: float
    scored: int = 0
    accepted: int = 0
    examples: list[Row] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)


def _accepted(view: Reader, source: Source, tally: Sifted, progress: Progress, skips: Skips) -> Iterator[Batch]:
    for where, batch in source.read(skips):
        batch = batch.filter(batch["body"].is_valid()).combine_chunks()
        if not len(batch):
            continue
        texts, keys = (
            texts_of(batch, view.settings.text, with_headings=True),
            urls.page_keys(batch["url"].combine_chunks())[1].fill_null(""),
        )
        scores = predictions.model_of(view).score(tokenise([texts], view.settings.stem).counts, keys, progress)[:, 1]
        kept = np.flatnonzero(scores >= tally.threshold)
        for row in kept[: PREVIEW_ACCEPTED - len(tally.examples)]:
            opening = " ".join(pc.utf8_slice_codeunits(texts[row], 0, 200).as_py().split())
            tally.examples.append({"url": batch["url"][row].as_py(), "score": float(scores[row]), "text": opening})
        tally.scored, tally.accepted = tally.scored + len(batch), tally.accepted + len(kept)
        progress.say(f"Accepted {tally.accepted:,} of {tally.scored:,} pages")
        yield where, batch.take(pa.array(kept))


def _tally(view: Reader) -> Sifted:
    if not view.settings.positive or (threshold := view.get(Classifier).threshold) is None:
        raise InputError("Choose a positive label, so that the classifier knows which pages to keep.")
    return Sifted(threshold)


def preview(view: Reader, sources: Iterable[Source], progress: Progress) -> Sifted:
    """Score the first pages, until there are 50 to show or 20,000 have been read. Nothing is stored."""
    tally, skips = _tally(view), Skips()
    for _ in itertools.chain.from_iterable(_accepted(view, source, tally, progress, skips) for source in sources):
        if tally.accepted >= PREVIEW_ACCEPTED or tally.scored >= PREVIEW_SCORED:
            break
    tally.skipped = dict(skips.counts)
    return tally


def sift(view: Reader, sources: Iterable[Source], into: Store, progress: Progress) -> Sifted:
    """One import for each file, so a run that was stopped carries on with the next."""
    if into == view.store:
        raise InputError("Name a new corpus for the accepted pages.")
    tally, key = _tally(view), view.node(Classifier).key
    note = f"Accepted as {' + '.join(view.settings.positive)} by the classifier of {view.store.name}"
    for source in sources:
        skips, before = Skips(), tally.accepted
        batches = _accepted(view, source, tally, progress, skips)
        fingerprint = f"{key} {source.fingerprint}"
        if any(version.fingerprint == fingerprint for version in into.snapshot().sources):
            continue
        first = next((batch for batch in batches if tally.accepted > before), None)
        if first is not None:
            rest = itertools.chain([first], batches)
            accepted = Source(source.name, fingerprint, partial(lambda rows, _: rows, rest), folder=source.folder)
            add_import(into, [accepted], progress, note)
        tally.skipped = dict(skips.counts + type(skips.counts)(tally.skipped))
    return tally


def crawl_files(client: Client, workspace: Path, service: Service, kind: str, n_files: int, keep: bool) -> list[Source]:
    """`warc` or `wet` files, spread evenly over a crawl. Each is downloaded when it is read, and then dropped."""
    crawl = choose_crawl(client, workspace, service.index_url, service.crawl)
    base, folder = service.data_url.rstrip("/"), cache_folder(workspace, service.data_url) / crawl
    listing = client.download(f"{base}/crawl-data/{crawl}/{kind}.paths.gz", folder / f"{kind}.paths.gz")
    names = gzip.decompress(listing.read_bytes()).decode().split()

    def read(number: int, skips: Skips) -> Iterator[Batch]:
        path = client.download(f"{base}/{names[number]}", folder / f"{kind}-{number}.warc.gz")
        yield from files.read_files([files.Found(path, None)], ImportOptions(), skips)
        if not keep:
            path.unlink()

    numbers = sorted({step * len(names) // n_files for step in range(n_files)}) if names else []
    return [Source(names[number], names[number], partial(read, number)) for number in numbers]
