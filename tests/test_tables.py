"""Headers, roles, labels and dates of tables."""

import csv
import json
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlscope.errors import InputError
from crawlscope.sources import dates, files, previews, table_files, table_rows
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.seeds import draw
from crawlscope.store import times
from crawlscope.store.label_cells import labels_in
from crawlscope.store.schema import NO_ADDRESS
from crawlscope.store.skips import Skips
from test_formats import separated

URLS = [f"https://s{n}.example/p" for n in range(60)]
TEXTS = [f"All about the goods on shelf {n}, which we have sold for many years" for n in range(60)]
KINDS = ["Product", "Blog"] * 30
PAGES = list(zip(URLS, TEXTS, KINDS, strict=True))
LABELLED = [(url, text, [kind]) for url, text, kind in PAGES]


class Read:
    """What the readers hand to the store."""

    def __init__(self, path, **options):
        self.skips = Skips()
        batches = files.read_files(files.find_files([path]), ImportOptions(**options), self.skips)
        self.rows = [row for _, batch in batches for row in batch.to_pylist()]
        self.pages = [(row["url"], row["body"] and row["body"].decode(), row["labels"]) for row in self.rows]
        self.links = [
            (row["url"], *link)
            for row in self.rows
            for link in zip(row["links"] or (), row["anchors"] or (), strict=True)
        ]
        self.days = [row["time"] and times.to_day(row["time"]) for row in self.rows]
        self.skipped = dict(self.skips.counts)


@pytest.fixture
def read(tmp_path):
    def read_table(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else separated(content))
        return Read(tmp_path / name, **options)

    return read_table


@pytest.mark.parametrize("cells", [("x", "Content"), ("Content", "Category")])
def test_a_row_of_data_is_never_the_header(read, cells):
    rows = [*PAGES[:20], (URLS[20], *cells), *PAGES[21:]]
    found = read([("Landing Page", "Copy", "Page Kind"), *rows])
    assert found.pages == [(url, text, [kind]) for url, text, kind in rows]
    assert "url from 'Landing Page', text from 'Copy', label from 'Page Kind'" in found.skips.notes[0]


def test_known_names_among_the_rows_of_a_table_without_addresses_are_data(read):
    rows = [("some words", "a"), ("more words", "b"), ("Content", "Category"), ("last words", "a")]
    found = read([("Copy", "Kind"), *rows])
    assert found.pages == [(NO_ADDRESS, text, [kind]) for text, kind in rows]


@pytest.mark.parametrize("header", [("url", "text", "label"), ("Wo", "Was", "Art"), ("page.url", "page.copy", "p.x")])
@pytest.mark.parametrize(
    "above",
    [[], [["Content"]], [["My crawl", "", ""], []], [["Exported", "2024-01-01"], ["By", "me"]], [["http://s.example"]]],
)
@pytest.mark.parametrize("separator", ",;\t|")
def test_titles_may_precede_the_header(read, above, header, separator):
    found = read(separated([*above, header, *PAGES], delimiter=separator).decode())
    assert (found.pages, found.skipped) == (LABELLED, {})
    assert any("the table starts at row" in note for note in found.skips.notes) == bool(above)


def test_known_names_are_the_header_below_a_title_of_full_width(read):
    assert read([("Pages", "of my", "site"), ("url", "text", "label"), *PAGES]).pages == LABELLED


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
def test_a_first_row_of_data_means_that_there_is_no_header(read, name):
    assert read(PAGES, name).pages == LABELLED
    assert read([(URLS[0], "Content", "Topic"), *PAGES[1:]], name).pages[0] == (URLS[0], "Content", ["Topic"])


def test_code_fences_are_dropped_only_around_the_table(read):
    rows = [(url, "Build it:\n```sh\nmake\n```") for url in URLS[:6]]
    table = separated([("url", "text"), *rows]).decode()
    for content in (table, f"Here you are:\n\n```csv\n{table}```\n"):
        found = read(content)
        assert (found.pages, found.skipped) == ([(url, text, []) for url, text in rows], {})
    assert [text for _, text, _ in read("```\ntext\none\n```\n").pages] == ["one"]


def test_a_repeated_header_is_counted_unless_it_is_one_word(read):
    found = read([("url", "text", "label"), PAGES[0], ("url", "text", "label"), PAGES[1]])
    assert (found.pages, found.skipped) == (LABELLED[:2], {"the header again": 1})
    assert [text for _, text, _ in read("text\none, two\ntext\n```\n").pages] == ["one, two", "text", "```"]


def test_known_names_in_the_first_record_are_its_text(read):
    assert read("text,note\nurl,text\nmore,words\n").pages[0][1] == "url"
    assert read('text;note\n"""";"\nurl,text\n"\n').pages == [(NO_ADDRESS, '"', [])]


def test_an_unclosed_quote_costs_one_row(read):
    found = read('url,text\na.example,"one\nb.example,two\nc.example,"three"\n')
    assert ([url for url, _, _ in found.pages], found.skipped) == (
        ["b.example", "c.example"],
        {"a quote is not closed": 1},
    )


PIECES = [
    *"\"',;|\t\n #\\é字",
    '""',
    "\r\n",
    "```",
    "```sh\n",
    "\n```\n",
    "url",
    "text",
    "label",
    "Content",
    "word",
    "7",
]
PIECES += ["url,text\n", "http://x.example/", "2024-01-01", "N/A", "some more words ", "\u2028", "\x0c"]
ANY_TEXT = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(str.strip)


@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["", "a,b", "?q=a;b|c", "'x'"]), ANY_TEXT, ANY_TEXT), min_size=1, max_size=40
    ),
    names=st.sampled_from(
        ["url text", "text url", "url note text", "note text url", "text note", "text", "url text label"]
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    lineterminator=st.sampled_from(["\r\n", "\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_standard_writer_wrote_reads_back_whole(
    tmp_path_factory, rows, names, encoding, delimiter, quoting, lineterminator
):
    records = [
        {"url": f"http://s{n}.example/{path}", "text": text, "note": note, "label": note}
        for n, (path, text, note) in enumerate(rows)
    ]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    table = [names.split(), *([record[name] for name in names.split()] for record in records)]
    path.write_bytes(separated(table, encoding, delimiter=delimiter, quoting=quoting, lineterminator=lineterminator))
    found = Read(path, column=[] if "url" in names else ["url="])
    expected = [(one["url"] if "url" in names else NO_ADDRESS, one["text"].strip()) for one in records]
    assert [page[:2] for page in found.pages] == expected


def test_homepages_import_with_no_flags(corpus, data):
    imported = corpus.add(data / "homepages.csv")
    assert (imported.captures, imported.skipped) == (601, {table_rows.BROKEN: 10})
    assert len({label for labels in corpus.pages()["labels"].to_pylist() for label in labels}) == 7
    assert (
        Read(data / "homepages.csv", column=["url=website_url", "text=cleaned_website_text"]).skipped
        == imported.skipped
    )


def test_roles_are_told_from_values_among_other_columns(read):
    header = ("", "Picture", "Seen", "Wo", "Words", "Was", "Art")
    rows = [(n, f"{url}.png", "2024-03-01", url, n * 7, text, kind) for n, (url, text, kind) in enumerate(PAGES)]
    found = read([header, *rows])
    assert (found.pages, set(found.days)) == (LABELLED, {"2024-03-01"})
    assert read([("Wo", "Was"), *((url, f"<html><p>{text}") for url, text, _ in PAGES)]).rows[0]["kind"] == "html"
    assert read([("Wo", "Art"), *((url, kind) for url, _, kind in PAGES)]).pages[0] == (URLS[0], None, ["Product"])


def test_two_columns_of_addresses_are_links(read):
    found = read([("Seite", "Ziel"), (URLS[0], URLS[1]), (URLS[0], URLS[2])])
    assert found.links == [(URLS[0], URLS[1], None), (URLS[0], URLS[2], None)]


def test_a_table_that_is_usable_by_its_names_gains_no_label_date_or_shared_address(read):
    found = read([("Wo", "text", "Art", "Seen"), *((*page, "2024-03-01") for page in PAGES)])
    assert (found.pages, set(found.days)) == ([(url, text, []) for url, text, _ in PAGES], {None})
    assert {url for url, _, _ in read([("Shop", "text"), *((URLS[0], text) for text in TEXTS)]).pages} == {NO_ADDRESS}
    assert read([("url", "Context", "label"), *PAGES]).pages[0] == (URLS[0], None, ["Product"])
    assert read([("url", "Remark", "label"), *PAGES]).pages[0] == (URLS[0], None, ["Product"])
    assert read([("url", "Page Copy", "label"), *PAGES]).pages == LABELLED


def test_roles_hold_over_batches_and_each_sheet_has_its_own(read, tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "BATCH_ROWS", 59)
    lines = [json.dumps({"wo": url, "was": text, "art": kind}) for url, text, kind in PAGES]
    assert read("\n".join(lines).removesuffix("}") + ', "more": 1}', "t.jsonl").pages == LABELLED
    book = openpyxl.Workbook()
    sheets = [[("Notes",), (TEXTS[0],)], [("address", "text"), PAGES[0][:2]], [("url", "label"), (URLS[0], "Blog")]]
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    found = Read(tmp_path / "t.xlsx")
    assert found.pages == [(URLS[0], TEXTS[0], []), (URLS[0], None, ["Blog"])]
    assert found.skipped == {"a sheet with no known columns": 1}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/pages.csv").write_text("Web Location,Page Copy,Other\na.example,apple,pear\n")
    (tmp_path / "in/labels.csv").write_text("url,label,Other\na.example,Fruit,Tree\n")
    return tmp_path / "in"


@pytest.mark.parametrize("given", [["."], ["pages.csv", "labels.csv"]])
def test_a_choice_applies_to_the_files_that_have_its_column(corpus, folder, given):
    imported = corpus.add(*(folder / name for name in given), column=["url=web location", "text=Page Copy"])
    assert imported.skipped == {}
    assert [(row["text"], row["labels"]) for row in corpus.pages().to_pylist()] == [("apple", ["Fruit"])]


@pytest.mark.parametrize("file", ["pages.csv", "in/pages.csv", "./pages.csv", "{}/pages.csv"])
def test_a_choice_may_be_for_one_file(folder, monkeypatch, file):
    monkeypatch.chdir(folder)
    found = Read(folder, column=[f"{file.format(folder)}:text=Other", "text=Page Copy"])
    assert found.pages == [("a.example", None, ["Fruit"]), ("a.example", "pear", [])]


@pytest.mark.parametrize("packing", ["", "zip", "tar"])
@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("text=Page Copy", None),
        ("pages.csv:label=", None),
        ("text=Nope", "No file has a column 'Nope'.*url, label, Other.*Web Location, Page Copy, Other"),
        ("labels.csv:text=Page Copy", "labels.csv has no column 'Page Copy'. Its columns are: url, label, Other"),
        ("ages.csv:text=Other", "No table of this import is called 'ages.csv'"),
    ],
)
def test_a_choice_that_no_file_meets_is_refused(folder, packing, choice, message):
    path = folder.with_suffix(f".{packing}") if packing else folder
    if packing:
        with (zipfile.ZipFile if packing == "zip" else tarfile.open)(path, "w") as archive:
            for file in sorted(folder.iterdir()):
                (archive.write if packing == "zip" else archive.add)(file, file.name)
    found, options = files.find_files([path]), ImportOptions(column=[choice])
    if message:
        with pytest.raises(InputError, match=message):
            previews.check_choices(found, options)
    else:
        previews.check_choices(found, options)


def test_an_exact_name_wins_and_a_role_can_be_turned_off(read):
    table = [("Page #", "Page", "text", "label"), (1, URLS[0], "one", "Blog")]
    assert read(table, column=["url=Page", "label="]).pages == [(URLS[0], "one", [])]
    assert read(table, column=["url=page"]).pages[0][0] == URLS[0]
    assert read(table, column=["url=Page #"]).pages[0][0] == "1"
    with pytest.raises(InputError, match="'body' is no column role"):
        ImportOptions(column=["body=text"])


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        *((cell, []) for cell in ("", "N/A", "n/a", "NaN", "null", "None", "-", "#N/A", "<NA>", "\\N", "[]", "[null]")),
        *((cell, ["1"]) for cell in ("1", "1.0", "1.00", "[1, 1.0]")),
        *(
            (cell, ["news", "sport"])
            for cell in (
                "['news', 'sport']",
                '["news","sport"]',
                "['news' 'sport']",
                "[news, sport]",
                "('news', 'sport')",
                "news; sport",
                "news|sport|N/A|",
            )
        ),
        *(
            (cell, [cell])
            for cell in ("1.10", "Food, Drink", "Arts &amp; Crafts", "[a] or [b]", "(other)", "Arts/Music")
        ),
        ("""["Kids' toys", 'Food, Drink']""", ["Kids' toys", "Food, Drink"]),
    ],
)
def test_the_labels_in_a_cell(cell, labels):
    assert labels_in(cell) == labels


def test_tables_and_directories_read_label_cells_alike(corpus, read, add, tmp_path):
    cells, labels = (
        ["1", "1.0", "N/A", "['news', 'sport']", "news; sport"],
        [["1"], ["1"], [], *[["news", "sport"]] * 2],
    )
    assert [row["labels"] for row in read([("url", "label"), *zip(URLS, cells, strict=False)]).rows] == labels
    listings = corpus.directory(tmp_path / "t.csv").table("listings")
    assert listings["label"].to_pylist() == ["1", "1", "", "news", "sport", "news", "sport"]
    add(url=URLS[:3], text=TEXTS[:3], label=[[1.0, 2.5], [float("nan")], None])
    assert corpus.pages()["labels"].to_pylist() == [["1", "2.5"], [], []]


@pytest.mark.parametrize(
    ("name", "top"), [("urls.txt", ""), ("urls", "# mine\n"), ("urls.csv", "url\n"), ("u.csv", "")]
)
def test_a_list_of_urls_is_named_and_serves_as_seeds(corpus, tmp_path, name, top):
    (tmp_path / name).write_text(top + "\n".join(URLS[:5]))
    with pytest.raises(InputError, match=f"{name} is a list of URLs.*crawlscope crawl"):
        corpus.add(tmp_path / name)
    assert sorted(draw(corpus.directory(tmp_path / name), CrawlOptions()).seeds["url"].to_pylist()) == URLS[:5]


def test_a_text_that_mentions_urls_is_a_page(read):
    text = f"See these:\n{URLS[0]}\n{URLS[1]}\nand tell me, soon,\nwhat you think."
    assert read(text, "note.txt").pages[0][1] == text


@pytest.mark.parametrize("ends", [("From", "To"), ("Source", "Destination")])
def test_only_a_crawlers_hyperlinks_are_links(read, ends):
    kinds = ["Hyperlink", "HTML Hreflang", "HTML Canonical", "Image", "Client Side Redirect"]
    rows = [(kind, URLS[0], url, "Go", "_blank") for kind, url in zip(kinds, URLS[1:], strict=False)]
    found = read([("Type", *ends, "Anchor Text", "Target"), *rows])
    assert (found.links, found.skipped) == ([(URLS[0], URLS[1], "Go")], {"not a hyperlink": 4})


def test_another_tables_types_drop_no_link(read):
    assert len(read([("Source", "Destination", "Type"), (URLS[0], URLS[1], "Directed")]).links) == 1


@pytest.mark.parametrize(
    ("row", "links"),
    [
        ("a.example,b.example,12", [("a.example", "b.example", None)]),
        ("http://a.example/,http://b.example/,2", [("http://a.example/", "http://b.example/", "2")]),
        (f'http://a.example/,"{TEXTS[0]}",Blog', []),
    ],
)
def test_tables_without_a_header_that_start_with_a_date(read, row, links):
    found = read(f"20200101,{row}\n", "part-00000")
    assert (found.links, found.days) == (links, ["2020-01-01"])


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        *(
            (cell, "2024-03-01T12:00:00Z")
            for cell in ("2024030112", "202403011200", "20240301120000", "20240301120000000", "1709294400", "45352.5")
        ),
        *((cell, "2024-03-01T12:00:00Z") for cell in ("1709294400000", "1709294400000000", 1709294400000.0)),
        *((cell, "2024-03-01T00:00:00Z") for cell in ("202403", "20240301.0", 20240301)),
        *(
            (f"2024-03-01 12:00 {zone}", "2024-03-01T03:00:00Z")
            for zone in ("JST", "GMT+9", "UTC+09:00", "+0900", "+0900 KST", "GMT+0900 (Japan Standard Time)")
        ),
        ("1 March 2024 12:00 GMT-5:30", "2024-03-01T17:30:00Z"),
        ("Fri, 01 Mar 2024 12:00:00 GMT", "2024-03-01T12:00:00Z"),
        *((cell, None) for cell in ("", "N/A", "NaT", "null", "-", "0000-00-00 00:00:00", float("nan"))),
    ],
)
def test_dates(cell, time):
    micros, faults = dates.DateReader("t.csv", "auto").read(pa.array([cell]))
    assert (times.to_text(micros[0].as_py()), faults[0].as_py()) == (time, None)


def test_a_date_that_is_not_sure_is_counted_with_its_cause(read):
    cells = ["2024-03-01 12:00 IST", "2024-03-01 12:00 XYZ", "2024-03-01 12:00 JST+9", "2024133112", "240301", "N/A"]
    found = read([("url", "text", "date"), *zip(URLS, TEXTS, cells, strict=False)])
    assert (found.days, found.skipped) == ([None], {dates.UNCLEAR_ZONE: 3, dates.UNREADABLE: 2})
    assert found.skips.examples[dates.UNCLEAR_ZONE][0].endswith("t.csv, row 2: 2024-03-01 12:00 IST")


def test_an_import_refuses_a_column_that_no_file_has(corpus, folder):
    with pytest.raises(InputError, match="No file has a column 'Nope'"):
        corpus.add(folder, column=["label=Nope"])
    assert not corpus.store.snapshot().imports


def test_a_directory_refuses_a_column_that_it_lacks(corpus, folder):
    with pytest.raises(InputError, match="has no column 'Nope'"):
        corpus.directory(folder / "labels.csv", column=["label=Nope"])


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_nan_in_json_is_a_missing_value(read, name):
    record = {"url": URLS[0], "text": "NaN means no number", "label": float("nan")}
    assert read(json.dumps(record), name).pages == [(URLS[0], record["text"], [])]


def test_a_guess_never_takes_a_role_that_a_name_has_settled(corpus, tmp_path):
    rows = [f"https://s{n}.example/,{'plenty of words ' * 30}{n},2020-01-01,2024-02-{n + 1:02d}" for n in range(25)]
    (tmp_path / "a.csv").write_text("\n".join(["Spot,Stuff,date,Checked", *rows]))
    corpus.add(tmp_path / "a.csv")
    assert set(corpus.pages()["captured_at"].to_pylist()) == {"2020-01-01T00:00:00Z"}
