import gzip
import io
import json
import signal
import subprocess
import sys
import tarfile
from types import SimpleNamespace

import pytest

from common_crawl import EARLY, NEW, OLD, pages_of
from crawlscope import tables
from crawlscope.api import Corpus
from crawlscope.errors import CancelledError, InputError, ServiceError
from crawlscope.explore import sifting, topics
from crawlscope.progress import Progress
from crawlscope.sources import client, sample, warc
from crawlscope.sources.commoncrawl import index, records, surt
from crawlscope.sources.commoncrawl.collect import last_account, seeds_file
from crawlscope.sources.commoncrawl.lookup import NOT_IN_CRAWL, OTHER_LANGUAGE, RETRY
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.store.skips import Skips

SITES = [{"url": f"http://s{site}.example/{path}"} for site in range(6) for path in ("", "a", "b")]
ENGLISH = b"<p>The weather was fine this morning, so we walked along the river and had lunch in the old town.</p>"
GERMAN = b"<p>Das Wetter war heute sehr gut, also gingen wir am Fluss entlang und haben in der Stadt gegessen.</p>"


@pytest.fixture
def crawl(corpus, service, tmp_path):
    def run(lines=tuple(f"s{site}.example" for site in range(6)), **options):
        (tmp_path / "seeds.txt").write_text("\n".join(lines))
        return corpus.crawl(
            corpus.directory(tmp_path / "seeds.txt"), data_url=service.url, index_url=service.url, pause=0, **options
        )[1]

    return run


def stored(corpus):
    return set(corpus.pages()["url"].to_pylist())


def fates(corpus):
    return {row["url"]: row["reason"] for row in tables.read(seeds_file(corpus.store)).to_pylist()}


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.Example.com", "com,example)/"),
        ("http://www2.example.com:80/A/B/?z=1&a=2#f", "com,example)/a/b?a=2&z=1"),
        ("http://example.com:8080/a/../b//c/", "com,example:8080)/b/c"),
        ("http://example.com/%7Euser/a%20b%2Fc", "com,example)/~user/a%20b/c"),
        ("http://bücher.example/ü", "example,xn--bcher-kva)/%c3%bc"),
        ("http://example.com/p?x=1&utm_source=a", "com,example)/p?utm_source=a&x=1"),
        ("http://192.0.2.7/x", "7,2,0,192)/x"),
        (f"http://me@www.www.example.com/?PHPSESSID={'a' * 32}&b=1", "com,example)/?b=1"),
        ("http://example.com/p?b=2&&a=1", "com,example)/p?&a=1&b=2"),
        ("http://example.com/p?a=1&", "com,example)/p?&a=1"),
        ("http://example.com/p?a=&a", "com,example)/p?a&a="),
        ("http://example.com/p?", "com,example)/p"),
        (f"http://example.com/p?b=1&sid={'a' * 32}", "com,example)/p?&b=1"),
    ],
)
def test_surt_keys(url, key):
    assert surt.surt(url) == key


def test_real_index_lines_and_records(data):
    lines = [json.loads(line) for line in (data / "commoncrawl/index_api_lines.jsonl").read_text().splitlines()]
    assert [surt.surt(line["url"]) for line in lines] == [line["urlkey"] for line in lines]
    parsed = [index.Line.of(line["urlkey"], line["timestamp"], line) for line in lines]
    assert (parsed[0].is_page, parsed[0].language, parsed[0].offset) == (True, "eng", 34_323_482)
    assert not any(line.is_page for line in parsed if "robotstxt" in line.filename or line.status != "200")
    from warcio.archiveiterator import ArchiveIterator

    content = (data / "commoncrawl/whirlwind.warc.gz").read_bytes()
    archive = ArchiveIterator(io.BytesIO(content))
    headers = next(record for record in archive if record.rec_type == "response").rec_headers
    member = content[archive.get_record_offset() :][: archive.get_record_length()]
    fields = {
        "url": headers["WARC-Target-URI"],
        "digest": headers["WARC-Payload-Digest"][5:],
        "filename": "",
        "offset": "0",
        "length": "0",
    }
    assert records.problem_with(member, index.Line.of("", "", fields)) == ""
    assert "digest" in records.problem_with(member, index.Line.of("", "", fields | {"digest": "A" * 32}))


def test_a_real_zipnum_index_is_bisected(data):
    cluster, shard = (
        index.Cluster(data / "commoncrawl/zipnum-sample.idx"),
        (data / "commoncrawl/zipnum-sample.cdx.gz").read_bytes(),
    )

    def lines_of(keys):
        members = [shard[block.offset :][: block.length] for block in cluster.blocks(keys, 100)]
        return [line for member in members for line in gzip.decompress(member).decode().splitlines()]

    every = lines_of(("", "~"))
    assert "".join(every) == gzip.decompress(shard).decode().replace("\n", "")
    for key in {line.split()[0] for line in every}:
        found = lines_of(surt.exact(key))
        assert [line for line in found if line.startswith(f"{key} ")] == [
            line for line in every if line.startswith(f"{key} ")
        ]
        assert len(found) < len(every) / 2


@pytest.mark.parametrize(
    ("seed", "scope", "paths"),
    [
        ("h.example", "page", ["h.example/"]),
        ("h.example", "host", ["h.example/", "h.example/~ann", "h.example/~ann/x", "h.example/~anna"]),
        (
            "h.example",
            "domain",
            ["h.example/", "h.example/~ann", "h.example/~ann/x", "h.example/~anna", "sub.h.example/"],
        ),
        ("h.example/~ann/index.html", "path", ["h.example/~ann", "h.example/~ann/x"]),
        ("h.example/~ann/", "domain", ["h.example/~ann", "h.example/~ann/x"]),
    ],
)
def test_a_seed_takes_only_its_own_pages(corpus, service, crawl, seed, scope, paths):
    names = ["h.example/", "h.example/~ann", "h.example/~ann/x", "h.example/~anna", "sub.h.example/", "h-shop.example/"]
    service.publish(
        NEW,
        "2025-09-01",
        [{"url": f"http://{name}"} for name in names] + [{"url": "http://h.example/a.pdf", "mime": "application/pdf"}],
        2,
    )
    crawl([seed], scope=scope, pages_per_seed=10)
    assert stored(corpus) == {f"http://{path}" for path in paths}


@pytest.mark.parametrize("scope", ["page", "path", "domain"])
@pytest.mark.parametrize(
    ("seed", "path", "key"),
    [
        ("/?utm_source=x", "/", "/"),
        ("/index.html", "/", "/"),
        ("/index.html", "/index.html", "/index.html"),
        ("/a?utm_source=x", "/a", "/a"),
        ("/a?utm_source=x", "/a?utm_source=x", "/a?utm_source=x"),
        ("/a/index.html", "/a/", "/a"),
        ("/a/index.html?utm_source=x", "/a/index.html", "/a/index.html"),
        ("/a?id=1&utm_source=x", "/a?id=1", "/a?id=1"),
        ("/index.php?id=1", "/?id=1", "/?id=1"),
        ("/a?id=1&", "/a?id=1&", "/a?&id=1"),
        ("/a?id=1&", "/a?id=1", "/a?id=1"),
    ],
)
def test_a_seed_finds_its_own_page_first(corpus, service, crawl, scope, seed, path, key):
    others = [{"url": f"http://h.example/a/{letter}{n}"} for letter in "bz" for n in range(15)]
    service.publish(NEW, "2025-09-01", [{"url": f"http://h.example{path}", "key": f"example,h){key}"}, *others], 2)
    crawl([f"http://h.example{seed}"], scope=scope, pages_per_seed=1)
    assert stored(corpus) == {f"http://h.example{path}"}


def test_a_seed_takes_its_own_page_once_and_as_it_is_spelt(corpus, service, crawl):
    service.publish(NEW, "2025-09-01", [{"url": f"http://h.example/{path}"} for path in ("", "index.html", "a")])
    crawl(["h.example/index.html"])
    assert stored(corpus) == {"http://h.example/index.html", "http://h.example/a"}


def test_a_whole_capture_is_taken_before_a_truncated_one(corpus, service, crawl):
    pages = [
        {"url": "http://twice.example/", "date": "2025-08-30", "body": b"<p>whole</p>"},
        {"url": "http://twice.example/", "truncated": True},
        {"url": "http://long.example/", "truncated": True},
        {"url": "http://long.example/a", "body": b"<p>short</p>"},
        {"url": "http://cut.example/", "truncated": True},
    ]
    service.publish(NEW, "2025-09-01", pages, 1)
    account = crawl(["twice.example", "long.example", "cut.example"], pages_per_seed=1)
    assert sorted(corpus.pages()["text"].to_pylist()) == ["short", "whole"]
    assert fates(corpus) == {"twice.example": "", "long.example": "", "cut.example": warc.TRUNCATED}
    assert (account.skipped, len(service.asked(".warc.gz"))) == ({warc.TRUNCATED: 2}, 2)


def test_an_early_crawl_gives_redirects_and_truncation_in_its_records(corpus, service, crawl):
    pages = [
        {"url": "http://moved.example/", "status": 301, "location": "http://s0.example/", "date": "2017-01-19"},
        {"url": "http://www.moved.example/", "status": 301, "location": "http://moved.example/"},
        {"url": "http://s1.example/old", "status": 302, "location": "a"},
        {"url": "http://nowhere.example/", "status": 302},
        {"url": "http://cut.example/", "truncated": True},
    ]
    service.publish(EARLY, "2017-01-20", pages + SITES)
    seeds = ["moved.example", "s1.example/old", "nowhere.example", "cut.example"]
    service.faults = [(".warc.gz", 503)] * client.TRIES
    assert "carries on" in crawl(seeds, scope="page").stopped
    assert list(fates(corpus).values()).count(RETRY) == 1
    assert crawl(seeds, scope="page").skipped == {warc.TRUNCATED: 1}
    assert stored(corpus) == {"http://s0.example/", "http://s1.example/a"}
    assert [fates(corpus)[seed] for seed in seeds] == ["", "", "redirects to no page in the crawl", warc.TRUNCATED]
    assert crawl(seeds, scope="page").requests == 0


@pytest.mark.parametrize(
    ("language", "code", "kept"),
    [("auto", "deu", "abdf"), ("ger", "deu", "abdf"), ("English", "eng", "cef"), ("any", "", "abcdef")],
)
def test_an_early_crawl_is_filtered_by_detected_language(corpus, service, crawl, language, code, kept):
    bodies = {"a": GERMAN, "b": GERMAN, "c": ENGLISH, "d": GERMAN, "e": ENGLISH, "f": b"<p>12345</p>"}
    pages = [{"url": f"http://{name}.example/", "body": body} for name, body in bodies.items()]
    service.publish(EARLY, "2017-01-20", pages)
    seeds = [f"{name}.example,{'A' if name in 'abc' else 'B'}" for name in bodies]
    for _ in range(2):
        account = crawl(seeds, positive="A", page_language=language)
        assert (account.language, stored(corpus)) == (code, {f"http://{name}.example/" for name in kept})
        assert fates(corpus) == {f"{name}.example": "" if name in kept else OTHER_LANGUAGE for name in bodies}
        assert account.skipped.get(OTHER_LANGUAGE, 0) == len(bodies) - len(kept)
    assert len(service.asked(".warc.gz")) == len(set(service.asked(".warc.gz"))) <= len(bodies)
    assert list(corpus.store.folder.glob("crawls/*/*.warc.gz")) == []


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        *((typed, "deu") for typed in ("ger", "de", "deu", "German", " GERMAN ", "DE")),
        *[("en", "eng"), ("Greek", "ell"), ("Malay", "msa"), ("iw", "heb"), ("nb", "nor"), ("nn", "nno")],
        *[("Mandarin Chinese", "zho"), ("ceb", "ceb"), ("bih", "bih"), ("ANY", "any")],
    ],
)
def test_a_language_may_be_any_code_or_name(typed, code):
    assert CrawlOptions(page_language=typed).page_language == code


@pytest.mark.parametrize("typed", ["xyz", "Deutsch", "gem", "enh", "unknown", ""])
def test_a_language_that_would_match_nothing_is_refused(typed):
    with pytest.raises(InputError, match=f"{typed.lower()!r} is not a language.*de, deu or German"):
        CrawlOptions(page_language=typed)


def test_pages_are_spread_over_a_large_site_at_little_cost(corpus, service, crawl):
    service.publish(NEW, "2025-09-01", [{"url": f"http://big.example/{n:03d}"} for n in range(600)], 10)
    crawl(["big.example"], pages_per_seed=5)
    assert (
        len(stored(corpus)) == 5 and max(stored(corpus)) > "http://big.example/200" and len(service.asked("cdx-")) <= 7
    )


def test_every_seed_is_accounted_for(corpus, service, crawl):
    pages = [
        {"url": "http://moved.example/", "status": 301, "location": "http://s0.example/"},
        {"url": "http://loop.example/", "status": 301, "location": "http://pool.example/"},
        {"url": "http://pool.example/", "status": 302, "location": "https://www.loop.example/"},
        {"url": "http://host.example/~gone", "status": 301, "location": "http://s1.example/"},
        {"url": "http://dead.example/", "status": 404},
        {"url": "http://german.example/", "language": "deu,eng"},
        {"url": "http://blank.example/", "body": b""},
    ]
    service.publish(NEW, "2025-09-01", pages + SITES, 4)
    negatives = [
        "loop.example",
        "host.example/~gone",
        "dead.example",
        "german.example",
        "blank.example",
        "absent.example",
        "s2.example",
    ]
    account = crawl(
        ["moved.example,A", "s3.example,A", "s4.example,Adult", *(f"{url},B" for url in negatives)], positive="A"
    )
    assert fates(corpus) == {
        "moved.example": "", "s3.example": "", "s2.example": "",
        "loop.example": "redirects to no page in the crawl",
        "host.example/~gone": "redirects to a home page that is not its own",
        "dead.example": "no HTML page with status 200",
        "german.example": "in another language",
        "blank.example": "the page is empty",
        "absent.example": NOT_IN_CRAWL,
    }  # fmt: skip
    assert account.funnel == {"listed": 10, "sampled": 9, "found": 4, "fetched": 4, "usable": 3}
    assert sum(loss["seeds"] for loss in account.losses) == 7 and not account.stopped
    assert len(set(service.asked("cdx-"))) == len(service.asked("cdx-"))
    assert all(agent.startswith("Crawlscope/") for *_, agent in service.requests)
    assert {row["url"]: row["labels"] for row in corpus.pages().to_pylist()}["http://s0.example/a"] == ["A"]


@pytest.mark.parametrize("where", ["cdx-", ".warc.gz"])
@pytest.mark.parametrize("fault", [503, 403, "drop", "short", "ignore range", "wrong bytes"])
@pytest.mark.parametrize("lasting", [False, True])
def test_faults_end_in_the_right_pages_or_a_resumable_stop(corpus, service, crawl, where, fault, lasting):
    service.publish(NEW, "2025-09-01", SITES, 3)
    service.faults = [(where, None)] * 2 + [(where, fault)] * (1_000 if lasting else 1)
    account = crawl()
    if lasting:
        assert "carries on" in account.stopped and set(fates(corpus).values()) <= {"", RETRY}
        assert len(service.requests) < 30
        service.faults, service.requests = [], []
        assert not crawl().stopped and len(service.asked(where)) == {"cdx-": 4, ".warc.gz": 16}[where]
    assert stored(corpus) == {page["url"] for page in SITES}


def test_an_empty_list_of_crawls_never_replaces_a_good_one(corpus, service, crawl, monkeypatch):
    service.publish(NEW, "2025-09-01", SITES)
    service.faults = [("collinfo", "empty")]
    with pytest.raises(ServiceError, match=r"came back empty.*--crawl"):
        crawl()
    crawl()
    service.faults, service.requests = [("collinfo", "empty")], []
    assert crawl().requests == 0
    monkeypatch.setattr(index, "LIST_SECONDS", -1)
    assert crawl().crawl == NEW and not service.faults


def dump_of(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


DUMP = dump_of({"rdf-Top-c.tsv": b"http://a.example/\tA\tText\t7\n", "rdf-Top-s.tsv": b"7\tScience\t1\t\t\t\n"})


@pytest.mark.parametrize(
    "bad",
    [b"", b"<html>Down. See\nhttp://status.example/\n</html>", DUMP[:-30], dump_of({"README": b"Moved"})],
    ids=["empty", "error page", "cut", "another archive"],
)
def test_a_bad_curlie_download_is_not_kept(corpus, service, bad):
    service.files["/dump"], service.faults = DUMP, [("/dump", bad)]
    with pytest.raises(ServiceError, match=r"discarded.*Try again"):
        corpus.directory("curlie", f"{service.url}/dump")
    for _ in range(2):
        assert corpus.directory("curlie", f"{service.url}/dump").listings == 1
    assert len(service.requests) == 2


@pytest.mark.parametrize("name", ["cluster.idx", "warc.paths.gz", "part-0.warc.gz"])
@pytest.mark.parametrize("fault", ["error page", "cut"])
def test_a_bad_download_of_a_crawl_is_not_kept(corpus, service, crawl, name, fault):
    service.publish(NEW, "2025-09-01", SITES, 3)
    good = next(content for path, content in service.files.items() if path.endswith(name))
    service.faults = [(name, good[:-12] if fault == "cut" else b"<html>Down</html>")]
    if name == "cluster.idx":
        assert "discarded" in crawl().stopped
        assert crawl().funnel["usable"] == 6
        return
    mirror = CrawlOptions(data_url=service.url, index_url=service.url, pause=0)
    with client.Client(Progress(), 0) as http:

        def count_pages():
            (source,) = sifting.crawl_files(http, corpus.store.workspace, mirror, "warc", 1, keep=True)
            return sum(len(batch) for _, batch in source.read(Skips()))

        with pytest.raises(ServiceError, match="discarded"):
            count_pages()
        assert count_pages() == len(SITES)


@pytest.mark.parametrize("kept", ["collinfo.json", "cluster.idx", "blocks/*", "crawls/*/*.warc.gz"])
@pytest.mark.parametrize("bad", [b"", b"<html>Down</html>"])
def test_a_kept_download_that_is_damaged_is_fetched_again(corpus, service, crawl, kept, bad):
    moved = {"url": "http://moved.example/", "status": 301, "location": "http://s0.example/"}
    service.publish(EARLY, "2017-01-20", [moved, *SITES])
    crawl(["moved.example"])
    (path,) = corpus.store.workspace.rglob(kept)
    path.write_bytes(bad)
    account = crawl(["moved.example"])
    assert (account.requests, account.stopped, account.funnel["usable"]) == (1, "", 1)


@pytest.mark.parametrize(
    ("kept", "bad"), [("cluster.idx", bytes(100)), ("blocks/*", gzip.compress(b"example,s0)/ 2025 oops", mtime=0))]
)
def test_a_download_that_fails_in_use_is_discarded(corpus, service, crawl, monkeypatch, kept, bad):
    monkeypatch.setattr(client, "RECHECKED_BYTES", 0)
    service.publish(NEW, "2025-09-01", SITES)
    crawl()
    (path,) = corpus.store.workspace.rglob(kept)
    path.write_bytes(bad)
    assert "carries on" in crawl().stopped
    assert crawl().funnel["usable"] == 6


@pytest.fixture
def clock(monkeypatch):
    """The client's clock, which starts in 1970 and moves only when the client sleeps."""
    made = SimpleNamespace(now=0.0)
    made.time = made.monotonic = lambda: made.now
    made.sleep = lambda seconds: setattr(made, "now", made.now + seconds)
    monkeypatch.setattr(client, "time", made)
    return made


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:01:30 GMT", 90),
        ("Wed, 31 Dec 1969 23:00:00 GMT", 2),
        ("0", 2),
        ("-5", 2),
        ("soon", 2),
    ],
)
def test_retry_after_is_waited_out(service, clock, status, asked, seconds):
    service.files["/file"], service.faults = b"abc", [("/file", (status, asked))]
    with client.Client(Progress(), pause=1) as http:
        assert http.read_range(f"{service.url}/file", 0, 3) == b"abc"
    assert clock.now == pytest.approx(seconds)


def test_a_long_retry_after_stops_the_crawl(service, crawl, clock):
    service.publish(NEW, "2025-09-01", SITES)
    service.faults = [(".warc.gz", (503, "7200"))]
    assert "wait 120 minutes" in crawl().stopped
    assert (clock.now, len(service.asked(".warc.gz"))) == (0, 1)


def test_a_wait_can_be_cancelled(service, clock, tmp_path):
    service.files["/file"], service.faults = b"abc", [("/file", (503, "300"))]
    clock.sleep = lambda _: (tmp_path / "cancel").touch()
    with client.Client(Progress(tmp_path), pause=0) as http, pytest.raises(CancelledError):
        http.read_range(f"{service.url}/file", 0, 3)
    assert len(service.requests) == 1


def test_a_cancelled_crawl_is_already_fair(corpus, service, crawl, tmp_path):
    service.publish(NEW, "2025-09-01", SITES)
    corpus.progress = Progress(tmp_path)
    service.faults = [(".warc.gz", None)] * 3 + [(".warc.gz", (tmp_path / "cancel").touch)]
    with pytest.raises(CancelledError):
        crawl([f"s{site}.example,{'AB'[site // 3]}" for site in range(6)], positive="A")
    corpus.progress = Progress()
    assert [(row["pages"], row["sites"]) for row in corpus.labels().to_pylist()] == [(2, 2), (2, 2)]
    assert last_account(corpus.store).funnel["usable"] == 4


def test_after_a_kill_nothing_is_fetched_twice(corpus, service, tmp_path, cli):
    service.publish(NEW, "2025-09-01", SITES)
    (tmp_path / "seeds.txt").write_text("\n".join(f"s{site}.example" for site in range(6)))
    arguments = ["crawl", tmp_path / "seeds.txt", "--data-url", service.url, "--index-url", service.url, "--pause", "0"]
    service.faults = [(".warc.gz", None)] * 9 + [(".warc.gz", lambda: process.kill() or "drop")]
    process = subprocess.Popen([sys.executable, "-m", "crawlscope", *arguments, "--workspace", corpus.store.workspace])
    assert process.wait() == -signal.SIGKILL
    assert cli(corpus, *arguments, "--json")["pages"] == 18
    assert len(service.asked(".warc.gz")) == 19  # Only the request that the kill cut short is made again.


def test_a_second_crawl_records_what_is_gone_and_skips_what_is_known(corpus, service, crawl):
    service.publish(OLD, "2025-03-01", SITES)
    crawl()
    service.publish(NEW, "2025-09-01", [SITES[0] | {"body": b"<p>changed</p>"}, SITES[1] | {"status": 410}, *SITES[3:]])
    account = crawl(crawl=NEW)
    assert (account.downloaded, account.unchanged, account.gone) == (1, 15, 1)
    assert {page["url"] for page in SITES} - stored(corpus) == {SITES[1]["url"]}
    assert len(corpus.pages(as_of="2025-03-01")) == 18 and corpus.history(SITES[4]["url"])["changed"].to_pylist() == [
        True,
        False,
    ]


def test_the_real_service_is_never_hurried():
    with pytest.raises(InputError, match="pause must be"):
        CrawlOptions(pause=0)


def test_from_a_directory_to_topics_and_on_to_a_sifted_crawl(corpus, service, tmp_path):
    _, archive, listed = sample.write_sample(tmp_path / "web")
    service.publish(NEW, sample.DATES[1], pages_of(archive), 100)
    mirror = {"data_url": service.url, "index_url": service.url, "pause": 0}
    corpus.crawl(corpus.directory(listed), positive=sample.FASHION, seeds_per_class=150, scope="page", **mirror)
    view = corpus.view(positive=sample.FASHION, topics=6)
    first = view.get("topic_profile").table("contrast")["topic"][0].as_py()
    assert set(topics.terms(view, 5, first)["term"].to_pylist()) <= {
        *sample.THEMES[sample.FASHION].split(),
        sample.RISING_TERM,
    }

    preview = corpus.sift(archive, positive=sample.FASHION)
    assert len(preview.examples) == 50 and [path.name for path in corpus.store.folder.parent.iterdir()] == ["default"]
    sifted = corpus.sift(into="kept", crawl_files=1, kind="warc", service=mirror, positive=sample.FASHION)
    whole = Corpus("whole", corpus.store.workspace, "local")
    whole.add(archive)
    accepted = {
        row["url"]
        for row in corpus.score_corpus("whole", positive=sample.FASHION).to_pylist()
        if row["predicted"] == sample.FASHION
    }
    assert (
        stored(Corpus("kept", corpus.store.workspace)) == accepted
        and sifted.accepted == len(accepted) < sifted.scored / 3
    )
