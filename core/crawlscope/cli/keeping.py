"""Commands that show and tidy what is stored."""

from dataclasses import asdict

import click
import pyarrow as pa

from crawlscope.api import Corpus
from crawlscope.cli.options import command, table_options
from crawlscope.cli.output import Output


@command()
@table_options
def corpora(corpus: Corpus, output: Output) -> None:
    """List the workspace's corpora, with the space that they take and save."""

    found = [Corpus(name, corpus.workspace.folder) for name in corpus.workspace.corpus_names()]
    output.table(pa.Table.from_pylist([{"corpus": one.name} | asdict(one.space()) for one in found]))


@command("imports")
@table_options
def list_imports(corpus: Corpus, output: Output) -> None:
    """List a corpus's imports."""

    output.table(corpus.imports_table())


@command()
@click.argument("number", type=int)
def undo(corpus: Corpus, output: Output, number: int) -> None:
    """Withdraw an import. Content that another import points to stays."""
    undone = corpus.undo(number)
    output.record({"undone": number, "captures": undone and undone.captures})


@command()
@click.confirmation_option(prompt="Delete the corpus with all its pages, labels and results?")
def delete(corpus: Corpus, output: Output) -> None:
    """Delete a corpus."""
    corpus.delete()
    output.record({"deleted": corpus.name})


@command()
@click.option("--clear", is_flag=True, help="Remove them. Pages, labels, names and the list of runs stay.")
@click.option("--limit", type=float, metavar="MB", help="Keep them under this size from now on. 0 is the default.")
@table_options
def cache(corpus: Corpus, output: Output, clear: bool, limit: float | None = None) -> None:
    """Show a corpus's cached results."""

    if clear:
        corpus.clear_cache()
    if limit is not None:
        corpus.limit_cache(limit)
    output.table(corpus.cache_table())
    space = corpus.space()
    click.echo(f"{space.results_mb:,.1f} MB, and the limit is {space.results_limit_mb:,g} MB.", err=True)


@command()
@table_options
def runs(corpus: Corpus, output: Output) -> None:
    """List past runs, with the command that reproduces each."""

    for problem in corpus.problems():
        click.echo(problem, err=True)
    if output.as_json:
        found = corpus.runs()[: output.limit or None]
        output.json([asdict(one) | {"command": corpus.run_command(one), "note": one.caveat} for one in found])
    else:
        output.table(corpus.runs_table())


COMMANDS = [corpora, list_imports, undo, delete, cache, runs]
