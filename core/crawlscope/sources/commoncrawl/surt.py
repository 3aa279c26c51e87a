"""SURT keys, by which Common Crawl's index is sorted, and the key ranges that a seed may take pages from."""

import posixpath
import re
from urllib.parse import quote, unquote_to_bytes, urlsplit

from crawlscope import urls

_KEPT = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in "#%")
_SESSION_IDS = re.compile(
    r"(?i)(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)
KeyRange = tuple[str, str]  # From the first, up to but not including the second.


def _recoded(text: str) -> str:
    raw = text.encode()
    while (decoded := unquote_to_bytes(raw)) != raw:
        raw = decoded
    return quote(raw, _KEPT).lower()


def surt(url: str) -> str | None:
    """The index's key for a web address, or None if it is not one.

    >>> surt("http://www2.example.com:80/A/B/?z=1&a=2#f")
    'com,example)/a/b?a=2&z=1'
    """
    if (address := urls.web_address(urls.clean(url))) is None:
        return None
    parts = urlsplit(address)
    host = re.sub(r"^(?:www\d*\.)+(?=.*\.)", "", (parts.hostname or "").strip("."))
    path = posixpath.normpath("/" + _recoded(parts.path).lstrip("/"))
    arguments = sorted(one.split("=", 1) for one in _recoded(_SESSION_IDS.sub("", parts.query)).split("&"))
    query = "&".join("=".join(one) for one in arguments)
    return f"{','.join(reversed(host.split('.')))}{f':{parts.port}' if parts.port else ''}){path}{query and '?'}{query}"


def exact(key: str) -> KeyRange:
    return key, key + "!"


def plain(key: str) -> str:
    """The key without tracking parameters or a closing `index.html`. All spellings of a page share it."""
    host, _, rest = urls.plain_form(key).partition(")")
    return f"{host})/{rest.removeprefix('/')}"


def spellings(key: str) -> list[str]:
    """The keys under which a seed's own page is looked for, the closest first.

    >>> spellings("com,example)/index.html?utm_source=x")
    ['com,example)/index.html?utm_source=x', 'com,example)/index.html', 'com,example)/']
    """
    path = key.partition("?")[0]
    _, mark, untracked_query = plain(key).partition("?")
    return list(dict.fromkeys([key, path + mark + untracked_query, plain(key)]))


def is_home(key: str) -> bool:
    return plain(key).partition(")")[2] == "/"


def ranges(key: str, scope: str) -> list[KeyRange]:
    """A seed below its host's home page may be one of many tenants, so it never takes more than its own path."""
    own = [exact(spelling) for spelling in spellings(key)]
    if scope == "page" or "?" in plain(key):
        return own
    if not is_home(key):
        return [*own, (plain(key) + "/", plain(key) + "0")]
    host = key.partition(")")[0]
    return [*own, (host + ")/", host + ("-" if scope == "domain" else "*"))]
