import gzip
import io
import json
import signal
import subprocess
import sys

import pytest

from common_crawl import NEW, OLD, pages_of
from crawlscope import tables
from crawlscope.api import Corpus
from crawlscope.errors import CancelledError, InputError, ServiceError
from crawlscope.explore import topics
from crawlscope.progress import Progress
from crawlscope.sources import sample
from crawlscope.sources.commoncrawl import fetch, index, surt
from crawlscope.sources.commoncrawl.collect import last_account, seeds_file
from crawlscope.sources.commoncrawl.lookup import NOT_IN_CRAWL, RETRY
from crawlscope.sources.commoncrawl.options import CrawlOptions

SITES = [{"url": f"http://s{site}.example/{path}"} for site in range(6) for path in ("", "a", "b")]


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
    records = ArchiveIterator(io.BytesIO(content))
    headers = next(record for record in records if record.rec_type == "response").rec_headers
    member = content[records.get_record_offset() :][: records.get_record_length()]
    fields = {
        "url": headers["WARC-Target-URI"],
        "digest": headers["WARC-Payload-Digest"][5:],
        "filename": "",
        "offset": "0",
        "length": "0",
    }
    assert fetch.problem_with(member, index.Line.of("", "", fields)) == ""
    assert "digest" in fetch.problem_with(member, index.Line.of("", "", fields | {"digest": "A" * 32}))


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
