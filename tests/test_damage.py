"""A store that is damaged, cleared or undone under the user's feet."""

import duckdb
import pytest

from crawlscope import tables
from crawlscope.api import Corpus
from crawlscope.engines import local
from crawlscope.errors import DamagedError, EngineError, InputError
from crawlscope.text import bag


@pytest.fixture
def two(corpus, add):
    add(url=["a.example"], text=["first words"])
    add(url=["b.example"], text=["second words"])
    return corpus


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("name", ["captures-00000.parquet", "contents-00000.parquet", "import.json"])
@pytest.mark.parametrize("harm", [cut, lambda path: path.unlink()])
def test_a_damaged_import_is_named_and_can_be_undone(two, tmp_path, cli, name, harm):
    moved = Corpus(workspace=two.store.workspace.rename(tmp_path / "moved"), engine="local")
    harm(path := moved.store.import_folders()[2] / name)
    (tmp_path / "more.csv").write_text("url,text\nb.example,more\n")
    for command in (["pages"], ["terms"], ["import", tmp_path / "more.csv"]):
        said = cli(moved, *command, fails=True)
        assert f"{path} is damaged" in said and "crawlscope undo 2" in said
    assert [row["import"] for row in cli(moved, "imports", "--json")] == [1, 2]
    assert cli(moved, "corpora", "--json")[0]["imports"] == 2
    assert [row["text"] for row in cli(moved, "pages", "--imports", "1", "--json")] == ["first words"]
    cli(moved, "undo", 2)
    moved.add(tmp_path / "table-1.parquet")
    assert moved.pages()["text"].to_pylist() == ["first words", "second words"]


def test_spark_names_a_damaged_file_too(two, java):
    cut(path := two.store.import_folders()[1] / "captures-00000.parquet")
    with pytest.raises(DamagedError, match=str(path)):
        Corpus(workspace=two.store.workspace, engine="spark").terms()


def test_one_damaged_import_does_not_stop_another_from_being_undone(two, add):
    add(url=["c.example"], text=["first words"])
    cut(two.store.import_folders()[2] / "captures-00000.parquet")
    two.undo(1)
    two.undo(2)
    assert two.pages()["text"].to_pylist() == ["first words"]


@pytest.mark.parametrize("content", ['{"settings": {"min', "[]", "\0\xff"])
def test_damaged_notes_are_named_and_kept(two, cli, content):
    (two.store.folder / "notes.json").write_text(content)
    assert two.store.notes() == {} and "notes.json is damaged" in two.store.notes_problem()
    cli(two, "run", "--min-sites", 1)
    assert two.store.notes() == {"settings": {"min_sites": 1}} and not two.store.notes_problem()
    assert next(two.store.folder.glob("notes-damaged-*")).read_text() == content


def test_a_damaged_run_is_named_and_the_others_are_listed(small_sample):
    from crawlscope.runs import history

    small_sample.topics(topics=3)
    (small_sample.store.folder / "runs" / "0123abcd.json").write_text("{")
    assert len(small_sample.runs()) == 1 and "0123abcd.json is damaged" in history.problems(small_sample.store)[0]


def test_stray_files_are_passed_over(two, add):
    two.terms(min_sites=1)
    folders = [two.store.folder / "imports", *two.store.import_folders().values(), two.store.results]
    for folder in folders:
        (folder / ".DS_Store").write_bytes(b"\0")
        (folder / "my-notes").mkdir()
        (folder / "read-me.txt").touch()
    two.undo(2)
    assert add(url=["c.example"], text=["third"]).number == 3 and len(two.cache_table())
    assert two.pages()["text"].to_pylist() == ["first words", "third"]


def test_running_out_of_memory_in_a_query_is_explained(sample, tmp_path, monkeypatch):
    small = duckdb.connect(config={"memory_limit": "1MB", "temp_directory": ""})
    sql = "select i::varchar from range(5000000) t(i) order by 1"
    monkeypatch.setattr(tables, "_shared", lambda: small)
    monkeypatch.setattr(local, "_database", lambda *_: small)
    with pytest.raises(EngineError, match="ran out of memory"):
        tables.select(sql)
    with pytest.raises(EngineError, match="ran out of memory"):
        local.LocalEngine(tmp_path).query(sql, {}, tmp_path / "out", sample.progress)


@pytest.mark.parametrize("moment", [0, 1, 2])
def test_clearing_the_cache_during_a_run_leaves_a_whole_result(small_sample, monkeypatch, moment):
    expected, write, calls = small_sample.terms(shards=3).to_pylist(), bag._write_shard, []
    small_sample.store.clear_results()
    monkeypatch.setenv("CRAWLSCOPE_THREADS", "1")

    def write_then_clear(*task):
        write(*task)
        calls.append(task)
        if len(calls) == moment + 1:
            small_sample.store.clear_results()

    monkeypatch.setattr(bag, "_write_shard", write_then_clear)
    assert small_sample.terms(shards=3).to_pylist() == expected
    assert all(len(small_sample.result("bag", shards=3).shard(number).ids) for number in range(3))


def on_disk(corpus, word):
    found = corpus.store.workspace.rglob("*.parquet")
    return [path for path in found if word in str(tables.read(path).to_pylist())]


def test_an_undo_leaves_none_of_its_text_and_keeps_the_other_results(corpus, add):
    add(url=["a.example"], html=["<p>plain words"])
    kept = corpus.result("vocabulary", min_sites=1)
    add(url=["b.example", "c.example"], html=["<p>secret words" + " filler" * 20_000, "<p>shared words"])
    add(url=["d.example"], html=["<p>shared words"])
    corpus.run(min_sites=1)
    Corpus(workspace=corpus.store.workspace, engine="local", imports=[3]).terms(min_sites=1)
    assert on_disk(corpus, "secret") and corpus.space().distinct_mb > 0.1
    corpus.undo(2)
    assert not on_disk(corpus, "secret") and corpus.space().distinct_mb == 0
    assert kept.folder.exists() and corpus.pages()["text"].to_pylist() == ["plain words", "shared words"]


def test_an_undo_during_a_run_ends_it_and_leaves_none_of_its_text(two, monkeypatch):
    write = bag._write_shard
    monkeypatch.setattr(bag, "_write_shard", lambda *task: (write(*task), two.undo(2)))
    with pytest.raises(InputError, match="has no import 2"):
        two.terms(min_sites=1)
    assert not on_disk(two, "second")


def test_with_too_many_labels_the_rest_is_computed(corpus, add, cli):
    pages = range(1_200)
    add(
        url=[f"http://s{n}.example/" for n in pages],
        text=[" ".join(f"word{n * k % 97}x{k}" for k in range(1, 9)) + f" own{n} more{n} last{n}" for n in pages],
        label=[f"L{n // 2}" for n in pages],
        links=[["http://s0.example/"]] * len(pages),
    )
    report = cli(corpus, "run", "--copies", "keep", "--topics", 3, "--json")
    assert "600 classes, and the limit is 500" in report["classifier"]["not computed"]
    assert (report["topics"]["topics"], report["links"]["links"]) == (3, 1_200)


def test_a_remote_address_is_no_local_path(two, cli, tmp_path, monkeypatch):
    from click.testing import CliRunner

    from crawlscope.cli.main import main

    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["sample", "--workspace", "s3://bucket/x"])
    assert result.exit_code == 1 and "s3://bucket/x is not a path on this machine" in result.stderr
    for command in (["import", "gs://b/x.csv"], ["pages", "--out", "s3://b/x.csv"], ["report", "s3://b/x.html"]):
        assert "is not a path on this machine" in cli(two, *command, fails=True)
    assert not list(tmp_path.glob("*:"))
