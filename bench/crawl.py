"""Collecting: requests for 10,000 seeds, and memory for a large directory and a long crawl."""

import gzip
import shutil

from bench import data
from bench.measure import Meter, apart, report
from common_crawl import NEW, serving
from crawlscope.progress import Progress
from crawlscope.sources.client import Client
from crawlscope.sources.commoncrawl.index import Index, cache_folder
from crawlscope.sources.commoncrawl.lookup import Lookup, Target
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.sources.commoncrawl.records import Records
from crawlscope.store.skips import Skips
from crawlscope.text.captures import language_of

N_SEEDS, N_LISTINGS = 10_000, 4_000_000


def look_up() -> None:
    with serving() as service:
        service.publish(
            NEW,
            "2025-09-01",
            [{"url": f"http://s{site}.example/{path}"} for site in range(N_SEEDS) for path in ("", "a")],
            100,
        )
        shutil.rmtree(cache_folder(data.SCRATCH, service.url), ignore_errors=True)
        asked = []
        for _ in range(2):
            seeds, service.requests = [Target(f"s{site}.example", [], "all") for site in range(N_SEEDS)], []
            with Client(Progress(), 0) as client:
                index = Index(client, data.SCRATCH, service.url, NEW)
                records = Records(client, data.SCRATCH / "records", service.url, language_of)
                Lookup(index, records, CrawlOptions(), set(), Progress(), Skips()).run(seeds)
            assert all(len(seed.pages) == 2 for seed in seeds)
            asked.append(service.requests)
    blocks = [request for request in asked[0] if "cdx-" in request[0]]
    figures = f"{len(blocks)} requests for {len(set(blocks))} distinct blocks; a rerun made {len(asked[1])}"
    report(f"{N_SEEDS:,} seeds looked up", figures, len(blocks) == len(set(blocks)) and not asked[1])


def directory() -> None:
    path = data.SCRATCH / "content.rdf.u8.gz"
    if not path.exists():
        with gzip.open(path, "wt", compresslevel=1) as file:
            file.write('<RDF xmlns:d="http://purl.org/dc/elements/1.0/" xmlns="http://dmoz.org/rdf/">')
            for n in range(N_LISTINGS):
                topic = f"Top/T{n // 6 % 15}/Sub{n // 6 % 997}/Leaf{n // 6}"
                file.write(
                    f'<ExternalPage about="http://www.site{n}.com/"><d:Title>Site</d:Title><topic>{topic}</topic></ExternalPage>\n'
                )
            file.write("</RDF>")
    shutil.rmtree(data.SCRATCH / "directories", ignore_errors=True)
    with Meter() as meter:
        corpus = data.empty("seeds")
        assert corpus.estimate_crawl(corpus.directory(path), positive="T3").seeds == 1_000
    report(
        f"{N_LISTINGS:,} listings read and drawn from",
        f"{meter.seconds:.0f} s, peak {meter.peak:,.0f} MB",
        meter.peak < 1_000,
    )


def sift(n_pages: int) -> Meter:
    corpus, paths = data.corpus("webkb"), data.archives(n_pages, 2 if n_pages < 50_000 else 1)
    corpus.classifier(positive="course")
    data.empty("sifted")
    with Meter() as meter:
        corpus.sift(*paths, into="sifted", positive="course")
    return meter


def run() -> None:
    apart(look_up)
    apart(directory)
    short, long = apart(sift, 14_000), apart(sift, 50_000)
    figures = (
        f"peak {short.peak:,.0f} MB for 14,000 pages, {long.peak:,.0f} MB for 50,000, at "
        f"{50_000 / long.seconds:,.0f} pages a second"
    )
    report("Classifying a crawl", figures, long.peak < 1.3 * short.peak)
