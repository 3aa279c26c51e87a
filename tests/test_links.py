from collections import defaultdict

import networkx
import pytest
from warcio.warcwriter import WARCWriter

from crawlscope.explore import links
from crawlscope.sources.sample import FASHION, write_response


def test_the_short_link_list(corpus, data, engine, cli):
    assert corpus.add(data / "lab3/short").links == 40
    corpus.store.clear_results()
    referrers = ["www.example1.com", "www.example20.com", "www.example3.com"]
    assert cli(corpus, "links", "HTTP://example5.com/", "--json", "--engine", engine) == [
        {"target": "www.example5.com", "referrers": referrers}
    ]
    assert repr(("www.example5.com", referrers)) in cli(corpus, "links", "--format", "tuples").splitlines()
    assert cli(corpus, "links", "www.example5.com", "--format", "lines") == f"www.example5.com {' '.join(referrers)}\n"
    assert cli(corpus, "links", "--count") == "17\n"
    assert cli(corpus, "links", "--top", 10, "--json") == cli(corpus, "links", "--json")[:10]


def test_the_full_link_list_matches_a_dictionary(real, data):
    expected = defaultdict(set)
    for path in (data / "lab3/full").iterdir():
        for source, *targets in map(str.split, path.read_text().splitlines()):
            for target in targets:
                expected[target].add(source)
    found = real("lab3/full").links().to_pylist()
    assert (len(found), sum(len(row["referrers"]) for row in found)) == (99_584, 549_080)
    assert found == [{"target": target, "referrers": sorted(expected[target])} for target in sorted(expected)]
    for row in found[::4_999]:
        assert real("lab3/full").referrers(row["target"]) == row["referrers"]


def test_links_resolve_as_in_a_browser(corpus, add):
    page = '<base href="/docs/"><a href="../a">A</a><a href="b#x">B</a><a href="#top"></a><a href="mailto:x@y.z"></a><a href="http://[">'
    add(
        url=["https://one.example/p/q", "https://two.example/", "https://two.example/a"],
        html=[page, page, '<a href="">me</a>'],
    )
    assert corpus.links().to_pylist() == [
        {"target": "https://one.example/a", "referrers": ["https://one.example/p/q"]},
        {"target": "https://one.example/docs/b", "referrers": ["https://one.example/p/q"]},
        {"target": "https://two.example/a", "referrers": ["https://two.example/", "https://two.example/a"]},
        {"target": "https://two.example/docs/b", "referrers": ["https://two.example/"]},
    ]


def test_a_page_is_shown_in_its_commonest_spelling(corpus, add):
    add(
        source=["a.example", "b.example", "c.example"],
        target=["http://t.example", "https://www.t.example/", "https://www.t.example/"],
    )
    assert corpus.links()["target"].to_pylist() == ["https://www.t.example/"]


@pytest.fixture
def web(corpus, tmp_path):
    targets = {
        "direct": "/new",
        "moved": "/old",
        "index": "/new/index.html",
        "tracked": "/new?utm_source=x",
        "deep": "/new/1",
        "beside": "/newer",
    }
    with (tmp_path / "web.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)
        for name, path in targets.items():
            write_response(
                writer, f"http://{name}.example/", "2025-01-01", f'<a href="http://t.example{path}">{name}</a>'.encode()
            )
        write_response(writer, "http://sub.t.example/", "2025-01-01", b'<a href="http://t.example/new">own</a>')
        write_response(writer, "http://t.example/old", "2025-01-01", b"", "301 Moved", Location="/new")
    corpus.add(tmp_path / "web.warc")
    return corpus.view()


@pytest.mark.parametrize(
    ("options", "anchors"),
    [
        ({}, {"direct": "", "own": ""}),
        ({"same_site": False}, {"direct": ""}),
        (
            {"indirect": True},
            {"direct": "", "own": "", "moved": "redirect", "index": "index file", "tracked": "tracking parameters"},
        ),
        ({"scope": "prefix"}, dict.fromkeys(["direct", "own", "index", "tracked", "deep"], "")),
        (
            {"scope": "site", "same_site": False},
            dict.fromkeys(["direct", "moved", "index", "tracked", "deep", "beside"], ""),
        ),
        ({"limit": 1, "offset": 1}, {"own": ""}),
    ],
)
def test_look_ups(web, options, anchors):
    rows = links.referrers(web, "WWW.t.example/new/", **options).rows
    assert dict(zip(rows["anchor"].to_pylist(), rows["via"].to_pylist(), strict=True)) == anchors


def test_known_is_told_from_never_seen(web):
    assert [
        (found.known, found.total) for found in (links.referrers(web, url) for url in ("deep.example", "t.example/ne"))
    ] == [(True, 0), (False, 0)]
    assert links.suggestions(web, "https://T.example/newe") == ["http://t.example/newer"]


def test_pagerank_and_counts_match_networkx(real):
    corpus = real("wikispeedia.parquet")
    graph = networkx.DiGraph(
        (source, row["target"]) for row in corpus.links().to_pylist() for source in row["referrers"]
    )
    ranked = corpus.view().ranks("pagerank").to_pylist()
    graph.add_nodes_from(row["url"] for row in ranked)
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    assert {row["url"]: row["pagerank"] for row in ranked} == pytest.approx(
        networkx.pagerank(graph, tol=1e-13, max_iter=500), rel=1e-5
    )
    assert {row["url"]: row["referrers"] for row in ranked} == dict(graph.in_degree)


def test_new_seeds_are_sites_that_the_corpus_lacks(sample):
    assert links.new_seeds(sample.view(positive=FASHION))["site"].to_pylist() == ["social.example"]


def test_pagerank_of_a_small_web_with_a_dead_end_matches_networkx(corpus, add):
    edges = [("a", "b"), ("a", "c"), ("b", "c"), ("c", "a"), ("c", "end")]
    add(source=[f"{one}.example" for one, _ in edges], target=[f"{one}.example" for _, one in edges])
    ranked = {row["url"].removesuffix(".example"): row["pagerank"] for row in corpus.view().ranks().to_pylist()}
    assert ranked == pytest.approx(networkx.pagerank(networkx.DiGraph(edges), tol=1e-12), rel=1e-4)


def test_referrers_come_a_page_at_a_time_and_are_listed_as_pages_without_text(corpus, add):
    add(url=["t.example"], text=["some words"])
    add(source=[f"s{n}.example" for n in range(5)], target=["t.example"] * 5)
    found = corpus.view().referrers("t.example", limit=2, offset=1)
    assert (found.total, found.rows["referrer"].to_pylist()) == (5, ["s1.example", "s2.example"])
    assert corpus.pages()["text"].to_pylist() == [None] * 5 + ["some words"]
