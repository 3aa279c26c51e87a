"""Running the dashboard and driving it in Chromium. The benchmarks use this too."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time

import httpx
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
# No name resolves, so neither the browser nor a page can reach anything but loopback.
QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
IDLE = """() => document.querySelector('[data-test-script-state=notRunning]') && document.querySelector('h1')
    && !document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton], [data-stale=true]')"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def dashboard(workspace, *options, command=(sys.executable, "-m", "crawlscope")):
    """Yields the address and the process."""
    port = free_port()
    arguments = [*command, "app", "--headless", "--port", str(port), "--workspace", str(workspace), *options]
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=os.environ)
    try:
        while True:
            assert process.poll() is None, "the dashboard ended at its start"
            with contextlib.suppress(httpx.TransportError):
                if httpx.get(f"http://127.0.0.1:{port}/_stcore/health").is_success:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


def settle(page, seconds=240):
    """Wait until the script and its jobs have been idle for a moment, and fail on a traceback."""
    while True:
        page.wait_for_function(IDLE, timeout=seconds * 1000)
        page.wait_for_timeout(300)
        if page.evaluate(IDLE):
            break
    assert not page.get_by_test_id("stException").all_inner_texts()


def visit(page, address):
    page.goto(address)
    settle(page)


def enter(page, label, value):
    field = page.get_by_label(label, exact=True).first
    field.fill(str(value))
    field.press("Enter")
    settle(page)


def pick(page, label, option, exact_end=False):
    """Choose in a select box or add to a multiple choice."""
    field = page.get_by_role("combobox", name=label).first
    field.click()
    field.fill(option)
    page.get_by_role("option").filter(
        has_text=re.compile(f"{re.escape(option)}$") if exact_end else option
    ).first.click()
    page.keyboard.press("Escape")
    settle(page)


def press(page, text):
    page.locator("button:visible").filter(has_text=text).first.click()
    settle(page)


def cells(page, table=0):
    """The text of a table's visible rows. Streamlit draws them on a canvas, and repeats them for screen readers."""
    rows = page.get_by_test_id("stDataFrame").nth(table).locator("tbody tr")
    rows.first.wait_for(state="attached")
    return [row.locator("td").all_text_contents() for row in rows.all()]


def click_first_cell(page, table=0):
    grid = page.get_by_test_id("stDataFrame").nth(table)
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.move(box["x"] + 28, box["y"] + 50)
    page.mouse.click(box["x"] + 30, box["y"] + 52, delay=50)
    settle(page)


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).first.get_by_test_id("stMetricValue").inner_text()
