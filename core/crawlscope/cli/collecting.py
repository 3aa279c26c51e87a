"""Commands that bring pages and labels in."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import pyarrow as pa

from crawlscope.api import (
    FORMATS,
    Corpus,
    CrawlOptions,
    Imported,
    ImportOptions,
    InputError,
    PageQuery,
    Service,
    ServiceError,
    export,
)
from crawlscope.cli import options
from crawlscope.cli.options import command, declared
from crawlscope.cli.output import Output, printable

_DIRECTORY = declared(ImportOptions, ("column", "encoding"))


def show_import(output: Output, imported: Imported, **more: Any) -> None:

    if output.as_json:
        output.json(asdict(imported) | more)
        return
    for sentence in [imported.headline, *imported.remarks]:
        click.echo(printable(sentence))
    for reason, count in imported.skipped.items():
        example = "".join(f" (such as {printable(one)})" for one in imported.examples.get(reason, [])[:1])
        click.echo(f"Skipped {count:,}: {reason}{example}")


@command("import", epilog=f"Formats: {'; '.join(one.title for one in FORMATS)}.")
@click.argument("paths", nargs=-1, required=True)
@declared(ImportOptions)
def import_files(corpus: Corpus, output: Output, paths: tuple[str, ...], **given: Any) -> None:
    """Add files, folders or patterns to a corpus."""
    show_import(output, corpus.add(*paths, **given))


@command()
@click.option("--wikispeedia", is_flag=True, help="Download 4,604 real Wikipedia articles instead.")
@click.option("--base-url", default="", help="A mirror of Wikispeedia.")
def sample(corpus: Corpus, output: Output, wikispeedia: bool, base_url: str) -> None:
    """Add the generated sample web."""
    show_import(output, corpus.add_wikispeedia(base_url) if wikispeedia else corpus.add_sample())


@command()
@click.argument("seeds")
@click.option("--under", default="", help="List the categories right under this one.")
@click.option("--find", default="", help="List the categories whose path holds this text.")
@_DIRECTORY
@options.table_options
def categories(corpus: Corpus, output: Output, seeds: str, under: str, find: str, **given: Any) -> None:
    """Browse a directory. SEEDS is a file, or `curlie` to download Curlie's dump."""
    directory = corpus.directory(seeds, **given)
    output.table(directory.categories(under, find, output.limit))
    click.echo(directory.attribution, err=True, nl=bool(directory.attribution))


@command()
@click.argument("seeds")
@click.option("--dry-run", is_flag=True, help="Only show the pages, megabytes and time to expect.")
@declared(CrawlOptions)
@_DIRECTORY
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write each seed's fate to a .csv or .parquet file."
)
def crawl(corpus: Corpus, output: Output, seeds: str, dry_run: bool, **given: Any) -> None:
    """Fetch a directory's seeds from Common Crawl. SEEDS is a file, or `curlie` to download Curlie's dump."""

    directory = corpus.directory(seeds, **ImportOptions.taken(given))
    if dry_run:
        output.record(asdict(corpus.estimate_crawl(directory, **given)))
        return
    imported, account = corpus.crawl(directory, **given)
    if output.out:
        export(corpus.last_seeds(), output.out)
    if output.as_json or imported.number or not account.stopped:
        show_import(output, imported, **asdict(account) | {"skipped": imported.skipped | account.skipped})
    if not output.as_json:
        output.record(asdict(account), ("crawl", "language", "funnel", "unchanged", "gone", "attribution"))
        for loss in account.losses:
            click.echo(f"Lost after {loss['after']}: {loss['seeds']:,}, {loss['reason']}")
    if account.stopped:
        raise ServiceError(account.stopped)


@command()
@click.argument("paths", nargs=-1)
@click.option("--into", default="", metavar="CORPUS", help="Keep the accepted pages here. Without it, only preview.")
@click.option("--crawl-files", type=click.IntRange(0), default=0, help="Read this many files of a Common Crawl.")
@click.option("--kind", type=click.Choice(["wet", "warc"]), default="wet", help="Text only, or whole pages with links.")
@declared(Service)
@options.settings(*options.TERMS)
def sift(corpus: Corpus, output: Output, paths: tuple[str, ...] = (), **given: Any) -> None:
    """Classify a crawl, and keep the pages that are accepted as a new corpus."""

    service = Service.taken(given)
    found = corpus.sift(*paths, service=service, **given)
    summary = asdict(found) | {"acceptance_rate": found.accepted / max(found.scored, 1)}
    output.record(summary, ("scored", "accepted", "acceptance_rate", "threshold", "skipped"))
    if not output.as_json and not given["into"] and found.examples:
        output.table(pa.Table.from_pylist(found.examples), cut=False)


@command()
@click.argument("names", nargs=-1)
@click.option("--url", default="", help="Label this one page. With no NAMES, it becomes unlabelled.")
@click.option("--otherwise", default="", metavar="LABEL", help="Give this label to the other pages that have none.")
@click.option("--directory", metavar="SEEDS", help="Label pages by their most specific listing in a directory.")
@declared(PageQuery)
@options.settings(*options.MODELS)
def label(corpus: Corpus, output: Output, names: tuple[str, ...] = (), directory: str = "", **given: Any) -> None:
    """Give the labels NAMES to one page or to all that match a rule, or label from a directory."""
    if not (names or directory or given["url"]):
        raise InputError("Give a label, as in: crawlscope label Blog --prefix /blog --otherwise Other")
    output.record(
        {"labelled": corpus.label_from(corpus.directory(directory)) if directory else corpus.label(*names, **given)}
    )


COMMANDS = [import_files, sample, categories, crawl, sift, label]
