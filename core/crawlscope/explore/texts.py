"""The texts of pages, as the models read them."""

import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.explore.reader import Reader
from crawlscope.store import damage
from crawlscope.store.contents import packs_holding
from crawlscope.text import templates
from crawlscope.text.extraction import Extraction
from crawlscope.text.pages import LivePages
from crawlscope.text.templates import Templates

_FEW = 500
_PAGE_AND_CONTENT = pa.schema({"page": pa.string(), "content": pa.int64()})
_STORED = pa.schema(
    {"content": pa.int64(), "title": pa.string(), "description": pa.string(), "text": pa.large_string()}
)


def main_texts(view: Reader, rows: pa.Table) -> pa.ChunkedArray:
    """The text of each row of `page` and `content`, without its site's template."""
    return _stored(view, rows)["text"]


def counted_texts(view: Reader, rows: pa.Table) -> list[str]:
    """All that gives each row of `page` and `content` its terms: its title and description too."""
    sql = "select page, title from {live} where title is not null and page in (select unnest(?::varchar[]))"
    titled = tables.select(sql, [rows["page"].to_pylist()], live=view.get(LivePages).pages_table.files)
    given = dict(zip(*titled.to_pydict().values(), strict=True))
    parts = _stored(view, rows).select(["title", "description", "text"]).to_pylist()
    return [
        templates.titled(given.get(page), "\n".join(filter(None, own.values())))
        for page, own in zip(rows["page"].to_pylist(), parts, strict=True)
    ]


def rows_of(page: str, content: int | None) -> pa.Table:
    return pa.table([[page], [content]], _PAGE_AND_CONTENT)


def _stored(view: Reader, rows: pa.Table) -> pa.Table:
    """Each row's `text`, and for HTML its `title` and `description`. Only the row groups that hold them are read."""
    wanted = pc.unique(rows["content"]).drop_null()
    found = [_STORED.empty_table()]
    condition = ", ".join(map(str, wanted.to_pylist())) if len(wanted) <= _FEW else "from {wanted}"
    packs = packs_holding(view.snapshot.packs, wanted)
    extracted = view.get(Extraction).packs if any(pack.kind == "html" for pack in packs) else {}
    for columns, files in (
        (
            "title, description, text",
            [Extraction.extracted_table.part(extracted[pack.id]) for pack in packs if pack.kind == "html"],
        ),
        ("null, null, decode(body)", [pack.path for pack in packs if pack.kind == "text"]),
    ):
        if files:
            sql = f"select content, {columns} from {{files}} where content in ({condition})"
            with damage.named(view.snapshot):
                read = tables.select(sql, files=files, wanted=pa.table({"content": wanted}))
            found.append(read.rename_columns(_STORED.names).cast(_STORED))
    stored = pa.concat_tables(found)
    stored = stored.take(pc.index_in(rows["content"], stored["content"]))
    if not extracted or not view.get(Templates).sites:
        return stored
    scopes = pc.if_else(stored["title"].is_valid(), templates.scopes_of(rows["page"].combine_chunks()), None)
    lines = templates.lines_of(scopes, view.get(Templates).templates_table.files)
    return stored.set_column(
        3, "text", pa.array(map(templates.trimmed, stored["text"].to_pylist(), lines), pa.large_string())
    )
