"""From a table's rows to captures."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import urls
from crawlscope.errors import InputError
from crawlscope.sources import guesses, limits, link_lists, roles
from crawlscope.sources.cells import Look, look_of_column
from crawlscope.sources.columns import STRINGS, is_binary, is_list, lists_of, strings, trimmed
from crawlscope.sources.dates import DateReader
from crawlscope.sources.format import Rows
from crawlscope.sources.options import ImportOptions
from crawlscope.store.label_cells import MISSING, labels_in
from crawlscope.store.schema import NO_ADDRESS, Kind, incoming
from crawlscope.store.skips import Skips

BROKEN = "part of a broken row, with no address and no text"
_BETWEEN_LINKS = re.compile(r"""['"]?(?:,?\s+|[,|;](?=['"]?(?:https?://|www\.|/)))['"]?""")
# Screaming Frog's types of link, in the languages of its exports. It lists images, scripts and the like too.
_HYPERLINK = "^(?:hyperlink|a?href|hyperlien|lien(?: hypertexte)?|(?:hiper)?enlace|hiperv.nculo|collegamento ipert.*)$"
_OTHER_CRAWLED = "hreflang|canonical|^css$|^javascript$"


def captures_of(batches: Iterable[Rows], name: str, options: ImportOptions, skips: Skips) -> Iterator[pa.Table]:
    dates = DateReader(name, options.date_order)
    chosen = options.columns_for(name)
    names: list[str] | None = None
    found: dict[str, str] = {}
    for table, numbers in batches:
        if table.column_names != names:  # The first batch, another sheet, or JSON rows with new keys.
            names = table.column_names
            found, guessed = guesses.roles_of(table, chosen)
            _require_usable(found, names, name)
            if guessed:
                skips.notes.append(_note_on(guessed, name))
                chosen = chosen | guessed
        rows = _Rows(table.combine_chunks(), numbers, found, name, skips)
        if "date" in found:
            rows.read_dates(dates)
        if "target" in found:
            yield rows.edges()
        else:
            yield rows.pages()


def _require_usable(found: dict[str, str], names: list[str], file: str) -> None:
    if roles.is_usable(found, names):
        return
    if "url" in found and len(names) == 1:
        raise link_lists.url_list_error(file)
    if "label" in found and "url" not in found:
        raise InputError(
            f"{file} has labels, but no text and no URLs to give them to. Its columns are: {roles.listing(names)}. "
            "If one holds the URLs, say so with --column url=NAME."
        )
    raise InputError(
        f"{file} has no column that looks like text, HTML, links or labels. Its columns are: {roles.listing(names)}. "
        "Say which holds what with --column ROLE=NAME; the main roles are url, text, html and label."
    )


def _note_on(guessed: dict[str, str], file: str) -> str:
    told = ", ".join(f"{role} from {guessed[role]!r}" for role in roles.USUAL_NAMES if role in guessed)
    return f"{file}: going by the values, Crawlscope took {told}. Choose otherwise with --column ROLE=NAME."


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
        self._time, faults = dates.read(column)
        for reason in faults.drop_null().unique().to_pylist():
            self._drop(pc.equal(faults, reason), reason, trimmed(column))

    def _addresses(self, role: str) -> pa.Array:
        """A column of addresses, with null where one is missing."""
        addresses = trimmed(self._column(role))
        return pc.if_else(pc.is_in(pc.ascii_lower(addresses), pa.array(MISSING)), None, addresses)

    def _drop_all_but_hyperlinks(self) -> None:
        """In a crawler's export, which is known by its columns or its types. Other tables' types mean other things."""
        names = self._table.column_names
        if (column := roles.column_named("type", names)) is None:
            return
        kinds = pc.utf8_lower(trimmed(self._table[column].combine_chunks()))
        is_hyperlink = pc.match_substring_regex(kinds, _HYPERLINK)
        has_crawled_types = is_hyperlink.true_count or pc.match_substring_regex(kinds, _OTHER_CRAWLED).true_count
        if has_crawled_types or roles.column_named("alt text", names):
            self._drop(pc.invert(is_hyperlink), "not a hyperlink", kinds)

    def _drop_fragments(self, url: pa.Array, body: pa.Array) -> None:
        """The rest of a row that was broken in two has slipped cells: a word among the addresses, and no text."""
        of_empty_rows = pc.if_else(pc.equal(pc.binary_length(body), 0), url, None)
        is_fragment = pc.invert(pc.match_substring_regex(of_empty_rows, r"\S\.\S|://"))
        if is_fragment.true_count and look_of_column(url.drop_null()[:200].to_pylist()) is Look.ADDRESS:
            self._drop(is_fragment, BROKEN, url)

    def edges(self) -> pa.Table:
        """One row for each source and time, with its targets."""
        self._drop_all_but_hyperlinks()
        targets = self._addresses("target")
        self._drop(targets.is_null(), "a link with no target")
        columns = {"url": self._addresses("source"), "time": self._time, "place": self._places}
        edges = pa.table(columns | {"link": targets, "anchor": strings(self._column("anchor"))}).filter(self._kept)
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
        url = self._addresses("url")
        self._drop_fragments(url, body)
        if "url" not in self._found:
            url = pa.repeat(NO_ADDRESS, len(url))
        status = pc.struct_field(pc.extract_regex(strings(self._column("status")), r"^(?P<c>[1-5]\d\d)\b"), "c")
        status = status.cast(pa.int32())
        gone = pc.is_in(status, pa.array([404, 410], pa.int32()))
        self._drop(pc.and_not(pc.greater_equal(status, 300), gone), "an HTTP status other than 200, 404 or 410", status)
        links = self._links(url) if "links" in self._found else pa.nulls(len(url), STRINGS)
        self._drop(pc.greater(pc.list_value_length(links), limits.LISTED_LINKS), "too many links")
        if gone.true_count:
            kind, body = pc.if_else(gone, Kind.GONE.value, kind), pc.if_else(gone, None, body)
            links = pc.if_else(gone, None, links)
        batch = incoming(
            url=url,
            time=self._time,
            kind=kind,
            status=status,
            title=trimmed(self._column("title")),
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
            parts = [strings(self._table[name].combine_chunks()).fill_null("") for name in summary]
            text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n"))
        text = strings(text).fill_null("")
        body = text.cast(pa.large_binary())
        is_html = pa.repeat(False, n_rows)
        if roles.folded(self._found.get("text", "")) in ("content", "body", "rawcontent"):
            is_html = pc.match_substring_regex(text, guesses.MARKUP)
        is_decoded = is_html
        if "html" in self._found:
            raw = (html if is_binary(html) else strings(html)).cast(pa.large_binary())
            given = pc.greater(pc.binary_length(raw), 0).fill_null(False)
            body = raw if given.true_count == n_rows else pc.if_else(given, raw, body)
            is_html = pc.or_(given, is_html)
            is_decoded = pc.and_not(is_html, given) if is_binary(html) else is_html
        kind = pc.if_else(is_html, Kind.HTML.value, Kind.TEXT.value)
        return kind, body, pc.if_else(is_decoded, "utf-8", pa.scalar(None, pa.string()))

    def _labels(self) -> pa.Array:
        column = self._column("label")
        parents = pc.list_parent_indices(column).to_numpy() if is_list(column) else np.arange(len(column))
        encoded = strings(column.flatten() if is_list(column) else column).dictionary_encode()
        of_cells = pa.array([labels_in(cell) for cell in encoded.dictionary.to_pylist()], STRINGS).take(encoded.indices)
        return lists_of(parents[pc.list_parent_indices(of_cells).to_numpy()], of_cells.flatten(), len(column))

    def _links(self, page_urls: pa.Array) -> pa.Array:
        column = self._column("links")
        if is_list(column) and not pa.types.is_nested(column.type.value_type):
            column = column.cast(STRINGS)
        else:
            cells = [(cell or "").strip("[]'\" \n") for cell in strings(column).to_pylist()]
            if all(cell.isdigit() or not cell for cell in cells) and any(cells):  # A count of links.
                return pa.nulls(len(column), STRINGS)
            column = pa.array([_BETWEEN_LINKS.split(cell) if cell else [] for cell in cells], STRINGS)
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
            name: trimmed(column.combine_chunks(), "; ")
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
