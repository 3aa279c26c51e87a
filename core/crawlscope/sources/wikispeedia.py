"""Wikispeedia: 4,604 Wikipedia articles with subjects and links, as a download."""

import hashlib
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from crawlscope.errors import ServiceError
from crawlscope.sources.client import Client
from crawlscope.sources.files import batched
from crawlscope.store.origins import Source
from crawlscope.store.schema import Kind
from crawlscope.tables import Row

BASE_URL = "https://snap.stanford.edu/data/wikispeedia"
NOTE = (
    "Wikispeedia: West and Leskovec (WWW 2012); West, Pineau and Precup (IJCAI 2009). "
    "Text from the 2007 Schools Wikipedia Selection (GFDL)."
)
SHA256 = {
    "wikispeedia_paths-and-graph.tar.gz": "97697096f5d2dcb77aa69e3992305c6c561de89edb9fb10b5ad9feaf8ba534d5",
    "wikispeedia_articles_plaintext.tar.gz": "8e43d12822d05746a59f7de8987ffd6eafa57d248303d1c02cfe85b519359dc1",
}
_BANNER = re.compile(r"#copyright|2007 Schools Wikipedia Selection\.\s+Related subjects:.*?(?:\n\s*\n|\Z)", re.DOTALL)
_FOOTER = re.compile(r"(?:Retrieved from\s+\"|This reference article is mainly selected).{0,1500}\Z", re.DOTALL)


def download(client: Client, workspace: Path, base_url: str) -> Source:
    paths = [client.download(f"{base_url.rstrip('/')}/{name}", workspace / "downloads" / name) for name in SHA256]
    for path in paths:
        if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256[path.name]:
            path.unlink()
            raise ServiceError(f"The download {path.name} does not have the expected checksum, so it was discarded.")
    return Source(
        "Wikispeedia", "".join(SHA256.values()), lambda _: batched(_articles(*paths), "Wikispeedia, article {}")
    )


def _members(path: Path, suffix: str | tuple[str, ...]) -> Iterator[tuple[str, str]]:
    with tarfile.open(path) as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            if name.name.endswith(suffix) and not name.name.startswith(".") and (file := tar.extractfile(member)):
                yield name.stem, file.read().decode(errors="replace")


def _url(name: str) -> str:
    return f"https://en.wikipedia.org/wiki/{name}"


def _articles(graph: Path, texts: Path) -> Iterator[Row]:
    """The banner that names an article's subjects is cut, as it would give the label away."""
    listed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for table, text in _members(graph, ("categories.tsv", "links.tsv")):
        for name, value in (line.split("\t") for line in text.splitlines() if "\t" in line and line[0] != "#"):
            listed[table, name].append(value)
    for name, text in _members(texts, ".txt"):
        yield {
            "url": _url(name),
            "kind": Kind.TEXT,
            "title": unquote(name).replace("_", " "),
            "body": _FOOTER.sub("", _BANNER.sub("", text)).strip().encode(),
            "labels": [subject.removeprefix("subject.").replace(".", "/") for subject in listed["categories", name]],
            "links": [_url(target) for target in listed["links", name]],
        }
