"""What gives a page its terms: its title and description, and its text without its site's template."""

import random
from collections import Counter

import pytest

from crawlscope.api import Corpus
from crawlscope.explore import words

BANNER = "Subscribe today for marvellous weekly offers from our friendly team."


def story(number):
    return f"Story{number} tells about subject{number} at some length, with thoughts that are found nowhere else."


def html(*blocks):
    return "<html><body>" + "".join(f"<p>{block}</p>" for block in blocks)


def site(add, host, n_pages, with_banner, date=None):
    return add(
        url=[f"http://{host}/{n}" for n in range(n_pages)],
        html=[html(story(n), BANNER) if n < with_banner else html(story(n)) for n in range(n_pages)],
        **({"date": [date] * n_pages} if date else {}),
    )


def pages_with(corpus, term, **settings):
    rows = corpus.terms(min_sites=1, copies="keep", stop_words=False, **settings).to_pylist()
    return next((row["pages"] for row in rows if row["term"] == term), 0)


def test_a_title_and_a_description_count_and_the_text_stays(corpus, add):
    head = "<title>Handmade boots</title><meta name=description content='Leather from Leon'>"
    add(url=["shop.example", "b.example"], html=[head + "<div id=app></div><script>x()</script>", html("Plain words")])
    add(url=["c.example", "d.example"], title=["Walking sticks", "Oak"], text=["Carved canes", "Oak canes"])
    assert corpus.pages()["text"].to_pylist() == ["Plain words", "Carved canes", "Oak canes", ""]
    found = {row["term"]: row["count"] for row in corpus.terms(min_sites=1).to_pylist()}
    assert [found[term] for term in ("boots", "leather", "sticks", "oak", "canes")] == [1, 1, 1, 1, 2]
    assert corpus.pages(words="boots")["url"].to_pylist() == ["shop.example"]
    assert words.in_context(corpus.view(), "sticks")[0] == words.Use("c.example", "Walking ", "sticks", " Carved canes")
    assert corpus.result("selection", search="sticks").summary["pages"] == 1


@pytest.mark.parametrize(("n_pages", "with_banner", "left"), [(10, 6, 0), (10, 5, 5), (9, 9, 9)])
def test_a_block_on_most_of_ten_pages_is_the_template(corpus, add, n_pages, with_banner, left):
    site(add, "a.example", n_pages, with_banner)
    assert pages_with(corpus, "marvellous") == left
    assert sum(BANNER in text for text in corpus.pages()["text"].to_pylist()) == left
    assert pages_with(corpus, "marvellous", text="all") == with_banner


def test_a_template_belongs_to_its_site_and_never_empties_a_page(corpus, add, engine):
    site(add, "a.example", 10, 10)
    site(add, "b.example", 2, 2)
    add(url=["http://a.example/bare", "http://blog.a.example/"], html=[html(BANNER), html(story(50), BANNER)])
    add(url=["http://a.example/text"], text=[f"{story(51)}\n{BANNER}"])
    reader = Corpus(workspace=corpus.store.workspace, engine=engine)
    kept = [row["url"] for row in reader.pages().to_pylist() if BANNER in row["text"]]
    assert kept == ["http://a.example/bare", "http://a.example/text", "http://b.example/0", "http://b.example/1"]
    assert pages_with(reader, "marvellous") == pages_with(reader, "marvellous", shards=5) == 4


def test_copies_of_one_page_make_no_template(corpus, add):
    add(
        url=[f"http://a.example/{n}" for n in range(30)],
        html=[html(story(n % 3), BANNER) + f"<!-- {n} -->" for n in range(30)],
    )
    assert pages_with(corpus, "marvellous") == 30


def test_only_the_pages_live_at_the_date_make_the_template(corpus, add):
    site(add, "a.example", 5, 5, "2020-01-01")
    site(add, "a.example", 12, 12, "2021-01-01")
    assert (pages_with(corpus, "marvellous", as_of="2020-06-01"), pages_with(corpus, "marvellous")) == (5, 0)
    settings = {"min_sites": 1, "copies": "keep", "topics": 2, "max_share": 1}
    shares = corpus.result("topic_history", **settings).table("shares").to_pandas()
    mixtures = corpus.result("topics", **settings).table("mixtures").to_pandas()
    assert shares["pages"].tolist() == [5, 5, 12, 12]
    assert shares["share"].tolist()[2:] == pytest.approx(mixtures[["t1", "t2"]].mean().tolist(), abs=1e-4)


def test_a_folder_counts_as_one_site(corpus, tmp_path):
    for name, n_pages in (("large", 10), ("small", 3)):
        for n in range(n_pages):
            (tmp_path / name / f"part{n}").mkdir(parents=True)
            (tmp_path / name / f"part{n}" / "a.html").write_text(html(story(n), BANNER))
        corpus.add(tmp_path / name)
    assert pages_with(corpus, "marvellous") == 3


@pytest.mark.parametrize("seed", range(3))
def test_texts_match_a_plain_count_of_blocks(corpus, add, seed):
    draw = random.Random(seed)
    pages = {
        f"http://s{host}.example/{n}": [story(k) for k in range(6) if draw.random() < 0.15 * (k + 1)] or [story(9)]
        for host in range(4)
        for n in range(draw.randint(8, 30))
    }
    add(url=list(pages), html=[html(*blocks) for blocks in pages.values()])
    expected = {}
    for url, blocks in pages.items():
        distinct = {tuple(other) for address, other in pages.items() if address[:10] == url[:10]}
        uses = Counter(block for page in distinct for block in page)
        own = [block for block in blocks if len(distinct) < 10 or uses[block] <= len(distinct) / 2]
        expected[url] = "\n".join(own or blocks)
    assert {row["url"]: row["text"] for row in corpus.pages().to_pylist()} == expected
    assert pages_with(corpus, "story5") == sum("Story5" in text for text in expected.values())
