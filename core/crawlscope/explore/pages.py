"""Finding pages, and reading what the catalog and the models know of them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables, urls
from crawlscope.errors import InputError
from crawlscope.explore import postings
from crawlscope.explore.view import View
from crawlscope.queries import PageQuery
from crawlscope.results import part
from crawlscope.store import damage
from crawlscope.store.contents import packs_holding
from crawlscope.store.label_cells import tidy
from crawlscope.tables import Row
from crawlscope.text import templates
from crawlscope.urls import key_of

_FEW = 500
_PAGE_AND_CONTENT = pa.schema({"page": pa.string(), "content": pa.int64()})
_STORED = pa.schema(
    {"content": pa.int64(), "title": pa.string(), "description": pa.string(), "text": pa.large_string()}
)


def _class_number(view: View, name: str) -> int:
    names = view.get("classifier").summary["names"]
    if name.lower() not in map(str.lower, names):
        raise InputError(f"The classifier has no class {name!r}. Its classes are: {', '.join(names)}.")
    return [one.lower() for one in names].index(name.lower())


def _matching(view: View, query: PageQuery) -> tuple[str, list[Any], dict[str, Any], list[str]]:
    """The query as a FROM and WHERE clause, with its values, its tables, and the columns that rank its rows."""
    sources: dict[str, Any] = {"catalog": view.get("catalog").files("pages")}
    joins, conditions, values, ranks = "", ["true"], list[Any](), []

    def where(condition: str, *given: Any) -> None:
        conditions.append(condition)
        values.extend(given)

    def join(name: str, rows: Any, sql: str, rank: str = "", by: View = view) -> None:
        nonlocal joins
        sources.update({name: rows, f"{name}_members": by.get("selection").files("members")})
        joins += (
            f" join (select page {rank and ', ' + rank} from {{{name}_members}} join ({sql}) using (example)) "
            "using (page)"
        )
        ranks.extend([rank] if rank else [])

    if query.words:
        join("words", postings.examples_with(view, query.words), "from {words}", "mentions")
    if query.topic:
        mixtures = view.get("topics")
        if query.topic > mixtures.summary["topics"]:
            raise InputError(f"There is no topic {query.topic}; the model has {mixtures.summary['topics']}.")
        sql = f"select example, t{query.topic} as topic_share from {{topic}} where topic = {query.topic}"
        join("topic", mixtures.files("mixtures"), sql, "topic_share")
    if query.cluster:
        join("cluster", view.get("clusters").files("members"), f"from {{cluster}} where cluster = {query.cluster}")
    if query.predicted:
        sql = f"from {{scores}} where predicted = {_class_number(view, query.predicted)}"
        join("scores", view.get("classifier").files("scores"), sql, "score", view.changed(accepted=False))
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


def count(view: View, query: PageQuery) -> int:
    sql, values, sources, _ = _matching(view, query)
    return tables.select(f"select count(*) {sql}", values, **sources)[0][0].as_py()


def find(view: View, query: PageQuery, limit: int = 0, offset: int = 0) -> pa.Table:
    """The pages that match, the best matches first and then by address. A limit of 0 gives all."""
    sql, values, sources, ranks = _matching(view, query)
    captured_at = "strftime(make_timestamp(time), '%Y-%m-%dT%H:%M:%SZ') as captured_at"
    columns = ", ".join(["url", "site", "title", "labels", captured_at, "language", *ranks, "page", "content"])
    order = ", ".join([*(f"{rank} desc" for rank in ranks), "url"])
    return tables.select(
        f"select {columns} {sql} order by {order} limit ? offset ?", [*values, limit or None, offset], **sources
    )


def main_topics(view: View, query: PageQuery, limit: int = 6) -> pa.Table:
    """The topics that the most matching pages are mainly about."""
    sql, values, sources, _ = _matching(view, query)
    return tables.select(
        f"""select topic, count(*) as pages from {{members}} semi join (select page {sql}) using (page)
            join {{mixtures}} using (example) where topic > 0 group by topic order by 2 desc, 1 limit ?""",
        [*values, limit],
        members=view.get("selection").files("members"),
        mixtures=view.get("topics").files("mixtures"),
        **sources,
    )


def texts(view: View, rows: pa.Table) -> pa.ChunkedArray:
    """The text of each row of `page` and `content`, without its site's template."""
    return _stored(view, rows)["text"]


def counted_texts(view: View, rows: pa.Table) -> list[str]:
    """All that gives each row of `page` and `content` its terms: its title and description too."""
    sql = "select page, title from {live} where title is not null and page in (select unnest(?::varchar[]))"
    titled = tables.select(sql, [rows["page"].to_pylist()], live=view.get("pages").files("pages"))
    given = dict(zip(*titled.to_pydict().values(), strict=True))
    parts = _stored(view, rows).select(["title", "description", "text"]).to_pylist()
    return [
        templates.titled(given.get(page), "\n".join(filter(None, own.values())))
        for page, own in zip(rows["page"].to_pylist(), parts, strict=True)
    ]


def counted_text(view: View, page: Row) -> str:
    return counted_texts(view, pa.Table.from_pylist([page], _PAGE_AND_CONTENT))[0]


def _stored(view: View, rows: pa.Table) -> pa.Table:
    """Each row's `text`, and for HTML its `title` and `description`. Only the row groups that hold them are read."""
    wanted = pc.unique(rows["content"]).drop_null()
    found = [_STORED.empty_table()]
    condition = ", ".join(map(str, wanted.to_pylist())) if len(wanted) <= _FEW else "from {wanted}"
    packs = packs_holding(view.graph.snapshot.packs, wanted)
    extracted = view.get("extract").packs if any(pack.kind == "html" for pack in packs) else {}
    for columns, files in (
        ("title, description, text", [part(extracted[pack.id], "extracted") for pack in packs if pack.kind == "html"]),
        ("null, null, decode(body)", [pack.path for pack in packs if pack.kind == "text"]),
    ):
        if files:
            sql = f"select content, {columns} from {{files}} where content in ({condition})"
            with damage.named(view.graph.snapshot):
                read = tables.select(sql, files=files, wanted=pa.table({"content": wanted}))
            found.append(read.rename_columns(_STORED.names).cast(_STORED))
    stored = pa.concat_tables(found)
    stored = stored.take(pc.index_in(rows["content"], stored["content"]))
    if not extracted or not view.get("templates").summary["sites"]:
        return stored
    homes = pc.if_else(stored["title"].is_valid(), templates.homes_of(rows["page"].combine_chunks()), None)
    lines = templates.lines_of(homes, view.get("templates").files("templates"))
    return stored.set_column(
        3, "text", pa.array(map(templates.trimmed, stored["text"].to_pylist(), lines), pa.large_string())
    )


def described(view: View, rows: pa.Table, columns: Sequence[str] = ("url", "title", "labels")) -> pa.Table:
    """Rows that have a `page`, with the catalog's columns in its place. A page that it lacks keeps its key as `url`."""
    listed = pc.unique(rows["page"]).to_pylist()
    known = tables.select(
        f"select page, {', '.join(columns)} from {{catalog}} where page in ({', '.join('?' * len(listed)) or 'null'})"
        if len(listed) <= _FEW
        else f"select page, {', '.join(columns)} from {{catalog}} semi join {{rows}} using (page)",
        listed if len(listed) <= _FEW else [],
        catalog=view.get("catalog").files("pages"),
        rows=rows.select(["page"]),
    )
    known = known.take(pc.index_in(rows["page"], known["page"]))
    added = {name: pc.coalesce(known[name], rows["page"]) if name == "url" else known[name] for name in columns}
    return pa.table(added | {name: rows[name] for name in rows.column_names if name != "page"})


def example_of(view: View, page: str) -> int | None:
    """The example that stands for a page, if the page is selected."""
    found = view.sorted("selection", "members").find("page", page, ["example"])
    return found[0]["example"] if found else None


def one(view: View, url: str) -> Row | None:
    """A page's row in the catalog, with its text."""
    for row in view.sorted("catalog", "pages").find("page", key_of(url)):
        return row | {"text": texts(view, pa.Table.from_pylist([row], _PAGE_AND_CONTENT))[0].as_py() or ""}
    return None


def similar(view: View, page: Row, limit: int = 8) -> pa.Table:
    """The pages that share the most of this one's telling terms. Its own copies are left out."""
    scores = postings.resembling(view, counted_text(view, page))
    own = example_of(view, page["page"])
    best = scores.filter(pc.not_equal(scores["example"], -1 if own is None else own))[:limit]
    pages = view.sorted("selection", "examples").take(best["example"].to_numpy(), ["page"])
    return described(view, pages.append_column("similarity", best["similarity"]))
