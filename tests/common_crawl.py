"""A crawl in Common Crawl's own layout, served on loopback, with faults on request. The benchmarks use this too."""

import contextlib
import gzip
import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from warcio.archiveiterator import ArchiveIterator
from warcio.warcwriter import WARCWriter

from crawlscope.sources.sample import write_response

OLD, NEW = "CC-MAIN-2025-08", "CC-MAIN-2025-38"
EARLY = "CC-MAIN-2017-04"  # Its index lines name no language, redirect target or truncation.


def plain_key(url):
    """The index's key for a simple address. It shares no code with the product, whose faults it must show."""
    parts = re.fullmatch(r"https?://(?:www\.)?([a-z0-9.-]+)(/[\w~./-]*)", url, re.ASCII)
    assert parts, f"Write out the key of {url}"
    return ",".join(reversed(parts[1].split("."))) + ")" + (parts[2].lower().rstrip("/") or "/")


def marked_truncated(member):
    marked = gzip.decompress(member).replace(b"\r\n", b"\r\nWARC-Truncated: length\r\n", 1)
    return gzip.compress(marked)


class Service:
    """`faults` is a list of (part of a path, fault). Each is used once, on the next request that matches.

    A fault is a status, a name, a pair of status and `Retry-After`, bytes to send instead, or a function giving one.
    """

    def __init__(self):
        self.files, self.requests, self.faults, self.crawls, self.url = {}, [], [], [], ""

    def publish(self, crawl, date, pages, block_lines=20):
        """`pages` are dictionaries: url, and any of key, date, body, status, location, language, mime and truncated."""
        name = f"crawl-data/{crawl}/segments/1/warc/part-0.warc.gz"
        archive, lines = io.BytesIO(), []
        for page in pages:
            status, start = page.get("status", 200), archive.tell()
            moved = {"Location": page["location"]} if "location" in page else {}
            body = page.get("body", f"<p>The page at {page['url']}</p>".encode())
            day, written = page.get("date", date), io.BytesIO()
            write_response(WARCWriter(written), page["url"], day, body, f"{status} Status", **moved)
            archive.write(marked_truncated(written.getvalue()) if "truncated" in page else written.getvalue())
            record = next(iter(ArchiveIterator(io.BytesIO(written.getvalue()))))
            fields = {
                "url": page["url"],
                "mime": page.get("mime", "text/html"),
                "status": str(status),
                "digest": record.rec_headers["WARC-Payload-Digest"].removeprefix("sha1:"),
                "length": str(archive.tell() - start),
                "offset": str(start),
                "filename": name,
            }
            if crawl != EARLY:
                fields["languages"] = page.get("language", "eng")
                fields |= {"redirect": page["location"]} if moved else {}
                fields |= {"truncated": "length"} if "truncated" in page else {}
            key = page.get("key") or plain_key(page["url"])
            lines.append(f"{key} {day.replace('-', '')}120000 {json.dumps(fields)}\n".encode())
        lines.sort()
        folder, cluster = f"/cc-index/collections/{crawl}/indexes", []
        for number, first in enumerate(range(0, len(lines), block_lines)):
            shard = f"cdx-{first * 3 // len(lines):05d}.gz"
            stored, member = (
                self.files.setdefault(f"{folder}/{shard}", bytearray()),
                gzip.compress(b"".join(lines[first : first + block_lines])),
            )
            key = lines[first].decode().partition(" {")[0]
            cluster.append(f"{key}\t{shard}\t{len(stored)}\t{len(member)}\t{number + 1}\n")
            stored += member
        self.crawls.insert(0, {"id": crawl})
        self.files |= {
            f"/{name}": archive.getvalue(),
            f"{folder}/cluster.idx": "".join(cluster).encode(),
            f"/crawl-data/{crawl}/warc.paths.gz": gzip.compress(f"{name}\n".encode()),
            "/collinfo.json": json.dumps(self.crawls).encode(),
        }

    def asked(self, part):
        return [request for request in self.requests if part in request[0]]


def pages_of(archive):
    with archive.open("rb") as file:
        for record in ArchiveIterator(file):
            status = int(record.http_headers.get_statuscode())
            yield {
                "url": record.rec_headers["WARC-Target-URI"],
                "status": status,
                "body": record.content_stream().read(),
            }


@contextlib.contextmanager
def serving():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def log_message(self, *_):
            pass

        def do_GET(self):
            wanted = self.headers["Range"]
            service.requests.append((self.path, wanted, self.headers["User-Agent"]))
            entry = next((one for one in service.faults if one[0] in self.path), None)
            fault = entry and service.faults.pop(service.faults.index(entry))[1]
            body, status, headers = service.files.get(self.path), 200, {}
            if callable(fault):
                fault = fault()
            if isinstance(fault, tuple):
                fault, headers["Retry-After"] = fault
            if isinstance(fault, bytes):
                body = fault
            elif body is None or fault in (403, 429, 503):
                body, status = b"<Error/>", fault or 404
            elif fault == "empty":
                body = b"[]"
            elif wanted and fault != "ignore range":
                first, last = map(int, wanted.removeprefix("bytes=").split("-"))
                headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
                body, status = body[first : last + 1], 206
            if fault == "wrong bytes":
                body = bytes(len(body))
            self.close_connection = fault in ("drop", "short")
            if fault != "drop":
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if fault == "short" else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # A client may hang up on a reply that it does not want.
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield service
        server.shutdown()
