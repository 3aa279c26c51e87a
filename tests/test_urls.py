import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlscope import urls

labels = st.from_regex(r"[a-v][a-z0-9]{0,5}", fullmatch=True)
hosts = st.builds("{}.{}".format, labels, st.sampled_from(["com", "co.uk", "example"]))
paths = st.lists(st.text("abcXYZ~é-_", min_size=1, max_size=5), max_size=3).map(
    lambda parts: "".join(f"/{p}" for p in parts)
)


@given(
    hosts, paths, st.sampled_from(["http://", "https://", "HTTP://", ""]), st.booleans(), st.booleans(), st.booleans()
)
def test_spellings_of_a_page_share_its_key(host, path, scheme, www, shouted, encoded):
    spelled = "".join(c if c == "/" else "".join(f"%{b:02x}" for b in c.encode()) for c in path) if encoded else path
    port = ":443" if scheme == "https://" else ""
    url = f"{scheme}{'www.' * www}{host.upper() if shouted else host}{port}{spelled}/#top"
    assert urls.page_key(url) == host + path


@given(st.lists(st.text("hatps:/w.%2eE?#@ \0é", max_size=24) | st.builds("{}{}".format, hosts, paths), min_size=1))
def test_a_column_gets_the_keys_that_single_urls_get(typed):
    assert urls.page_keys(pa.array(typed))[1].to_pylist() == [urls.page_key(url) for url in typed]


PIECES = [
    "http://",
    "https://",
    "a.com",
    "B.com",
    "xn--",
    "1",
    *"//..?#:@ \\é'",
    "%2e",
    "x",
    "x.html",
    "mailto:",
    "~",
    "-",
]
addresses = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@settings(max_examples=100)
@given(
    st.lists(
        st.builds("{}{}".format, st.sampled_from(["http://a.com/", "file:///"]), addresses), min_size=1, max_size=4
    ),
    st.lists(addresses | addresses.map("https://a.com/".__add__), max_size=30),
)
def test_a_column_of_links_resolves_as_single_links_do(bases, hrefs):
    parents = np.repeat(np.arange(len(bases)), len(hrefs))
    found = urls.resolve_all(pa.array(bases), parents, pa.array(hrefs * len(bases), pa.string()))
    assert found.to_pylist() == [urls.resolve(base, href) for base in bases for href in hrefs]


@given(st.text())
def test_only_web_addresses_become_links(typed):
    assert (urls.web_address(typed) or "http://").startswith(("http://", "https://"))


@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:text/html,x", "file:///etc/passwd", " jaVa\tscript:x"])
def test_other_schemes_are_no_links(url):
    assert urls.web_address(url) is None


def test_path_case_query_and_port_matter():
    assert (
        len(
            {
                urls.page_key(url)
                for url in ("a.com/x", "a.com/X", "a.com/x?p=1", "a.com:81/x", "a.com/x%2Fy", "a.com/x/y")
            }
        )
        == 6
    )


@pytest.mark.parametrize(
    ("page", "site"),
    [
        ("a.b.example.co.uk/x", "example.co.uk"),
        ("me.blogspot.com", "me.blogspot.com"),
        ("192.0.2.7:81/x", "192.0.2.7"),
        ("row:1-a", None),
    ],
)
def test_sites(page, site):
    assert urls.site_of(page) == site


def test_a_folder_is_named_after_a_host_only_if_its_name_could_be_nothing_else():
    names = ["example.com", "localhost:8000", "10.0.0.1", "localhost", "pages", "v1.2"]
    assert [urls.is_host(name) for name in names] == [True, True, True, False, False, False]
