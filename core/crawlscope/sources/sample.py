"""A generated web, made offline from a seed. Its planted truth serves the tests and says nothing of real quality."""

import csv
import io
import itertools
import random
from dataclasses import dataclass
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

NOTE = "Generated sample: these pages, sites and labels are made up."
DATES = ("2025-03-01", "2025-09-01")
THEMES = {
    "Shopping/Fashion": """dress fashion style jacket denim cotton silk skirt collection designer boutique runway
        leather boots knitwear tailored fabric wardrobe outfit sleeve blouse vintage linen couture handbag scarf""",
    "Shopping/Electronics": """laptop battery screen camera wireless charger headphones tablet warranty speaker gadget
        display cable bluetooth smartphone keyboard monitor pixel adapter lens console portable refurbished""",
    "Home/Cooking": """recipe oven butter garlic flour bake sauce simmer onion pasta roast dough pepper salad soup
        kitchen chicken herbs dessert skillet lemon spices dinner""",
    "Home/Gardening": """garden soil seeds compost roses prune bloom shrubs watering perennial bulbs greenhouse mulch
        tomato lawn weeds harvest orchard seedlings shade border foliage frost""",
    "Sports/Football": """match goal league striker coach season stadium penalty midfielder transfer keeper fixture
        supporters referee tackle squad trophy derby defender kickoff champions corner captain""",
    "Recreation/Travel": """flight hotel beach island itinerary passport hiking resort luggage airport ferry coast
        village backpack visa cruise hostel sightseeing mountains journey booking lagoon railway""",
    "Health/Medicine": """patient clinic symptoms treatment doctor therapy diagnosis vaccine surgery nurse dosage
        infection chronic hospital blood recovery prescription allergy cardiac screening pain immune trial""",
    "Business/Finance": """investment shares market interest mortgage pension bank dividend inflation bonds portfolio
        loan credit savings earnings tax equity currency budget insurance audit broker revenue""",
    "Computers/Programming": """code python compiler function database server library debugging syntax algorithm
        developer variable framework repository thread query deploy testing kernel array parser cache software""",
    "Arts/Music": """album guitar concert band melody singer chorus piano drums lyrics orchestra vinyl festival rhythm
        jazz studio violin tour acoustic symphony bass record ballad""",
    "Science/Astronomy": """telescope galaxy orbit planet nebula comet eclipse stars lunar asteroid gravity cosmic
        observatory solar spacecraft meteor spectrum supernova constellation universe satellite rover crater""",
    "News/Politics": """election minister parliament embassy wikileaks cables assange diplomat senate ballot treaty
        campaign government policy voters coalition ambassador reform sanctions leak debate cabinet summit""",
}
FASHION = "Shopping/Fashion"
RISING_TERM = "sustainable"
_COMMON = """new good people time year world best great find make work help week local story guide review free today
    popular latest simple special small price offer order quality family friends question answer idea group event"""
_FUNCTION_WORDS = "the and of to a in for with is on that this our your are from we you it at"
_PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title></head><body>
<header><nav><a href="/">Home</a> <a href="/blog/1">Journal</a> <a href="/guides/2">Guides</a>
<a href="#main">Skip navigation</a></nav></header>
<main id="main"><h1>{title}</h1>{paragraphs}</main>
<div class="cookie-banner">We use cookies. Accept cookies to continue.</div>
<footer>Copyright {host}. Generated page. Newsletter signup. <a href="https://social.example/">Follow</a></footer>
</body></html>"""


@dataclass(frozen=True)
class _Site:
    host: str
    theme: str
    second_theme: str
    focus: float  # The share of its theme words that come from its own theme.


class _Web:
    def __init__(self, seed: int, n_sites: int) -> None:
        self.random = random.Random(seed)
        self.words = {theme: words.split() for theme, words in THEMES.items()}
        self.words |= {"common": _COMMON.split(), "function": _FUNCTION_WORDS.split()}
        self.weights = {
            k: list(itertools.accumulate(1 / (i + 3) for i in range(len(v)))) for k, v in self.words.items()
        }
        self.sites = []
        for number, theme in zip(range(n_sites), itertools.cycle(THEMES)):
            host = f"{self.random.choice(self.words[theme])}-{number}.example"
            self.sites.append(_Site(host, theme, self.random.choice(list(THEMES)), self.random.uniform(0.35, 0.95)))
        self.by_theme = {theme: [site for site in self.sites if site.theme == theme] for theme in THEMES}

    def draw(self, source: str, count: int) -> list[str]:
        return self.random.choices(self.words[source], cum_weights=self.weights[source], k=count)

    def link(self, site: _Site) -> str:
        pool = self.by_theme[site.theme] if self.random.random() < 0.75 else self.sites
        target = pool[int(len(pool) * self.random.random() ** 2.5)]
        url = _url(target, self.random.choice((0, 0, 0, 1, 2, 3)))
        return f'<a href="{url}">{" ".join(self.draw(target.theme, 2))}</a>'

    def page(self, site: _Site, later: bool) -> bytes:
        paragraphs = []
        for _ in range(self.random.randint(2, 5)):
            theme = site.theme if self.random.random() < site.focus else site.second_theme
            words = self.draw(theme, 16) + self.draw(self.random.choice(list(THEMES)), 2)
            words += self.draw("common", 8) + self.draw("function", 18)
            if later and theme == FASHION:
                words.append(RISING_TERM)
            self.random.shuffle(words)
            paragraphs.append(f"<p>{' '.join(words).capitalize()}. {self.link(site)}</p>")
        title = " ".join(self.draw(theme, 2) + self.draw("common", 1)).title()
        return _PAGE.format(title=title, paragraphs="\n".join(paragraphs), host=site.host).encode()


def _url(site: _Site, number: int) -> str:
    return f"https://{site.host}/" + (f"{'blog' if number % 2 else 'guides'}/{number}" if number else "")


def write_response(writer: WARCWriter, url: str, date: str, body: bytes, status: str = "200 OK", **more: str) -> None:
    headers = StatusAndHeaders(status, [("Content-Type", "text/html; charset=utf-8"), *more.items()], "HTTP/1.1")
    writer.write_record(
        writer.create_warc_record(
            url,
            "response",
            io.BytesIO(body),
            len(body),
            http_headers=headers,
            warc_headers_dict={"WARC-Date": f"{date}T12:00:00Z", "WARC-Record-ID": f"<urn:generated:{date}:{url}>"},
        )
    )


def write_sample(folder: Path, seed: int = 1, n_sites: int = 300) -> list[Path]:
    """Write two crawls of about ten pages a site, and a table of labels.

    By the second crawl a fifth of the pages have changed, a few are gone, and some sites have a new page.
    """
    web = _Web(seed, n_sites)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [*(folder / f"generated-crawl-{date}.warc" for date in DATES), folder / "generated-directory.csv"]
    with paths[0].open("wb") as first, paths[1].open("wb") as second, paths[2].open("w", newline="") as table:
        early, late, directory = WARCWriter(first, gzip=False), WARCWriter(second, gzip=False), csv.writer(table)
        directory.writerow(["url", "category"])
        for site in web.sites:
            n_pages = web.random.randint(6, 13)
            for number in range(n_pages):
                url, body, fate = _url(site, number), web.page(site, later=False), web.random.random()
                directory.writerow([url, site.theme])
                write_response(early, url, DATES[0], body)
                if fate < 0.03:
                    write_response(late, url, DATES[1], b"Not found", "404 Not Found")
                else:
                    write_response(late, url, DATES[1], web.page(site, later=True) if fate < 0.23 else body)
            if web.random.random() < 0.6:
                directory.writerow([_url(site, n_pages), site.theme])
                write_response(late, _url(site, n_pages), DATES[1], web.page(site, later=True))
    return paths
