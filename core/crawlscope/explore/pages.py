"""Finding pages, and reading what the catalog and the models know of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.explore import postings, texts
from crawlscope.explore.arguments import at_most, check_number, one_of
from crawlscope.explore.reader import Reader
from crawlscope.models.classifier import Classifier
from crawlscope.models.clusters import Clusters
from crawlscope.models.topics import Topics
from crawlscope.queries import PageQuery
from crawlscope.store import times
from crawlscope.store.label_cells import tidy
from crawlscope.text.catalog import Catalog
from crawlscope.text.selection import Selection
from crawlscope.urls import key_of

_FEW = 500


@dataclass(frozen=True)
class Page:
    """`key` is what all spellings of its URL share. A page that is known only by its links has no `content`."""

    key: str
    url: str
    site: str | None
    title: str
    labels: list[str]
    captured_on: str | None
    language: str | None
    content: int | None
    text: str


def _class_number(view: Reader, name: str) -> int:
    names = view.get(Classifier).names
    return names.index(one_of(names, name, "class"))


def _matching(view: Reader, query: PageQuery) -> tuple[str, list[Any], dict[str, Any], list[str]]:
    """The query as a FROM and WHERE clause, with its values, its tables, and the columns that rank its rows."""
    sources: dict[str, Any] = {"catalog": view.get(Catalog).pages_table.files}
    joins, conditions, values, ranks = "", ["true"], list[Any](), []

    def where(condition: str, *given: Any) -> None:
        conditions.append(condition)
        values.extend(given)

    def join(name: str, rows: Any, sql: str, rank: str = "", by: Reader = view) -> None:
        nonlocal joins
        sources.update({name: rows, f"{name}_members": by.get(Selection).members_table.files})
        columns = f"page, {rank}" if rank else "page"
        joins += f" join (select {columns} from {{{name}_members}} join ({sql}) using (example)) using (page)"
        if rank:
            ranks.append(rank)

    if view.is_filtered:
        sources["selected"] = view.get(Selection).members_table.files
        where("page in (select page from {selected})")
    if query.words:
        join("words", postings.examples_with(view, query.words), "from {words}", "mentions")
    if query.topic:
        mixtures = view.get(Topics)
        check_number(query.topic, mixtures.topics, "topic")
        sql = f"select example, t{query.topic} as topic_share from {{topic}} where topic = {query.topic}"
        join("topic", mixtures.mixtures_table.files, sql, "topic_share")
    if query.cluster:
        check_number(query.cluster, view.get(Clusters).clusters, "cluster")
        join("cluster", view.get(Clusters).members_table.files, f"from {{cluster}} where cluster = {query.cluster}")
    if query.predicted:
        sql = f"from {{scores}} where predicted = {_class_number(view, query.predicted)}"
        join("scores", view.get(Classifier).scores_table.files, sql, "score", view.changed(accepted=False))
    if query.label:
        where(
            "len(list_filter(labels, lambda one: starts_with(lower(one) || '/', lower(?)))) > 0",
            tidy(query.label) + "/",
        )
    if query.site:
        where("site = ?", urls.site_of(key_of(query.site)))
    if query.prefix:
        anywhere = query.prefix.startswith("/")
        start = key_of("host" + query.prefix).removeprefix("host") if anywhere else key_of(query.prefix)
        path = "regexp_replace(page, '^(\\w+://)?[^/?]*', '')" if anywhere else "page"
        where(f"(starts_with({path} || '/', ?) or starts_with({path}, ?))", start + "/", start + "?")
    if query.in_language:
        where("language = lower(?)", query.in_language)
    return f"from {{catalog}} {joins} where {' and '.join(conditions)}", values, sources, ranks


def count(view: Reader, query: PageQuery) -> int:
    """How many pages match."""
    sql, values, sources, _ = _matching(view, query)
    return tables.select(f"select count(*) {sql}", values, **sources)[0][0].as_py()


def find(view: Reader, query: PageQuery, limit: int = 0, offset: int = 0) -> pa.Table:
    """The pages that match, the best matches first and then by address. A limit of 0 gives all."""
    return _found(view, query, limit, offset).drop_columns(["page", "content"])


def _found(view: Reader, query: PageQuery, limit: int, offset: int) -> pa.Table:
    sql, values, sources, ranks = _matching(view, query)
    captured_at = "strftime(make_timestamp(time), '%Y-%m-%dT%H:%M:%SZ') as captured_at"
    columns = ", ".join(["url", "site", "title", "labels", captured_at, "language", *ranks, "page", "content"])
    order = ", ".join([*(f"{rank} desc" for rank in ranks), "url"])
    return tables.select(
        f"select {columns} {sql} order by {order} limit ? offset ?", [*values, at_most(limit), offset], **sources
    )


def main_topics(view: Reader, query: PageQuery, limit: int = 6) -> pa.Table:
    """The topics that the most matching pages are mainly about."""
    sql, values, sources, _ = _matching(view, query)
    return tables.select(
        f"""select topic, count(*) as pages from {{members}} semi join (select page {sql}) using (page)
            join {{mixtures}} using (example) where topic > 0 group by topic order by 2 desc, 1 limit ?""",
        [*values, at_most(limit)],
        members=view.get(Selection).members_table.files,
        mixtures=view.get(Topics).mixtures_table.files,
        **sources,
    )


def described(view: Reader, rows: pa.Table, columns: Sequence[str] = ("url", "title", "labels")) -> pa.Table:
    """Rows that have a `page`, with the catalog's columns in its place. A page that it lacks keeps its key as `url`."""
    keys = pc.unique(rows["page"]).to_pylist()
    known = tables.select(
        f"select page, {', '.join(columns)} from {{catalog}} where page in ({', '.join('?' * len(keys)) or 'null'})"
        if len(keys) <= _FEW
        else f"select page, {', '.join(columns)} from {{catalog}} semi join {{rows}} using (page)",
        keys if len(keys) <= _FEW else [],
        catalog=view.get(Catalog).pages_table.files,
        rows=rows.select(["page"]),
    )
    known = known.take(pc.index_in(rows["page"], known["page"]))
    added = {name: pc.coalesce(known[name], rows["page"]) if name == "url" else known[name] for name in columns}
    return pa.table(added | {name: rows[name] for name in rows.column_names if name != "page"})


def example_of(view: Reader, page: str) -> int | None:
    """The example that stands for a page, if the page is selected."""
    found = view.get(Selection).members_table.sorted.find("page", page, ["example"])
    return found[0]["example"] if found else None


def listed(view: Reader, query: PageQuery, limit: int = 0) -> pa.Table:
    """The pages that match, with their text. A limit of 0 gives all."""
    found = _found(view, query, limit, 0)
    return found.append_column("text", texts.main_texts(view, found)).drop_columns(["page", "content"])


def one(view: Reader, url: str) -> Page | None:
    """A page by any spelling of its URL, or None if the corpus does not have it at the date."""
    for row in view.get(Catalog).pages_table.sorted.find("page", key_of(url)):
        text = texts.main_texts(view, texts.rows_of(row["page"], row["content"]))[0].as_py() or ""
        day = None if row["time"] is None else times.to_day(row["time"])
        shown = row["url"], row["site"], row["title"], row["labels"], day, row["language"]
        return Page(row["page"], *shown, row["content"], text)
    return None


def resolved(view: Reader, page: Page | str) -> Page:
    """A page that is given as itself or by its URL."""
    found = one(view, page) if isinstance(page, str) else page
    if found is None:
        raise InputError(f"The corpus has no page {page or 'with that URL'} at this date.")
    return found


def counted_text(view: Reader, page: Page) -> str:
    return texts.counted_texts(view, texts.rows_of(page.key, page.content))[0]


def similar(view: Reader, page: Page | str, limit: int = 8) -> pa.Table:
    """The pages that share the most of this one's telling terms. Its own copies are left out."""
    page = resolved(view, page)
    scores = postings.resembling(view, counted_text(view, page))
    own = example_of(view, page.key)
    best = scores.filter(pc.not_equal(scores["example"], -1 if own is None else own))[: at_most(limit)]
    pages = view.get(Selection).examples_table.sorted.take(best["example"].to_numpy(), ["page"])
    return described(view, pages.append_column("similarity", best["similarity"]))
