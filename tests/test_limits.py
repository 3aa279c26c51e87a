"""Input past a limit is refused in a process whose memory and processor time are capped."""

import gzip
import json
import os
import resource
import subprocess
import sys

import pytest

from crawlscope.sources import limits
from crawlscope.text import html, parser_process
from test_formats import archive_of

MEGABYTE = gzip.compress(b"a" * (1 << 20))


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def imported(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-m", "crawlscope", "import", tmp_path / name, "--workspace", tmp_path / "w", "--json"]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=capped, check=False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("line.csv.gz", gzip.compress(b"url,text\n") + MEGABYTE * 8_000, "has a line of over 32 MiB"),
        (
            "bomb.warc.gz",
            gzip.compress(b"WARC/1.0\r\nContent-Length: 99999999999\r\n\r\n") + MEGABYTE * 2_000,
            "unpacks to over 500 times",
        ),
    ],
    ids=["line", "bomb"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, name, content, message):
    result = imported(tmp_path, name, content)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


def test_a_record_past_a_limit_is_counted_and_the_others_are_kept(tmp_path):
    content = b"".join(
        [
            archive_of(1, body=b"a" * (limits.RECORD_BYTES + 1)),
            archive_of(1, body=gzip.compress(b"a" * (200 << 20)), **{"Content-Encoding": "gzip"}),
            archive_of(2, body=b"<div>" * 1_000_000),
            archive_of(1, body=b"<a href=x>y</a>" * (html.MAX_LINKS + 1)),
        ]
    )
    assert json.loads(imported(tmp_path, "a.warc.gz", content).stdout)["skipped"] == {
        limits.TOO_LARGE: 2,
        html.TOO_COSTLY: 1,
        "over 50,000 links, the rest not read": 1,
    }


COSTLY_PAGES = {
    "reopened elements": b"<p>" + b"".join(b"<b id=%d>" % n for n in range(2_000)) + b"<p>x" * 5_000,
    "attributes": b"<p " + b" ".join(b"a%d" % n for n in range(100_000)) + b">x",
    "a reopened address": b"<p><a href=" + b"x" * 10_000 + b">" + b"<p>x" * 5_000,
    "elements": b"<p>" * 10_000_000,
    "in a fallback": b"<noscript>" + b"<div>" * 1_000_000 + b"x",
}
EXTRACT_BETWEEN_NEIGHBOURS = """
import json, resource, sys
from crawlscope.text import html
table, problems = html.extract([b"<p>Before", sys.stdin.buffer.read(), b"<p>After"], ["utf-8"] * 3, True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([table["text"].to_pylist(), problems, peak]))
"""


@pytest.mark.parametrize("kind", COSTLY_PAGES)
def test_a_costly_page_is_counted_and_its_neighbours_are_kept(kind):
    command = [sys.executable, "-c", EXTRACT_BETWEEN_NEIGHBOURS]
    result = subprocess.run(command, input=COSTLY_PAGES[kind], capture_output=True, preexec_fn=capped, check=True)
    texts, problems, peak_bytes = json.loads(result.stdout)
    assert (texts, problems, result.stderr) == (["Before", "", "After"], {html.TOO_COSTLY: 1}, b"")
    assert peak_bytes < 1e9


def test_a_large_page_within_the_limits_is_read():
    command = [sys.executable, "-c", EXTRACT_BETWEEN_NEIGHBOURS]
    page = b"<br>" * 1_000_000 + b"End"
    result = subprocess.run(command, input=page, capture_output=True, preexec_fn=capped, check=True)
    assert json.loads(result.stdout)[:2] == [["Before", "End", "After"], {}]


def test_a_parser_that_was_ended_from_outside_is_replaced():
    html.extract([b"<p>Before"], [None], True)
    for child in parser_process._idle[os.getpid()]:
        child.kill()
        child.wait()
    table, problems = html.extract([b"<p>After"], [None], True)
    assert (table["text"].to_pylist(), problems) == (["After"], {})
