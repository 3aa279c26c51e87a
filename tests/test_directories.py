import hashlib
import io
import tarfile
from collections import Counter

import pandas as pd
import pytest

from crawlscope.errors import InputError, ServiceError
from crawlscope.sources import wikispeedia
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.sources.seeds import draw


def test_real_directories(corpus, data):
    rdf = corpus.directory(data / "directory/content_sample.rdf.u8")
    assert rdf.listings == (data / "directory/content_sample.rdf.u8").read_text().count("<ExternalPage")
    assert rdf.table("listings").to_pylist()[0] == {
        "url": "http://www.awn.com/",
        "page": "awn.com",
        "label": "Arts/Animation",
    }
    assert rdf.categories("arts")["category"].to_pylist() == ["Arts/Animation"]
    scrape = data / "directory/dmoz_health_animal_scrape.csv"
    assert (
        corpus.directory(scrape).table("listings")["url"].to_pylist()
        == pd.read_csv(scrape)["WebsiteURL"].str.strip().str.partition("#")[0].tolist()
    )
    with pytest.raises(InputError, match="lists no web addresses"):
        corpus.directory(data / "directory/structure_sample.rdf.u8")


def tar_of(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return out.getvalue()


def test_curlie_is_downloaded_joined_and_credited(corpus, service):
    service.files["/dump"] = tar_of(
        {
            "curlie-rdf/rdf-Top-c.tsv": 'http://a.example/\tA "title\tText\t7\nmailto:x\tB\tText\t7\nbroken\n',
            "curlie-rdf/rdf-Top-s.tsv": "7\tScience/Space\t2\t<b>Text</b>\t\t\n",
            "curlie-rdf/LICENSE.txt": "CC BY 3.0",
        }
    )
    found = corpus.directory("curlie", f"{service.url}/dump")
    assert found.table("listings")["label"].to_pylist() == ["Science/Space"]
    assert found.skipped == {"a damaged row": 1, "not a web address": 1}
    assert "Curlie.org" in found.attribution and (found.folder / "LICENSE").read_text() == "CC BY 3.0"


@pytest.mark.parametrize(
    "text",
    [
        "1,http://a.example/,Arts\n",
        '"http://a.example/","Top/Arts"\n',
        "Arts,A title,http://a.example/\n",
        "My list\n\nURL;Category\r\nhttp://a.example/;Arts",
    ],
)
def test_derived_directories(corpus, tmp_path, text):
    (tmp_path / "d.csv").write_text(text)
    assert corpus.directory(tmp_path / "d.csv").table("listings").to_pylist() == [
        {"url": "http://a.example/", "page": "a.example", "label": "Arts"}
    ]


def test_negatives_are_seeded_stratified_and_clean(corpus, tmp_path):
    sizes = {
        "Shopping/Clothing": 30,
        "Shopping/Toys": 40,
        "Arts": 400,
        "Adult": 50,
        "World/Deutsch": 50,
        "Regional": 50,
    }
    rows = [
        f"http://{label.replace('/', '')}{n}.example/,{label}" for label, size in sizes.items() for n in range(size)
    ]
    (tmp_path / "d.csv").write_text("\n".join([*rows, "http://blog.shoppingclothing1.example/,Games"]))
    directory = corpus.directory(tmp_path / "d.csv")

    def drawn(**options):
        return draw(directory, CrawlOptions(positive="shopping/clothing", seeds_per_class=20, **options))

    assert Counter(row["labels"][0] for row in drawn().seeds.to_pylist()) == {
        "Shopping/Clothing": 20,
        "Shopping/Toys": 10,
        "Arts": 10,
    }
    assert drawn().seeds == drawn().seeds != drawn(seed=1).seeds
    assert sum(drawn().left_out.values()) + 40 == len(rows) + 1
    assert {row["labels"][0] for row in drawn(negative="World").seeds.to_pylist()} == {
        "Shopping/Clothing",
        "World/Deutsch",
    }


def test_the_most_specific_listing_labels_a_page(corpus, add, tmp_path):
    add(url=["h.example/", "h.example/~ann/x", "h.example/~anna", "other.example"], text=list("abcd"))
    (tmp_path / "d.csv").write_text("http://www.h.example/,Hosts\nhttp://h.example/~ann/index.html,People\n")
    assert corpus.label_from(corpus.directory(tmp_path / "d.csv")) == 3
    assert corpus.pages()["labels"].to_pylist() == [["Hosts"], ["People"], ["Hosts"], []]


def test_wikispeedia_is_checked_and_its_banner_cut(corpus, service, monkeypatch):
    text = (
        "   #copyright\n\nCafé\n\n2007 Schools Wikipedia Selection. Related subjects: Food and\nagriculture\n\n  "
        ' A place.\n   Retrieved from "x"\n GFDL'
    )
    graph = {"g/categories.tsv": "# c\n\nCaf%C3%A9\tsubject.Everyday_life.Drink\n", "g/links.tsv": "Caf%C3%A9\tTea\n"}
    archives = dict(zip(wikispeedia.SHA256, (tar_of(graph), tar_of({"p/Caf%C3%A9.txt": text})), strict=True))
    service.files |= {f"/{name}": content for name, content in archives.items()}
    for _ in archives:
        with pytest.raises(ServiceError, match="checksum"):
            corpus.add_wikispeedia(service.url)
    monkeypatch.setattr(
        wikispeedia, "SHA256", {name: hashlib.sha256(content).hexdigest() for name, content in archives.items()}
    )
    assert corpus.add_wikispeedia(service.url).links == 1
    (page,) = corpus.pages().to_pylist()
    assert (page["title"], page["labels"], page["text"].split()) == (
        "Café",
        ["Everyday_life/Drink"],
        ["Café", "A", "place."],
    )
