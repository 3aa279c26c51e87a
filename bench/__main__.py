"""`python -m bench [SECTION...]` prints each figure, and whether its goal holds."""

import importlib
import os
import platform
import sys
import traceback

import psutil

from bench import data
from crawlscope.progress import n_cores

SECTIONS = (
    "topics",
    "forest",
    "text",
    "links",
    "pipeline",
    "store",
    "crawl",
    "engines",
    "cancel",
    "scale",
    "dashboard",
)

if __name__ == "__main__":
    if not data.DATA.is_dir():
        sys.exit(f"The benchmarks need the real data in {os.path.relpath(data.DATA)}.")
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"There is no section {unknown.pop()}. The sections are: {', '.join(SECTIONS)}.")
    data.SCRATCH.mkdir(parents=True, exist_ok=True)
    print(
        f"{platform.machine()}, {n_cores()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB, Python "
        f"{platform.python_version()}"
    )
    failed = []
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n{section}", flush=True)
        try:
            importlib.import_module(f"bench.{section}").run()
        except Exception:  # One broken section should not cost the hour that the others take.
            traceback.print_exc()
            failed.append(section)
    sys.exit(f"These sections failed: {', '.join(failed)}" if failed else 0)
