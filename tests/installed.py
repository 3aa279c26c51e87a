"""Try an installed `crawlscope` from outside the checkout: `python tests/installed.py PATH/TO/crawlscope`."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import browsing

command = Path(sys.argv[1]).absolute()
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    os.environ["XDG_DATA_HOME"] = folder
    Path("links.txt").write_text("a.example b.example\nc.example b.example\n")
    report = json.loads(subprocess.check_output([command, "run", "links.txt", "--json"]))
    assert report["links"]["links"] == 2
    assert not [
        name for name in ("core", "pages", "app.py") if list(command.parents[1].glob(f"lib/*/site-packages/{name}"))
    ]
    with (
        browsing.dashboard(Path(folder, "crawlscope"), "--engine", "local", command=[command]) as (address, _),
        browsing.chromium() as browser,
    ):
        page = browser.new_page()
        browsing.visit(page, f"{address}/links?url=b.example")
        assert [row[0] for row in browsing.cells(page)] == ["a.example", "c.example"]
print("The installed command runs, and so does its dashboard.")
