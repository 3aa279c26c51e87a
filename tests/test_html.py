from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.judge import word_f1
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
        (b"HTTP/1.0 200 OK\nContent-Type: text/html; charset=koi8-r\n\n" + "<p>привет".encode("koi8-r"), None),
    ],
)
def test_the_declared_encoding_is_honoured(body, charset):
    assert extract(body, charset).text == "привет"


def test_main_text_of_real_pages(data):
    rows = pq.read_table(data / "modern-html.parquet").to_pylist()
    bodies = [row["html"].encode() if isinstance(row["html"], str) else row["html"] for row in rows]
    scores = [
        word_f1(extract(body, "utf-8").text, row["main_content"] or "") for body, row in zip(bodies, rows, strict=True)
    ]
    assert sum(scores) / len(scores) >= 0.85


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
