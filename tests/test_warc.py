import gzip
import io
import json

import pytest

from crawlscope.sources import limits, streams, warc
from crawlscope.store.skips import Skips

URL, OTHER = "http://a.example/", "http://a.example/other"
PAGE = b"<html><body><p>Tea and scones</p></body></html>"
DAY = 86_400_000_000


def record(kind, block, url=URL, day=1, **fields):
    """A field `Refers_To` is written as `WARC-Refers-To`. Day 0 is the first of 1970."""
    named = {"Type": kind, "Target_URI": url, "Date": f"1970-01-{day + 1:02d}T00:00:00Z"} | fields
    headers = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in named.items())
    return f"WARC/1.1\r\n{headers}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def reply(body=PAGE, status=200, header="Content-Type: text/html"):
    return f"HTTP/1.1 {status} Status\r\n{header}\r\n\r\n".encode() + body


def segments(block, size, url=URL, **last_fields):
    parts = [block[start : start + size] for start in range(0, len(block), size)]
    made = [record("response", parts[0], url, Record_ID=f"<urn:{url}>", Segment_Number=1)]
    for number, part in enumerate(parts[1:], 2):
        ending = {"Segment_Total_Length": len(block)} | last_fields if number == len(parts) else {}
        made.append(
            record("continuation", part, url, Segment_Origin_ID=f"<urn:{url}>", Segment_Number=number, **ending)
        )
    return made


def read(*records):
    skips = Skips()
    stream = streams.unpacked(io.BytesIO(b"".join(records)), streams.Allowance("test", 1 << 30))
    return list(warc.read_archive(stream, "test", skips)), dict(skips.counts)


def test_truncated_content_is_counted_and_not_read():
    envelope = {
        "WARC-Header-Metadata": {"WARC-Type": "response", "WARC-Target-URI": URL, "WARC-Truncated": "length"},
        "Payload-Metadata": {"HTTP-Response-Metadata": {"HTML-Metadata": {"Links": []}}},
    }
    assert read(
        record("response", reply(), Truncated="length"),
        record("resource", PAGE, Truncated="time"),
        record("conversion", b"Tea and", Truncated="length"),
        record("metadata", json.dumps({"Envelope": envelope}).encode()),
        record("response", reply(header="Content-Type: video/mp4"), Truncated="length"),
    ) == ([], {warc.TRUNCATED: 4, warc.NOT_A_PAGE: 1})


def test_truncation_does_not_matter_where_no_content_is_read():
    rows, skipped = read(
        record("revisit", reply(b""), Truncated="length"),
        record("response", reply(status=404), Truncated="length"),
        record("response", reply(status=301, header="Location: /other"), Truncated="length"),
    )
    assert ([row["kind"] for row in rows], skipped) == (["revisit", "gone", "redirect"], {})


@pytest.mark.parametrize("size", [7, 60])
@pytest.mark.parametrize("order", [list, reversed])
def test_segments_are_joined(size, order):
    packed = reply(gzip.compress(PAGE), header="Content-Type: text/html\r\nContent-Encoding: gzip")
    first, *rest = order(segments(packed, size))
    rows, skipped = read(first, *segments(reply(b"<p>Another page, in between</p>"), size, OTHER), *rest)
    assert [(row["url"], row["body"]) for row in rows] == [(OTHER, b"<p>Another page, in between</p>"), (URL, PAGE)]
    assert skipped == {}


@pytest.mark.parametrize("kept", [[0], [0, 1], [0, 2], [1, 2], [2]])
def test_a_record_that_lacks_segments_is_counted_once(kept):
    parts = segments(reply(), 40)
    assert len(parts) == 3
    assert read(*(parts[place] for place in kept)) == ([], {warc.MISSING_SEGMENTS: 1})


def test_joined_records_keep_to_the_rules_of_whole_ones(monkeypatch):
    assert read(*segments(reply(), 40, Truncated="time")) == ([], {warc.TRUNCATED: 1})
    assert read(record("continuation", PAGE, Segment_Number="two")) == ([], {warc.DAMAGED: 1})
    assert read(*(segments(reply(), 40, f"{URL}{n}")[0] for n in range(30))) == ([], {warc.MISSING_SEGMENTS: 30})
    monkeypatch.setattr(limits, "RECORD_BYTES", 50)
    assert read(*segments(reply(), 40)) == ([], {limits.TOO_LARGE: 1})


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (PAGE, "html"),
        (b"\xef\xbb\xbf\n <!DOCTYPE HTML PUBLIC>" + PAGE, "html"),
        (b'<?xml version="1.0"?>\n<!-- saved\nby hand -->' + PAGE, "html"),
        (b"<P>Tea</P>", "html"),
        (PAGE.decode().encode("utf-16"), "html"),
        (b"A page starts with <html> and has a <title>.", "text"),
        (b"<ann> Tea?\n<bob> Yes", "text"),
        (b"<a@a.example> wrote", "text"),
    ],
)
def test_html_served_as_plain_text_is_html(body, kind):
    (row,), _ = read(record("response", reply(body, header="Content-Type: text/plain")))
    assert (row["kind"], row["body"]) == (kind, body)


def test_the_tags_of_html_served_as_plain_text_are_not_its_text(corpus, tmp_path):
    served = reply("<html><p>Thé</p>".encode("latin-1"), header="Content-Type: text/plain; charset=iso-8859-1")
    (tmp_path / "a.warc").write_bytes(record("response", served))
    corpus.add(tmp_path / "a.warc")
    assert corpus.pages()["text"].to_pylist() == ["Thé"]


@pytest.mark.parametrize("digest", [{}, {"Payload_Digest": "sha1:" + "A" * 31 + "Z"}])
@pytest.mark.parametrize("block", [b"", reply(b""), reply(b"", 304, "ETag: 1")])
@pytest.mark.parametrize(
    ("fields", "location", "refers_at"),
    [
        ({}, URL, None),
        ({"Refers_To": "<urn:first>"}, OTHER, DAY),
        ({"Refers_To": "<urn:later>"}, URL, None),
        ({"Refers_To": "<urn:first>", "Refers_To_Date": "1970-01-03T00:00:00Z"}, OTHER, 2 * DAY),
        ({"Refers_To": "<urn:first>", "Refers_To_Target_URI": "<http://b.example/>"}, "http://b.example/", DAY),
        ({"Refers_To_Target_URI": OTHER, "Refers_To_Date": "last week"}, OTHER, None),
    ],
)
def test_a_revisit_says_what_it_repeats(digest, block, fields, location, refers_at):
    (_, row, _), skipped = read(
        record("response", reply(), OTHER, Record_ID="<urn:first>"),
        record("revisit", block, day=5, **fields, **digest),
        record("response", reply(), OTHER, Record_ID="<urn:later>"),
    )
    assert (row["kind"], row["url"], row["time"], skipped) == ("revisit", URL, 5 * DAY, {})
    assert (row["location"], row["refers_at"]) == (location, refers_at)
    assert row["alias"] == ("A" * 31 + "Z" if digest else None)


def test_the_digest_of_an_empty_304_reply_names_no_content():
    empty = "sha1:da39a3ee5e6b4b0d3255bfef95601890afd80709"
    (row,), _ = read(record("revisit", reply(b"", 304), Payload_Digest=empty))
    assert (row["alias"], row["location"]) == (None, URL)


def test_revisits_of_what_is_no_page_are_counted():
    assert read(
        record("revisit", reply(b"", header="Content-Type: image/png")),
        record("revisit", reply(b"", header="Content-Type: text/plain"), f"{URL}robots.txt"),
    ) == ([], {warc.NOT_A_PAGE: 2})


def test_a_body_that_is_cut_without_a_mark_is_counted():
    assert read(
        record("response", reply(header="Content-Type: text/html\r\nContent-Length: 9000")),
        record("response", reply(gzip.compress(PAGE)[:-20], header="Content-Encoding: gzip")),
    ) == ([], {warc.TRUNCATED: 2})


def test_the_reply_after_an_interim_one_is_read():
    (row,), _ = read(record("response", b"HTTP/1.1 100 Continue\r\n\r\n" + reply()))
    assert (row["status"], row["body"]) == (200, PAGE)
