"""What makes a page and a site: the only place that compares or resolves URLs."""

import re
from functools import cache, lru_cache
from urllib.parse import quote, unquote

import ada_url
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from publicsuffixlist import PublicSuffixList

from crawlscope.errors import InputError

MAX_URL_CHARS = 16_384
_EDGES = "".join(map(chr, range(0x21))) + "\u00a0\ufeff"  # What a browser strips from a typed address.
_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_PARTS = re.compile(r"https?://(?:[^/@]*@)?(?:www\.(?=[^/]*\.))?([^/]*)([^?#]*)(?:\?([^#]*))?")
_ESCAPES = re.compile(r"(?:%[0-9a-fA-F]{2})+")
_LINK_SCHEMES = ("http://", "https://", "ftp://")
# Addresses that a browser would leave as they are, so that their key is a slice of them.
_HOST, _SEGMENT = r"(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+[a-z]+", r"[\w~()+,=!:;@$*-][\w~()+,=!:;@$*.-]*"
_PLAIN = rf"^(?:https?://)?{_HOST}(?:/{_SEGMENT})*/?$"
_PATH, _QUERY = rf"(?:{_SEGMENT}/)*(?:{_SEGMENT})?", r"(?:\?[\w~()+,=!:;@$*.&%/?-]*)?"
_PLAIN_BASE, _BASE_PARTS = rf"^https?://{_HOST}/{_PATH}{_QUERY}$", r"^(?P<folder>(?P<origin>[^/]*//[^/]*)[^?]*/)"
_PLAIN_LINK = rf"^(?:(?:https?://{_HOST})?/{_PATH}|[\w~-][\w~.-]*(?:/{_PATH})?){_QUERY}$"
_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|msclkid|mc_[ce]id|yclid|igshid|_ga)=", re.IGNORECASE)
INDEX_FILE = re.compile(r"/(?:index|default)\.(?:s?html?|php|aspx?)$", re.IGNORECASE)
NOT_PLAIN = rf"(?i)\?|{INDEX_FILE.pattern}"  # Page keys that `plain_form` may change.


def clean(url: str) -> str:
    """An address as shown: without the fragment, or the white space and control characters around it."""
    return url.partition("#")[0].strip(_EDGES)


def with_scheme(url: str) -> str:
    return url if _SCHEME.match(url) else "http://" + url.removeprefix("//")


def _decoded(text: str, reserved: str) -> str:
    def decode(match: re.Match[str]) -> str:
        try:
            characters = unquote(match[0], errors="strict")
        except UnicodeDecodeError:
            return match[0].upper()
        return "".join(quote(c, safe="") if c in reserved or c <= " " else c for c in characters)

    return _ESCAPES.sub(decode, text) if "%" in text else text


def key_of_resolved(url: str) -> str:
    """The page key of an address that `resolve` returned."""
    parts = _PARTS.match(url)
    if parts is None:
        return url.partition("#")[0]
    key = parts[1] + _decoded(parts[2], "/?#%\\").rstrip("/")
    return f"{key}?{_decoded(parts[3], '&=+#%')}" if parts[3] else key


def page_key(url: str) -> str | None:
    """The name that all spellings of a page share, or None if the text is no address.

    >>> page_key("HTTPS://www.Example.com:443/%7Ea/#top")
    'example.com/~a'
    """
    url = clean(url)
    if not url or len(url) > MAX_URL_CHARS:
        return None
    if url.isascii() and url.isdigit():  # A node of an edge list, which a browser would read as an IP address.
        return url
    try:
        return key_of_resolved(ada_url.join_url("about:blank", with_scheme(url)))
    except ValueError:
        return None


def key_of(typed: str) -> str:
    """The page key of an address that the user typed."""
    if (key := page_key(typed)) is None:
        raise InputError(f"{typed[:200]!r} is not a web address.")
    return key


def page_keys(urls: pa.Array) -> tuple[pa.Array, pa.Array]:
    """`clean` and `page_key` for a whole column. Each distinct address is handled once, plain ones in bulk."""
    encoded = urls.dictionary_encode()
    shown = encoded.dictionary.cast(pa.string())
    keys = shown
    for prefix, pattern in (("https://", "^https://"), ("http://", "^http://"), ("www.", r"^www\.[^/]*\.")):
        keys = pc.if_else(pc.match_substring_regex(keys, pattern), pc.utf8_slice_codeunits(keys, len(prefix)), keys)
    keys = pc.ascii_rtrim(keys, "/")
    is_long = pc.greater(pc.binary_length(shown), MAX_URL_CHARS)
    others = pc.or_(pc.invert(pc.match_substring_regex(shown, _PLAIN)), is_long)
    rest = shown.filter(others).to_pylist()
    if rest:
        keys = pc.replace_with_mask(keys, others, pa.array([page_key(url) for url in rest], pa.string()))
        shown = pc.replace_with_mask(shown, others, pa.array([clean(url) for url in rest], pa.string()))
    return shown.take(encoded.indices), keys.take(encoded.indices)


def resolve(base: str, href: str) -> str | None:
    """Where a browser goes for a link, less the fragment. None for a bare fragment, a script or a mail address."""
    href = href.strip(_EDGES)
    if href.startswith("#") or len(href) > MAX_URL_CHARS:
        return None
    try:
        target = ada_url.join_url(base, href)
    except ValueError:
        return None
    if target.startswith(_LINK_SCHEMES) or (target.startswith("file:") and base.startswith("file:")):
        return target.partition("#")[0]
    return None


def resolve_all(bases: pa.Array, parents: np.ndarray, hrefs: pa.Array) -> pa.Array:
    """`resolve` for a column of links, each from the valid base in row `parents`. Plain ones are joined up in bulk."""
    plain = pc.extract_regex(pc.if_else(pc.match_substring_regex(bases, _PLAIN_BASE), bases, None), _BASE_PARTS)
    origins, folders = (pc.struct_field(plain, name).take(parents) for name in ("origin", "folder"))
    paths = pc.list_element(pc.split_pattern(hrefs, "#", max_splits=1), 0)
    before = pc.if_else(pc.starts_with(paths, "/"), origins, folders)
    before = pc.if_else(pc.match_substring_regex(paths, "^https?:"), "", before)
    is_plain = pc.and_(pc.match_substring_regex(paths, _PLAIN_LINK), pc.less(pc.binary_length(hrefs), MAX_URL_CHARS))
    targets = pc.binary_join_element_wise(pc.if_else(is_plain, before, None), paths, "")
    others = pc.and_(targets.is_null(), pc.invert(pc.match_substring_regex(hrefs, "^(?:#|mailto:|javascript:)")))
    rest = map(resolve, bases.take(pc.filter(parents, others)).to_pylist(), hrefs.filter(others).to_pylist())
    return pc.replace_with_mask(targets, others, pa.array(rest, pa.string()))


def resolve_listed(page_url: str, target: str) -> str | None:
    """Resolve a target in a table's list of links, where `www.example.com/a` is absolute and `a.html` is not."""
    host = target.strip().partition("/")[0]
    if "://" not in page_url or ("." in host and _suffixes().privatesuffix(host, accept_unknown=False)):
        return target
    return resolve(page_url, target)


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


@lru_cache(maxsize=1 << 16)
def _site_of_host(host: str) -> str | None:
    name = re.sub(r":\d+$", "", host) if ":" in host else host
    if name.count(".") < 2 or name.startswith("[") or name.replace(".", "").isdigit():
        return name
    return _suffixes().privatesuffix(name) or name


def is_host(name: str) -> bool:
    """Whether a folder's name is that of a host, with or without a port."""
    if not (found := re.fullmatch(r"((?:[a-z0-9-]+\.)*([a-z0-9-]+))(:\d+)?", name)):
        return False
    host, last, port = found.groups()
    if "." not in host:
        return host == "localhost" and port is not None
    is_number = re.fullmatch(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}", host)
    is_reserved = last in ("example", "test", "localhost", "local", "internal")
    return bool(is_number or is_reserved or _suffixes().privatesuffix(host, accept_unknown=False))


def site_of(page: str) -> str | None:
    """The registered domain of a page key. None for a page that has no address on a network."""
    if page.startswith(("row:", "file:")):
        return None
    return _site_of_host(page.removeprefix("ftp://").partition("/")[0].partition("?")[0])


def plain_form(page: str) -> str:
    """A page key without tracking parameters or a closing `index.html`."""
    path, _, query = page.partition("?")
    kept = "&".join(part for part in query.split("&") if part and not _TRACKING.match(part))
    return INDEX_FILE.sub("", path) + (f"?{kept}" if kept else "")


def web_address(url: str) -> str | None:
    """The address to offer as a link: http or https, and nothing else."""
    address = resolve("about:blank", with_scheme(url))
    return address if address and address.startswith("http") else None


def sites_of(pages: pa.Array) -> pa.Array:
    """`site_of` for a whole column, asked once for each host."""
    hosts = pc.struct_field(pc.extract_regex(pages, r"^(?P<host>(?:ftp://)?[^/?]*)"), "host").dictionary_encode()
    return pa.array([site_of(host) for host in hosts.dictionary.to_pylist()], pa.string()).take(hosts.indices)


def partial_key(typed: str) -> str:
    """How the page keys start whose addresses start with this text."""
    host, slash, path = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", clean(typed)).partition("/")
    return host.lower() + (slash + _decoded(path, "/?#%\\")).rstrip("/")
