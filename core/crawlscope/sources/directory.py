"""Web directories: Curlie's dump, DMOZ's RDF, a table of URL and label, or a plain list of URLs.

A directory is streamed once into Parquet under the workspace, and browsed and drawn from there.
"""

import csv
import itertools
import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from lxml import etree

import crawlscope
from crawlscope import results, tables, urls
from crawlscope.errors import InputError
from crawlscope.progress import Progress
from crawlscope.results import Result, Table
from crawlscope.sources import formats, roles, streams, table_files
from crawlscope.sources.format import TableFormat
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.streams import Stream
from crawlscope.store.label_cells import labels_in, tidy
from crawlscope.store.skips import Skips

CURLIE_URL = "https://curlie.org/directory-dl"
CURLIE_CREDIT = (
    "With content from Curlie.org - the largest human-edited directory of the web. "
    "Contribute by submitting a website or becoming an editor."
)
DMOZ_CREDIT = "With content from DMOZ, the Open Directory Project (CC BY 3.0)."
NOT_AN_ADDRESS = "not a web address"
QUERY_MEMORY = {"memory_limit": "400MB", "threads": 2, "preserve_insertion_order": False}
_BATCH = 50_000
_ADDRESS = re.compile(r"(?i)https?://\S.*|(?:[\w-]+\.)+[^\W\d][\w-]+(?:[/:?#]\S*)?")
Listing = tuple[str, str]


@dataclass(frozen=True)
class Directory(Result):
    """A category's `listings` count all those below it."""

    name: str
    listings: int
    attribution: str
    skipped: dict[str, int]

    listings_table = Table(url="string", page="string", label="string")
    categories_table = Table(category="string", depth="int64", listings="int64")

    def categories(self, under: str = "", search: str = "", limit: int = 200) -> pa.Table:
        """The categories right under one, or those whose path holds the search text. Largest first."""
        under = tidy(under).lower()
        condition, values = (
            "starts_with(lower(category), ?) and depth = ?",
            [under and under + "/", len(under.split("/")) + bool(under)],
        )
        if search:
            condition, values = (
                "contains(lower(replace(category, '_', ' ')), lower(replace(?, '_', ' ')))",
                [search.strip()],
            )
        return tables.select(
            f"select category, listings from {{categories}} where {condition} order by listings desc, category limit ?",
            [*values, limit or None],
            categories=self.categories_table.files,
        )

    def most_seeds(self, positive: tuple[str, ...], per_class: int) -> int:
        """A bound on the seeds that a draw gives, from the categories' counts alone."""
        total = self.listings
        sql = "select listings from {categories} where " + (
            "list_contains(?, lower(category))" if positive else "depth = 1"
        )
        chosen = [[tidy(one).lower() for one in positive]] if positive else []
        sizes = tables.select(sql, chosen, categories=self.categories_table.files)["listings"].to_pylist()
        return sum(
            min(max(size, 0), per_class) for size in [*([sum(sizes)] if positive else sizes), total - sum(sizes)]
        )


def _from_rdf(stream: Stream) -> Iterator[Listing]:
    """Each page's own `topic`; in dumps from before 2003, which lack it, that of the Topic above it."""
    topic = ""
    tags = ("{*}Topic", "{*}ExternalPage")
    for _, element in etree.iterparse(stream, tag=tags, recover=True, resolve_entities=False, no_network=True):
        named = {name.rpartition("}")[2].rpartition(":")[2]: value for name, value in element.attrib.items()}
        if element.tag.endswith("Topic"):
            topic = named.get("id", "")
        else:
            yield named.get("about", ""), element.findtext("{*}topic") or topic
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


def _curlie_rows(stream: Stream, name: str, suffix: str, draft: Path, skips: Skips) -> Iterator[list[str]]:
    try:
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                file = tar.extractfile(member) if member.isfile() else None
                if file and re.match(r"(?i)licen[cs]e", PurePosixPath(member.name).name):
                    (draft / "LICENSE").write_bytes(file.read(1 << 20))
                elif file and member.name.endswith(suffix):
                    for number, line in enumerate(file, 1):
                        cells = line.decode(errors="replace").rstrip("\r\n").split("\t")
                        if len(cells) >= 2 and cells[-1 if suffix == "-c.tsv" else 0].isdigit():
                            yield cells
                        elif line.strip():
                            skips.add("a damaged row", f"{member.name}, row {number}")
    except tarfile.TarError as error:
        raise InputError(f"{name} is cut off or damaged ({error}). Download it again.") from None


def _from_curlie(path: Path, stream: Stream, draft: Path, skips: Skips) -> Iterator[Listing]:
    """Two passes, as the members may come in any order: the categories, then the listings that name them."""
    paths = {int(cells[0]): cells[1] for cells in _curlie_rows(stream, str(path), "-s.tsv", draft, skips)}
    with streams.open_file(path) as again:
        for cells in _curlie_rows(again, str(path), "-c.tsv", draft, skips):
            if (category := paths.get(int(cells[-1]))) is None:
                skips.add("an unknown category", cells[0])
            else:
                yield cells[0], category


def _listed(url: str, cells: Iterable[object]) -> Iterator[Listing]:
    """A listing for each label in the cells, or one with no label."""
    found = [label for cell in cells for label in labels_in(str(cell))]
    return ((url, label) for label in found or [""])


def _from_table(batches: Iterable[tuple[pa.Table, object]], name: str, options: ImportOptions) -> Iterator[Listing]:
    chosen = options.columns_for(name)
    for table, _ in batches:
        for wanted in filter(None, chosen.values()):
            if roles.column_named(wanted, table.column_names) is None:
                raise roles.no_column_error(name, wanted, table.column_names)
        found = roles.recognise(table.column_names, chosen)
        if "url" not in found:
            raise InputError(
                f"{name} has no column of URLs among: {roles.listing(table.column_names)}. "
                "Name it with --column url=NAME."
            )
        for row in table.select([found[role] for role in ("url", "label") if role in found]).to_pylist():
            given = row.get(found.get("label"))
            yield from _listed(str(row[found["url"]] or ""), given if isinstance(given, list) else [given])


def _from_lines(lines: Iterator[str]) -> Iterator[Listing]:
    """Rows with no header. The labels are the cells after the address, or else the first cell before it."""
    head = list(itertools.islice(lines, 30))
    separator = max("\t,;|", key=lambda mark: sum(mark in line for line in head))
    is_table = 2 * sum(separator in line for line in head) > sum(bool(line.strip()) for line in head)
    for line in itertools.chain(head, lines):
        cells = [cell.strip() for cell in (next(csv.reader([line], delimiter=separator), []) if is_table else [line])]
        if any(cells) and not cells[0].startswith(("#", "```")):
            places = [i for i, cell in enumerate(cells) if _ADDRESS.fullmatch(cell)]
            at = max(places, key=lambda i: ("://" in cells[i], -i), default=0)
            before = [cell for cell in cells[:at] if not cell.isdigit()][:1]
            yield from _listed(cells[at], [cell for cell in cells[at + 1 :] if cell] or before)


def _listings(
    path: Path, stream: Stream, options: ImportOptions, draft: Path, skips: Skips
) -> tuple[Iterator[Listing], str]:
    if stream.head[257:262] == b"ustar":
        return _from_curlie(path, stream, draft, skips), CURLIE_CREDIT
    if b"<RDF" in stream.head[:2_000]:
        return _from_rdf(stream), DMOZ_CREDIT
    kind = table_files.PARQUET if stream.head.startswith(b"PAR1") else formats.by_suffix(path.name)
    kind = kind or table_files.SEPARATED
    if kind is table_files.SEPARATED:
        with streams.open_file(path) as again:
            head = list(itertools.islice(streams.lines(again.text(options.encoding), str(path)), 30))
        chosen = options.columns_for(str(path))
        if not any("url" in roles.recognise(re.split(r"[\t,;|]", line), chosen) for line in head if "://" not in line):
            return _from_lines(streams.lines(stream.text(options.encoding), str(path))), ""
    if not isinstance(kind, TableFormat):
        raise InputError(f"{path} is not a directory, a table of URLs or a list of URLs.")
    return _from_table(kind.rows(stream, str(path), options, skips), str(path), options), ""


def _write(listings: Iterator[Listing], out: Path, name: str, skips: Skips, progress: Progress) -> int:
    n_kept = 0
    with pq.ParquetWriter(out, Directory.listings_table.schema, compression="zstd") as writer:
        while batch := list(itertools.islice(listings, _BATCH)):
            kept = []
            for url, label in batch:
                if _ADDRESS.fullmatch(url := url.strip()) and streams.is_decoded(url + label):
                    kept.append((url, label))
                else:
                    skips.add(NOT_AN_ADDRESS, f"{name}: {url!a}")
            shown, keys = urls.page_keys(pa.array([url for url, _ in kept], pa.string()))
            given = pa.array([label for _, label in kept], pa.string()).dictionary_encode()
            tidied = pa.array([tidy(label).removeprefix("Top/") for label in given.dictionary.to_pylist()], pa.string())
            rows = pa.table([shown, keys, tidied.take(given.indices)], schema=Directory.listings_table.schema).filter(
                keys.is_valid()
            )
            if keys.null_count:
                skips.add(NOT_AN_ADDRESS, f"{name}: {pc.filter(shown, keys.is_null())[0]}", keys.null_count)
            writer.write_table(rows)
            n_kept += len(rows)
            progress.say(f"Read {n_kept:,} listings")
    return n_kept


def open_directory(path: Path, workspace: Path, options: ImportOptions, progress: Progress) -> Directory:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    variant = tables.digest([crawlscope.__version__, options.changed()])[:6]
    folder = workspace / "directories" / f"{results.file_digest(path)[:20]}-{variant}"
    while (saved := Directory.load(folder)) is None:
        with results.drafting(folder) as draft, streams.open_file(path) as stream:
            skips, listed, counted = (
                Skips(),
                Directory.listings_table.part(draft),
                Directory.categories_table.part(draft),
            )
            listed.parent.mkdir()
            counted.parent.mkdir()
            found, attribution = _listings(path, stream, options, draft, skips)
            try:
                n_listings = _write(found, listed, str(path), skips, progress)
            except (etree.XMLSyntaxError, csv.Error) as error:
                raise InputError(f"{path} cannot be read as a directory: {error}.") from None
            if stream.cut:
                raise InputError(f"{path} is cut off or damaged. Download it again.")
            if not n_listings:
                raise InputError(f"{path} lists no web addresses. {skips.describe()}".strip())
            sql = """select category, len(string_split(category, '/')) as depth, listings from (
                         select min(category) as category, sum(n)::bigint as listings from (
                             select array_to_string(parts[:unnest(range(1, len(parts) + 1))], '/') as category, n from (
                                 select string_split(label, '/') as parts, count(*) as n from {listings}
                                 where label <> '' group by label)
                         ) group by lower(category))"""
            with tables.connect(temp_directory=str(draft / "spill"), **QUERY_MEMORY) as connection:
                connection.execute(
                    f"copy ({tables.bind(connection, sql, {'listings': [listed]})}) to {tables.literal(str(counted))}"
                )
            shutil.rmtree(draft / "spill", ignore_errors=True)
            made = Directory(
                draft, name=path.name, listings=n_listings, attribution=attribution, skipped=dict(skips.counts)
            )
            results.publish(made, folder)
    return saved


def known_directories(workspace: Path) -> list[Directory]:
    """Those read before, newest first."""
    folders = sorted(workspace.glob("directories/*/result.json"), key=lambda path: -path.stat().st_mtime)
    return [saved for path in folders if (saved := Directory.load(path.parent))]
