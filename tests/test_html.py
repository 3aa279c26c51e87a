import random
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plain_html
from bench.judge import snippet_f1, word_f1
from crawlscope.text import html

STORY = "A long story about the harbour and its boats. " * 6
PAGE = f"""<title>The  title</title><nav><a href="/">Home menu</a></nav><div class="cookie-banner">Accept cookies</div>
<main><h1>Boats</h1><p>{STORY}</p><script>hidden()</script></main><footer>Imprint</footer>""".encode()


def extract(body, charset=None, main=True):
    return SimpleNamespace(**html.extract([body], [charset], main)[0].to_pylist()[0])


def test_main_text_leaves_out_furniture_but_links_keep_it():
    page = extract(PAGE)
    assert (page.title, page.text, page.hrefs) == ("The title", f"Boats\n{STORY.strip()}", ["/"])
    assert "Accept cookies" in extract(PAGE, main=False).text


@pytest.mark.parametrize(
    ("head", "description"),
    [
        ('<meta property=og:description content=Og><meta name=Description content=" Tea &amp;\n cake">', "Tea & cake"),
        ('<meta name=description content=" "><meta property=og:description content=Og>', "Og"),
        ("<meta name=description><meta name=keywords content=tea>", ""),
    ],
)
def test_the_description_is_kept_apart_from_the_text(head, description):
    page = extract(f"{head}<p>Shop".encode())
    assert (page.description, page.text) == (description, "Shop")


def test_a_page_that_is_only_a_menu_keeps_it():
    assert extract(b"<nav><a href=a>One</a> <a href=b>Two</a></nav>").text.split() == ["One", "Two"]


@pytest.mark.parametrize(
    ("body", "charset"),
    [
        ("<meta charset=koi8-r><p>привет".encode("koi8-r"), None),
        ("<meta charset=utf-8><p>привет".encode("cp1251"), "windows-1251"),
        ("<p>привет".encode("utf-16"), None),
        ("<p>привет".encode("utf-8-sig"), "koi8-r"),
        (b"HTTP/1.0 200 OK\nContent-Type: text/html; charset=koi8-r\n\n" + "<p>привет".encode("koi8-r"), None),
    ],
)
def test_the_declared_encoding_is_honoured(body, charset):
    assert extract(body, charset).text == "привет"


@pytest.mark.parametrize(
    ("awkward", "text"),
    [
        ("<noscript><?php echo 'x'; ?></noscript>", ""),
        ("<svg><?xpacket begin='' ?></svg>", ""),
        ("<xmp><script></xmp>", "<script>\n"),
        ("<script><!--<script></script>x--></script>", ""),
        ("<math><link><mi>x</mi></link></math>", "x\n"),
        ("<noscript><div><table></noscript>", ""),
        ("<iframe><p>x<!--</iframe>", ""),
        ("<script>" + "a<b;" * 6_000 + "</script>", ""),
    ],
    ids=lambda value: value[:20],
)
def test_awkward_markup_hides_nothing_after_it(awkward, text):
    page = extract(f"<p>Before</p>{awkward}<p>After <a href=next>it</a>".encode())
    assert (page.text, page.hrefs) == (f"Before\n{text}After it", ["next"])


@pytest.mark.parametrize(
    "page",
    ["<noscript>{}</noscript>", "<div id=app></div><noscript>{}</noscript>", "<frameset><noframes>{}</noframes>"],
)
def test_a_story_for_plain_browsers_is_read(page):
    found = extract(page.format(f"<p>{STORY}<a href=more>More</a>").encode())
    assert (found.text, found.hrefs) == (f"{STORY}More", ["more"])


def test_a_notice_and_a_story_in_one_fallback_are_told_apart():
    story = f"{STORY}We also sell frames."
    assert extract(f"<noscript><p>Please enable JavaScript.<p>{story}</noscript>".encode()).text == story
    assert extract(b"<noscript>You need JavaScript to run this app.</noscript>").text == ""


@pytest.mark.parametrize(
    "notice",
    [
        "Please enable JavaScript to <a href=help>go on</a>.",
        "Bitte Skripte erlauben.",
        "Our shop requires JavaScript. " * 6,
    ],
)
def test_a_notice_beside_a_story_is_not_text(notice):
    page = extract(f"<noscript>{notice}</noscript><p>{STORY}".encode())
    assert (page.text, page.hrefs) == (STORY.strip(), [])


@pytest.mark.parametrize(
    ("page", "hrefs"),
    [
        ("<frameset><frame src=menu.html><frame src='a?b&amp;c'></frameset>", ["menu.html", "a?b&c"]),
        ("<iframe src=map.html>No frames</iframe><iframe></iframe>", ["map.html"]),
        ("<meta http-equiv=Refresh content='0; URL=new.html'>", ["new.html"]),
        ("""<meta http-equiv=refresh content="2.5,url = 'a b.html'">""", ["a b.html"]),
        ("<noscript><meta http-equiv=refresh content='0;plain.html'>Enable JavaScript</noscript>", ["plain.html"]),
        ("<meta http-equiv=refresh content=30>", []),
        ("<noscript><iframe src=tracker.html></iframe></noscript>", []),
    ],
)
def test_frames_and_refreshes_are_links(page, hrefs):
    found = extract(page.encode())
    assert (found.hrefs, found.anchors, found.text) == (hrefs, [""] * len(hrefs), "")


LINKS = "<ul><li><a href=a>Homework</a><li><a href=b>Lectures</a></ul>"


@pytest.mark.parametrize(
    ("page", "lines"),
    [
        ("<p>{story}<figure><figcaption>Photo</figcaption></figure><p class=postMeta>Monday", ["{story}"]),
        ("<p>{story}<div style='display: none'>Added to your basket</div><form>Your name</form>", ["{story}"]),
        ("<p>{story} By <span class=author>Ann</span>", ["{story} By Ann"]),
        ("<p>{story}<section id=cookies>We bake them</section>", ["{story}", "We bake them"]),
        ("<div class=has-ads><p>{story}</div><p>{story}", ["{story}", "{story}"]),
        (
            "<p>Offers<h1>Boats</h1><p>A lead<div><p>{story}<p>{story}</div><p>Call us",
            ["Boats", "A lead", "{story}", "{story}"],
        ),
        ("<p class=text>{story}</p>" + LINKS, ["{story}"]),
        (LINKS + "<p>{story}", ["{story}"]),
        ("<p class=text>{story}<table><td><p><a href=a>run()</a><td>Starts", ["{story}", "run()", "Starts"]),
        ("<section><p>{story}<p>{story}</section><section>The end", ["{story}", "{story}", "The end"]),
        ("<p>{story}</p>" + LINKS, ["{story}", "Homework", "Lectures"]),
        ("<h1 class=name>Ann's course</h1>" + LINKS, ["Ann's course", "Homework", "Lectures"]),
    ],
)
def test_rules_of_main_text(page, lines):
    story = STORY.strip()
    assert extract(page.format(story=story).encode()).text == "\n".join(lines).format(story=story)


def test_main_text_of_real_articles(data):
    cases = pq.read_table(data / "main-text-cases.parquet").to_pydict()
    texts = [extract(body).text for body in cases["html"]]
    assert snippet_f1(texts, cases["wanted"], cases["unwanted"]) >= 0.905


def test_main_text_of_real_pages(data):
    rows = pq.read_table(data / "modern-html.parquet").to_pylist()
    bodies = [row["html"].encode() if isinstance(row["html"], str) else row["html"] for row in rows]
    scores = [
        word_f1(extract(body, "utf-8").text, row["main_content"] or "") for body, row in zip(bodies, rows, strict=True)
    ]
    assert sum(scores) / len(scores) >= 0.88


FRAGMENTS = (
    '<xmp> <plaintext> <noscript> <svg> <a> </a> <script> </script> <!-- --> <title> <base href=" " > < &a &l ; é 語 \0'
)


@given(
    st.lists(st.lists(st.sampled_from([*FRAGMENTS.split(), " ", '<a href="']), max_size=12).map("".join), max_size=3)
)
def test_any_markup_gives_valid_text_whatever_pages_lie_beside_it(pages):
    bodies = [page.encode() for page in pages]
    together = html.extract(bodies, ["utf-8"] * len(bodies), True)[0]
    together.validate(full=True)
    assert together.to_pylist() == [vars(extract(body, "utf-8")) for body in bodies]


def assert_kernels_agree_with_the_plain_version(bodies, charset):
    for main in (True, False):
        table, problems = html.extract(bodies, [charset] * len(bodies), main)
        assert not problems
        for body, row in zip(bodies, table.to_pylist(), strict=True):
            assert row == plain_html.extract(body, charset, main), body[:2_000]


AWKWARD_TAGS = """script style template svg math mi foreignObject annotation-xml noscript noframes noembed iframe xmp
    plaintext textarea title frameset frame select option table tr td col caption object canvas br img image input
    link keygen param bgsound basefont area base meta head body html a b span font pre p SCRIPT a"b x=y"""
LAYOUT_TAGS = "div div div p p section article main header nav aside form ul li h1 h2 a a span pre td"
ATTRIBUTES = """href=x href='a&amp;b"<>&nbsp;' href src=y hidden class=ad class=mainNav class=footer id=sidebar
    class=skip class=text role=main role=search aria-modal=true style=display:none ="x" a"b='>' <a /"""
ODDS = """<?php ?> <?x?> <? <!-- --> <!--> --!> <![CDATA[ ]]> <!x> </ < > & &lt; &amp;lt; &nbsp; " ' é 語 \0 \udcff"""


def generated_page(choose: random.Random, tags):
    pieces = []
    for _ in range(choose.randrange(40)):
        tag, attributes = choose.choice(tags), choose.sample(ATTRIBUTES.split(), choose.randrange(3))
        text = choose.choice(["word", " ", "\n", STORY[:80], STORY, choose.choice(ODDS.split())])
        pieces.append(choose.choice([f"<{tag} {' '.join(attributes)}>", f"<{tag}>", f"</{tag}>", text, text]))
    return "".join(pieces).encode(errors="surrogateescape")


@pytest.mark.parametrize("tags", [AWKWARD_TAGS, LAYOUT_TAGS], ids=["awkward", "layout"])
def test_kernels_agree_with_the_plain_version_on_generated_pages(tags):
    choose = random.Random(0)
    assert_kernels_agree_with_the_plain_version([generated_page(choose, tags.split()) for _ in range(2_000)], "utf-8")


@pytest.mark.parametrize(("name", "step"), [("modern-html", 20), ("main-text-cases", 15), ("webkb", 50)])
def test_kernels_agree_with_the_plain_version_on_real_pages(data, name, step):
    bodies = pq.read_table(data / f"{name}.parquet")["html"].to_pylist()
    assert_kernels_agree_with_the_plain_version(bodies[::step], None)
