"""Importing again: edits, moves, and sources that add up."""

import csv
import io
import json
import random
import shutil

import pytest
from warcio.warcwriter import WARCWriter

from crawlscope.api import Corpus
from crawlscope.sources.sample import write_response


@pytest.fixture
def save(corpus, tmp_path):
    """Write a file's lines, and import it."""

    def save_and_import(name, *lines, **options):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return corpus.add(tmp_path / name, **options)

    return save_and_import


def listing(corpus, **settings):
    return {row["url"]: (row["text"], row["labels"]) for row in corpus.pages(**settings).to_pylist()}


def texts(corpus, **settings):
    return sorted(corpus.pages(**settings)["text"].to_pylist())


def targets(corpus, **settings):
    return sorted(corpus.links(**settings)["target"].to_pylist())


def counts(imported):
    return imported.new, imported.changed, imported.unchanged


def test_the_latest_version_wins_even_if_it_was_seen_before(corpus, save, engine):
    reader = Corpus(workspace=corpus.store.workspace, engine=engine)
    for word, expected in (("apple", (2, 0, 0)), ("banana", (0, 1, 1)), ("apple", (0, 1, 1))):
        assert counts(save("a.csv", "url,text", f"a.example,{word}", "b.example,same")) == expected
        assert texts(reader) == [word, "same"]
    assert save("a.csv", "url,text", "a.example,apple", "b.example,same").number is None
    assert len(corpus.history("a.example")) == 1
    corpus.undo(3)
    assert texts(reader) == ["banana", "same"]


def test_a_corrected_label_replaces_the_wrong_one_and_other_sources_stay(corpus, save):
    save("pages.csv", "url,text,label", "a.example,x,Wrong")
    save("more.csv", "url,label", "a.example,Extra")
    assert counts(save("pages.csv", "url,text,label", "a.example,x,Right")) == (0, 1, 0)
    assert listing(corpus) == {"a.example": ("x", ["Extra", "Right"])}
    save("pages.csv", "url,text", "a.example,x")
    assert listing(corpus) == {"a.example": ("x", ["Extra"])}
    assert listing(Corpus(workspace=corpus.store.workspace, imports=[1])) == {"a.example": ("x", ["Wrong"])}


def test_a_dated_text_can_be_shortened_and_another_date_adds_history(corpus, save):
    save("a.csv", "url,date,text,label,links", "a.example,2020-01-01,a long text,Old,x.example.com")
    save("a.csv", "url,date,text,label,links", "a.example,2020-01-01,short,Old,x.example.com")
    assert texts(corpus) == ["short"]
    save("a.csv", "url,date,text,label,links", "a.example,2021-01-01,later,New,y.example.com")
    assert (listing(corpus), targets(corpus)) == ({"a.example": ("later", ["New"])}, ["y.example.com"])
    assert listing(corpus, as_of="2020-06-01") == {"a.example": ("short", ["Old"])}
    assert targets(corpus, as_of="2020-06-01") == ["x.example.com"]


def test_pages_that_a_source_no_longer_lists_stay_and_are_counted(corpus, save):
    save("a.csv", "url,text", "a.example,one", "b.example,two")
    imported = save("a.csv", "url,text", "a.example,one", "c.example,three")
    assert (counts(imported), imported.unlisted, texts(corpus)) == ((1, 0, 1), 1, ["one", "three", "two"])
    assert "no longer lists them: 1 page" in imported.remarks[0]


def test_listed_links_of_different_sources_and_html_add_up(corpus, save, engine):
    reader = Corpus(workspace=corpus.store.workspace, engine=engine)
    save("page.csv", "url,html", "http://a.example/,<a href=http://html.example/>x</a>")
    save("one.csv", "source,target", "a.example,one.example")
    save("two.csv", "source,target", "a.example,two.example")
    save("list.txt", "a.example list.example")
    assert targets(reader) == ["http://html.example/", "list.example", "one.example", "two.example"]
    assert counts(save("one.csv", "source,target", "a.example,mended.example")) == (0, 1, 0)
    assert targets(reader) == ["http://html.example/", "list.example", "mended.example", "two.example"]
    save("gone.csv", "url,text,status", "a.example,,404", "b.example,b,200")
    assert targets(reader) == []


def test_pages_known_only_by_links_are_listed_whatever_came_with_them(corpus, tmp_path):
    (tmp_path / "pages.csv").write_text("url,text\na.example,x\n")
    (tmp_path / "edges.csv").write_text("source,target\nb.example,a.example\n")
    assert corpus.add(tmp_path / "pages.csv", tmp_path / "edges.csv").pages == len(corpus.pages()) == 2


def test_a_later_crawls_wat_replaces_the_links_of_an_earlier_one(corpus, tmp_path):
    for year in (2020, 2021):
        header = {"WARC-Type": "response", "WARC-Target-URI": "http://a.example/", "WARC-Date": f"{year}-01-01"}
        found = {"HTML-Metadata": {"Links": [{"path": "A@/href", "url": f"/{year}"}]}}
        envelope = {"WARC-Header-Metadata": header, "Payload-Metadata": {"HTTP-Response-Metadata": found}}
        body = json.dumps({"Envelope": envelope})
        record = f"WARC/1.0\r\nWARC-Type: metadata\r\nContent-Length: {len(body)}\r\n\r\n{body}\r\n\r\n"
        (tmp_path / f"{year}.wat").write_bytes(record.encode())
        corpus.add(tmp_path / f"{year}.wat")
    assert targets(corpus) == ["http://a.example/2021"]


def test_rows_without_addresses_are_known_by_their_content(corpus, save):
    rows = [f"row number {n},A" for n in range(10)]
    save("a.csv", "text,label", *rows)
    corpus.label("Mine", url=next(url for url, (text, _) in listing(corpus).items() if text == "row number 5"))
    assert counts(save("a.csv", "text,label", "a new row,A", *rows)) == (1, 0, 10)
    assert len(corpus.pages()) == 11 and ("row number 5", ["Mine"]) in listing(corpus).values()
    assert save("a.csv", "text,label", *rows[:7], rows[0]).withdrawn == 4
    assert texts(corpus) == ["row number 0", *(f"row number {n}" for n in range(7))]
    save("a.csv", "text,label", *rows[:7])
    corpus.undo(4)
    assert texts(corpus) == [f"row number {n}" for n in range(7)]


def test_a_file_that_keeps_under_half_of_its_rows_withdraws_nothing(corpus, save):
    save("a.csv", "text,label", *(f"old {n},A" for n in range(5)))
    imported = save("a.csv", "text,label", "old 0,A", "old 1,A", "new,A")
    assert (imported.withdrawn, imported.unlisted, len(corpus.pages())) == (0, 3, 6)
    assert save("a.csv", "text,label", "old 0,A", "new,A").withdrawn == 1
    assert texts(corpus) == ["new", "old 0", "old 2", "old 3", "old 4"]


def test_rows_without_addresses_of_two_sources_never_collide(corpus, save):
    save("a.csv", "text,label", "the same,A")
    save("b.csv", "text,label", "the same,B")
    assert sorted(listing(corpus).values()) == [("the same", ["A"]), ("the same", ["B"])]


def test_a_path_is_compared_once_resolved(corpus, save, tmp_path, monkeypatch):
    save("a.csv", "url,text,label", "a.example,x,Wrong")
    (tmp_path / "a.csv").write_text("url,text,label\na.example,x,Right\n")
    (tmp_path / "link").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    corpus.add("link/a.csv")
    assert listing(corpus) == {"a.example": ("x", ["Right"])}


def test_a_moved_file_is_the_same_source_and_frees_its_old_name(corpus, save, tmp_path):
    save("a.csv", "url,text,label", "a.example,x,Wrong")
    assert corpus.add((tmp_path / "a.csv").rename(tmp_path / "b.csv")).number is None
    save("b.csv", "url,text,label", "a.example,x,Right")
    assert listing(corpus) == {"a.example": ("x", ["Right"])}
    save("a.csv", "url,label", "a.example,Other")
    assert listing(corpus) == {"a.example": ("x", ["Other", "Right"])}


def test_a_backup_of_an_older_version_changes_nothing(corpus, save, tmp_path):
    save("a.csv", "url,text", "a.example,old")
    shutil.copy(tmp_path / "a.csv", tmp_path / "backup.csv")
    save("a.csv", "url,text", "a.example,new")
    assert corpus.add(tmp_path / "backup.csv").number is None and texts(corpus) == ["new"]


def test_an_upload_is_known_by_its_name(corpus, tmp_path):
    for label in ("Wrong", "Right"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "a.csv").write_text(f"url,text,label\na.example,x,{label}\n")
        corpus.add(uploaded=[tmp_path / label / "a.csv"])
    assert listing(corpus) == {"a.example": ("x", ["Right"])}
    assert [version.name for version in corpus.store.snapshot().sources] == ["a.csv", "a.csv"]


def test_the_same_bytes_read_another_way_replace_the_first_reading(corpus, save):
    lines = "url,canonical,text", "a.example,b.example,x"
    save("a.csv", *lines)
    assert save("a.csv", *lines, column="url=canonical").withdrawn == 1
    assert list(listing(corpus)) == ["b.example"]
    for day in ("2020-01-01", "2021-01-01"):
        save("a.csv", *lines, column="url=canonical", captured_at=day)
    assert corpus.history("b.example")["captured_at"].to_pylist() == ["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"]


def test_a_filler_label_gives_way_to_any_real_one(corpus, save):
    save("pages.csv", "url,text", "a.example/blog/1,w", "a.example/2,x", "a.example/3,y", "a.example/4,z")
    corpus.label(url="a.example/4")
    corpus.label("Blog", prefix="/blog", otherwise="Other")
    save("labels.csv", "url,label", "a.example/2,Shop", "a.example/blog/1,Shop")
    assert corpus.pages()["labels"].to_pylist() == [["Shop"], ["Other"], ["Other"], ["Blog"]]
    corpus.label(url="a.example/3")
    assert listing(corpus)["a.example/3"] == ("y", [])


def test_labels_for_pages_that_the_corpus_lacks_are_unmatched(corpus, save, cli, tmp_path):
    save("pages.csv", "url,text", "a.example,x")
    (tmp_path / "l.csv").write_text("url,label\nwww.a.example,A\n" + "".join(f"n{n}.example,B\n" for n in range(7)))
    said = cli(corpus, "import", tmp_path / "l.csv")
    assert "1 page (0 new, 1 changed, 0 unchanged), 1 labelled" in said
    assert "7 URLs that the corpus lacks, such as n0.example, n1.example" in said
    assert cli(corpus, "imports", "--json")[1]["pages"] == 1
    save("later.csv", "url,text", "n0.example,y")
    assert listing(corpus)["n0.example"] == ("y", ["B"])


def revisit(day, url="http://a.example/", **fields):
    headers = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    return (
        f"WARC/1.1\r\nWARC-Type: revisit\r\nWARC-Target-URI: {url}\r\nWARC-Date: {day}T00:00:00Z\r\n{headers}"
        "Content-Length: 0\r\n\r\n\r\n\r\n"
    ).encode()


@pytest.mark.parametrize("order", ["together", "in order", "reversed"])
def test_a_revisit_with_no_digest_keeps_its_page_live(corpus, tmp_path, order):
    with (tmp_path / "1.warc.gz").open("wb") as file:
        for day, word in (("2020-01-01", "first"), ("2020-02-01", "second")):
            write_response(WARCWriter(file), "http://a.example/", day, f"<p>{word}".encode())
    named = {"Refers_To_Target_URI": "http://a.example/"}
    (tmp_path / "2.warc").write_bytes(
        revisit("2022-01-01")
        + revisit("2022-01-01", "http://b.example/", **named, Refers_To_Date="2020-01-01T12:00:00Z")
        + revisit("2022-01-01", "http://c.example/", **named, Refers_To_Date="2021-01-01T00:00:00Z")
    )
    first, second = tmp_path / "1.warc.gz", tmp_path / "2.warc"
    for paths in {"together": [[first, second]], "in order": [[first], [second]], "reversed": [[second], [first]]}[
        order
    ]:
        corpus.add(*paths)
    assert listing(corpus, lookback=30) == {"http://a.example/": ("second", []), "http://b.example/": ("first", [])}


def as_csv(rows, names):
    out = io.StringIO()
    csv.writer(out).writerows([names, *([row[name] for name in names] for row in rows)])
    return out.getvalue()


@pytest.mark.parametrize("seed", range(8))
def test_edits_and_reimports_leave_the_listed_pages_as_a_fresh_import_would(corpus, tmp_path, seed):
    draw, has_urls = random.Random(seed), seed % 4 > 0
    names = ["text", "label", "date", *(["url", "links"] if has_urls else [])]

    def some_row(number):
        return {
            "url": f"http://p{number}.example/",
            "date": ["", "2020-01-01", "2021-01-01"][number % 3],
            "text": " ".join(draw.choices(["apple", "banana"], k=draw.randint(1, 3))),
            "label": draw.choice(["", "A", "B"]),
            "links": " ".join(draw.sample([f"http://t{n}.example/" for n in range(3)], draw.randint(0, 2))),
        }

    def state(source, listed):
        pages = [row for row in source.pages().to_pylist() if not has_urls or row["url"] in listed]
        links = source.links().to_pylist() if has_urls else []
        return pages, {(one, row["target"]) for row in links for one in row["referrers"] if one in listed}

    path, rows, versions = tmp_path / "pages.csv", {number: some_row(number) for number in range(9)}, []
    for _ in range(7):
        number = draw.randrange(12)
        if has_urls and versions and draw.random() < 0.3:
            rows = dict(draw.choice(versions))
        elif draw.random() < 0.3:
            rows.pop(number, None)
        else:
            rows[number] = some_row(number)
        versions.append(dict(rows))
        path.write_text(as_csv(draw.sample(list(rows.values()), len(rows)), names), newline="")
        corpus.add(path)
    fresh, listed = Corpus("fresh", corpus.store.workspace, "local"), {row["url"] for row in rows.values()}
    fresh.add(path)
    assert state(corpus, listed) == state(fresh, listed) and len(fresh.pages()) == len(rows)


def test_an_original_and_its_edited_copy_are_two_sources_when_both_are_imported(corpus, save, tmp_path):
    rows = [f"row {n},A" for n in range(4)]
    for together in (True, False):
        folder = tmp_path / str(together)
        folder.mkdir()
        source = Corpus(str(together), corpus.store.workspace, "local")
        (folder / "1.csv").write_text("\n".join(["text,label", *rows]))
        source.add(folder)
        assert source.add(shutil.copy(folder / "1.csv", folder / "2.csv")).number is None
        (folder / "2.csv").write_text("\n".join(["text,label", *rows[:2], "new,B"]))
        if not together:
            assert source.add(folder / "2.csv").withdrawn == 2
        source.add(folder)
        assert texts(source) == ["new", "row 0", "row 0", "row 1", "row 1", "row 2", "row 3"]
        assert source.add(folder).number is None


def test_a_file_that_is_renamed_and_replaced_loses_nothing(corpus, save, tmp_path):
    save("latest.csv", "text,label", *(f"row {n},A" for n in range(4)))
    (tmp_path / "latest.csv").rename(tmp_path / "older.csv")
    (tmp_path / "latest.csv").write_text("text,label\n" + "".join(f"row {n},A\n" for n in range(2, 6)))
    corpus.add(tmp_path / "*.csv")
    assert set(texts(corpus)) == {f"row {n}" for n in range(6)} and corpus.add(tmp_path / "*.csv").number is None


def test_an_edit_keeps_the_date_that_its_source_was_given(corpus, save):
    save("a.csv", "url,text", "a.example,old", captured_at="2024-01-01")
    assert save("a.csv", "url,text", "a.example,old").number is None
    assert save("a.csv", "url,text", "a.example,new").changed == 1
    assert corpus.pages().select(["text", "captured_at"]).to_pylist() == [
        {"text": "new", "captured_at": "2024-01-01T00:00:00Z"}
    ]
    earlier = save("a.csv", "url,text", "a.example,earlier", captured_at="2023-01-01")
    assert (earlier.outdated, texts(corpus)) == (1, ["new"]) and "Kept as history only" in earlier.remarks[0]


def test_labels_that_the_users_own_overrule_are_not_counted(corpus, save):
    save("a.csv", "url,text", "a.example,x", "b.example,y")
    corpus.label("Mine", url="a.example")
    assert save("l.csv", "url,label", "a.example,A", "b.example,B").labelled == 1
