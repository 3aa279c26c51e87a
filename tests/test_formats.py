import bz2
import csv
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

import brotlicffi
import openpyxl
import pyarrow.parquet as pq
import pytest
import zstandard
from warcio.archiveiterator import ArchiveIterator
from warcio.warcwriter import WARCWriter

from crawlscope import urls
from crawlscope.api import Corpus
from crawlscope.errors import InputError
from crawlscope.sources import files
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.sample import write_response
from crawlscope.store.skips import Skips

HEADER = ["url", "text", "label", "date"]
ROWS = [
    ["http://a.example/", 'Café "crème", au lait; très\nbon', "Food/Drink", "2024-03-25"],
    ["http://b.example/x", "Grüße aus München", "Travel", "2024-01-02"],
]


def read(corpus):
    return [[row["url"], row["text"], row["labels"][0], row["captured_at"][:10]] for row in corpus.pages().to_pylist()]


def separated(rows, encoding="utf-8", **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue().encode(encoding)


def dated(*dates):
    return separated([HEADER, *([*row[:3], date] for row, date in zip(ROWS, dates, strict=True))])


def spreadsheet(rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


CLEAN, OBJECTS = separated([HEADER, *ROWS]), [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "clean.csv": CLEAN,
    "semicolons.csv": separated([HEADER, *ROWS], "cp1252", delimiter=";"),
    "tabs.txt": separated([HEADER, *ROWS], "utf-16", delimiter="\t"),
    "quoted.CSV": separated([[name.upper() for name in HEADER], *ROWS], "utf-8-sig", quoting=csv.QUOTE_ALL),
    "mac.csv": separated([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "titled.csv": separated([["My crawl"], [], HEADER, ROWS[0], ["", "", "", ""], ROWS[1], []]),
    "day-first.csv": dated("25/03/2024", "02/01/2024"),
    "month-first.csv": dated("3/25/2024", "1/2/2024"),
    "words.csv": dated("25 March 2024", "Jan 2, 2024"),
    "digits.csv": dated("20240325101500", "20240102"),
    "packed.csv.gz": gzip.compress(CLEAN),
    "packed.csv.bz2": bz2.compress(CLEAN),
    "packed.csv.xz": lzma.compress(CLEAN),
    "packed.csv.zst": zstandard.compress(CLEAN),
    "titled.xlsx": spreadsheet([["My crawl"], [], HEADER, *ROWS]),
    "array.json": json.dumps(OBJECTS, indent=1).encode("utf-8-sig"),
    "wrapped.json": json.dumps({"pages": OBJECTS}).encode(),
    "c4.json.gz": gzip.compress(
        "\n".join(json.dumps(one).replace('"date"', '"timestamp"') for one in OBJECTS).encode()
    ),
    "scrapy.jl": "\r\n\r\n".join(json.dumps(one | {"text": [one["text"]]}) for one in OBJECTS).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(corpus, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert corpus.add(tmp_path / name).skipped == {}
    assert read(corpus) == ROWS


@pytest.mark.parametrize(
    ("content", "cause", "cure"),
    [
        (dated("03/04/2024", "02/01/2024"), "--date-order", {"date_order": "day-first"}),
        (
            b"where,what\nhome,hello\nabout,welcome\n",
            "Its columns are: where, what",
            {"column": ["url=where", "text=what"]},
        ),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(corpus, tmp_path, content, cause, cure):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        corpus.add(tmp_path / "t.csv")
    assert not corpus.store.snapshot().imports
    assert corpus.add(tmp_path / "t.csv", **cure).pages == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", b"a.example  b.example\tc.example\r\n\r\nb.example c.example\r\nc.example\r\n"),
        ("list.txt", "# links\na.example b.example c.example\nb.example c.example".encode("utf-16")),
        (
            "frog.csv",
            b'\xef\xbb\xbf"All Inlinks"\n"Type","Source","Destination","Anchor"\n"HREF","a.example","b.example","x"\n'
            b'"Hyperlink","a.example","c.example",""\n"Image","a.example","i.example",""\n"Hyperlink","b.example","c.example",""',
        ),
        (
            "part-00000",
            b"20200101,a.example,b.example,x\n20200101,a.example,c.example,y\n20200101,b.example,c.example,z\n",
        ),
    ],
)
def test_links_in_every_layout(corpus, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert corpus.add(tmp_path / name).links == 3
    assert corpus.referrers("c.example") == ["a.example", "b.example"]


@pytest.mark.parametrize("kind", ["folder", "zip", "tar"])
def test_subfolders_are_labels_and_members_stay_inside(corpus, tmp_path, kind):
    members = {"Arts/Music/a.html": b"<p>guitar</p>", "Sport/b.txt": "fußball".encode("cp1252"), "__MACOSX/._a": b"\0"}
    path = tmp_path / "in" / {"folder": "pages", "zip": "pages.zip", "tar": "pages.tar.gz"}[kind]
    path.parent.mkdir()
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, body in members.items():
                archive.writestr(f"../../{name}", body)
    else:
        for name, body in members.items():
            (tmp_path / "in" / "pages" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / "pages" / name).write_bytes(body)
    if kind == "tar":
        with tarfile.open(path, "w:gz") as archive:
            archive.add(tmp_path / "in" / "pages", "/pages")
    corpus.add(path)
    assert [(row["labels"], row["text"]) for row in corpus.pages().to_pylist()] == [
        (["Arts/Music"], "guitar"),
        (["Sport"], "fußball"),
    ]
    assert {one.name for one in tmp_path.iterdir()} == {"in", "workspace"}


def archive_of(n_pages, packed=True, body=b"<p>page</p>", **headers):
    out = io.BytesIO()
    for number in range(n_pages):
        write_response(WARCWriter(out, gzip=packed), f"http://s{number}.example/", "2024-01-01", body, **headers)
    return out.getvalue()


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Encoding": "br"}, brotlicffi.compress(b"<p>page</p>")),
        ({"Content-Encoding": "zstd"}, zstandard.compress(b"<p>page</p>")),
        ({"Content-Encoding": "gzip"}, b"<p>page</p>"),
        ({"Transfer-Encoding": "Chunked"}, b"5\r\n<p>pa\r\n6\r\nge</p>\r\n0\r\n\r\n"),
    ],
)
def test_payloads_are_decoded(corpus, tmp_path, headers, body):
    (tmp_path / "a.warc.gz").write_bytes(archive_of(1, body=body, **headers))
    corpus.add(tmp_path / "*.gz")
    assert corpus.pages()["text"].to_pylist() == ["page"]


def test_a_zstandard_archive_with_a_dictionary(corpus, tmp_path):
    record = archive_of(1, packed=False)
    frame = zstandard.ZstdCompressor(dict_data=zstandard.ZstdCompressionDict(record)).compress(record)
    (tmp_path / "a.warc.zst").write_bytes(b"\x5d\x2a\x4d\x18" + len(record).to_bytes(4, "little") + record + frame)
    assert corpus.add(tmp_path / "a.warc.zst").pages == 1


@pytest.mark.parametrize("packed", [True, False])
def test_a_cut_archive_keeps_its_whole_records_and_says_so(corpus, tmp_path, packed):
    (tmp_path / "cut.warc").write_bytes(archive_of(5, packed, random.Random(0).randbytes(500).hex().encode())[:-100])
    imported = corpus.add(tmp_path / "cut.warc")
    assert (imported.pages, imported.skipped) == (4, {"the archive is cut off": 1})
    assert "cut.warc, record 5" in imported.examples["the archive is cut off"][0]


def test_a_wet_and_its_wat_give_one_page(corpus, tmp_path):
    html = {
        "Head": {"Base": "/docs/"},
        "Links": [{"path": "A@/href", "url": "b", "text": "B"}, {"path": "IMG@/src", "url": "i"}, {}],
    }
    envelope = {
        "WARC-Header-Metadata": {
            "WARC-Type": "response",
            "WARC-Target-URI": "http://a.example/",
            "WARC-Date": "2024-01-01T00:00:00Z",
        },
        "Payload-Metadata": {"HTTP-Response-Metadata": {"HTML-Metadata": html}},
    }
    for name, kind, body, date in (
        ("a.wet", "conversion", "the text", "2024-01-01"),
        ("a.wat", "metadata", json.dumps({"Envelope": envelope}), "2024-02-02"),
    ):
        with (tmp_path / name).open("wb") as file:
            writer = WARCWriter(file)
            writer.write_record(
                writer.create_warc_record(
                    "http://a.example/",
                    kind,
                    io.BytesIO(body.encode()),
                    len(body),
                    warc_headers_dict={"WARC-Date": f"{date}T00:00:00Z"},
                )
            )
        corpus.add(tmp_path / name)
    assert corpus.pages()["text"].to_pylist() == ["the text"]
    assert corpus.referrers("a.example/docs/b", as_of="2024-01-01") == ["http://a.example/"]


def test_a_json_array_may_be_named_as_lines(corpus, tmp_path):
    (tmp_path / "array.jsonl").write_text('[\n {"url": "array.example",\n  "text": "one"}\n]')
    assert corpus.add(tmp_path / "array.jsonl").pages == 1


def test_bad_rows_are_counted_with_their_places(corpus, tmp_path):
    (tmp_path / "t.jsonl").write_text(
        '{"url": "a.example", "text": "x"}\n{broken\n{"url": "http://[", "text": "y"}\n{"text": "z"}\n'
    )
    imported = corpus.add(tmp_path / "t.jsonl")
    assert (imported.pages, imported.skipped) == (1, {"not valid JSON": 1, "the URL is not valid": 1, "no URL": 1})
    assert imported.examples["not valid JSON"] == [f"{tmp_path / 't.jsonl'}, row 2"]


def warcio_pages(stream):
    found, digests = set(), set()
    for record in ArchiveIterator(stream, arc2warc=True):
        url, http = record.rec_headers.get("WARC-Target-URI", ""), record.http_headers
        digest = record.rec_headers.get("WARC-Payload-Digest", "").rpartition(":")[2]
        if record.rec_type == "conversion":
            found.add(urls.page_key(url))
        elif record.rec_type in ("response", "revisit") and http and url.startswith("http"):
            is_text = any(kind in http.get("Content-Type", "") for kind in ("html", "text/plain")) and not url.endswith(
                "/robots.txt"
            )
            digests |= {digest} if record.rec_type == "response" else set()
            if http.get_statuscode() == "200" and is_text and digest in digests:
                found.add(urls.page_key(url))
    return found


ARCHIVES = [
    f"archives/{name}"
    for name in (
        "angle-brackets.warc.gz",
        "browsertrix.wacz",
        "chunked.warc",
        "example.arc.gz",
        "gzipped-whole.warc.gz",
        "heritrix.warc.gz",
        "revisits.warc.gz",
        "wget.warc.gz",
    )
]
ARCHIVES += [
    f"commoncrawl/{name}" for name in ("cc-main-2020-34.warc.gz", "whirlwind.warc.gz", "whirlwind.warc.wet.gz")
]


@pytest.mark.parametrize("name", ARCHIVES)
def test_real_archives_give_the_pages_that_warcio_finds(corpus, data, name):
    parts = [(data / name).read_bytes()]
    if name.endswith(".wacz"):
        with zipfile.ZipFile(data / name) as archive:
            parts = [archive.read(member) for member in archive.namelist() if member.startswith("archive/")]
    expected = set().union(
        *(warcio_pages(io.BytesIO(gzip.decompress(one) if one[:2] == b"\x1f\x8b" else one)) for one in parts)
    )
    assert corpus.add(data / name).pages == len(expected) > 0


@pytest.mark.parametrize(
    "name",
    ["dmoz", "webkb.parquet", "wikispeedia.parquet", "20news.parquet", "modern-html.parquet", "terms-history.parquet"],
)
def test_real_tables_give_a_capture_for_each_row(real, data, name):
    table = pq.read_table(data / name)
    (made,) = real(name).store.snapshot().imports
    assert made.captures + sum(made.skipped.values()) == len(table) and sum(made.skipped.values()) <= 1
    assert made.pages == (
        len({urls.page_key(url) for url in table["url"].to_pylist() if url})
        if "url" in table.column_names
        else len(table)
    )


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "directory/content_sample.rdf.u8",
        "directory/structure_sample.rdf.u8",
        "directory/dmoz_health_animal_scrape.csv",
    ]
    + [
        f"commoncrawl/{name}"
        for name in (
            "collinfo.json",
            "index_api_lines.jsonl",
            "zipnum-sample.cdx.gz",
            "zipnum-sample.idx",
            "whirlwind.warc.wat.gz",
        )
    ],
)
def test_other_real_files_are_refused_by_name(tmp_path, data, name):
    with pytest.raises(InputError, match=name):
        Corpus(workspace=tmp_path).add(data / name)


FUZZED = {name: SAVED[name] for name in ("titled.csv", "scrapy.jl", "array.json", "packed.csv.gz", "titled.xlsx")}
FUZZED |= {
    "a.warc": archive_of(3, False),
    "a.warc.gz": archive_of(3),
    "links.txt": b"a.example b.example\nb.example c.example\n",
}


@pytest.mark.parametrize("name", FUZZED)
def test_damaged_files_give_rows_or_a_message_never_a_crash(tmp_path, name):
    draw, outcomes = random.Random(name), set()
    for _ in range(150):
        content = bytearray(FUZZED[name])
        for _ in range(draw.randint(0, 4)):
            at = draw.randrange(len(content) + 1)
            content[at : at + draw.choice([0, 1, 1, 30, 10**6])] = draw.choice(
                [b"", draw.randbytes(2), b'"', b"\n", b"\0", b"-1", b"9" * 30]
            )
        (tmp_path / name).write_bytes(content)
        try:
            batches = list(files.read_files(files.find_files([tmp_path / name]), ImportOptions(), Skips()))
            outcomes.add(any(len(batch) for _, batch in batches))
        except InputError as error:
            assert name in str(error)
    assert True in outcomes


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", '"url","text"\n"1","a.example","""a, b"\n"2","b.example","c"\n'),
        ("spark.csv", 'url,text\na.example,"\\"a, b"\nb.example,c\n'),
        ("plain.tsv", 'url\ttext\na.example\t"a, b\nb.example\tc\n'),
        ("columns.json", '{"url": {"0": "a.example", "1": "b.example"}, "text": {"0": "\\"a, b", "1": "c"}}'),
        ("index.json", '{"0": {"url": "a.example", "text": "\\"a, b"}, "1": {"url": "b.example", "text": "c"}}'),
        ("split.json", '{"columns": ["url", "text"], "data": [["a.example", "\\"a, b"], ["b.example", "c"]]}'),
    ],
)
def test_tables_as_r_spark_and_pandas_write_them(corpus, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    corpus.add(tmp_path / name)
    assert corpus.pages().select(["url", "text"]).to_pydict() == {
        "url": ["a.example", "b.example"],
        "text": ['"a, b', "c"],
    }
