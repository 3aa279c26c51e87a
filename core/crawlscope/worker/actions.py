"""What each kind of job does. Arguments and outcomes are JSON."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from crawlscope import tables
from crawlscope.api import Corpus, Imported
from crawlscope.errors import ServiceError
from crawlscope.runs.jobs import ROWS_FILE
from crawlscope.sources.directory import Directory
from crawlscope.sources.sample import FASHION


def _compute(corpus: Corpus, step: str, settings: dict[str, Any]) -> None:
    corpus.compute(step, **settings)


def _import(
    corpus: Corpus, paths: list[str], uploaded: list[str], allowed: list[str] | None, options: dict[str, Any]
) -> Any:
    return asdict(corpus.add(*paths, uploaded=uploaded, allowed=allowed, **options))


def _example(corpus: Corpus, imported: Imported, **settings: Any) -> Any:
    """Choose settings that suit an example corpus, and fill every page."""
    if imported.number:
        corpus.save_settings(**settings)
    corpus.run(**settings)
    return asdict(imported)


def _directory(folder: str) -> Directory:
    if (saved := Directory.load(Path(folder))) is None:
        raise ServiceError("That directory is no longer in the workspace. Read it again.")
    return saved


def _crawl(corpus: Corpus, directory: str, options: dict[str, Any]) -> Any:
    imported, account = corpus.crawl(_directory(directory), **options)
    if account.stopped:
        raise ServiceError(account.stopped)
    return asdict(imported)


def _score_corpus(corpus: Corpus, name: str, settings: dict[str, Any]) -> str:
    path = Path(str(corpus.progress.folder), ROWS_FILE)
    tables.write(corpus.score_corpus(name, **settings), path)
    return str(path)


ACTIONS: dict[str, Callable[..., Any]] = {
    "compute": _compute,
    "score_corpus": _score_corpus,
    "import": _import,
    "sample": lambda corpus: _example(corpus, corpus.add_sample(), positive=[FASHION], topics=15),
    "wikispeedia": lambda corpus: _example(corpus, corpus.add_wikispeedia(), positive=["Science"]),
    "directory": lambda corpus, source: str(corpus.directory(source).folder),
    "label_from": lambda corpus, directory: corpus.label_from(_directory(directory)),
    "crawl": _crawl,
    "sift": lambda corpus, paths, options: asdict(corpus.sift(*paths, **options)),
}
# These can take hours, so they wait in a line of their own and what they have brought can be explored meanwhile.
COLLECTING = ("import", "directory", "crawl", "sift")
