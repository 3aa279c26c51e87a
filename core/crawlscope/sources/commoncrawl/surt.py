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
    arguments = sorted(one.split("=", 1) for one in _recoded(_SESSION_IDS.sub("", parts.query)).split("&") if one)
    query = "&".join("=".join(one) for one in arguments)
    return f"{','.join(reversed(host.split('.')))}{f':{parts.port}' if parts.port else ''}){path}{query and '?'}{query}"


def exact(key: str) -> KeyRange:
    return key, key + "!"


def is_home(key: str) -> bool:
    return urls.plain_form(key).endswith((")", ")/"))


def ranges(key: str, scope: str) -> list[KeyRange]:
    """A seed below its host's home page may be one of many tenants, so it never takes more than its own path."""
    host, plain = key.partition(")")[0], urls.plain_form(key)
    if scope == "page" or "?" in plain:
        return [exact(key)]
    if not is_home(key):
        return [exact(plain), (plain + "/", plain + "0")]
    return [(host + ")/", host + ("-" if scope == "domain" else "*"))]
