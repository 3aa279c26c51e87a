"""Past runs: each classifier or topic model with its settings, imports and scores. They outlive cleared results."""

import shlex
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import crawlscope
from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.runs.graph import Node
from crawlscope.runs.registry import AllSettings
from crawlscope.steps import Step
from crawlscope.store.workspace import Store


@dataclass(frozen=True)
class Run:
    id: str
    step: str
    made_at: str
    settings: dict[str, Any]  # Every setting that the result depends on, so a new default never changes it.
    imports: list[int]
    scores: dict[str, float]
    engine: str
    seconds: float
    version: str = "0.1.0"  # Of the Crawlscope that made it. The first did not record its own.

    @property
    def caveat(self) -> str:
        """What to say of a run that today's version might not repeat exactly. Empty for others."""
        if self.version == crawlscope.__version__:
            return ""
        return (
            f"An earlier version of Crawlscope ({self.version}) made run {self.id}. Its scores are kept as they were; "
            "the same settings may give others now."
        )

    @property
    def changed(self) -> dict[str, Any]:
        return AllSettings.restored(self.settings).changed()

    @property
    def settings_text(self) -> str:
        shown = {name: " + ".join(value) if isinstance(value, tuple) else value for name, value in self.changed.items()}
        return ", ".join(f"{name} = {value}" for name, value in shown.items()) or "defaults"

    def command(self, store: Store) -> str:
        """The command that gives this result again, whatever has been imported since."""
        words = ["crawlscope", self.step, "--workspace", str(store.workspace), "--corpus", store.name]
        words += ["--imports", ",".join(map(str, self.imports))]
        for name, value in self.changed.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += [f"--{flag}={item}" for item in (value if isinstance(value, tuple) else [value])]
        return shlex.join(words)


def record(node: Node, result: Step) -> None:
    used = {name for one in node.walk() for name in one.step.setting_names()}
    run = Run(
        id=node.key.rpartition("-")[2][:8],
        step=node.step.name,
        made_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        settings={name: value for name, value in node.settings.spelled().items() if name in used},
        imports=node.pinned.numbers,
        scores={name: result.summary[name] for name in node.step.run_scores},
        engine=result.engine,
        seconds=result.seconds,
        version=crawlscope.__version__,
    )
    tables.write_json(asdict(run), node.store.folder / "runs" / f"{run.id}.json")


def _read(path: Path) -> Run | None:
    try:
        return Run(**tables.read_json(path))
    except (ValueError, TypeError):
        return None


def _files(store: Store) -> list[Path]:
    return sorted(store.folder.glob("runs/[!.]*.json"))


def past_runs(store: Store) -> list[Run]:
    """Newest first."""
    return sorted(filter(None, map(_read, _files(store))), key=lambda run: run.made_at, reverse=True)


def problems(store: Store) -> list[str]:
    """What to tell the user of the runs that cannot be listed."""
    damaged = [path for path in _files(store) if _read(path) is None]
    return [f"{path} is damaged, so its run is not listed. Restore it or delete it." for path in damaged]


def find(store: Store, identifier: str) -> Run:
    for run in past_runs(store):
        if run.id == identifier:
            return run
    raise InputError(f"The corpus {store.name!r} has no run {identifier!r}. `crawlscope runs` lists them.")
