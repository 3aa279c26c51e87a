"""The reference index beside an RDD job and DuckDB, and one look-up beside a filter in Spark."""

import shutil
import statistics
import time
from collections.abc import Callable

from bench import data, mllib
from bench.measure import Meter, apart, best_of, compare, report
from crawlscope import tables

LISTS, OUT = data.path_of("links"), data.SCRATCH / "peer-index"


def ours(engine: str) -> tuple[Meter, Meter]:
    """Import and index, and the index alone. The engine has started, as the peer's has."""
    corpus = data.empty("links", engine)
    corpus.add(data.DATA / "lab3/short")
    whole = best_of(5, lambda: corpus.add(LISTS), lambda: data.empty("links"))
    return whole, best_of(5, lambda: corpus.result("links"), lambda: data.forget(corpus, "links"))


def rdd() -> Meter:
    lines = mllib.session().sparkContext.textFile(str(LISTS))

    def work() -> None:
        pairs = lines.map(str.split).flatMap(lambda words: [(target, words[0]) for target in words[1:]])
        pairs.groupByKey().mapValues(lambda found: sorted(set(found))).sortByKey().saveAsTextFile(str(OUT))

    return best_of(4, work, lambda: shutil.rmtree(OUT, ignore_errors=True))


def duckdb() -> Meter:
    connection = tables.connect()
    sql = f"""copy (
        select target, list_sort(list(distinct source)) as referrers from (
            select words[1] as source, unnest(words[2:]) as target from (
                select string_split(trim(line), ' ') as words
                from read_csv({tables.literal(f"{LISTS}/*")}, columns = {{'line': 'text'}}, header = false,
                    delim = '\x01')))
        group by target order by target) to {tables.literal(f"{OUT}.parquet")}"""
    return best_of(5, lambda: connection.execute(sql))


def _median(look_up: Callable[[str], object], n_pages: int, n_times: int) -> Meter:
    """Over pages from all through the index, each asked for once."""
    seconds = []
    for number in range(n_pages // 7, n_pages, n_pages // n_times | 1):
        started = time.perf_counter()
        assert look_up(f"http://s{0 if number % 2 else number // 6}.example/p{number}") is not None
        seconds.append(time.perf_counter() - started)
    return Meter(statistics.median(seconds))


def our_look_up(n_pages: int) -> Meter:
    corpus = data.empty(f"links-{n_pages}")
    corpus.add(data.large_web(n_pages, with_text=False))
    return _median(corpus.referrers, n_pages, 100)


def spark_look_up(n_pages: int) -> Meter:
    spark = mllib.session()
    pages = spark.read.parquet(str(data.large_web(n_pages, with_text=False)))
    edges = pages.selectExpr("url as source", "explode(links) as target").cache()
    edges.count()
    return _median(lambda url: edges.filter(edges.target == url).select("source").collect(), n_pages, 12)


def run() -> None:
    (whole, index), (on_spark, _), peer = apart(ours, "local"), apart(ours, "spark"), apart(rdd)
    compare("Link lists to index, in process", whole, "RDD job", peer, 2)
    compare("Link lists to index, on Spark", on_spark, "RDD job", peer, 1)
    compare("The index step alone", index, "DuckDB", apart(duckdb), 1)
    small, large = apart(our_look_up, 50_000), apart(our_look_up, 1_000_000)
    compare("Referrers among 10 million links", large, "filter in Spark", apart(spark_look_up, 1_000_000), 50)
    report(
        "  against 500,000 links",
        f"{large.seconds / small.seconds:.2f} times as long",
        large.seconds < 2 * small.seconds,
    )
