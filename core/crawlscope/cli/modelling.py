"""Commands that compute terms and models."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import pyarrow as pa

from crawlscope.api import (
    STEPS,
    AllSettings,
    Corpus,
    ImportOptions,
    InputError,
    Selection,
    Sweep,
    TopicProfile,
    is_html_name,
    local_path,
    plan_as_dot,
)
from crawlscope.cli import options
from crawlscope.cli.collecting import show_import
from crawlscope.cli.options import MODELS, TERMS, command, declared, settings, table_options
from crawlscope.cli.output import Output

_HEADLINES = {
    "catalog": ("pages", "sites", "labelled"),
    "vocabulary": ("terms",),
    "features": ("terms",),
    "classifier": ("f1", "precision", "recall", "roc_auc"),
    "topics": ("topics", "coherence"),
    "links": ("targets", "links"),
}


@command()
@click.argument("paths", nargs=-1)
@declared(ImportOptions)
@options.all_settings
def run(corpus: Corpus, output: Output, paths: tuple[str, ...] = (), **given: Any) -> None:
    """Import PATHS, then compute everything that the data allows. The dashboard takes over the settings given."""
    reading, report = ImportOptions.taken(given), dict[str, Any]()
    AllSettings().replace(**given)  # A mistyped setting is refused before anything is imported.
    if paths:
        imported = corpus.add(*paths, **reading)
        report["import"] = asdict(imported)
        if not output.as_json:
            show_import(output, imported)
    found = corpus.run(**given)
    for problem in corpus.problems():
        click.echo(problem, err=True)
    corpus.save_settings(**given)
    for step, names in _HEADLINES.items():
        result = found[step]
        if isinstance(result, str):
            report[step] = {"not computed": result}
        else:
            report[step] = result.summary if output.as_json else {name: result.summary[name] for name in names}
    output.record(report, tuple(_HEADLINES))


@command()
@settings(*TERMS)
@table_options
def terms(corpus: Corpus, output: Output, **given: Any) -> None:
    """List the vocabulary."""
    output.table(corpus.terms(**given))
    if (selected := corpus.view(**given).get(Selection)).unit == "page":
        click.echo(f"Pages stand in for sites: {selected.unit_reason}.", err=True)


@command()
@settings(*TERMS)
@table_options
def features(corpus: Corpus, output: Output, **given: Any) -> None:
    """Rank terms by chi-square."""
    output.table(corpus.features(**given))


@command()
@settings(*TERMS)
def classifier(corpus: Corpus, output: Output, **given: Any) -> None:
    """Train a classifier and score it on held-out sites. With no --positive, on all classes."""
    shown = (
        "model",
        "label_counts",
        "share",
        "f1",
        "precision",
        "recall",
        "accuracy",
        "roc_auc",
        "pr_auc",
        "threshold",
    )
    output.record(corpus.classifier(**given), (*shown, "test_pages", "fit_seconds", "split_note"))


@command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--paste", metavar="TEXT", help="Score this text.")
@click.option("--other", metavar="CORPUS", help="Score every page of another corpus.")
@settings(*TERMS)
@table_options
def score(
    corpus: Corpus, output: Output, file: Path | None = None, paste: str = "", other: str = "", **given: Any
) -> None:
    """Score a text or HTML FILE, a text, or another corpus."""

    if other:
        output.table(corpus.score_corpus(other, **given))
        return
    if not (file or paste):
        raise InputError("Give a file, --paste TEXT or --other CORPUS.")
    is_html = file is not None and is_html_name(file.name)
    page = paste if file is None else file.read_bytes()
    found = corpus.score(page, is_html, **given)
    drivers = dict(zip(*found.drivers.to_pydict().values(), strict=True))
    output.record({"predicted": found.predicted, "score": found.score, "drivers": drivers})


@command()
@settings(*TERMS, "topics")
@table_options
def topics(corpus: Corpus, output: Output, **given: Any) -> None:
    """Fit LDA topics. --top counts terms for each topic, and --seed is the topics' seed."""

    if "seed" in given and "topic_seed" not in given:
        given["topic_seed"] = given.pop("seed")
    if not output.for_people or output.top is not None:
        output.table(corpus.topics(output.limit, **given), cut=False)
        return
    view = corpus.view(**given)
    rows = view.topic_list().select(["topic", "share", "coherence", "flag", "terms"])
    if view.settings.positive:
        contrast = view.get(TopicProfile).contrast_table.read()
        rows = rows.take(contrast["topic"].to_numpy() - 1).add_column(2, "in_class", contrast["share_in_class"])
        rows = rows.add_column(3, "in_rest", contrast["share_in_rest"])
    output.table(rows, cut=False)


@command()
@settings(*MODELS)
@table_options
def clusters(corpus: Corpus, output: Output, **given: Any) -> None:
    """Group pages by topic mixture. `crawlscope pages --cluster N` lists a group."""

    output.table(corpus.view(**given).clusters())


@command()
@settings("sweep", *TERMS, "topics")
@table_options
def sweep(corpus: Corpus, output: Output, **given: Any) -> None:
    """Try several values of one setting, as in --vary topics --value 10,20,40."""
    given["value"] = [one for text in given.get("value", ()) for one in text.split(",")]
    given["vary"] = given.get("vary", "top_terms").replace("-", "_")
    result = corpus.view(**given).get(Sweep)
    output.table(result.sweep_table.read())
    click.echo(f"Suggested {result.vary}: {result.suggested}", err=True)


@command()
@click.argument("steps", nargs=-1)
@click.option("--run", "execute", is_flag=True, help="Also run the plan, and show the real times.")
@click.option("--dot", is_flag=True, help="Print the plan as a Graphviz graph.")
@options.all_settings
def explain(
    corpus: Corpus, output: Output, execute: bool, dot: bool, steps: tuple[str, ...] = (), **given: Any
) -> None:
    """Show the plan for STEPS, or for everything: what is cached, each step's engine, and why."""

    plan = corpus.explain(*steps, **given)
    if execute:
        plan = corpus.compute(*(steps or corpus.possible(**given)), **given)
    rows = [entry.as_row() for entry in plan]
    if dot:
        click.echo(plan_as_dot(rows))
    elif output.as_json:
        output.json(rows)
    else:
        names = {row["key"]: row["step"] for row in rows}
        shown = [row | {"inputs": [names[key] for key in row["inputs"] if key in names]} for row in rows]
        output.table(pa.Table.from_pylist(shown).drop_columns(["title", "key"]), cut=False)


@command("result")
@click.argument("step", type=click.Choice(list(STEPS)), metavar="STEP")
@click.option("--table", default="", metavar="NAME", help="Show this table of the result, not its figures.")
@options.all_settings
@table_options
def show_result(corpus: Corpus, output: Output, step: str, table: str, **given: Any) -> None:
    """Show any step's figures, or one of its tables."""
    result = corpus.result(step, **given)
    if table:
        output.table(result.table(table))
    else:
        output.record(result.summary | {"tables": list(result.declared_tables())})


@command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--run", "identifier", metavar="ID", help="Report on this past run, with its settings and imports.")
@settings(*options.MODELS)
def report(corpus: Corpus, output: Output, file: Path, identifier: str = "", **given: Any) -> None:
    """Write one self-contained HTML report."""
    from crawlscope.ui import report as writing

    file, steps, remark = local_path(file), ["classifier", "topics"], ""
    if identifier:
        past = corpus.find_run(identifier)
        corpus.imports, given, steps = past.imports, past.changed | given, [past.step]
        remark = past.caveat and f"{past.caveat} This report was computed anew."
    file.write_text(writing.as_html(corpus.view(**given), steps, remark), encoding="utf-8")
    output.record({"report": str(file)})


COMMANDS = [run, terms, features, classifier, score, topics, clusters, sweep, explain, show_result, report]
