"""What the user waits for in the browser, with the worker on Spark."""

import shutil
import statistics
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import browsing
from bench import data
from bench.measure import Meter, report
from crawlscope.api import Corpus

WORDS = {"sample": ("dress", "guitar", "garden", "match"), "dmoz": ("shipping", "patient", "church", "hotel")}
POSITIVE = {"sample": "Shopping/Fashion", "dmoz": "shopping"}
TABS = {
    "classifier": ("Terms and mistakes", "Try it", "Sweep", "Results"),
    "topics": ("Topic", "By label", "Clusters", "Sweep", "All topics"),
    "links": ("Most referenced", "Look up"),
}
PAGES = (
    "",
    "vocabulary",
    "features",
    "classifier",
    "topics",
    "word",
    "search",
    "page",
    "links",
    "history",
    "runs",
    "jobs",
    "storage",
    "add_data",
    "collect",
)
# Resolves with the seconds from the next click or key to the end of the last script run, once all has been still.
TIMER = """() => { window.timed = new Promise(resolve => {
    let start, last, ran;
    for (const kind of ['click', 'keydown']) addEventListener(kind, () => start ??= performance.now(),
        {capture: true, once: true});
    const busy = () => !document.querySelector('[data-test-script-state=notRunning]')
        || document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton]');
    const poll = setInterval(() => {
        const now = performance.now();
        if (start && busy()) [ran, last] = [true, null];
        else if (start && (ran || now - start > 2000) && now - (last ??= now) > 250) { clearInterval(poll);
            resolve((last - start) / 1000) }
    }, 4) }) }"""


def timed(page: Any, action: Callable[[], object]) -> float:
    page.evaluate(TIMER)
    action()
    return page.evaluate("window.timed")


def _typing(page: Any, label: str, value: object) -> Callable[[], object]:
    field = page.get_by_label(label, exact=True).first
    field.fill(str(value))
    return lambda: field.press("Enter")


def _open(page: Any, name: str) -> float:
    """Go to a page from the menu."""
    for section in page.get_by_test_id("stTopNavSection").all():
        section.click()
        link = page.locator(f"a[href$='/{name}']:visible").first
        page.wait_for_timeout(120)
        if link.count():
            return timed(page, link.click)
        page.keyboard.press("Escape")
    raise LookupError(name)


def tour(page: Any, address: str, name: str, turn: int) -> dict[str, float]:
    corpus, word = data.corpus(name), WORDS[name][turn]
    url = corpus.pages(1, words=word)["url"][0].as_py()
    typed = {
        "vocabulary": ("Find terms", word),
        "features": ("Find terms", word),
        "word": ("Word", word),
        "search": ("Words", word),
        "page": ("URL", url),
    }
    browsing.visit(page, f"{address}/storage?{urlencode({'corpus': name})}")
    seconds = {}
    for view in PAGES:
        seconds[view or "overview"] = _open(page, view)
        if view == "links" and not corpus.view().allows("links"):
            continue
        for tab in TABS.get(view, ()):
            seconds[f"{view}: {tab}"] = timed(page, page.get_by_role("radio", name=tab, exact=True).click)
        if view in typed or view == "links":
            seconds[f"{view}: typing"] = timed(page, _typing(page, *typed.get(view, ("URL", url))))
        if view == "classifier":
            seconds["classifier: threshold"] = timed(page, lambda: page.get_by_role("slider").press("ArrowRight"))
    return seconds


def tweaks(page: Any, address: str, name: str) -> None:
    browsing.visit(page, f"{address}/topics?corpus={name}")
    page.get_by_text("Fitting", exact=True).click()
    extra = []
    for seed in (11, 12, 13):
        started = time.perf_counter()
        timed(page, _typing(page, "Seed", seed))
        page.frame_locator("iframe").locator("circle.dot").first.wait_for()
        waited = time.perf_counter() - started - 0.25
        extra.append(waited - data.corpus(name).result("topics", topic_seed=seed).summary["fit_seconds"])
    report(
        f"From a new seed to pyLDAvis, {name}, K=20",
        f"the fit plus {statistics.median(extra):.1f} s",
        statistics.median(extra) <= 2,
    )


def large_archive(browser: Any) -> None:
    (path,), workspace = data.archives(50_000, 1), data.SCRATCH / "archive-workspace"
    shutil.rmtree(workspace, ignore_errors=True)
    with Meter(every=1) as meter, browsing.dashboard(workspace) as (address, _):
        page = browser.new_page()
        browsing.visit(page, address)
        browsing.enter(page, "Or a file, folder or pattern on this machine", path)
        browsing.press(page, "Import")
        browsing.visit(page, f"{address}/topics")
        topics = [row[0] for row in browsing.cells(page)[:4]]
        browsing.visit(page, f"{address}/links?url=site1.example/p/100")
        referrers = [row[0] for row in browsing.cells(page)]
    assert referrers and referrers == Corpus(workspace=workspace).referrers("site1.example/p/100")
    report(
        "A WARC of 50,000 pages, from the form to topics and referrers",
        f"{meter.seconds:.0f} s, peak {meter.peak:,.0f} MB with the browser; {topics}",
        meter.peak < 6_000,
    )


def run() -> None:
    for name, positive in POSITIVE.items():
        corpus = data.corpus(name)
        data.forget(corpus, "topics")
        corpus.run(positive=positive, balance=True)
        for model in ("linear", "blend"):
            corpus.classifier(positive=positive, balance=True, model=model)
        corpus.store.save_note("settings", {"positive": [positive], "balance": True})
    (data.SCRATCH / "jobs" / "warm").unlink(missing_ok=True)
    with browsing.chromium() as browser:
        with browsing.dashboard(data.SCRATCH) as (address, _):
            while not (data.SCRATCH / "jobs" / "warm").exists():
                time.sleep(0.5)
            page = browser.new_page(viewport={"width": 1366, "height": 900})
            tour(page, address, "sample", 0)
            tours = [[tour(page, address, name, turn) for name in POSITIVE] for turn in (1, 2)]
            for what in tours[0][0]:
                small, large = (min(pair[side].get(what, 0) for pair in tours) for side in (0, 1))
                report(
                    what,
                    f"sample {small:.2f} s, dmoz {large:.2f} s" if large else f"sample {small:.2f} s",
                    large <= 2 * small if large else None,
                )
            for name in POSITIVE:
                tweaks(page, address, name)
        large_archive(browser)
