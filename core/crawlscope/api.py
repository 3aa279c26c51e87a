"""The Python API. The command line and the dashboard's worker are built on it.

    corpus = Corpus("shops")
    corpus.add("pages.parquet")
    corpus.features(positive="Shopping")

Keyword arguments are the fields of `crawlscope.settings.Settings`. Tables are Arrow tables.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from crawlscope.engines.config import EngineConfig
from crawlscope.errors import InputError, MissingDataError
from crawlscope.explore import captures, links, pages, predictions, topics
from crawlscope.explore.imported import Imported
from crawlscope.explore.view import View
from crawlscope.paths import local_path
from crawlscope.progress import Progress
from crawlscope.queries import PageQuery
from crawlscope.results import Result
from crawlscope.runs import ahead, jobs, planner, runner
from crawlscope.runs.graph import Graph, Node
from crawlscope.runs.history import Run, past_runs
from crawlscope.settings import Settings
from crawlscope.sources.options import ImportOptions
from crawlscope.store.importing import add_import
from crawlscope.store.origins import Origins, Source
from crawlscope.store.snapshot import Import
from crawlscope.store.undoing import undo_import
from crawlscope.store.workspace import DEFAULT_CORPUS, Store, workspace_folder

if TYPE_CHECKING:
    from crawlscope.explore.sifting import Sifted
    from crawlscope.sources.commoncrawl.collect import Account, Estimate
    from crawlscope.sources.directory import Directory

PathLike = str | Path
EVERYTHING = (
    "catalog", "vocabulary", "features", "classifier", "topics", "topic_map", "topic_profile", "links", "ranks",
    "word_index", "clusters",
)  # fmt: skip


class Corpus:
    """A named set of pages in a workspace. With `imports`, only the imports with those numbers are read."""

    def __init__(
        self,
        name: str = DEFAULT_CORPUS,
        workspace: PathLike | None = None,
        engine: str | EngineConfig = "auto",
        imports: Sequence[int] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.store = Store(workspace_folder(workspace), name)
        self.config = engine if isinstance(engine, EngineConfig) else EngineConfig(engine)
        self.imports, self.progress = imports, progress or Progress()
        self.on_plan: Callable[[list[planner.Planned]], None] = lambda _: None
        self.on_landed: Callable[[Imported], None] = lambda _: None  # Before the links of an import are counted.

    # Steps

    def _compute(self, nodes: Sequence[Node]) -> list[planner.Planned]:
        return runner.run(nodes, self.config, self.progress, self.on_plan)

    def view(self, **settings: Any) -> View:
        """The corpus under these settings, for the look-ups in `crawlscope.explore`."""
        return View(Graph(self.store, self.store.snapshot(self.imports)), Settings().replace(**settings), self._compute)

    def result(self, step: str, **settings: Any) -> Result:
        """Any step's result, from the cache or computed now."""
        return self.view(**settings).get(step)

    def compute(self, *steps: str, **settings: Any) -> list[planner.Planned]:
        """Compute these steps as one plan, and return it with the real times."""
        view = self.view(**settings)
        return self._compute([view.node(step) for step in steps])

    def possible(self, **settings: Any) -> list[str]:
        """Those of the usual steps that the corpus has the kind of data for."""
        view = self.view(**settings)
        view.node("catalog")
        return [step for step in EVERYTHING if view.allows(step)]

    def explain(self, *steps: str, **settings: Any) -> list[planner.Planned]:
        """The plan for these steps, or for everything, without running it."""
        view = self.view(**settings)
        return planner.plan([view.node(step) for step in steps or self.possible(**settings)], self.config)

    def run(self, **settings: Any) -> dict[str, Result | str]:
        """Compute everything that the data allows. A step that it does not allow gives the reason instead."""
        view, found = self.view(**settings), dict[str, Result | str]()
        view.node("classes" if view.settings.positive else "catalog")
        for step in EVERYTHING:
            try:
                found[step] = view.get(step)
            except MissingDataError as error:
                found[step] = str(error)
        return found

    # Pages in

    def _import(self, sources: Sequence[Source], note: str = "") -> Imported:
        with ahead.extracting(self.store, self.config, self.progress) as on_full:
            if made := add_import(self.store, sources, self.progress, note, on_full):
                self.on_landed(Imported.of([made]))
        return self._describe([made.number] if made else [])

    def _describe(self, numbers: list[int]) -> Imported:
        """These imports' figures, with their links counted."""
        if not numbers:
            return Imported()
        view = View(Graph(self.store, self.store.snapshot(numbers)), Settings(), self._compute)
        imported = Imported.of(view.graph.snapshot.imports)
        if not view.allows("links"):
            return replace(imported, links=0)
        index = view.get("links").summary
        problems = view.get("extract").summary | {"a link whose target is not valid": index["invalid_targets"]}
        return replace(imported, links=index["links"], skipped=dict(Counter(imported.skipped) + Counter(problems)))

    def add(
        self,
        *paths: PathLike,
        uploaded: Sequence[PathLike] = (),
        allowed: Sequence[PathLike] | None = None,
        **options: Any,
    ) -> Imported:
        """Import files, folders or patterns. `options` are the fields of `ImportOptions`.

        `uploaded` are files that are known by their names alone, wherever they lie.
        """
        from crawlscope.sources import files, previews

        found = files.find_files(paths, None if allowed is None else [Path(folder) for folder in allowed])
        found += [files.Found(Path(path), None, is_upload=True) for path in uploaded]
        chosen = ImportOptions().replace(**options)
        previews.check_choices(found, chosen)
        return self._import(files.sources_of(found, chosen, Origins(self.store, self.store.snapshot())))

    def add_sample(self, seed: int = 1, n_sites: int = 300) -> Imported:
        """Import the generated sample web."""
        from crawlscope.sources import files, sample

        self.progress.say("Generating the sample web")
        with tempfile.TemporaryDirectory() as folder:
            found = files.find_files(sample.write_sample(Path(folder), seed, n_sites))
            sources = [
                Source(Path(one.name).name, one.fingerprint, one.read)
                for one in files.sources_of(found, ImportOptions())
            ]
            return self._import(sources, sample.NOTE)

    def add_wikispeedia(self, base_url: str = "") -> Imported:
        """Download and import Wikispeedia."""
        from crawlscope.sources import wikispeedia
        from crawlscope.sources.client import Client

        with Client(self.progress) as client:
            source = wikispeedia.download(client, self.store.workspace, base_url or wikispeedia.BASE_URL)
        return self._import([source], wikispeedia.NOTE)

    def undo(self, number: int) -> Import | None:
        """Withdraw an import, with the results that were computed from it. Returns it, unless its record is damaged."""
        return undo_import(self.store, number)

    def delete(self) -> None:
        """Stop the corpus's jobs, then remove it with its pages, labels and results."""
        jobs.stop_all(self.store.workspace, self.store.name)
        self.store.delete()

    def directory(self, source: PathLike, curlie_url: str = "", **options: Any) -> "Directory":
        """Read a directory file. The word `curlie` downloads Curlie's dump, once."""
        from crawlscope.sources import directory
        from crawlscope.sources.client import Client, discarding_if_bad

        path, chosen = local_path(source), ImportOptions().replace(**options)
        if str(source) != "curlie" or path.exists():
            return directory.open_directory(path, self.store.workspace, chosen, self.progress)
        with Client(self.progress) as client:
            saved = self.store.workspace / "downloads" / "curlie-rdf-all.tar.gz"
            client.download(curlie_url or directory.CURLIE_URL, saved)
        with discarding_if_bad(saved, InputError):
            return directory.open_directory(saved, self.store.workspace, chosen, self.progress)

    def estimate_crawl(self, seeds: "Directory", **options: Any) -> "Estimate":
        from crawlscope.sources.commoncrawl.collect import Estimate
        from crawlscope.sources.commoncrawl.options import CrawlOptions
        from crawlscope.sources.seeds import draw

        chosen = CrawlOptions().replace(**options)
        return Estimate.of(len(draw(seeds, chosen).seeds), chosen)

    def crawl(self, seeds: "Directory", **options: Any) -> tuple[Imported, "Account"]:
        """Collect a directory's seeds from Common Crawl. `options` are the fields of `CrawlOptions`."""
        from crawlscope.sources.commoncrawl.collect import collect
        from crawlscope.sources.commoncrawl.options import CrawlOptions
        from crawlscope.sources.seeds import draw
        from crawlscope.text.captures import language_of

        chosen = CrawlOptions().replace(**options)
        account = collect(self.store, draw(seeds, chosen), chosen, self.progress, language_of)
        return self._describe(account.imports), account

    def sift(
        self,
        *paths: PathLike,
        into: str = "",
        crawl_files: int = 0,
        kind: str = "wet",
        service: dict[str, Any] | None = None,
        allowed: Sequence[PathLike] | None = None,
        **settings: Any,
    ) -> "Sifted":
        """Classify files, or so many files of a Common Crawl. Accepted pages go `into` a corpus; with none, preview."""
        from crawlscope.explore import sifting

        view = self.view(**settings)
        with self._sources(paths, crawl_files, kind, service or {}, allowed, keep=not into) as sources:
            if into:
                return sifting.sift(view, sources, Store(self.store.workspace, into), self.progress)
            return sifting.preview(view, sources, self.progress)

    @contextmanager
    def _sources(
        self,
        paths: Sequence[PathLike],
        n_files: int,
        kind: str,
        service: dict[str, Any],
        allowed: Sequence[PathLike] | None,
        keep: bool,
    ) -> Iterator[list[Source]]:
        from crawlscope.explore import sifting
        from crawlscope.sources import files
        from crawlscope.sources.client import Client
        from crawlscope.sources.commoncrawl.options import Service

        if bool(paths) == bool(n_files) or kind not in ("wet", "warc"):
            raise InputError("Give either files to classify, or a number of Common Crawl's wet or warc files.")
        if paths:
            found = files.find_files(paths, None if allowed is None else [Path(folder) for folder in allowed])
            yield files.sources_of(found, ImportOptions())
            return
        chosen = Service().replace(**service)
        with Client(self.progress, chosen.pause, chosen.contact) as client:
            yield sifting.crawl_files(client, self.store.workspace, chosen, kind, n_files, keep)

    def label(self, *names: str, url: str = "", otherwise: str = "", **rule: Any) -> int:
        """Replace the labels of one page, or of all that match the fields of a `PageQuery`. Returns how many."""
        from crawlscope.explore import labelling

        query = PageQuery(**PageQuery.taken(rule))
        view = self.view(**rule)
        return (
            labelling.set_labels(view, url, list(names))
            if url
            else labelling.by_rule(view, query, list(names), otherwise)
        )

    def label_from(self, directory: "Directory") -> int:
        from crawlscope.explore import labelling

        return labelling.from_directory(self.view(), directory)

    # Answers out

    def pages(self, limit: int = 0, **query: Any) -> pa.Table:
        """The pages that match the fields of a `PageQuery`, with their text."""
        chosen = PageQuery(**PageQuery.taken(query))
        view = self.view(**query)
        found = pages.find(view, chosen, limit)
        return found.append_column("text", pages.texts(view, found)).drop_columns(["page", "content"])

    def labels(self, **settings: Any) -> pa.Table:
        return self.result("catalog", **settings).table("labels")

    def terms(self, **settings: Any) -> pa.Table:
        return self.result("vocabulary", **settings).table("terms")

    def features(self, **settings: Any) -> pa.Table:
        return self.result("features", **settings).table("features")

    def classifier(self, **settings: Any) -> dict[str, Any]:
        return self.result("classifier", **settings).summary

    def score(self, page: str | bytes, is_html: bool = False, url: str = "", **settings: Any) -> predictions.Prediction:
        return predictions.of_pasted(self.view(**settings), page, is_html, url)

    def score_corpus(self, name: str, **settings: Any) -> pa.Table:
        other = Corpus(name, self.store.workspace, self.config, progress=self.progress)
        return predictions.of_corpus(self.view(**settings), other.view(), self.progress)

    def topics(self, per_topic: int = 0, **settings: Any) -> pa.Table:
        return topics.terms(self.view(**settings), per_topic)

    def referrers(self, url: str, **settings: Any) -> list[str]:
        return links.referrers(self.view(**settings), url).rows["referrer"].to_pylist()

    def links(self, limit: int = 0, **settings: Any) -> pa.Table:
        return links.whole_index(self.view(**settings), limit)

    def history(self, url: str, as_of: str = "") -> pa.Table:
        return captures.timeline(self.store.snapshot(self.imports), url, as_of)

    def runs(self) -> list[Run]:
        return past_runs(self.store)
