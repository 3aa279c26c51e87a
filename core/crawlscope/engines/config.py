"""The operator's choices of engine and cluster."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from crawlscope import tables
from crawlscope.errors import InputError

ENGINES = ("auto", "local", "spark")


def pairs(texts: tuple[str, ...], what: str) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise InputError(f"Write {what} as NAME=VALUE; got {wrong[0]!r}.")
    return dict(text.split("=", 1) for text in texts)


@dataclass(frozen=True)
class EngineConfig:
    """Where steps run. None of this changes a result."""

    engine: str = "auto"
    master: str = ""  # A cluster's address, such as spark://host:7077. Empty runs Spark on this machine.
    spark_conf: tuple[str, ...] = ()  # NAME=VALUE, passed to Spark.
    pins: tuple[str, ...] = ()  # STEP=ENGINE.

    def __post_init__(self) -> None:
        object.__setattr__(self, "master", self.master or os.environ.get("CRAWLSCOPE_MASTER", ""))
        given = self.spark_conf or shlex.split(os.environ.get("CRAWLSCOPE_SPARK_CONF", ""))
        object.__setattr__(self, "spark_conf", tuple(given))
        object.__setattr__(self, "pins", tuple(self.pins))
        pairs(self.spark_conf, "a Spark option")
        for engine in (self.engine, *self.pinned.values()):
            if engine not in ENGINES:
                raise InputError(f"The engine must be one of {', '.join(ENGINES)}; got {engine!r}.")

    @property
    def pinned(self) -> dict[str, str]:
        return pairs(self.pins, "a pin")

    @property
    def is_cluster(self) -> bool:
        return bool(self.master) and not self.master.startswith("local")


def saved_config(workspace: Path) -> EngineConfig:
    """The dashboard's choices. Spark is its default."""
    path = workspace / "engine.json"
    return EngineConfig(**tables.read_json(path)) if path.exists() else EngineConfig("spark")


def save_config(workspace: Path, config: EngineConfig) -> None:
    tables.write_json(asdict(config), workspace / "engine.json")


@cache
def java_problem() -> str | None:
    """Why Spark cannot start on this machine, or None if it can."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(str(Path(home, "bin", "java")) if home else "java")
    if java is None:
        return f"Spark needs Java 17 or newer, and none was found {'in JAVA_HOME' if home else 'on the PATH'}"
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(\d+)', banner)
    if version is None or int(version[1]) < 17:
        return f"Spark needs Java 17 or newer, and {java} is not that"
    return None
