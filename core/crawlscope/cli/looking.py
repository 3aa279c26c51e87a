"""Commands that look things up."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from crawlscope.cli.options import MODELS, READING, command, declared, settings, table_options
from crawlscope.errors import InputError
from crawlscope.queries import PageQuery
from crawlscope.settings import Settings

if TYPE_CHECKING:
    from crawlscope.api import Corpus
    from crawlscope.cli.output import Output


@command()
@declared(PageQuery)
@settings(*MODELS)
@table_options
def pages(corpus: "Corpus", output: "Output", **given: Any) -> None:
    """List or search pages."""
    rows = corpus.pages(output.limit, **given)
    output.table(rows.drop_columns(["site", "text"]) if output.for_people else rows)


@command()
@settings(*READING)
@table_options
def labels(corpus: "Corpus", output: "Output", **given: Any) -> None:
    """Count the pages and sites under each label."""
    output.table(corpus.labels(**given))


@command()
@click.argument("typed", metavar="WORD")
@settings(*MODELS)
def word(corpus: "Corpus", output: "Output", typed: str, **given: Any) -> None:
    """Show a word's counts, related words, topics, labels and sites."""
    from crawlscope.explore import topics, words

    view = corpus.view(**given)
    found = words.look_up(view, typed)
    fields = asdict(found)
    if found.counts:
        by_label, by_site = words.spread(view, found.term)
        tables = {
            "topics": topics.of_term(view, found.term).select(["name", "share"]),
            "labels": by_label,
            "sites": by_site,
        }
        fields["related"] = words.related(view, found.term)
        fields |= {
            name: dict(zip(rows[0].to_pylist(), rows[1].to_pylist(), strict=True)) for name, rows in tables.items()
        }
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
    corpus: "Corpus",
    output: "Output",
    style: str,
    count: bool,
    scope: str,
    indirect: bool,
    same_site: bool,
    url: str = "",
    **given: Any,
) -> None:
    """List who links to URL, or the whole reference index."""
    from crawlscope.cli.output import printable
    from crawlscope.explore import links as reading

    view, limit = corpus.view(**given), output.limit if style == "table" else output.top or 0
    if count and not url:
        summary = view.get("links").summary
        output.json({name: summary[name] for name in ("targets", "links")} if output.as_json else summary["targets"])
        return
    if url:
        found = reading.referrers(view, url, scope, 1 if count else output.top or 0, 0, indirect, same_site)
        if not found.total:
            state = "is known, with no referrers" if found.known else "was never seen"
            click.echo(f"{printable(found.target)} {state}. {reading.ONLY_IMPORTED}", err=True)
        if count:
            output.json({"referrers": found.total} if output.as_json else found.total)
            return
        if style == "table" and output.for_people:
            shown = ["referrer", "anchor", *["target"] * (scope != "page" or indirect), *["via"] * indirect]
            output.table(found.rows.select(shown), cut=False)
            return
    rows = found.by_target() if url else reading.whole_index(view, limit)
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
def ranks(corpus: "Corpus", output: "Output", by: str, **given: Any) -> None:
    """List the most referenced pages or sites."""
    from crawlscope.explore import links as reading

    view = corpus.view(**given)
    if by == "sites":
        output.table(view.get("ranks").table("sites"))
    else:
        output.table(
            reading.new_seeds(view, output.limit) if by == "seeds" else reading.most_referenced(view, by, output.limit)
        )


@command()
@click.argument("url")
@click.option(
    "--diff", nargs=2, type=click.IntRange(1), metavar="A B", help="Compare the text of two captures, counted from 1."
)
@declared(Settings, ("as_of", "text"))
@table_options
def history(
    corpus: "Corpus", output: "Output", url: str, diff: tuple[int, ...] = (), as_of: str = "", text: str = "main"
) -> None:
    """List a page's captures."""
    from crawlscope.cli.output import printable
    from crawlscope.explore import captures

    rows = corpus.history(url, as_of)
    if not len(rows):
        click.echo(f"The corpus has no capture of {printable(url)}{as_of and ' by that date'}.", err=True)
    if not diff:
        output.table(rows.drop_columns("content"))
        return
    if max(diff) > len(rows):
        raise InputError(f"The page has {len(rows)} captures; got {max(diff)}.")
    before, after = (captures.text_of(corpus.store.snapshot(), rows["content"][n - 1].as_py(), text) for n in diff)
    pieces = [{"change": kind, "text": piece} for kind, piece in captures.differences(before, after) if kind != "same"]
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
def changes(corpus: "Corpus", output: "Output", what: str, **given: Any) -> None:
    """List what changed between --since and --as-of, or topic shares at each date."""
    if what == "topics":
        output.table(corpus.result("topic_history", **given).table("shares"), cut=output.top is not None)
        return
    view = corpus.view(**given)
    view.node("links" if what == "links" else "pages")
    output.table(view.get("changes").table(what))


COMMANDS = [pages, labels, word, links, ranks, history, changes]
