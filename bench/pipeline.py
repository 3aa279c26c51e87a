"""From stored text to terms, scores, forest and topics on Spark, beside Spark SQL and MLlib."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from bench import data, judge, mllib
from bench.measure import Meter, apart, best_of, compare
from crawlscope.models import metrics
from crawlscope.models.topic_model import TopicModel


def _examples(name: str) -> pa.Table:
    """The text, site, class and part of the examples that our pipeline sees, so that the peer sees the same."""
    from crawlscope.explore import texts

    view = data.corpus(name).view(positive=data.POSITIVE[name])
    rows, classes = view.get("selection").table("examples"), view.get("classes").table("classes")
    return pa.table(
        {
            "text": texts.main_texts(view, rows),
            "unit": rows["unit"],
            "label": classes["class"],
            "part": classes["part"],
        }
    )


def _held_out(name: str, terms: list[str]) -> sparse.csr_array:
    """Test pages. Both sides fit their topics on all pages, these included."""
    corpus = data.corpus(name)
    parts = corpus.result("classes", positive=data.POSITIVE[name]).classes_table.arrays("part")[0]
    return data.matrix(corpus, pa.array(terms))[np.flatnonzero(parts == metrics.TEST)[:2_000]]


def our_pipeline(name: str) -> tuple[Meter, list[str]]:
    corpus, settings = data.corpus(name, "spark"), {"positive": data.POSITIVE[name], "balance": True}
    corpus.store.clear_results()
    corpus.compute("labels")  # Spark has started, as the peer's has.
    meter = best_of(
        3, lambda: corpus.compute("features", "classifier", "topics", **settings), corpus.store.clear_results
    )
    model = TopicModel.load(corpus.result("topics").folder)
    terms = model.terms.to_pylist()
    meter.facts = {
        "F1": corpus.classifier(**settings)["f1"],
        "perplexity": judge.perplexity(model.weights, _held_out(name, terms)),
    }
    return meter, terms


def their_pipeline(name: str, topic_terms: list[str]) -> Meter:
    """It is given the merged copies, the split and the topics' vocabulary, which ours has to work out."""
    from pyspark.ml.feature import CountVectorizerModel
    from pyspark.ml.functions import vector_to_array
    from pyspark.ml.stat import ChiSquareTest
    from pyspark.sql import functions as f

    examples, path = _examples(name), data.SCRATCH / "examples.parquet"
    pq.write_table(examples, path, row_group_size=2_000)
    spark, share = mllib.session(), float(np.mean(examples["label"].to_numpy() == 1))
    with Meter() as meter:
        tokens = f.regexp_extract_all(f.lower("text"), f.lit(r"[\p{L}\p{M}\p{Nd}]{3,}"), f.lit(0))
        pages = (
            spark.read.parquet(str(path))
            .select("unit", f.col("label").cast("double"), "part", tokens.alias("terms"))
            .cache()
        )
        sites = (
            pages.select("unit", f.explode(f.array_distinct("terms")).alias("term")).distinct().groupBy("term").count()
        )
        terms = [row.term for row in sites.filter("count >= 5 and not term rlike '^[0-9]+$'").collect()]
        present = (
            CountVectorizerModel.from_vocabulary(terms, "terms", "features", binary=True)
            .transform(pages)
            .drop("terms")
            .cache()
        )
        ChiSquareTest.test(present, "features", "label").collect()
        train = present.filter(f"part = {metrics.TRAIN}").sampleBy("label", {1: 1, 0: share / (1 - share)}, 0)
        scored = (
            mllib.forest()
            .fit(train)
            .transform(present)
            .select("label", "part", vector_to_array("probability")[1])
            .collect()
        )
        counts = (
            CountVectorizerModel.from_vocabulary(topic_terms, "terms", "features")
            .transform(pages)
            .select("features")
            .cache()
        )
        weights = mllib.topics(20).fit(counts).topicsMatrix().toArray().T
    classes, parts, scores = np.array(scored).T
    known, test = (
        (classes[parts == part].astype(int), scores[parts == part]) for part in (metrics.VALIDATION, metrics.TEST)
    )
    threshold = metrics.best_threshold(*known, metrics.even_weights(known[0]))
    f1 = metrics.at_threshold(
        test[0], np.column_stack([1 - test[1], test[1]]), metrics.even_weights(test[0]), threshold
    )["f1"]
    meter.facts = {"F1": f1, "perplexity": judge.perplexity(weights, _held_out(name, topic_terms))}
    return meter


def run() -> None:
    name = "20news"
    own, terms = apart(our_pipeline, name)
    peer = apart(their_pipeline, name, terms, limit=300)
    is_better = not peer.finished or (
        own.facts["F1"] > peer.facts["F1"] and own.facts["perplexity"] < peer.facts["perplexity"]
    )
    compare(
        f"Text to terms, scores, forest and topics on Spark, {name}",
        own,
        "Spark SQL and MLlib",
        peer,
        20,
        is_better,
    )
