"""From a table's rows to captures."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import urls
from crawlscope.sources import limits, payloads, roles
from crawlscope.sources.dates import DateReader
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.table_files import Rows
from crawlscope.store import labels
from crawlscope.store.schema import NO_ADDRESS, Kind, incoming
from crawlscope.store.skips import Skips

_STRINGS = pa.list_(pa.string())
_MARKUP = r"(?is)^.{0,200}<(?:!doctype html|html|head|body)[\s>]|^\s*<(?:div|p|h1|article|main|section)[\s>]"
_BETWEEN_LINKS = re.compile(r"""['"]?(?:,?\s+|[,|;](?=['"]?(?:https?://|www\.|/)))['"]?""")


def captures_of(batches: Iterable[Rows], name: str, options: ImportOptions, skips: Skips) -> Iterator[pa.Table]:
    dates = DateReader(name, options.date_order)
    names: dict[str, None] = {}
    for table, numbers in batches:
        names |= dict.fromkeys(table.column_names)  # JSON rows may leave a key out.
        found = roles.require(name, list(names), options.columns)
        rows = _Rows(table.combine_chunks(), numbers, found, name, skips)
        if "date" in found:
            rows.read_dates(dates)
        if "target" in found:
            yield rows.edges()
        else:
            yield rows.pages()


def _is_list(column: pa.Array) -> bool:
    return pa.types.is_list(column.type) or pa.types.is_large_list(column.type)


def _is_binary(column: pa.Array) -> bool:
    return pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)


def _strings(column: pa.Array, joiner: str = "\n") -> pa.Array:
    """Any column as text."""
    try:
        if _is_list(column):
            return pc.binary_join(column.cast(_STRINGS), joiner)
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = [
            payloads.as_text(value) if isinstance(value, bytes) else value and orjson.dumps(value, default=str).decode()
            for value in column.to_pylist()
        ]
        return pa.array([value or None for value in values], pa.string())


def _trimmed(column: pa.Array) -> pa.Array:
    """A column as text, with null for blanks."""
    text = pc.utf8_trim_whitespace(_strings(column, " "))
    return pc.if_else(pc.equal(text, ""), None, text)


def lists_of(parents: np.ndarray, values: pa.Array, n_rows: int, missing: pa.Array | None = None) -> pa.Array:
    """A list column from its values and the ascending row that each belongs to."""
    offsets = np.searchsorted(parents, np.arange(n_rows + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values, mask=missing)


class _Rows:
    """One batch of a table, with the role of each column."""

    def __init__(self, table: pa.Table, numbers: Iterable[int], found: dict[str, str], name: str, skips: Skips) -> None:
        self._table, self._found, self._name, self._skips = table, found, name, skips
        self._places = np.fromiter(numbers, np.int64)
        self._kept = np.ones(len(table), bool)
        self._time = pa.nulls(len(table), pa.int64())

    def _column(self, role: str) -> pa.Array:
        if self._found.get(role) in self._table.column_names:
            return self._table.column(self._table.column_names.index(self._found[role])).combine_chunks()
        return pa.nulls(len(self._table), pa.string())

    def _drop(self, mask: pa.Array, reason: str, shown: pa.Array | None = None) -> None:
        rows = np.flatnonzero(mask.fill_null(False).to_numpy(zero_copy_only=False) & self._kept)
        self._kept[rows] = False
        for row in rows:
            value = "" if shown is None else f": {shown[row].as_py()}"
            self._skips.add(reason, f"{self._name}, row {self._places[row]}{value}")

    def read_dates(self, dates: DateReader) -> None:
        column = self._column("date")
        column = _strings(column) if _is_list(column) else column
        self._time = dates.read(column)
        if self._time.null_count:
            typed = _trimmed(column)
            self._drop(pc.and_(self._time.is_null(), typed.is_valid()), "the date cannot be read", typed)

    def edges(self) -> pa.Table:
        """One row for each source and time, with its targets."""
        kinds = next((name for name in self._table.column_names if roles.folded(name) == "type"), None)
        if kinds and roles.folded(self._found["target"]) == "destination":  # Screaming Frog lists images too.
            kind = pc.utf8_lower(_strings(self._table[kinds].combine_chunks()))
            self._drop(pc.invert(pc.match_substring_regex(kind, "hyperlink|href|lien|enlace")), "not a hyperlink", kind)
        targets = _trimmed(self._column("target"))
        self._drop(targets.is_null(), "a link with no target")
        columns = {"url": _trimmed(self._column("source")), "time": self._time, "place": self._places}
        edges = pa.table(columns | {"link": targets, "anchor": _strings(self._column("anchor"))}).filter(self._kept)
        pages = edges.group_by(["url", "time"], use_threads=False).aggregate(
            [("link", "list"), ("anchor", "list"), ("place", "min")]
        )
        return incoming(
            url=pages["url"],
            time=pages["time"],
            kind=pa.repeat(Kind.LINKS.value, len(pages)),
            links=pages["link_list"],
            anchors=pages["anchor_list"],
            place=pages["place_min"],
        )

    def pages(self) -> pa.Table:
        kind, body, charset = self._bodies()
        self._drop(pc.greater(pc.binary_length(body), limits.RECORD_BYTES), limits.TOO_LARGE)
        url = _trimmed(self._column("url"))
        if "url" not in self._found:
            url = pa.repeat(NO_ADDRESS, len(url))
        status = pc.struct_field(pc.extract_regex(_strings(self._column("status")), r"^(?P<c>[1-5]\d\d)\b"), "c")
        status = status.cast(pa.int32())
        gone = pc.is_in(status, pa.array([404, 410], pa.int32()))
        self._drop(pc.and_not(pc.greater_equal(status, 300), gone), "an HTTP status other than 200, 404 or 410", status)
        links = self._links(url) if "links" in self._found else pa.nulls(len(url), _STRINGS)
        self._drop(pc.greater(pc.list_value_length(links), limits.LISTED_LINKS), "too many links")
        if gone.true_count:
            kind, body = pc.if_else(gone, Kind.GONE.value, kind), pc.if_else(gone, None, body)
            links = pc.if_else(gone, None, links)
        batch = incoming(
            url=url,
            time=self._time,
            kind=kind,
            status=status,
            title=_trimmed(self._column("title")),
            labels=self._labels(),
            links=links,
            extra=self._extra(),
            charset=charset,
            body=body,
            place=self._places,
        )
        return batch if self._kept.all() else batch.filter(self._kept)

    def _bodies(self) -> tuple[pa.Array, pa.Array, pa.Array]:
        """Each row's kind, bytes and charset. HTML is preferred where a row has both."""
        n_rows = len(self._table)
        html, text = self._column("html"), self._column("text")
        if not {"text", "html"} & set(self._found):
            summary = [name for name in self._table.column_names if roles.folded(name) in roles.SUMMARY_NAMES]
            if not summary:
                kind = Kind.LINKS if "links" in self._found else Kind.LABELS
                return pa.repeat(kind.value, n_rows), pa.nulls(n_rows, pa.large_binary()), pa.nulls(n_rows, pa.string())
            parts = [_strings(self._table[name].combine_chunks()).fill_null("") for name in summary]
            text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n"))
        text = _strings(text).fill_null("")
        body = text.cast(pa.large_binary())
        is_html = pa.repeat(False, n_rows)
        if roles.folded(self._found.get("text", "")) in ("content", "body", "rawcontent"):
            is_html = pc.match_substring_regex(text, _MARKUP)
        is_decoded = is_html
        if "html" in self._found:
            raw = (html if _is_binary(html) else _strings(html)).cast(pa.large_binary())
            given = pc.greater(pc.binary_length(raw), 0).fill_null(False)
            body = raw if given.true_count == n_rows else pc.if_else(given, raw, body)
            is_html = pc.or_(given, is_html)
            is_decoded = pc.and_not(is_html, given) if _is_binary(html) else is_html
        kind = pc.if_else(is_html, Kind.HTML.value, Kind.TEXT.value)
        return kind, body, pc.if_else(is_decoded, "utf-8", pa.scalar(None, pa.string()))

    def _labels(self) -> pa.Array:
        column = self._column("label")
        parents = pc.list_parent_indices(column).to_numpy() if _is_list(column) else np.arange(len(column))
        encoded = _strings(column.flatten() if _is_list(column) else column).dictionary_encode()
        tidied = pa.array([labels.tidy(one) or None for one in encoded.dictionary.to_pylist()], pa.string())
        values = tidied.take(encoded.indices)
        return lists_of(parents[values.is_valid().to_numpy(zero_copy_only=False)], values.drop_null(), len(column))

    def _links(self, page_urls: pa.Array) -> pa.Array:
        column = self._column("links")
        if _is_list(column) and not pa.types.is_nested(column.type.value_type):
            column = column.cast(_STRINGS)
        else:
            cells = [(cell or "").strip("[]'\" \n") for cell in _strings(column).to_pylist()]
            if all(cell.isdigit() or not cell for cell in cells) and any(cells):  # A count of links.
                return pa.nulls(len(column), _STRINGS)
            column = pa.array([_BETWEEN_LINKS.split(cell) if cell else [] for cell in cells], _STRINGS)
        parents, targets = pc.list_parent_indices(column), column.flatten().fill_null("#")
        relative = pc.invert(pc.match_substring_regex(targets, "^https?://"))
        if relative.true_count:
            pairs = zip(
                page_urls.take(parents.filter(relative)).to_pylist(), targets.filter(relative).to_pylist(), strict=True
            )
            resolved = pa.array([urls.resolve_listed(page or "", target) for page, target in pairs], pa.string())
            targets = pc.replace_with_mask(targets, relative, resolved)
        parents = parents.filter(targets.is_valid()).to_numpy()
        return lists_of(parents, targets.drop_null(), len(column), column.is_null())

    def _extra(self) -> pa.Array:
        """The columns that have no role, as a map for each row."""
        n_rows = len(self._table)
        columns = {
            name: _trimmed(column.combine_chunks())
            for name, column in zip(self._table.column_names, self._table.columns, strict=True)
            if name not in self._found.values()
        }
        columns = {name: column for name, column in columns.items() if column.null_count < n_rows}
        if not columns:
            return pa.nulls(n_rows, pa.map_(pa.string(), pa.string()))
        width = len(columns)
        by_row = np.arange(n_rows * width).reshape(width, n_rows).T.ravel()
        keys = pa.array(list(columns)).take(np.tile(np.arange(width), n_rows))
        offsets = np.arange(0, n_rows * width + 1, width, dtype=np.int32)
        return pa.MapArray.from_arrays(offsets, keys, pa.concat_arrays(list(columns.values())).take(by_row))
