"""The door for changing a corpus. Keyword arguments are settings, and tables are Arrow tables."""

import math
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from crawlscope.api import collecting
from crawlscope.api.view import View
from crawlscope.api.workspace import Workspace
from crawlscope.engines.config import EngineConfig
from crawlscope.errors import InputError, MissingDataError
from crawlscope.explore import labelling, predictions, storage, topic_names
from crawlscope.explore.imported import Imported
from crawlscope.links.index import LinkIndex
from crawlscope.models.classes import Classes
from crawlscope.models.classifier import Classifier
from crawlscope.models.topics import Topics
from crawlscope.progress import Progress
from crawlscope.queries import PageQuery
from crawlscope.runs import cache, history, jobs, planner, runner
from crawlscope.runs.graph import Graph, Node
from crawlscope.runs.history import Run
from crawlscope.runs.registry import USUAL, AllSettings
from crawlscope.settings import Settings
from crawlscope.sources import files, previews, sample, wikispeedia
from crawlscope.sources.client import Client
from crawlscope.sources.directory import Directory
from crawlscope.sources.options import ImportOptions
from crawlscope.steps import Step
from crawlscope.store.importing import add_import
from crawlscope.store.origins import Origins, Source
from crawlscope.store.snapshot import Import
from crawlscope.store.undoing import undo_import
from crawlscope.store.workspace import DEFAULT_CORPUS, Store
from crawlscope.text.catalog import Catalog
from crawlscope.text.extraction import Extraction

PathLike = str | Path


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
        self.name, self.workspace = name, Workspace(workspace)
        self.store = Store(self.workspace.folder, name)
        self.config = engine if isinstance(engine, EngineConfig) else EngineConfig(engine)
        self.imports, self.progress = imports, progress or Progress()
        self.on_plan: Callable[[list[planner.Planned]], None] = lambda _: None
        self.on_landed: Callable[[Imported], None] = lambda _: None  # Before the links of an import are counted.

    # Views and steps

    def view(self, **settings: Any) -> View:
        """The corpus under these settings. It computes what it is asked for, unless that is cached."""
        return self._view(self.imports, AllSettings().replace(**settings))

    def _view(self, imports: Sequence[int] | None, settings: Settings) -> View:
        return View(Graph(self.store, self.store.snapshot(imports)), settings, self._provide, cache.Lease(self.store))

    def _provide(self, node: Node) -> Step:
        if (result := node.cached()) is not None:
            return result
        runner.run([node], self.config, self.progress, self.on_plan)
        return runner.finished(node)

    def result(self, step: str, **settings: Any) -> Step:
        """A step's result by the step's name."""
        return self.view(**settings).get(step)

    def compute(self, *steps: str, **settings: Any) -> list[planner.Planned]:
        """Compute these steps as one plan, and return it with the real times."""
        view = self.view(**settings)
        return runner.run([view.node(step) for step in steps], self.config, self.progress, self.on_plan)

    def possible(self, **settings: Any) -> list[str]:
        """Those of the usual steps that the corpus has the kind of data for."""
        view = self.view(**settings)
        view.node(Catalog)  # Raises if the corpus is empty.
        return [step.name for step in USUAL if view.allows(step)]

    def explain(self, *steps: str, **settings: Any) -> list[planner.Planned]:
        """The plan for these steps, or for everything, without running it."""
        view = self.view(**settings)
        return planner.plan([view.node(step) for step in steps or self.possible(**settings)], self.config)

    def run(self, **settings: Any) -> dict[str, Step | str]:
        """Compute everything that the data allows. A step that it does not allow gives the reason instead."""
        view, found = self.view(**settings), dict[str, Step | str]()
        view.node(Classes if view.settings.positive else Catalog)  # Raises if what was asked for cannot be had.
        for step in USUAL:
            try:
                found[step.name] = view.get(step)
            except MissingDataError as error:
                found[step.name] = str(error)
        return found

    # Pages in

    def _import(self, sources: Sequence[Source], note: str = "") -> Imported:
        if made := add_import(self.store, sources, self.progress, note):
            self.on_landed(Imported.of([made]))
        return self._described([made.number] if made else [])

    def _described(self, numbers: list[int]) -> Imported:
        """These imports' figures, with their links counted."""
        if not numbers:
            return Imported()
        view = self._view(numbers, AllSettings())
        imported = Imported.of(view.snapshot.imports)
        if not view.allows(LinkIndex):
            return replace(imported, links=0)
        index = view.get(LinkIndex)
        problems = view.get(Extraction).problems | {"a link whose target is not valid": index.invalid_targets}
        return replace(imported, links=index.links, skipped=dict(Counter(imported.skipped) + Counter(problems)))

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
        found = files.find_files(paths, allowed) + [files.Found(Path(path), None, is_upload=True) for path in uploaded]
        chosen = ImportOptions().replace(**options)
        previews.check_choices(found, chosen)
        return self._import(files.sources_of(found, chosen, Origins(self.store, self.store.snapshot())))

    def add_sample(self, seed: int = 1, n_sites: int = 300) -> Imported:
        """Import the generated sample web."""
        self.progress.say("Generating the sample web")
        with tempfile.TemporaryDirectory() as folder:
            found = files.find_files(sample.write_sample(Path(folder), seed, n_sites))
            sources = files.sources_of(found, ImportOptions())
            return self._import(
                [Source(Path(one.name).name, one.fingerprint, one.read) for one in sources], sample.NOTE
            )

    def add_wikispeedia(self, base_url: str = "") -> Imported:
        """Download and import Wikispeedia."""
        with Client(self.progress) as client:
            source = wikispeedia.download(client, self.workspace.folder, base_url or wikispeedia.BASE_URL)
        return self._import([source], wikispeedia.NOTE)

    directory = collecting.read_directory
    estimate_crawl = collecting.estimate_crawl
    crawl = collecting.crawl
    last_crawl = collecting.last_crawl
    last_seeds = collecting.last_seeds
    sift = collecting.sift

    # The user's own work

    def label(self, *names: str, url: str = "", otherwise: str = "", **rule: Any) -> int:
        """Replace the labels of one page, or of all that match the fields of a `PageQuery`. Returns how many."""
        query = PageQuery(**PageQuery.taken(rule))
        view = self.view(**rule)
        if url and query.changed():
            raise InputError("Give either one page's URL or a rule, not both.")
        if url:
            return labelling.set_labels(view, url, list(names))
        return labelling.by_rule(view, query, list(names), otherwise)

    def label_from(self, directory: Directory) -> int:
        """Give each page the labels of its most specific listing. Returns how many."""
        return labelling.from_directory(self.view(), directory)

    def name_topic(self, topic: int, name: str, **settings: Any) -> None:
        """Name a topic of the model with these settings. The name follows it into models that have such a topic."""
        topic_names.give(self.store, self.view(**settings).get(Topics), topic, name)

    def save_settings(self, **changes: Any) -> None:
        """Change the settings that the dashboard opens the corpus with."""
        self.store.change_note("settings", lambda saved: AllSettings.restored(saved or {}).replace(**changes).changed())

    def saved_view(self) -> View:
        """The corpus as the dashboard shows it: under its saved settings, and on a reopened run's imports."""
        notes = self.store.notes()
        pinned = notes.get("imports")
        if not pinned or not set(pinned) <= set(self.import_ids()):
            pinned = None
        return self._view(pinned, AllSettings.restored(notes.get("settings", {})))

    def use_newest(self) -> None:
        """Have the saved view read all imports, at the newest date."""
        self.store.save_note("imports", None)
        self.save_settings(as_of=None)

    def crawl_options(self) -> dict[str, Any]:
        """What `save_crawl_options` was last given."""
        return self.store.notes().get("crawl", {})

    def save_crawl_options(self, **options: Any) -> None:
        """Keep a crawl's options, for the form to start from."""
        self.store.save_note("crawl", options)

    # Runs

    def runs(self) -> list[Run]:
        """Every classifier and topic model that was made, the newest first."""
        return history.past_runs(self.store)

    def runs_table(self) -> pa.Table:
        """The runs with their main scores, and the command that repeats each."""
        return storage.runs(self.store)

    def find_run(self, identifier: str) -> Run:
        """A run by its id."""
        return history.find(self.store, identifier)

    def run_command(self, run: Run) -> str:
        """The command that gives a run's result again, whatever has been imported since."""
        return run.command(self.store)

    compare_runs = staticmethod(storage.differences)

    def view_of(self, run: Run) -> View:
        """The corpus under a run's settings and imports."""
        return self._view(run.imports, AllSettings.restored(run.settings))

    def reopen(self, run: Run) -> None:
        """Make a run's settings the saved ones. If later imports would change it, the saved view leaves them out."""
        then = self.view_of(run)
        has_newer = then.node(run.step).key != self._view(None, then.settings).node(run.step).key
        self.store.save_note("imports", run.imports if has_newer else None)
        self.save_settings(**run.settings)

    # What is on disk

    def exists(self) -> bool:
        """Whether anything of it is on disk."""
        return self.store.folder.exists()

    def import_ids(self) -> dict[int, str]:
        """Each import's number, and an id that no other import ever has."""
        return self.store.import_ids()

    def imports_table(self) -> pa.Table:
        """A row for each import."""
        return storage.imports(self.store)

    def space(self) -> storage.Space:
        """The megabytes that it takes and saves."""
        return storage.space(self.store)

    def problems(self) -> list[str]:
        """What to tell the user of damaged notes and runs."""
        return [problem for problem in (self.store.notes_problem(), *history.problems(self.store)) if problem]

    def cache_table(self) -> pa.Table:
        """The number and size of each step's cached results."""
        return storage.cached(self.store)

    def limit_cache(self, megabytes: float | None) -> None:
        """Set the size past which the least recently used results are removed. None or 0 is the default."""
        if megabytes is not None and not 0 <= megabytes < math.inf:
            raise InputError(f"The cache's limit must be a number of megabytes; got {megabytes!r}.")
        if not self.exists():
            raise InputError(f"There is no corpus {self.name!r}.")
        topic_names.upgrade(self.store)
        self.store.save_note("cache limit", megabytes)
        cache.trim(self.store)

    def clear_cache(self) -> None:
        """Remove all cached results. Pages, labels, settings, names and the list of runs stay."""
        topic_names.upgrade(self.store)
        self.store.clear_results()

    def undo(self, number: int) -> Import | None:
        """Withdraw an import, with the results that were made from it. Returns it, unless its record is damaged."""
        topic_names.upgrade(self.store)
        return undo_import(self.store, number)

    def delete(self) -> None:
        """Stop the corpus's jobs, then remove it with its pages, labels and results."""
        jobs.stop_all(self.workspace.folder, self.name)
        self.store.delete()

    # Short ways to the commonest look-ups of a view

    def pages(self, limit: int = 0, **query: Any) -> pa.Table:
        """The pages that match the fields of a `PageQuery`, with their text."""
        chosen = PageQuery(**PageQuery.taken(query))
        return self.view(**query).pages_with_text(chosen, limit)

    def labels(self, **settings: Any) -> pa.Table:
        """The pages and sites under each label."""
        return self.view(**settings).get(Catalog).labels_table.read()

    def terms(self, **settings: Any) -> pa.Table:
        """The vocabulary."""
        return self.view(**settings).terms()

    def features(self, **settings: Any) -> pa.Table:
        """Terms by chi-square."""
        return self.view(**settings).features()

    def classifier(self, **settings: Any) -> dict[str, Any]:
        """The figures of `Classifier`, by name."""
        return self.view(**settings).get(Classifier).summary

    def score(self, page: str | bytes, is_html: bool = False, url: str = "", **settings: Any) -> predictions.Prediction:
        """Score a text or a page's HTML."""
        return self.view(**settings).score(page, is_html, url)

    def score_corpus(self, name: str, **settings: Any) -> pa.Table:
        """Score every page of another corpus."""
        other = Corpus(name, self.workspace.folder, self.config, progress=self.progress)
        return predictions.of_corpus(self.view(**settings), other.view(), self.progress)

    def topics(self, per_topic: int = 0, **settings: Any) -> pa.Table:
        """Each topic's terms with their weights."""
        return self.view(**settings).topic_terms(per_topic)

    def referrers(self, url: str, **settings: Any) -> list[str]:
        """The pages that link to a URL."""
        return self.view(**settings).referrers(url).rows["referrer"].to_pylist()

    def links(self, limit: int = 0, **settings: Any) -> pa.Table:
        """The reference index."""
        return self.view(**settings).reference_index(limit)

    def history(self, url: str, as_of: str = "") -> pa.Table:
        """A page's captures."""
        return self.view(as_of=as_of).history(url)
