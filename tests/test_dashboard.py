"""The dashboard in real Chromium, with its worker on Spark."""

import time
from urllib.parse import quote

import httpx
import psutil
import pytest
from playwright.sync_api import expect

import browsing
from browsing import cells, click_first_cell, enter, metric, pick, press, settle, visit
from common_crawl import NEW, pages_of, serving
from crawlscope.api import Corpus
from crawlscope.runs import jobs
from crawlscope.sources import sample
from crawlscope.sources.sample import FASHION, THEMES

SAMPLE = "corpus=Generated+sample"


@pytest.fixture(scope="module")
def site(browser, workspace, java):
    """A dashboard that started empty, and got the sample by one click."""
    with browsing.dashboard(workspace) as (address, _):
        page = browser.new_page()
        visit(page, address)
        press(page, "Load the generated sample")
        while any(job.status in jobs.ACTIVE for job in jobs.listing(workspace)):
            time.sleep(0.2)
        assert metric(page, "Sites") == "300"
        page.close()
        yield address


def heading(page):
    return page.locator("h1").inner_text()


VIEWS = [
    "vocabulary?", "features?", "history?", "history?tab=Topics+over+time", "classifier?tab=Terms+and+mistakes",
    "classifier?tab=Try+it", "topics?tab=By+label", "topics?tab=Clusters", "search?label=Arts&words=guitar&topic=1",
    "links?tab=Most+referenced", "links?tab=New+seeds", "jobs?", "jobs?tab=Plan+for+the+current+settings", "storage?",
    "add_data?", "collect?tab=Classify+a+crawl",
]  # fmt: skip


def test_one_click_fills_every_page(site, page, workspace):
    assert Corpus("Generated sample", workspace).view(positive=FASHION, topics=15).peek("topics").engine == "spark"
    for view in VIEWS:
        visit(page, f"{site}/{view}&{SAMPLE}")
        assert page.get_by_test_id("stAlert").all_inner_texts() == [], view
        expect(page.get_by_text("Generated sample: these pages")).to_be_visible()


def test_a_setting_gives_a_new_result_and_survives_a_refresh_elsewhere(site, page):
    visit(page, f"{site}/vocabulary?{SAMPLE}")
    before = metric(page, "Terms in the vocabulary")
    enter(page, "Minimum sites", 200)
    after = metric(page, "Terms in the vocabulary")
    assert 0 < int(after) < int(before)
    visit(page, f"{site}/links?{SAMPLE}")
    visit(page, f"{site}/vocabulary?{SAMPLE}")
    assert metric(page, "Terms in the vocabulary") == after
    press(page, "Reset to defaults")
    assert metric(page, "Terms in the vocabulary") == before


def test_pyldavis_draws_its_circles(site, page):
    visit(page, f"{site}/topics?{SAMPLE}")
    drawing = page.frame_locator("iframe")
    expect(drawing.locator("circle.dot")).to_have_count(15)
    drawing.get_by_role("button", name="Next Topic").click()
    expect(drawing.get_by_text("Most Relevant Terms for Topic 1")).to_be_visible()


def test_from_a_word_to_its_topic_to_a_page_to_its_referrers(site, page, workspace):
    visit(page, f"{site}/word?{SAMPLE}")
    enter(page, "Word", "wikileaks")
    expect(page.locator("button:visible").filter(has_text="assange")).to_be_visible()
    page.locator(".js-plotly-plot .bars .point").first.click(force=True)
    page.wait_for_url("**/topics?*")
    settle(page)
    assert set(page.get_by_label("Name", exact=True).input_value().split(", ")) <= set(THEMES["News/Politics"].split())
    url = cells(page)[0][0]
    click_first_cell(page)
    assert heading(page) == "Page" and quote(url, safe="") in page.url
    press(page, "See all referrers")
    expected = Corpus("Generated sample", workspace).referrers(url)
    if expected:
        assert [row[0] for row in cells(page)][:5] == expected[:5]
    enter(page, "URL", "SOCIAL.example")
    expect(page.get_by_text("2,900 referrers")).to_be_visible()
    page.reload()
    expect(page.get_by_text("2,900 referrers")).to_be_visible()


def test_a_topic_takes_a_name_and_gives_up_a_term(site, page):
    visit(page, f"{site}/topics?tab=Topic&topic=2&{SAMPLE}")
    automatic = page.get_by_label("Name", exact=True).input_value()
    enter(page, "Name", "My name")
    visit(page, f"{site}/topics?{SAMPLE}")
    assert cells(page)[1][0] == "2 · My name"
    visit(page, f"{site}/topics?tab=Topic&topic=2&{SAMPLE}")
    enter(page, "Name", automatic)
    term = automatic.partition(",")[0]
    page.locator("button:visible").get_by_text(term, exact=True).click()
    settle(page)
    visit(page, f"{site}/topics?{SAMPLE}")
    assert term not in {one for row in cells(page) for one in row[2].split(", ")}
    press(page, "Reset to defaults")


def test_tweak_compare_and_export(site, page, tmp_path):
    visit(page, f"{site}/classifier?{SAMPLE}")
    before = metric(page, "ROC AUC")
    enter(page, "Trees", 1)
    assert metric(page, "ROC AUC") < before
    visit(page, f"{site}/runs?{SAMPLE}")
    for side, settings in (
        ("Run A", f"classifier · positive = {FASHION}"),
        ("Run B", f"classifier · positive = {FASHION}, trees = 1"),
    ):
        pick(page, side, settings, exact_end=True)
    assert ["trees", "100", "1", ""] in cells(page, 1)
    for name, button in (
        ("report.html", page.get_by_role("button", name="Download report").last),
        ("runs.csv", page.get_by_role("button", name="CSV").first),
    ):
        with page.expect_download() as download:
            button.click()
        download.value.save_as(tmp_path / name)
    assert "crawlscope classifier" in (tmp_path / "runs.csv").read_text()
    press(page, "Reopen")
    assert metric(page, "ROC AUC") == before
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(4)


def test_train_filter_and_fit_topics_on_what_passed(site, page):
    visit(page, f"{site}/classifier?{SAMPLE}")
    recall = metric(page, "Recall")
    page.get_by_role("slider").press("End")
    expect(page.get_by_text("Use 1.00 as the threshold")).to_be_visible()
    assert metric(page, "Recall") < recall
    visit(page, f"{site}/topics?{SAMPLE}")
    page.get_by_text("Which pages").click()
    page.get_by_text("Only accepted pages").click()
    enter(page, "Topics", 2)
    expect(page.get_by_text("not accepted by the classifier")).to_be_visible()
    assert len(set(cells(page)[0][2].split(", ")) & set(THEMES[FASHION].split())) >= 6
    press(page, "Reset to defaults")


def test_the_date_rewinds_the_pages(site, page, workspace):
    store = Corpus("Generated sample", workspace).store
    settings = store.notes()["settings"]
    store.save_note("settings", settings | {"as_of": sample.DATES[0]})
    visit(page, f"{site}/word?word={sample.RISING_TERM}&{SAMPLE}")
    expect(page.get_by_text("No selected page holds it")).to_be_visible()
    press(page, "Use the newest data")
    assert int(metric(page, "Pages")) > 10


def test_a_second_tab_finds_a_job_and_can_cancel_it_and_a_dead_worker_is_replaced(site, page, browser, workspace):
    corpus = Corpus("slow", workspace, "local")
    corpus.add_sample(n_sites=100)
    corpus.store.save_note("settings", {"topics": 500, "passes": 2_000})
    second = browser.new_page()
    for tab in (page, second):
        tab.goto(f"{site}/topics?corpus=slow")
        expect(tab.get_by_text("Topics: pass")).to_be_visible(timeout=120_000)
    assert len(jobs.waiting(workspace)) == 1
    second.get_by_role("button", name="Cancel").click()
    second.close()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("Topics: pass")).to_be_visible(timeout=120_000)
    (worker,) = [
        one
        for one in psutil.process_iter(["cmdline"])
        if (one.info["cmdline"] or [])[-2:] == ["crawlscope.worker", str(workspace)]
    ]
    left = worker.children(recursive=True)
    worker.kill()
    expect(page.get_by_text("The worker stopped during this job")).to_be_visible(timeout=60_000)
    assert not [one for one in psutil.wait_procs(left, 20)[1] if one.status() != psutil.STATUS_ZOMBIE]
    corpus.store.save_note("settings", {"topics": 3})
    visit(page, f"{site}/topics?corpus=slow")
    assert len(cells(page)) == 3


def test_an_upload_of_hostile_text_stays_text(site, page, tmp_path):
    attack = (
        "<img src=http://evil.invalid/x onerror=alert(1)> ![a](http://evil.invalid/y) </script> "
        "[b](javascript:c) x@evil.invalid"
    )
    rows = [
        f'http://s{n}.example/,"{attack} side{n % 2} one{n % 3} two{n % 5} '
        f'own{n}","{attack * (n % 2) or "plain"}","{attack}"'
        for n in range(60)
    ]
    (tmp_path / "pages.csv").write_text(
        "\n".join(["where,what,label,title", *rows, "javascript:alert(1),script text,plain,x"])
    )
    visit(page, f"{site}/add_data?corpus=hostile")
    page.locator("input[type=file]").set_input_files(tmp_path / "pages.csv")
    pick(page, "URL", "where")
    pick(page, "Text", "what")
    press(page, "Import")
    expect(page.get_by_text("61 pages (61 new")).to_be_visible()
    for view in (
        "?",
        "features?",
        "classifier?",
        "topics?tab=By+label",
        "word?word=evil",
        "page?url=s1.example",
        "page?url=javascript:alert(1)",
    ):
        visit(page, f"{site}/{view}&corpus=hostile")
        assert not page.locator("img[src*=evil], a[href*='evil.invalid'], a[href^=javascript]").count(), view
    visit(page, f"{site}/page?url=s1.example&corpus=hostile")
    expect(page.get_by_text("</script> [b](javascript:c)").first).to_be_visible()


def test_from_a_directory_to_the_topics_that_set_a_category_apart(site, page, tmp_path):
    _, archive, listed = sample.write_sample(tmp_path, n_sites=120)
    with serving() as service:
        service.publish(NEW, sample.DATES[1], pages_of(archive), 100)
        service.faults = [(".warc.gz", 503), ("cdx-", "drop")]
        visit(page, f"{site}/collect?corpus=collected")
        page.get_by_text("Crawl and mirror").click()
        for label, value in (
            ("Data URL", service.url),
            ("Index URL", service.url),
            ("Pause in seconds", 0),
            ("Seeds for each class", 80),
            ("Or a file on this machine", listed),
        ):
            enter(page, label, value)
        press(page, "Read it")
        enter(page, "Find a category", "fashion")
        pick(page, "Positive categories", FASHION)
        expect(page.get_by_text("160 seeds: up to 480 pages")).to_be_visible()
        page.get_by_test_id("stMain").get_by_role("button", name="Collect", exact=True).click()
        page.get_by_text("See the topics that set the classes apart").click(timeout=120_000)
    page.wait_for_url("**/topics?*")
    settle(page)
    assert set(cells(page)[0][0].partition(" · ")[2].split(", ")) <= {*THEMES[FASHION].split(), sample.RISING_TERM}


def test_it_listens_on_loopback_answers_to_its_own_names_and_leaves_nothing_behind(tmp_path, java, page):
    (tmp_path / "open").mkdir()
    with browsing.dashboard(tmp_path / "w", "--host", "team.example", "--allow-folder", tmp_path / "open") as (
        address,
        process,
    ):
        statuses = [
            httpx.get(address, headers={"Host": host}).status_code
            for host in ("localhost", "team.example", "rebound.example")
        ]
        assert statuses == [200, 200, 400]
        visit(page, address)
        enter(page, "Or a file, folder or pattern on this machine", tmp_path / "open" / ".." / "w")
        expect(page.get_by_text("lies outside the folders")).to_be_visible()
        while not (tmp_path / "w" / "jobs" / "warming").exists():
            time.sleep(0.2)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        assert "java" in {one.name() for one in family}
        listening = {found.laddr.ip for one in family for found in one.net_connections() if found.status == "LISTEN"}
        assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
    assert not [one for one in psutil.wait_procs(family[1:], 10)[1] if one.status() != psutil.STATUS_ZOMBIE]
