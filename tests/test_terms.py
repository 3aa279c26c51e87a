import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.stats import chi2_contingency

from crawlscope.api import Corpus
from crawlscope.errors import InputError, MissingDataError


def random_pages(n_pages=400):
    random = np.random.default_rng(1)
    labels = random.choice(["a/x", "a/y", "b"], n_pages).tolist()
    texts = [
        " ".join(f"term{n}" for n in random.zipf(1.3, 30) + len(label) + (label == "a/y") if n < 90) for label in labels
    ]
    return {"url": [f"http://site{n % 80}.example/{n}" for n in range(n_pages)], "label": labels, "text": texts}


@pytest.mark.parametrize("shards", [1, 3, 5])
def test_the_vocabulary_counts_sites_pages_and_uses(corpus, add, shards):
    pages = random_pages()
    add(**pages)
    expected = {}
    for url, text in zip(pages["url"], pages["text"], strict=True):
        for term in set(text.split()):
            sites, n_pages, count = expected.get(term, (set(), 0, 0))
            expected[term] = sites | {url.split("/")[2]}, n_pages + 1, count + text.split().count(term)
    found = corpus.terms(copies="keep", min_sites=20, shards=shards).to_pylist()
    assert {row["term"]: (row["sites"], row["pages"], row["count"]) for row in found} == {
        term: (len(sites), *rest) for term, (sites, *rest) in expected.items() if len(sites) >= 20
    }


@pytest.mark.parametrize(
    ("positive", "class_of"),
    [("A", {"a/x": "A", "a/y": "A", "b": "the rest"}), ((), {"a/x": "a", "a/y": "a", "b": "b"})],
)
def test_chi_square_matches_scipy(corpus, add, positive, class_of):
    pages = random_pages()
    add(**pages)
    classes = np.array([class_of[label] for label in pages["label"]])
    names = np.unique(classes)
    for row in corpus.features(positive=positive, copies="keep").to_pylist():
        has = np.array([row["term"] in text.split() for text in pages["text"]])
        table = np.array([[(side & (classes == name)).sum() for name in names] for side in (has, ~has)])
        reference = chi2_contingency(table, correction=False)
        assert (row["chi2"], row["p_value"]) == pytest.approx((reference.statistic, reference.pvalue))
        assert row["signals"] == names[(table[0] / table.sum(0)).argmax()]


def test_chi_square_over_many_classes_matches_scipy():
    from crawlscope.models.features import chi_square

    present, sizes = np.array([[5, 1, 9], [0, 3, 3], [10, 20, 30]]), np.array([10, 20, 30])
    expected = [chi2_contingency([row, sizes - row], correction=False).statistic for row in present[:2]]
    assert chi_square(present, sizes)[0] == pytest.approx([*expected, 0])


def test_copies_count_once_and_carry_all_their_labels(corpus, add):
    story = " ".join(f"word{n}" for n in range(200))
    add(
        url=["a.example", "b.example", "c.example", "d.example"],
        text=[story, story, story + " extra", "other text"],
        label=["x", "y", "y", "y"],
    )
    examples = {
        copies: corpus.result("selection", copies=copies).summary["examples"] for copies in ("near", "exact", "keep")
    }
    assert examples == {"near": 2, "exact": 3, "keep": 4}
    assert corpus.result("classes", positive="x").summary["label_counts"] == {"the rest": 1, "x": 1}
    assert len(corpus.pages()) == 4


def test_a_template_is_no_top_term_for_news(real):
    def top(copies):
        return set(real("dmoz").features(positive="news", copies=copies)["term"].to_pylist()[:30])

    assert "gannett" in top("keep") - top("near")


def test_stop_words_follow_each_pages_language(corpus, add):
    german = "Die Katze und der Hund spielen nicht gern im Garten, weil es dort heute regnet. Nummer{}"
    english = "The cat and the dog will not play in the garden because it is raining there today. Number{}"
    add(text=[one.format(n) for n in range(6) for one in (german, english)])
    terms = set(corpus.terms(stop_words=True, copies="keep")["term"].to_pylist())
    assert {"katze", "garden"} <= terms and not {"und", "the"} & terms
    assert "garden" not in corpus.terms(language="de", copies="keep")["term"].to_pylist()


def test_a_few_strays_do_not_empty_one_sites_vocabulary(real, data, tmp_path):
    strays = tmp_path / "strays.csv"
    strays.write_text("url,text\n" + "".join(f"stray{n}.example,a page about thing{n}\n" for n in range(100)))
    both = Corpus(workspace=tmp_path, engine="local")
    both.add(data / "wikispeedia.parquet", strays)
    alone = set(real("wikispeedia.parquet").terms()["term"].to_pylist())
    assert len(alone & set(both.terms()["term"].to_pylist())) >= 0.9 * len(alone) > 10_000


def test_the_sample_is_stratified_and_stable(corpus, add):
    pages = random_pages(600)

    def chosen():
        return set(corpus.result("selection", sample=0.2, copies="keep").table("members")["page"].to_pylist())

    add(**{name: values[:500] for name, values in pages.items()})
    before = chosen()
    for label in set(pages["label"]):
        own = {
            url.removeprefix("http://")
            for url, one in zip(pages["url"][:500], pages["label"], strict=False)
            if one == label
        }
        assert len(own & before) == np.ceil(0.2 * len(own))
    add(**{name: values[500:] for name, values in pages.items()})
    assert len(before & chosen()) >= 0.9 * len(before)


def test_what_is_missing_is_named(corpus, add):
    with pytest.raises(MissingDataError, match="is empty"):
        corpus.terms()
    add(url=["a.example"], text=["some words"])
    with pytest.raises(MissingDataError, match="no labels"):
        corpus.features()
    with pytest.raises(MissingDataError, match="no links"):
        corpus.links()
    with pytest.raises(MissingDataError, match="Lower the minimum sites"):
        corpus.topics()
    with pytest.raises(InputError, match="trees must be a whole number from 1 to 5,000; got 0"):
        corpus.classifier(trees=0)


def test_results_are_parquet_and_json_only(sample):
    sample.run(positive="Shopping/Fashion")
    files = [path for path in sample.store.folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".parquet", ".json"}
    assert all(pq.read_metadata(path).num_columns for path in files if path.suffix == ".parquet")


def test_pages_too_short_to_tell_take_the_stop_words_of_the_usual_language(corpus, add):
    german = "Die Katze sitzt auf dem Dach und schaut in den Garten, weil dort die Vögel singen und spielen. "
    add(url=[f"s{n}.example" for n in range(4)], text=[german * 3, "aber xq", "aber zk", "aber vw"])
    assert "aber" in corpus.terms(min_sites=1)["term"].to_pylist()
    assert "aber" not in corpus.terms(min_sites=1, stop_words=True)["term"].to_pylist()
