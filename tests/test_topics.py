import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from bench import judge
from bench.data import as_counts
from crawlscope.api import Corpus, PageQuery
from crawlscope.explore import topics
from crawlscope.models import lda, lda_kernels, topic_checks, topic_map
from crawlscope.models.topic_model import TopicModel
from crawlscope.progress import Progress
from crawlscope.sources.sample import FASHION, THEMES


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    weights, mixtures = random.dirichlet(np.full(300, 0.05), 6), random.dirichlet(np.full(6, 0.2), 2_000)
    dense = random.multinomial(120, mixtures @ weights)
    return weights, mixtures, dense, lda.fit(as_counts(dense), 6, 40, None, 0.01, (0,), Progress())


def test_planted_topics_mixtures_and_prior_are_found(planted):
    weights, mixtures, dense, model = planted
    distances = np.abs(weights[:, None] - model.weights).sum(2) / 2
    _, order = linear_sum_assignment(distances)
    assert distances[range(6), order].max() < 0.06
    assert np.abs(lda.infer(model, as_counts(dense), Progress())[:, order] - mixtures).sum(1).mean() / 2 < 0.08
    assert model.alpha == pytest.approx(0.2, abs=0.1)


@pytest.mark.parametrize("width", [8, 24])
def test_the_kernels_match_their_formulas(width):
    random = np.random.default_rng(0)
    dense = random.poisson(0.8, (7, 130))
    counts, terms = as_counts(dense), random.random((130, width), np.float32) + np.float32(0.1)
    alpha, scale, before = (random.random(shape, np.float32) for shape in (width, width, (7, width)))
    after, rows = before.copy(), np.empty_like(before)
    lda_kernels.update_pages(*counts.arrays, np.arange(7), terms, alpha, scale, 2.0, 1, after, rows)

    def shares(page_rows):
        joint = page_rows[:, None, :] * terms
        return dense[:, :, None] * joint / joint.sum(2, keepdims=True)

    assert after == pytest.approx(shares((before**2 / (before + 2) + alpha) * scale).sum(1), rel=1e-4)
    out, sizes, prior = terms.copy(), np.zeros((3, width), np.float32), np.full((1, width), 0.1, np.float32)
    lda_kernels.update_terms(*counts.by_term(), rows, terms, prior, 0.75, 2.0, np.arange(3), out, sizes)
    assert out == pytest.approx(0.1 + 0.75 * (terms - 0.1) + 2 * shares(rows).sum(0), rel=1e-4)
    assert sizes.sum(0) == pytest.approx(out.sum(0), rel=1e-4)


def test_the_number_of_threads_changes_nothing(planted, monkeypatch):
    fits = []
    for threads in ("1", "3"):
        monkeypatch.setenv("CRAWLSCOPE_THREADS", threads)
        fits.append(lda.fit(as_counts(np.tile(planted[2], (4, 1))), 6, 4, None, 0.01, (0,), Progress()).counts)
    assert np.array_equal(*fits)


def test_coherence_and_perplexity_match_the_benchmarks_judge(planted):
    *_, dense, model = planted
    top = np.argsort(-model.weights, axis=1)[:, :10]
    assert topic_checks.coherence(as_counts(dense), top).mean() == pytest.approx(
        judge.npmi(model.weights, sparse.csr_array(dense))
    )
    held = dense[:200]
    assert topic_checks.perplexity(model, as_counts(held)) == pytest.approx(
        judge.perplexity(model.weights, sparse.csr_array(held)), rel=1e-3
    )


@pytest.mark.filterwarnings("ignore")
def test_the_map_is_what_pyldavis_would_prepare(planted):
    import pyLDAvis
    from scipy.spatial.distance import jensenshannon, pdist, squareform

    *_, dense, model = planted
    mixtures, lengths, terms = (
        lda.infer(model, as_counts(dense), Progress()).astype(float),
        dense.sum(1),
        model.terms.to_pylist(),
    )
    ours = topic_map.prepare(terms, model.weights, lengths @ mixtures)
    points = np.column_stack([ours["mdsDat"]["x"], ours["mdsDat"]["y"]])
    theirs = pyLDAvis.prepare(
        model.weights,
        mixtures,
        lengths,
        terms,
        dense.sum(0),
        lambda_step=0.05,
        mds=lambda _: points,
        n_jobs=1,
        sort_topics=False,
    ).to_dict()

    def rows(data):
        table = data["tinfo"]
        return {
            (table["Category"][i], term): (table["Freq"][i], table["loglift"][i])
            for i, term in enumerate(table["Term"])
        }

    assert ours.keys() == theirs.keys() and rows(ours).keys() == rows(theirs).keys()
    assert np.allclose([rows(ours)[key] for key in rows(theirs)], list(rows(theirs).values()), atol=0.01)
    assert ours["mdsDat"]["Freq"] == pytest.approx(theirs["mdsDat"]["Freq"])
    three = model.weights[:3]  # Three points always fit in a plane, so their distances must come out exactly.
    assert squareform(pdist(topic_map.coordinates(three))) == pytest.approx(
        squareform(pdist(three, jensenshannon)) ** 2, abs=1e-4
    )


@pytest.mark.parametrize("n_topics", [1, 3])
def test_the_map_takes_one_topic_or_identical_ones(n_topics):
    data = topic_map.prepare(["a", "b"], np.full((n_topics, 2), 0.5), np.ones(n_topics))
    assert data["mdsDat"]["x"] == pytest.approx([0] * n_topics, abs=1e-6)


@pytest.mark.parametrize("settings", [{}, {"even_classes": True, "topics": 8}, {"shards": 3}])
def test_the_fashion_topic_ranks_first_for_the_fashion_class(sample, settings):
    view = sample.view(positive=FASHION, **settings)
    first = view.get("topic_profile").table("contrast")["topic"][0].as_py()
    assert set(topics.terms(view, 8, first)["term"].to_pylist()) <= {*THEMES[FASHION].split(), "sustainable"}


def test_four_shards_stay_close_to_one_on_real_pages(real):
    corpus = real("dmoz")
    one, four = (corpus.result("topic_quality", shards=n).summary["perplexity"] for n in (0, 4))
    assert four == pytest.approx(one, rel=0.03)
    one, four = (corpus.classifier(shards=n, positive="shopping", balance=True)["roc_auc"] for n in (0, 4))
    assert four == pytest.approx(one, abs=0.01)


def test_stop_words_are_left_out_by_default_and_by_request(sample):
    def terms(**settings):
        return set(TopicModel.load(sample.result("topics", topics=3, **settings).folder).terms.to_pylist())

    assert "dress" in terms() and not {"the", "with"} & terms()
    assert terms() - terms(topic_stop_word=["Dress"]) == {"dress"}
    assert len(terms(topic_terms=50)) == 50


def test_junk_is_flagged():
    assert topic_checks.flag("und der die das nicht ist haus mit von katze".split(), 0.3) == "stop words (de)"
    assert topic_checks.flag("home login cart menu contact shoes hats red blue new".split(), 0.3) == "boilerplate"
    assert topic_checks.flag(THEMES[FASHION].split()[:10], 0.3) == ""


def test_names_are_saved_and_outlive_the_cache(small_sample):
    view = small_sample.view(topics=4)
    corpus, before = Corpus(workspace=view.store.workspace, engine="local"), view.topic_list()["terms"][1].as_py()
    corpus.name_topic(2, "Mine", **view.settings.changed())
    corpus.clear_cache()
    assert view.topic_titles()[2] == "2 · Mine"
    (followed,) = [row for row in view.changed(beta=0.011).topic_list().to_pylist() if row["name"] == "Mine"]
    assert len(set(followed["terms"][:10]) & set(before[:10])) >= 6
    without = view.changed(topic_stop_word=before[:6])
    assert "Mine" not in without.topic_list()["name"].to_pylist() and without.topic_names_set_aside() == ["Mine"]
    corpus.name_topic(followed["topic"], " ", **view.settings.changed() | {"beta": 0.011})
    assert "Mine" not in view.topic_titles()[2]


def test_clusters_are_as_tight_as_scikit_learns(sample):
    from sklearn.cluster import KMeans

    mixtures = sample.result("topics").mixtures()
    result = sample.result("clusters")
    centres, (members,) = (
        np.array(result.table("clusters")["mixture"].to_pylist()),
        result.members_table.arrays("cluster"),
    )
    distances = ((mixtures[:, None] - centres) ** 2).sum(2)
    assert (distances.argmin(1) + 1 == members).all()
    assert distances.min(1).sum() < 1.1 * KMeans(8, n_init=5, random_state=0).fit(mixtures).inertia_


def test_a_sweep_finds_the_planted_number_of_themes(sample):
    result = sample.result("sweep", vary="topics", value=["3", "14", "60"])
    few, right, _ = result.table("sweep").to_pylist()
    assert result.summary["suggested"] == "14" and right["perplexity"] < few["perplexity"]


@pytest.mark.parametrize(
    "subset", [{"only_label": FASHION}, {"search": "dress silk"}, {"accepted": True, "positive": FASHION}]
)
def test_topics_fit_on_a_subset(sample, subset):
    members = sample.result("selection", **subset).table("members")["page"]
    fashion = {url.removeprefix("https://").rstrip("/") for url in sample.pages(label=FASHION)["url"].to_pylist()}
    assert pa.compute.is_in(members, pa.array(fashion)).to_numpy().mean() > 0.5
    assert sample.result("topics", topics=2, **subset).summary["tokens"] < sample.result("topics").summary["tokens"] / 4


def test_a_topic_whose_terms_avoid_each_other_is_flagged():
    terms = "guitar garden soccer budget rocket tennis butter violin island museum".split()
    assert (topic_checks.flag(terms, -0.1), topic_checks.flag(terms, 0.1)) == ("incoherent", "")


def test_clusters_and_typical_sites_carry_the_numbers_that_searches_take(sample):
    view = sample.view(topics=4, clusters=3, copies="keep")
    sizes = {number: view.count_pages(PageQuery(cluster=number)) for number in (1, 2, 3)}
    assert {row["cluster"]: row["pages"] for row in view.clusters().to_pylist()} == sizes
    for topic in (1, 4):
        site = view.typical_of_topic(topic)[1]["site"][0].as_py()
        assert view.main_topics(PageQuery(site=site))["topic"][0].as_py() == topic
