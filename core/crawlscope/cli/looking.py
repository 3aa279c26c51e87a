"""Commands that look things up."""

from dataclasses import asdict
from typing import Any

import click
import pyarrow as pa

from crawlscope.api import ONLY_IMPORTED, AllSettings, Corpus, LinkIndex, PageQuery
from crawlscope.cli.options import MODELS, READING, command, declared, settings, table_options
from crawlscope.cli.output import Output, printable


@command()
@declared(PageQuery)
@settings(*MODELS)
@table_options
def pages(corpus: Corpus, output: Output, **given: Any) -> None:
    """List or search pages."""
    rows = corpus.pages(output.limit, **given)
    output.table(rows.drop_columns(["site", "text"]) if output.for_people else rows)


@command()
@settings(*READING)
@table_options
def labels(corpus: Corpus, output: Output, **given: Any) -> None:
    """Count the pages and sites under each label."""
    output.table(corpus.labels(**given))


@command()
@click.argument("typed", metavar="WORD")
@settings(*MODELS)
def word(corpus: Corpus, output: Output, typed: str, **given: Any) -> None:
    """Show a word's counts, related words, topics, labels and sites."""

    view = corpus.view(**given)
    found = view.word(typed)
    fields = asdict(found)
    if found.counts:
        company = view.word_company(found.term)
        fields["related"] = company.related
        fields["topics"] = _pairs(view.topics_of_word(found.term), "name", "share")
        fields["labels"] = _pairs(company.labels, "label", "pages")
        fields["sites"] = _pairs(company.sites, "site", "pages")
    output.record(fields)


@command()
@click.argument("url", required=False)
@click.option(
    "--format", "style", type=click.Choice(["table", "tuples", "lines"]), default="table", help="How to print."
)
@click.option("--count", is_flag=True, help="Print only the number of targets, or of the URL's referrers.")
@click.option("--scope", type=click.Choice(["page", "prefix", "site"]), default="page", help="What the URL stands for.")
@click.option("--indirect", is_flag=True, help="Also links through a redirect, index.html or tracking parameters.")
@click.option("--same-site/--no-same-site", default=True, help="Whether to list links from the target's own site.")
@settings("date")
@table_options
def links(
    corpus: Corpus,
    output: Output,
    style: str,
    count: bool,
    scope: str,
    indirect: bool,
    same_site: bool,
    url: str = "",
    **given: Any,
) -> None:
    """List who links to URL, or the whole reference index."""

    view, limit = corpus.view(**given), output.limit if style == "table" else output.top or 0
    if count and not url:
        index = view.get(LinkIndex)
        output.json({"targets": index.targets, "links": index.links} if output.as_json else index.targets)
        return
    if url:
        found = view.referrers(url, scope, 1 if count else output.top or 0, 0, indirect, same_site)
        if not found.total:
            state = "is known, with no referrers" if found.known else "was never seen"
            click.echo(f"{printable(found.target)} {state}. {ONLY_IMPORTED}", err=True)
        if count:
            output.json({"referrers": found.total} if output.as_json else found.total)
            return
        if style == "table" and output.for_people:
            shown = ["referrer", "anchor"]
            if scope != "page" or indirect:
                shown.append("target")
            if indirect:
                shown.append("via")
            output.table(found.rows.select(shown), cut=False)
            return
    rows = found.by_target() if url else view.reference_index(limit)
    if style == "table" or not output.for_people:
        output.table(rows, cut=not url)
        return
    for batch in rows.to_batches(10_000):
        pairs = zip(*batch.to_pydict().values(), strict=True)
        click.echo(
            "\n".join(repr(pair) if style == "tuples" else printable(" ".join([pair[0], *pair[1]])) for pair in pairs)
        )


@command()
@click.option(
    "--by",
    type=click.Choice(["referrers", "from_other_sites", "pagerank", "sites", "seeds"]),
    default="referrers",
    help="Rank pages by one of the first three, rank sites, or suggest sites that the corpus lacks.",
)
@settings(*MODELS)
@table_options
def ranks(corpus: Corpus, output: Output, by: str, **given: Any) -> None:
    """List the most referenced pages or sites."""

    view = corpus.view(**given)
    if by == "sites":
        output.table(view.site_ranks(output.limit))
    elif by == "seeds":
        output.table(view.new_seeds(output.limit))
    else:
        output.table(view.ranks(by, output.limit))


@command()
@click.argument("url")
@click.option(
    "--diff", nargs=2, type=click.IntRange(1), metavar="A B", help="Compare the text of two captures, counted from 1."
)
@declared(AllSettings, ("as_of", "text"))
@table_options
def history(
    corpus: Corpus, output: Output, url: str, diff: tuple[int, ...] = (), as_of: str = "", text: str = "main"
) -> None:
    """List a page's captures."""

    view = corpus.view(as_of=as_of, text=text)
    rows = view.history(url)
    if not len(rows):
        click.echo(f"The corpus has no capture of {printable(url)}{as_of and ' by that date'}.", err=True)
    if not diff:
        output.table(rows.drop_columns("content"))
        return
    pieces = [{"change": kind, "text": piece} for kind, piece in view.compare_captures(url, *diff) if kind != "same"]
    if output.as_json:
        output.json(pieces)
    else:
        click.echo("\n".join(f"{'+' if one['change'] == 'added' else '-'} {printable(one['text'])}" for one in pieces))


@command()
@click.option(
    "--of", "what", type=click.Choice(["pages", "terms", "links", "topics"]), default="pages", help="What to list."
)
@settings("changes", *MODELS)
@table_options
def changes(corpus: Corpus, output: Output, what: str, **given: Any) -> None:
    """List what changed between --since and --as-of, or topic shares at each date."""
    view = corpus.view(**given)
    if what == "topics":
        output.table(view.topic_shares(), cut=output.top is not None)
    else:
        output.table(view.changes(what))


def _pairs(rows: pa.Table, key: str, value: str) -> dict[str, Any]:
    return dict(zip(rows[key].to_pylist(), rows[value].to_pylist(), strict=True))


COMMANDS = [pages, labels, word, links, ranks, history, changes]
