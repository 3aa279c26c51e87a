"""Folders and archives of pages: their addresses, and what lies beside the pages."""

import shutil
import tarfile
import zipfile

import pytest

from crawlscope.errors import InputError


@pytest.fixture
def folder(tmp_path):
    def write(name, files):
        for path, content in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def texts(corpus):
    return {row["url"]: row["text"] for row in corpus.pages().to_pylist()}


@pytest.mark.parametrize("given", ["one by one", "together", "as a pattern", "as archives"])
def test_two_folders_of_one_name_stay_apart(corpus, folder, tmp_path, given):
    paths = [folder(f"{year}/site", {"index.html": f"<p>year {year} <a href=b.html>b</a>"}) for year in (2023, 2024)]
    if given == "as archives":
        paths = [shutil.make_archive(path, "zip", path) for path in paths]
    for group in {"together": [paths], "as a pattern": [[tmp_path / "*/site/*.html"]]}.get(given, zip(paths)):
        corpus.add(*group)
    assert texts(corpus) == {"file:///site/index.html": "year 2023 b", "file:///2024-site/index.html": "year 2024 b"}
    assert corpus.referrers("file:///2024-site/b.html") == ["file:///2024-site/index.html"]


def test_a_folder_keeps_its_addresses_when_it_is_moved_and_edited(corpus, folder, tmp_path):
    corpus.add(folder("site", {"a.html": "<p>old", "b.txt": "kept"}))
    assert corpus.add((tmp_path / "site").rename(tmp_path / "renamed")).number is None
    imported = corpus.add(folder("renamed", {"a.html": "<p>new"}))
    corpus.add(folder("site", {"a.html": "<p>another"}))
    assert (imported.new, imported.changed, imported.unchanged) == (0, 1, 1)
    assert texts(corpus) == {
        "file:///site/a.html": "new",
        "file:///site/b.txt": "kept",
        f"file:///{tmp_path.name}-site/a.html": "another",
    }


@pytest.mark.parametrize(
    "base", ["https://docs.example/v2", "https://docs.example/v2/", "https://docs.example/v2/index.html"]
)
def test_a_base_url_gives_pages_their_addresses(corpus, folder, cli, base):
    site = folder("site", {"index.html": "<a href='a b/c.html'>c</a>", "a b/c.html": "<a href=/about>about</a>"})
    corpus.add(site)
    assert cli(corpus, "import", site, "--base-url", base, "--json")["withdrawn"] == 2
    assert list(texts(corpus)) == ["https://docs.example/v2/a%20b/c.html", "https://docs.example/v2/index.html"]
    assert corpus.referrers("docs.example/v2/a b/c.html") == ["https://docs.example/v2/index.html"]
    assert corpus.referrers("docs.example/about") == ["https://docs.example/v2/a%20b/c.html"]


def test_a_base_url_must_be_a_web_address(corpus, folder):
    with pytest.raises(InputError, match="is no web address"):
        corpus.add(folder("site", {"a.html": "x"}), base_url="mailto:x")


MIRROR = {
    "www.shop.com/index.html": "<html><a href=/news/>news</a> <a href='item.php?id=7'>item</a>",
    "www.shop.com/news/index.html": "<html>news",
    "www.shop.com/item.php?id=7": "<html>seven",
    "www.shop.com/item.php?id=8.html": "<html>eight",
    "www.shop.com/about.php.html": "<html>about",
    "www.shop.com/robots.txt": "User-agent: *",
    "www.shop.com/logo.png": b"\x89PNG\0",
    "www.shop.com/site.css?v=2": "p { }",
}


@pytest.mark.parametrize("given", ["above", "host", "tar", "https"])
def test_a_mirror_gets_its_real_addresses(corpus, folder, tmp_path, given):
    path = folder("mirror", MIRROR)
    if given == "tar":
        with tarfile.open(path := tmp_path / "saved.tar.gz", "w:gz") as tar:
            tar.add(tmp_path / "mirror/www.shop.com", "www.shop.com")
    base = "https://www.shop.com" if given == "https" else ""
    imported = corpus.add(path / "www.shop.com" if given == "host" else path, base_url=base)
    origin = base or "http://www.shop.com"
    paths = ["/", "/about.php", "/item.php?id=7", "/item.php?id=8", "/news/"]
    assert list(texts(corpus)) == [origin + one for one in paths]
    assert corpus.referrers("shop.com/item.php?id=7") == corpus.referrers("shop.com/news") == [f"{origin}/"]
    assert list(imported.skipped.values()) == [3] and (base or "mirror" in imported.notes[0])


def test_folders_of_text_that_look_like_hosts_are_only_labels(corpus, folder):
    corpus.add(folder("news", {"sci.space/1": "rockets", "notes.v2/a.html": "<p>notes"}))
    assert corpus.pages().select(["url", "labels"]).to_pylist() == [
        {"url": "file:///news/notes.v2/a.html", "labels": ["notes.v2"]},
        {"url": "file:///news/sci.space/1", "labels": ["sci.space"]},
    ]


def test_archives_of_one_name_inside_an_archive_stay_apart(corpus, folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as outer:
        for year in ("2023", "2024"):
            inner = shutil.make_archive(tmp_path / year, "zip", folder(year, {"a.txt": f"year {year}"}))
            outer.write(inner, f"{year}/site.zip")
    corpus.add(tmp_path / "all.zip")
    assert texts(corpus) == {f"file:///all/{year}/site/a.txt": f"year {year}" for year in (2023, 2024)}


def test_an_encoding_holds_for_text_and_html_files(corpus, folder):
    words = "Größe café ╬"
    corpus.add(
        folder("old", {"a.txt": words.encode("cp437"), "b.html": f"<p>{words}".encode("cp437")}), encoding="cp437"
    )
    assert list(texts(corpus).values()) == [words, words]


def test_a_tilde_that_names_no_user_is_a_plain_name(corpus):
    with pytest.raises(InputError, match="There is no file or folder ~crawls"):
        corpus.add("~crawls/*.warc.gz")


def test_a_folder_keeps_its_base_url_and_leaves_its_made_up_addresses(corpus, folder, tmp_path):
    corpus.add(folder("site", {"a.html": "<p>one", "b.html": "<p>two"}))
    corpus.add(folder("site", {"a.html": "<p>edited"}), base_url="https://s.example")
    assert corpus.add((tmp_path / "site").rename(tmp_path / "moved")).number is None
    corpus.add(folder("moved", {"b.html": "<p>edited too"}))
    assert texts(corpus) == {"https://s.example/a.html": "edited", "https://s.example/b.html": "edited too"}


@pytest.mark.parametrize(("name", "base"), [("s.example", ""), ("site", "http://s.example")])
def test_links_and_labels_reach_a_saved_page_by_either_address(corpus, folder, tmp_path, name, base):
    pages = {
        "index.html": "<a href=about/index.html>x</a>",
        "a.html": "<a href=/about/>x</a><a href=/>y</a>",
        "about/index.html": "<p>us",
    }
    corpus.add(folder(name, pages), base_url=base)
    (tmp_path / "l.csv").write_text("url,label\ns.example/about/,One\ns.example/about/index.html,Two\n")
    imported = corpus.add(tmp_path / "l.csv")
    assert (imported.labelled, imported.changed, imported.unmatched) == (1, 1, 0)
    assert corpus.pages(words="us")["labels"].to_pylist() == [["One", "Two", "about"]]
    assert len(corpus.referrers("s.example/about")) == len(corpus.referrers("s.example/about/index.html")) == 2
    assert set(corpus.links()["target"].to_pylist()) < set(texts(corpus))


def test_a_mirrors_converted_links_reach_pages_with_queries(corpus, folder):
    corpus.add(folder("s.example", {"a.html": "<a href='p.php%3Fid=1.html'>x</a>", "p.php?id=1.html": "<p>one"}))
    assert corpus.referrers("s.example/p.php?id=1") == ["http://s.example/a.html"]
