import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import settings

import browsing
from common_crawl import serving
from crawlscope.api import Corpus
from crawlscope.cli.main import main
from crawlscope.engines.config import java_problem

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")
DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it needs a browser, Spark or the real data."""
    for item in items:
        on_spark = getattr(item, "callspec", None) and item.callspec.params.get("engine") == "spark"
        if on_spark or {"browser", "java", "data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        lacking("the real data in ../shared/data is missing")
    return DATA


@pytest.fixture(scope="session")
def java():
    if problem := java_problem():
        lacking(problem)


@pytest.fixture(params=["local", "spark"])
def engine(request):
    if request.param == "spark":
        request.getfixturevalue("java")
    return request.param


@pytest.fixture
def corpus(tmp_path):
    return Corpus(workspace=tmp_path / "workspace", engine="local")


@pytest.fixture
def add(corpus, tmp_path):
    """Import columns as a Parquet table."""

    def add_table(**columns):
        path = tmp_path / f"table-{len(list(tmp_path.glob('table-*')))}.parquet"
        pq.write_table(pa.table(columns), path)
        return corpus.add(path)

    return add_table


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The generated sample. Tests only read it."""
    made = Corpus(workspace=tmp_path_factory.mktemp("sample"), engine="local")
    made.add_sample()
    return made


@pytest.fixture
def small_sample(corpus):
    corpus.add_sample(n_sites=60)
    return corpus


@pytest.fixture(scope="session")
def real(data, tmp_path_factory):
    """The corpus of one real data set, imported once."""
    workspace = tmp_path_factory.mktemp("real")

    def corpus_of(name):
        made = Corpus(name.replace("/", "-"), workspace, "local")
        if not made.store.snapshot().imports:
            made.add(data / name)
        return made

    return corpus_of


@pytest.fixture
def service():
    """A stand-in for Common Crawl and other hosts, on loopback."""
    with serving() as found:
        yield found


@pytest.fixture
def cli():
    """Run a command on a corpus. With --json, gives what it printed, parsed."""

    def run(on, *arguments, fails=False):
        place = ["--workspace", str(on.store.workspace), "--corpus", on.store.name]
        result = CliRunner().invoke(main, [*map(str, arguments), *place], catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


@pytest.fixture(scope="module")
def browser():
    if not browsing.CHROMIUM:
        lacking("Chromium is not on the PATH")
    with browsing.chromium() as found:
        yield found


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("dashboard")


@pytest.fixture(scope="module")
def site(browser, workspace):
    """The address of a dashboard on the local engine."""
    with browsing.dashboard(workspace, "--engine", "local") as (address, _):
        yield address


@pytest.fixture
def page(browser):
    """A tab that must ask no other host for anything, and throw no script error."""
    opened, faults = browser.new_page(viewport={"width": 1366, "height": 900}), []
    opened.on(
        "request",
        lambda request: (
            request.url.startswith(("http://127.0.0.1", "data:", "blob:", "file:")) or faults.append(request.url)
        ),
    )
    opened.on("pageerror", lambda error: faults.append(error.message))
    yield opened
    opened.close()
    assert faults == []
