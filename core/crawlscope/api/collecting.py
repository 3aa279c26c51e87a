"""The methods of `Corpus` that collect pages by a directory, or out of a crawl."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from crawlscope import tables
from crawlscope.errors import InputError, MissingDataError
from crawlscope.explore import sifting
from crawlscope.explore.imported import Imported
from crawlscope.explore.sifting import Sifted
from crawlscope.paths import local_path
from crawlscope.sources import directory, files
from crawlscope.sources.client import Client, discarding_if_bad
from crawlscope.sources.commoncrawl.collect import Account, Estimate, collect, last_account, seeds_file
from crawlscope.sources.commoncrawl.options import CrawlOptions, Service
from crawlscope.sources.directory import Directory
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.seeds import draw
from crawlscope.store.origins import Source
from crawlscope.store.workspace import Store
from crawlscope.text.captures import language_of

if TYPE_CHECKING:
    from crawlscope.api.corpus import Corpus

PathLike = str | Path


def read_directory(corpus: "Corpus", source: PathLike, curlie_url: str = "", **options: Any) -> Directory:
    """Read a directory file. The word `curlie` downloads Curlie's dump, once."""
    path, chosen = local_path(source), ImportOptions().replace(**options)
    if str(source) != "curlie" or path.exists():
        return directory.open_directory(path, corpus.store.workspace, chosen, corpus.progress)
    with Client(corpus.progress) as client:
        saved = corpus.store.workspace / "downloads" / "curlie-rdf-all.tar.gz"
        client.download(curlie_url or directory.CURLIE_URL, saved)
    with discarding_if_bad(saved, InputError):
        return directory.open_directory(saved, corpus.store.workspace, chosen, corpus.progress)


def estimate_crawl(corpus: "Corpus", seeds: Directory, **options: Any) -> Estimate:
    """The pages, megabytes and time that `crawl` would take at most."""
    chosen = CrawlOptions().replace(**options)
    return Estimate.of(len(draw(seeds, chosen).seeds), chosen)


def crawl(corpus: "Corpus", seeds: Directory, **options: Any) -> tuple[Imported, Account]:
    """Collect a directory's seeds from Common Crawl. `options` are the fields of `CrawlOptions`."""
    chosen = CrawlOptions().replace(**options)
    account = collect(corpus.store, draw(seeds, chosen), chosen, corpus.progress, language_of)
    return corpus._described(account.imports), account


def sift(
    corpus: "Corpus",
    *paths: PathLike,
    into: str = "",
    crawl_files: int = 0,
    kind: str = "wet",
    service: dict[str, Any] | None = None,
    allowed: Sequence[PathLike] | None = None,
    **settings: Any,
) -> Sifted:
    """Classify files, or so many files of a Common Crawl. Accepted pages go `into` a corpus; with none, preview."""
    view = corpus.view(**settings)
    with _sources(corpus, paths, crawl_files, kind, service or {}, allowed, keep=not into) as sources:
        if into:
            return sifting.sift(view, sources, Store(corpus.store.workspace, into), corpus.progress)
        return sifting.preview(view, sources, corpus.progress)


@contextmanager
def _sources(
    corpus: "Corpus",
    paths: Sequence[PathLike],
    n_files: int,
    kind: str,
    service: dict[str, Any],
    allowed: Sequence[PathLike] | None,
    keep: bool,
) -> Iterator[list[Source]]:
    if bool(paths) == bool(n_files) or kind not in ("wet", "warc"):
        raise InputError("Give either files to classify, or a number of Common Crawl's wet or warc files.")
    if paths:
        found = files.find_files(paths, allowed)
        yield files.sources_of(found, ImportOptions())
        return
    chosen = Service().replace(**service)
    with Client(corpus.progress, chosen.pause, chosen.contact) as client:
        yield sifting.crawl_files(client, corpus.store.workspace, chosen, kind, n_files, keep)


def last_crawl(corpus: "Corpus") -> Account | None:
    """What became of the seeds of the last `crawl`, in figures."""
    return last_account(corpus.store)


def last_seeds(corpus: "Corpus") -> pa.Table:
    """What became of each seed of the last `crawl`."""
    if last_crawl(corpus) is None:
        raise MissingDataError("No crawl has been collected into this corpus.")
    return tables.read(seeds_file(corpus.store))
