"""The `crawlscope` command."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import crawlscope
from crawlscope.api import InputError, Workspace
from crawlscope.cli import collecting, keeping, looking, modelling, options


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(crawlscope.__version__)
def main() -> None:
    """Explore a part of the web: its terms, classes, topics and links."""


@main.command()
@click.option("--port", type=click.IntRange(1, 65_535), help="The port to listen on. [8501]")
@click.option(
    "--address", default="127.0.0.1", help="The address to listen on. Any but loopback opens it to the network."
)
@click.option("--host", multiple=True, help="A further host name that the dashboard answers to. Repeatable.")
@click.option("--allow-folder", multiple=True, type=click.Path(exists=True, file_okay=False, resolve_path=True),
              help="Read only from this folder. On a network, no folder is read without it. Repeatable.")  # fmt: skip
@click.option("--headless", is_flag=True, help="Do not open a browser.")
@options.place_options
@options.engine_options
@options.reporting
def app(
    port: int | None, address: str, host: tuple[str, ...], allow_folder: tuple[str, ...], headless: bool, **given: Any
) -> None:
    """Open the dashboard. Engine options are saved in the workspace; the default is spark."""

    workspace = Workspace(given["workspace"])
    if any(given[name] for name in ("engine", "master", "spark_conf", "pin")):
        workspace.change_engine(**asdict(options.config_of(given, "spark")))
    package = Path(crawlscope.__file__).parent
    script = next(
        (path for path in (package / "dashboard" / "app.py", package.parents[1] / "app.py") if path.exists()), None
    )
    if script is None:
        raise InputError(f"The dashboard's files are missing from {package}. Install Crawlscope again.")
    os.environ["CRAWLSCOPE_WORKSPACE"] = str(workspace.folder)
    for name, value in (
        ("CORPUS", given["name"]),
        ("HOSTS", ",".join(host)),
        ("FOLDERS", os.pathsep.join(allow_folder)),
    ):
        if value:
            os.environ[f"CRAWLSCOPE_{name}"] = value
    flags = [f"--server.address={address}"]
    if port:
        flags.append(f"--server.port={port}")
    if headless:
        flags.append("--server.headless=true")
    if given["as_json"]:
        print(json.dumps({"address": address, "port": port or 8501, "workspace": str(workspace.folder)}), flush=True)
    os.execv(sys.executable, [sys.executable, "-m", "streamlit", "run", str(script), *flags])


for module in (collecting, modelling, looking, keeping):
    for command in module.COMMANDS:
        main.add_command(command)
