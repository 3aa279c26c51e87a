import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as reference
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from bench.data import as_counts
from crawlscope.errors import InputError
from crawlscope.explore import pages
from crawlscope.models import linear, metrics, trees, voting
from crawlscope.progress import Progress
from crawlscope.sources.sample import FASHION


def training_matrix(corpus, **settings):
    terms = corpus.result("training", **settings).table("terms")["term"].combine_chunks()
    counts = corpus.result("bag").shard(0).over(terms)
    matrix = sparse.csr_matrix((counts.counts.astype(float), counts.ids.astype(np.int32), counts.ends.astype(np.int32)))
    return matrix, *corpus.result("classes", **settings).classes_table.arrays("class", "part")


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(("n_terms", "density"), [(12, 0.4), (5_000, 0.002)])
def test_a_tree_that_tries_every_term_is_as_pure_as_scikit_learns(criterion, n_terms, density):
    random = np.random.default_rng(0)
    dense = random.random((300, n_terms)) < density
    dense[:, :6] = random.random((300, 6)) < 0.4
    classes = (dense[:, :3].sum(1) + (random.random(300) < 0.2)) % 3
    shape = trees.Shape(depth=2, terms_per_split=n_terms, criterion=criterion)
    (tree,) = trees.grow(as_counts(dense), classes, shape, [(0, 0)], False, Progress())
    weights = np.bincount(np.random.default_rng((0, 0)).integers(300, size=300), minlength=300)
    theirs = DecisionTreeClassifier(max_depth=2, criterion=criterion).fit(dense, classes, weights).predict_proba(dense)
    ours = voting.vote(as_counts(dense), tree, np.array([0]), 2, 3, Progress())
    loss = reference.log_loss if criterion == "entropy" else reference.brier_score_loss
    drawn = weights > 0
    ours, theirs = (loss(classes[drawn], one[drawn], sample_weight=weights[drawn]) for one in (ours, theirs))
    assert ours == pytest.approx(theirs, rel=1e-4)


def test_bins_split_on_counts():
    dense = np.random.default_rng(0).integers(1, 8, (200, 1))
    classes = (dense[:, 0] >= 4).astype(int)

    def accuracy(bins):
        (tree,) = trees.grow(as_counts(dense), classes, trees.Shape(bins=bins), [(0, 0)], False, Progress())
        return (voting.vote(as_counts(dense), tree, np.array([0]), bins, 2, Progress()).argmax(1) == classes).mean()

    assert accuracy(2) < 0.7 and accuracy(4) == 1


@pytest.mark.parametrize("positive", ["course", ()])
def test_the_forest_scores_as_scikit_learns_on_real_pages(real, positive):
    corpus = real("webkb.parquet")
    matrix, classes, parts = training_matrix(corpus, positive=positive)
    train, test = ((parts == part) & (classes >= 0) for part in (metrics.TRAIN, metrics.TEST))
    scores = (
        RandomForestClassifier(random_state=0, n_jobs=2)
        .fit(matrix[train] > 0, classes[train])
        .predict_proba(matrix[test] > 0)
    )
    own = corpus.result("forest", positive=positive).scores_table.arrays("score")[0].reshape(len(classes), -1)[test]
    truth = np.eye(scores.shape[1])[classes[test]]
    ours, theirs = (reference.roc_auc_score(truth, one, average="weighted") for one in (own, scores))
    assert ours == pytest.approx(theirs, abs=0.015)


def test_the_linear_model_is_scikit_learns_tf_idf_regression(sample):
    matrix, classes, parts = training_matrix(sample, positive=FASHION)
    train = parts == metrics.TRAIN
    features = TfidfTransformer(sublinear_tf=True).fit(matrix[train]).transform(matrix)
    theirs = (
        LogisticRegression(C=4, solver="liblinear").fit(features[train], classes[train]).predict_proba(features)[:, 1]
    )
    assert sample.result("classifier", positive=FASHION, model="linear").scores_table.arrays("score")[
        0
    ] == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("even", [False, True])
def test_metrics_match_scikit_learn(n_classes, even):
    random = np.random.default_rng(0)
    classes = np.minimum(random.geometric(0.6, 500) - 1, n_classes - 1)
    scores = (random.random((500, n_classes)) + 0.4 * np.eye(n_classes)[classes]).round(1)
    weights = 500 / n_classes / np.bincount(classes)[classes] if even else np.ones(500)
    threshold, average = (0.65, "binary") if n_classes == 2 else (None, "macro")
    found = metrics.report(
        classes, scores, metrics.even_weights(classes) if even else weights, np.arange(500) // 5, threshold
    )
    called = scores[:, 1] >= threshold if threshold else scores.argmax(1)
    truth, judged = (classes, scores[:, 1]) if threshold else (np.eye(n_classes)[classes], scores)
    expected = reference.precision_recall_fscore_support(classes, called, average=average, sample_weight=weights)
    assert [found[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected[:3])
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(classes, called, sample_weight=weights))
    assert found["roc_auc"] == pytest.approx(reference.roc_auc_score(truth, judged, sample_weight=weights))
    assert found["pr_auc"] == pytest.approx(reference.average_precision_score(truth, judged, sample_weight=weights))
    assert np.allclose(
        found["confusion"], reference.confusion_matrix(classes, called, sample_weight=weights), atol=0.06
    )


def test_the_interval_is_a_bootstrap_over_sites():
    from scipy.stats import bootstrap

    random = np.random.default_rng(0)
    right = np.repeat(random.random(100) < 0.7, 10)
    classes = random.integers(2, size=1_000)
    found = metrics.intervals(
        classes, np.where(right, classes, 1 - classes), np.ones(1_000), np.arange(1_000) // 10, 2, True
    )
    assert found["accuracy"] == pytest.approx(
        bootstrap([right[::10]], np.mean, method="percentile", rng=0).confidence_interval, abs=0.02
    )


def test_whole_sites_are_held_out_near_a_tenth_of_each_class(real):
    corpus = real("dmoz")
    classes, parts = corpus.result("classes").classes_table.arrays("class", "part")
    sites = corpus.result("selection").table("examples")["site"].to_pylist()
    assert len(set(zip(sites, parts, strict=True))) == len(set(sites))
    shares = np.bincount(classes[(parts == metrics.TEST) & (classes >= 0)]) / np.bincount(classes[classes >= 0])
    assert shares == pytest.approx(0.1, abs=0.005)


def test_terms_are_chosen_and_weighted_without_the_test_sites(sample):
    from crawlscope.models.features import chi_square

    matrix, classes, parts = training_matrix(sample, positive=FASHION)
    train = parts == metrics.TRAIN
    present = np.column_stack([np.asarray((matrix[train & (classes == one)] > 0).sum(0))[0] for one in (0, 1)])
    best = np.argsort(-chi_square(present, np.bincount(classes[train]))[0])[:60]
    every = sample.result("training", positive=FASHION).table("terms")
    assert set(sample.result("training", positive=FASHION, top_terms=60).table("terms")["term"]) == set(
        every["term"].take(best)
    )
    assert every["idf"].to_numpy() == pytest.approx(TfidfTransformer().fit(matrix[train]).idf_)


@pytest.mark.parametrize(
    "settings", [{}, {"model": "blend", "url_words": True, "stem": "english", "bins": 3, "text": "all"}]
)
def test_a_page_scores_the_same_stored_pasted_or_as_another_corpus(sample, settings):
    from crawlscope import sorted_table
    from crawlscope.store.contents import packs_holding

    settings = settings | {"positive": FASHION}
    view, scored = sample.view(**settings), sample.score_corpus(sample.store.name, **settings).to_pydict()
    for row in sample.pages(3, label=FASHION).to_pylist():
        page = view.page(row["url"])
        (pack,) = packs_holding(view.snapshot.packs, pa.array([page.content]))
        raw = sorted_table.opened([pack.path]).find("content", page.content)[0]["body"]
        stored = view.get("classifier").scores_table.arrays("score")[0][pages.example_of(view, page.key)]
        assert sample.score(raw.decode(), is_html=True, url=row["url"], **settings).score == stored
        assert sample.score(pages.counted_text(view, page), url=row["url"], **settings).score == stored
        assert scored["score"][scored["url"].index(row["url"])] == stored


def test_a_prediction_names_the_terms_that_drove_it(sample):
    found = sample.score(
        "a silk dress and a denim jacket in the latest fashion style, and a telescope", positive=FASHION, model="linear"
    )
    effects = dict(zip(*found.drivers.to_pydict().values(), strict=True))
    assert found.predicted == FASHION and effects["dress"] > 0 > effects["telescope"]


def test_classes_follow_the_chosen_labels(corpus, add):
    labels = [["Shop/Hats"], ["shop/shoes", "Arts"], ["Arts"], ["News"], ["Adult", "Arts"], []]
    add(url=[f"s{n}.example" for n in range(6)], text=[f"text{n}" for n in range(6)], labels=labels)

    def counts(**settings):
        return corpus.result("classes", **settings).summary

    assert counts(positive="SHOP")["label_counts"] == {"the rest": 3, "SHOP": 2}
    assert counts(positive="shop", negative="arts", exclude="adult")["label_counts"] == {"arts": 1, "shop": 2}
    assert (counts()["in_several"], counts()["unlabelled"]) == (2, 1)
    with pytest.raises(InputError, match=r"No page has the label 'hats'. The labels include: Shop/Hats"):
        counts(positive="hats")


def test_a_sweep_suggests_by_validation_sites(sample):
    result = sample.result("sweep", positive=FASHION, vary="top_terms", value=["1", "100"], trees=20)
    one, hundred = result.table("sweep").to_pylist()
    assert result.summary["suggested"] == "100" and hundred["validation_f1"] > one["validation_f1"]
    assert hundred["f1"] == sample.classifier(positive=FASHION, top_terms=100, trees=20)["f1"]


def test_with_many_classes_an_interval_counts_the_draws_that_miss_a_rare_one():
    classes = np.array([0] * 20 + [1] * 20 + [2])
    predicted = np.where(classes == 2, 0, classes)
    assert metrics.intervals(classes, predicted, np.ones(41), np.arange(41), 3, False)["accuracy"][1] == 1


def test_an_address_gives_its_words_and_their_runs_of_four_and_five_letters():
    assert set(linear._address_counts(pa.array(["myshop.io"])).terms.to_pylist()) == set(
        "myshop io mysh ysho shop mysho yshop".split()
    )
