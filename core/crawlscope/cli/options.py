"""Options made from the declarations, and the plumbing that every command shares."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from crawlscope.api import (
    DEFAULT_CORPUS,
    AllSettings,
    Corpus,
    Declared,
    EngineConfig,
    InputError,
    Progress,
    Rule,
    explain,
    java_problem,
)
from crawlscope.cli.output import Output, printable

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
READING = ("date", "labels")
TERMS = (*READING, "pages", "terms", "classes", "classifier")  # `--accepted` brings the classifier into any of them.
MODELS = (*TERMS, "topics", "clusters")


def stacked(decorators: Iterable[Decorator]) -> Decorator:
    return lambda command: functools.reduce(
        lambda inner, decorate: decorate(inner), reversed(list(decorators)), command
    )


def declared(kind: type[Declared], names: Iterable[str] | None = None) -> Decorator:
    """An option for each of these fields. One that is not given is left out of the command's arguments."""
    rules, options = kind.rules(), []
    for name in rules if names is None else names:
        rule, flag = rules[name], name.replace("_", "-")
        if isinstance(rule.default, bool):
            options.append(click.option(f"--{flag}/--no-{flag}", name, default=None, help=_help(rule)))
            continue
        flags = [f"--{flag}", "-k"] if name == "topics" else [f"--{flag}"]
        is_list = isinstance(rule.default, tuple)
        options.append(
            click.option(*flags, name, default=None, help=_help(rule), metavar=_metavar(rule), multiple=is_list)
        )
    return stacked(options)


def _help(rule: Rule) -> str:
    if isinstance(rule.default, tuple):
        return f"{rule.help} Repeatable."
    return f"{rule.help} [{rule.default}]" if rule.default else rule.help


def _metavar(rule: Rule) -> str:
    if rule.choices and len(rule.choices) < 8:
        return "|".join(rule.choices)
    return "N" if rule.limits else "TEXT"


def settings(*groups: str) -> Decorator:
    return declared(AllSettings, AllSettings.in_group(*groups))


all_settings = declared(AllSettings)
table_options = stacked(
    [
        click.option(
            "--top", type=click.IntRange(0), help="Show this many rows; 0 for all. [20, or all with --json or --out]"
        ),
        click.option(
            "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the rows to a .csv or .parquet file."
        ),
    ]
)
place_options = stacked(
    [
        click.option(
            "--workspace", type=click.Path(file_okay=False, path_type=Path), help="The folder of all corpora."
        ),
        click.option("--corpus", "name", default=None, metavar="NAME", help="The corpus to use. [default]"),
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    ]
)
engine_options = stacked(
    [
        click.option(
            "--engine", type=click.Choice(["auto", "local", "spark"], case_sensitive=False), help="Where steps run."
        ),
        click.option("--master", default="", metavar="URL", help="A Spark cluster, such as spark://host:7077."),
        click.option("--spark-conf", multiple=True, metavar="NAME=VALUE", help="Passed to Spark. Repeatable."),
        click.option("--pin", multiple=True, metavar="STEP=ENGINE", help="Run one step on this engine. Repeatable."),
    ]
)


def config_of(given: dict[str, Any], default: str) -> EngineConfig:

    return EngineConfig(given.pop("engine") or default, given.pop("master"), given.pop("spark_conf"), given.pop("pin"))


def _corpus(given: dict[str, Any]) -> Corpus:

    numbers = given.pop("imports").replace(",", " ").split()
    if not all(number.isdecimal() for number in numbers):
        raise InputError(f"--imports takes numbers, such as 1,2; got {' '.join(numbers)!r}.")
    config = config_of(given, "auto")
    if config.engine == "spark" and (problem := java_problem()):
        click.echo(f"{problem}, so the local engine is used.", err=True)
    name = given.pop("name")
    pinned = [int(number) for number in numbers] or None
    return Corpus(DEFAULT_CORPUS if name is None else name, given.pop("workspace"), config, pinned, Progress(echo=True))


def reporting(function: Command) -> Command:
    """Turn an error that the user can act on into one line and a non-zero exit."""

    @functools.wraps(function)
    def guarded(**given: Any) -> None:
        try:
            function(**given)
        except Exception as error:
            if (message := explain(error)) is None:
                raise

            raise click.ClickException(printable(message)) from None

    return guarded


def command(name: str | None = None, epilog: str | None = None) -> Callable[[Command], click.Command]:
    """A command whose function takes the corpus, an `Output`, and the options that were given."""

    def decorate(function: Command) -> click.Command:
        @functools.wraps(function)
        def run(**given: Any) -> None:

            output = Output(given.pop("as_json"), given.pop("top", None), given.pop("out", None))
            function(_corpus(given), output, **{key: value for key, value in given.items() if value not in (None, ())})

        pinning = click.option("--imports", default="", metavar="1,2", help="Read only the imports with these numbers.")
        return click.command(name or function.__name__, epilog=epilog)(
            stacked([place_options, pinning, engine_options])(reporting(run))
        )

    return decorate
