"""Spark SQL and MLlib as peers."""

import os
import sys
from typing import Any

import numpy as np
from scipy import sparse

from crawlscope.progress import n_cores


def session() -> Any:
    """A warm session on all cores, on loopback, with memory to spare."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    options = {
        "spark.master": f"local[{n_cores()}]",
        "spark.driver.memory": "10g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": str(2 * n_cores()),
    }
    spark = SparkSession.builder.config(map=options).getOrCreate()
    spark.range(1_000).rdd.map(lambda row: (row.id % 3, 1)).toDF().groupBy("_1").count().collect()
    return spark


def frame(spark: Any, rows: sparse.csr_array, classes: np.ndarray) -> Any:
    from pyspark.ml.linalg import SparseVector

    rows = rows.sorted_indices()
    vectors = [
        (float(one), SparseVector(rows.shape[1], rows.indices[start:end], rows.data[start:end]))
        for one, start, end in zip(classes, rows.indptr, rows.indptr[1:], strict=False)
    ]
    found = spark.createDataFrame(vectors, ["label", "features"]).cache()
    found.count()
    return found


def forest() -> Any:
    """MLlib allows no depth over 30."""
    from pyspark.ml.classification import RandomForestClassifier

    return RandomForestClassifier(numTrees=100, maxDepth=30, maxBins=2, maxMemoryInMB=1_024, cacheNodeIds=True, seed=0)


def topics(n_topics: int) -> Any:
    """Online LDA that sees each page five times."""
    from pyspark.ml.clustering import LDA

    return LDA(k=n_topics, maxIter=100, subsamplingRate=0.05, learningOffset=10, seed=0)
