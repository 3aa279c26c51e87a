"""From archives to text, from HTML to main text, and from text to a vocabulary and a count matrix."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import data, judge
from bench.measure import Meter, apart, best_of, compare
from crawlscope import tables
from crawlscope.progress import n_cores
from crawlscope.text import html

PAGES = data.SCRATCH / "dmoz-pages.parquet"
Terms = tuple[Meter, set[str]]


def our_terms() -> Terms:
    corpus, settings = data.corpus("dmoz"), {"copies": "keep"}
    pq.write_table(corpus.pages().select(["url", "site", "labels", "text"]), PAGES, row_group_size=5_000)
    steps = ("counts", "selection", "bag", "totals", "vocabulary")
    meter = best_of(3, lambda: corpus.compute(*steps, **settings), lambda: data.forget(corpus, *steps))
    return meter, set(corpus.terms(**settings)["term"].to_pylist())


def duckdb_terms() -> Terms:
    connection = tables.connect()
    sql = rf"""
        create or replace table pairs as select page, site, term, count(*) as n from (
            select file_row_number as page, site, unnest(regexp_extract_all(lower(text),
                '[\pL\pM\p{{Nd}}]{{3,}}')) as term
            from read_parquet({tables.literal(str(PAGES))}, file_row_number = true)) group by all;
        create or replace table terms as select term, row_number() over () as id from pairs group by term
            having count(distinct site) >= 5 and not regexp_full_match(term, '\p{{Nd}}+');
        create or replace table matrix as select page, id, n from pairs join terms using (term)"""
    return best_of(2, lambda: connection.execute(sql)), {
        term for (term,) in connection.sql("select term from terms").fetchall()
    }


def vectorizer_terms() -> Terms:
    from scipy import sparse
    from sklearn.feature_extraction.text import CountVectorizer

    with Meter() as meter:
        pages, vectorizer = pq.read_table(PAGES), CountVectorizer(token_pattern=r"[^\W_]{3,}", min_df=5)
        counts = vectorizer.fit_transform(pages["text"].to_pylist())
        sites = pages["site"].combine_chunks().dictionary_encode().indices.to_numpy()
        by_site = sparse.csr_matrix((np.ones(len(sites)), (sites, np.arange(len(sites))))) @ counts
        kept = by_site.getnnz(0) >= 5
        counts = counts[:, kept]
    return meter, {term for term in vectorizer.get_feature_names_out()[kept] if not term.isdecimal()}


def score_of(texts: list[str], truth: pa.Table) -> float:
    """The mean F over words where the whole main text is known, and else F over snippets."""
    if "main_content" in truth.column_names:
        wholes = truth["main_content"].to_pylist()
        return float(np.mean([judge.word_f1(text, whole or "") for text, whole in zip(texts, wholes, strict=True)]))
    return judge.snippet_f1(texts, truth["wanted"].to_pylist(), truth["unwanted"].to_pylist())


def main_text(name: str, charset: str | None, by_trafilatura: bool) -> Meter:
    import trafilatura

    rows, texts = pq.read_table(data.path_of(name)), []
    bodies = rows["html"].cast(pa.large_binary()).to_pylist()

    def extract() -> list[str]:
        if by_trafilatura:
            return [trafilatura.extract(body) or "" for body in bodies]
        return html.extract(bodies, [charset] * len(bodies), main=True)[0]["text"].to_pylist()

    meter = best_of(1 if by_trafilatura else 3, lambda: texts.extend(extract()), texts.clear)
    meter.facts["F"] = score_of(texts, rows)
    return meter


def our_archives(paths: list[Path]) -> Meter:
    return best_of(3, lambda: data.Corpus("archive", data.SCRATCH, "local").add(*paths), lambda: data.empty("archive"))


def _resiliparse(path: Path) -> None:
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.encoding import bytes_to_str
    from warcio.archiveiterator import ArchiveIterator

    with path.open("rb") as file:
        rows = [
            {
                "url": record.rec_headers["WARC-Target-URI"],
                "text": extract_plain_text(bytes_to_str(record.content_stream().read()), main_content=True),
            }
            for record in ArchiveIterator(file)
        ]
    pq.write_table(pa.Table.from_pylist(rows), path.with_suffix(".parquet"))


def their_archives(paths: list[Path]) -> Meter:
    with ProcessPoolExecutor(n_cores()) as pool:
        return best_of(3, lambda: list(pool.map(_resiliparse, paths)))


def run() -> None:
    own, terms = apart(our_terms)
    for name, peer in (("DuckDB", duckdb_terms), ("CountVectorizer", vectorizer_terms)):
        meter, theirs = apart(peer)
        meter.facts["terms in common"] = len(terms & theirs) / len(terms | theirs)
        compare("Terms, dmoz", own, name, meter, 3, meter.facts["terms in common"] > 0.99)
    for name, charset, least_f in (("modern-html", "utf-8", 0.872), ("main-text-cases", None, 0.9)):
        own, peer = apart(main_text, name, charset, False), apart(main_text, name, charset, True)
        compare(f"Main text, {name}, one core", own, "trafilatura", peer, 10, own.facts["F"] >= least_f)
    paths = data.archives(14_000, n_cores())
    compare(
        "WARC of 14,000 real pages",
        apart(our_archives, paths),
        "warcio and Resiliparse",
        apart(their_archives, paths),
        1,
    )
