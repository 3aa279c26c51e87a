"""The forest beside scikit-learn's and MLlib's, chi-square, and how good the classifiers get."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import metrics as reference

from bench import data, mllib
from bench.measure import Meter, apart, best_of, compare, report
from crawlscope.models import metrics, training, trees, voting
from crawlscope.models.features import chi_square
from crawlscope.progress import Progress, n_cores

Part = tuple[sparse.csr_array, np.ndarray]


def _parts(name: str, binary: bool) -> list[Part]:
    """Train, validation and test rows. Two classes on `dmoz` are balanced by leaving out negatives."""
    corpus, settings = data.corpus(name), {"positive": data.POSITIVE[name]} if binary else {}
    rows = data.matrix(corpus, corpus.result("training", **settings).table("terms")["term"])
    classes, parts = corpus.result("classes", **settings).classes_table.arrays("class", "part")
    chosen = [np.flatnonzero((parts == part) & (classes >= 0)) for part in range(3)]
    if binary and name == "dmoz":
        labels = classes[chosen[0]]
        chosen[0] = chosen[0][training.capped(labels, np.bincount(labels).min(), np.random.default_rng(0))]
    return [(rows[one], classes[one]) for one in chosen]


def _n_seeds(name: str) -> int:
    """The smaller a test set, the more its AUC moves with the seed."""
    return {"webkb": 5, "20news": 2, "dmoz": 1}[name]


def _present(rows: sparse.csr_array) -> sparse.csr_matrix:
    return sparse.csr_matrix(rows > 0, dtype=np.float32)


def _auc(classes: np.ndarray, scores: np.ndarray) -> float:
    return float(np.mean([reference.roc_auc_score(classes == one, scores[:, one]) for one in np.unique(classes)]))


def _even_f1(parts: list[Part], score: Any) -> float:
    """At 50/50 on the test sites, with the threshold that is best on the validation sites."""
    (validation, known), (test, classes) = parts[1:]
    threshold = metrics.best_threshold(known, score(validation)[:, 1], metrics.even_weights(known))
    return float(
        reference.f1_score(classes, score(test)[:, 1] >= threshold, sample_weight=metrics.even_weights(classes))
    )


def ours(name: str, binary: bool, depth: int = 0) -> Meter:
    (train, classes), _, (test, truth) = _parts(name, binary)
    counts, tested, scores = data.as_counts(train), data.as_counts(test), []

    def work(n_trees: int = 100) -> None:
        grown = trees.grow(
            counts, classes, trees.Shape(depth), [(len(scores), tree) for tree in range(n_trees)], False, Progress()
        )
        sizes = np.array([len(tree.column) for tree in grown])
        nodes = trees.Nodes(*map(np.concatenate, zip(*grown, strict=True)))
        scores.append(voting.vote(tested, nodes, np.cumsum(sizes) - sizes, 2, classes.max() + 1, Progress()))

    work(1)
    meter = best_of(_n_seeds(name), work)
    meter.facts["AUC"] = float(np.mean([_auc(truth, one) for one in scores[1:]]))
    return meter


def scikit_learn(name: str, binary: bool) -> Meter:
    from sklearn.ensemble import RandomForestClassifier

    parts = _parts(name, binary)
    (train, classes), _, (test, truth) = parts
    train, test = _present(train).tocsc(), _present(test)
    model, scores = RandomForestClassifier(100, n_jobs=n_cores()), list[np.ndarray]()
    meter = best_of(
        _n_seeds(name),
        lambda: scores.append(model.set_params(random_state=len(scores)).fit(train, classes).predict_proba(test)),
    )
    meter.facts["AUC"] = float(np.mean([_auc(truth, one) for one in scores]))
    if binary:
        meter.facts["F1 at 50/50"] = _even_f1(parts, lambda rows: model.predict_proba(_present(rows)))
    return meter


def spark_mllib(name: str) -> Meter:
    (train, classes), _, (test, truth) = _parts(name, True)
    spark = mllib.session()
    train, test = mllib.frame(spark, _present(train), classes), mllib.frame(spark, _present(test), truth)
    with Meter() as meter:
        rows = mllib.forest().fit(train).transform(test).select("probability").collect()
    meter.facts["AUC"] = _auc(truth, np.array([row[0].toArray() for row in rows]))
    return meter


def _chi_square() -> tuple[Meter, Meter]:
    from sklearn.feature_selection import chi2

    (train, classes), *_ = _parts("dmoz", False)
    counts, present, sizes = data.as_counts(train), _present(train), np.bincount(classes)
    return best_of(5, lambda: chi_square(counts.presence(classes, len(sizes)), sizes)), best_of(
        5, lambda: chi2(present, classes)
    )


def _plain_regression() -> float:
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    parts = _parts("dmoz", True)
    return _even_f1(
        parts, make_pipeline(TfidfTransformer(sublinear_tf=True), LogisticRegression(C=4)).fit(*parts[0]).predict_proba
    )


def _quality(their_forest: float) -> None:
    corpus, settings = data.corpus("dmoz"), {"positive": "shopping", "balance": True}
    models = {
        "forest": {},
        "linear": {"model": "linear"},
        "linear with URL words": {"model": "linear", "url_words": True},
        "blend with URL words": {"model": "blend", "url_words": True},
    }
    found = {name: corpus.classifier(**settings, **more) for name, more in models.items()}
    report("F1 on dmoz shopping at 50/50", ", ".join(f"{name} {one['f1']:.3f}" for name, one in found.items()))
    report("  forest against scikit-learn's", f"{their_forest:.3f}", found["forest"]["f1"] >= their_forest - 0.01)
    best, plain = max(found, key=lambda name: found[name]["validation_f1"]), apart(_plain_regression)
    report(
        f"  {best}, the best on validation sites, against plain TF-IDF regression",
        f"{plain:.3f}",
        found[best]["f1"] > plain,
    )


def run() -> None:
    for name in ("webkb", "20news", "dmoz"):
        for binary in (True, False):
            own, peer = apart(ours, name, binary), apart(scikit_learn, name, binary)
            what = f"Forest, {name}, {'two' if binary else 'all'} classes"
            compare(
                what,
                own,
                "scikit-learn",
                peer,
                10 if name == "dmoz" else 4,
                own.facts["AUC"] >= peer.facts["AUC"] - 0.005,
            )
            if binary and name == "dmoz":
                _quality(peer.facts["F1 at 50/50"])
    compare(
        "Forest of depth 30, webkb", apart(ours, "webkb", True, 30), "MLlib", apart(spark_mllib, "webkb", limit=120)
    )
    own, peer = apart(_chi_square)
    compare("Chi-square, dmoz", own, "scikit-learn", peer, 1)
