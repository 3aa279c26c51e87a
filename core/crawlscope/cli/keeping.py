"""Commands that show and tidy what is stored."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from crawlscope.cli.options import command, table_options

if TYPE_CHECKING:
    from crawlscope.api import Corpus
    from crawlscope.cli.output import Output


@command()
@table_options
def corpora(corpus: "Corpus", output: "Output") -> None:
    """List the workspace's corpora, with the space that they take and save."""
    import pyarrow as pa

    from crawlscope.explore import storage
    from crawlscope.store.workspace import Store, corpus_names

    workspace = corpus.store.workspace
    output.table(
        pa.Table.from_pylist(
            [{"corpus": name} | storage.space(Store(workspace, name)) for name in corpus_names(workspace)]
        )
    )


@command("imports")
@table_options
def list_imports(corpus: "Corpus", output: "Output") -> None:
    """List a corpus's imports."""
    from crawlscope.explore import storage

    output.table(storage.imports(corpus.store))


@command()
@click.argument("number", type=int)
def undo(corpus: "Corpus", output: "Output", number: int) -> None:
    """Withdraw an import. Content that another import points to stays."""
    undone = corpus.undo(number)
    output.record({"undone": number, "captures": undone and undone.captures})


@command()
@click.confirmation_option(prompt="Delete the corpus with all its pages, labels and results?")
def delete(corpus: "Corpus", output: "Output") -> None:
    """Delete a corpus."""
    corpus.delete()
    output.record({"deleted": corpus.store.name})


@command()
@click.option("--clear", is_flag=True, help="Remove them. Pages, labels, names and the list of runs stay.")
@table_options
def cache(corpus: "Corpus", output: "Output", clear: bool) -> None:
    """Show a corpus's cached results."""
    from crawlscope.explore import storage

    if clear:
        corpus.store.clear_results()
    output.table(storage.cached(corpus.store))


@command()
@table_options
def runs(corpus: "Corpus", output: "Output") -> None:
    """List past runs, with the command that reproduces each."""
    from crawlscope.explore import storage
    from crawlscope.runs import history

    for problem in history.problems(corpus.store):
        click.echo(problem, err=True)
    if output.as_json:
        found = corpus.runs()[: output.limit or None]
        output.json([asdict(one) | {"command": one.command(corpus.store), "note": one.caveat} for one in found])
    else:
        output.table(storage.runs(corpus.store))


COMMANDS = [corpora, list_imports, undo, delete, cache, runs]
