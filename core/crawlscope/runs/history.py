"""Past runs: each classifier or topic model with its settings, imports and scores. They outlive cleared results."""

import shlex
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from crawlscope import tables
from crawlscope.errors import InputError
from crawlscope.results import Result
from crawlscope.runs.graph import Node
from crawlscope.settings import Settings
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

    @property
    def changed(self) -> dict[str, Any]:
        return Settings.restored(self.settings).changed()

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


def record(node: Node, result: Result) -> None:
    used = {name for one in node.walk(set()) for name in one.step.uses}
    run = Run(
        id=node.key.rpartition("-")[2][:8],
        step=node.step.name,
        made_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        settings={name: value for name, value in asdict(node.settings).items() if name in used},
        imports=node.pinned.numbers,
        scores={name: result.summary[name] for name in node.step.scores},
        engine=result.engine,
        seconds=result.seconds,
    )
    tables.write_json(asdict(run), node.store.folder / "runs" / f"{run.id}.json")


def past_runs(store: Store) -> list[Run]:
    """Newest first."""
    runs = [Run(**tables.read_json(path)) for path in store.folder.glob("runs/*.json")]
    return sorted(runs, key=lambda run: run.made_at, reverse=True)


def find(store: Store, identifier: str) -> Run:
    for run in past_runs(store):
        if run.id == identifier:
            return run
    raise InputError(f"The corpus {store.name!r} has no run {identifier!r}. `crawlscope runs` lists them.")
