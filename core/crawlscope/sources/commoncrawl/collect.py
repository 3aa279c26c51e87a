"""A whole crawl, from drawn seeds to stored pages, with an account of every seed."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa

from crawlscope import tables, urls
from crawlscope.errors import ServiceError
from crawlscope.progress import Progress
from crawlscope.sources.client import CARRY_ON, Client
from crawlscope.sources.commoncrawl import surt
from crawlscope.sources.commoncrawl.failures import Failures
from crawlscope.sources.commoncrawl.fetch import NOTE, Fetcher
from crawlscope.sources.commoncrawl.index import Index, Line, choose_crawl
from crawlscope.sources.commoncrawl.lookup import RETRY, Lookup, Target
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.sources.commoncrawl.records import Records
from crawlscope.sources.seeds import Drawn
from crawlscope.sources.warc import TRUNCATED
from crawlscope.store.workspace import Store
from crawlscope.tables import Row

STAGES = ("listed", "sampled", "found", "fetched", "usable")
_RECORD_MEGABYTES, _BLOCK_MEGABYTES, _CLUSTER_MEGABYTES, _LEAST_REQUEST_SECONDS = 0.033, 0.22, 100, 0.05


@dataclass(frozen=True)
class Estimate:
    """Upper bounds, known before any request: every seed is found and needs a block of its own."""

    seeds: int
    pages: int
    megabytes: float
    seconds: float

    @classmethod
    def of(cls, n_seeds: int, options: CrawlOptions) -> "Estimate":
        pages = n_seeds * (1 if options.scope == "page" else options.pages_per_seed)
        megabytes = _CLUSTER_MEGABYTES + n_seeds * _BLOCK_MEGABYTES + pages * _RECORD_MEGABYTES
        return cls(n_seeds, pages, megabytes, (n_seeds + pages) * max(options.pause, _LEAST_REQUEST_SECONDS))

    def __str__(self) -> str:
        minutes = max(1, round(self.seconds / 60))
        return f"{self.seeds:,} seeds: up to {self.pages:,} pages, {self.megabytes:,.0f} MB and about {minutes:,} min."


@dataclass
class Account:
    """`funnel` counts the seeds that reached each stage. `stopped` says why the crawl is not finished, if it is not."""

    crawl: str
    language: str = ""
    attribution: str = ""
    funnel: dict[str, int] = field(default_factory=dict)
    losses: list[dict[str, str | int]] = field(default_factory=list)
    stopped: str = ""
    requests: int = 0
    downloaded: int = 0
    unchanged: int = 0
    gone: int = 0
    imports: list[int] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)


def seeds_file(store: Store) -> Path:
    return store.folder / "crawls" / "seeds.parquet"


def last_account(store: Store) -> Account | None:
    path = store.folder / "crawls" / "account.json"
    return Account(**tables.read_json(path)) if path.exists() else None


def _stored(store: Store, crawl: str, seeds: list[Target]) -> list[Target]:
    """The pages to look up again: those from other crawls, and any others on the seeds' sites."""
    sites, found = {urls.site_of(urls.page_key(seed.url) or "") for seed in seeds}, dict[str, str]()
    for one in store.snapshot().imports:
        if not one.note.startswith(f"{NOTE} {crawl}"):
            rows = tables.select("select page, url from {c} where content is not null", c=one.capture_files)
            pairs = zip(*rows.to_pydict().values(), strict=True)
            found |= {page: url for page, url in pairs if one.note.startswith(NOTE) or urls.site_of(page) in sites}
    return [Target(url, [], None) for _, url in sorted(found.items())]


def _in_turn(targets: list[Target]) -> Iterator[tuple[Target, Line]]:
    """Stored pages first; then every seed's first page, class by class in turn, before any seed's second."""
    groups: dict[str, list[Target]] = defaultdict(list)
    for target in targets:
        if target.group is not None:
            if target.pages:
                groups[target.group].append(target)
        elif not target.unread and target.reason != TRUNCATED:
            ended = [line for line in target.own if line.status in ("404", "410")]
            yield from ((target, line) for line in target.pages or ended[-1:])
    seeds = [seed for row in itertools.zip_longest(*groups.values()) for seed in row if seed]
    for place in range(max((len(seed.pages) for seed in seeds), default=0)):
        yield from ((seed, seed.pages[place]) for seed in seeds if place < len(seed.pages))


def _fetch(
    fetcher: Fetcher, targets: list[Target], language: str, outcomes: dict[int, list[str]], progress: Progress
) -> int:
    """Returns how many records failed. Pages that are already stored are kept up in any language."""
    turns, failures, n_failed = list(_in_turn(targets)), Failures(progress), 0
    for done, (target, line) in enumerate(turns):
        if done % 10 == 0:
            progress.say(f"Fetching page {done + 1:,} of {len(turns):,}", done / len(turns))
        outcome = failures.attempt(fetcher.get, line, target.labels, "" if target.group is None else language)
        if outcome is None:
            n_failed += 1
        else:
            outcomes[id(target)].append(outcome)
    return n_failed


def collect(
    store: Store, drawn: Drawn, options: CrawlOptions, progress: Progress, language_of: Callable[[Row], str]
) -> Account:
    """Whatever ends it, the pages so far are imported and the account is saved."""
    progress.say(str(Estimate.of(len(drawn.seeds), options)))
    seeds = [Target(row["url"], row["labels"], row["class"]) for row in drawn.seeds.to_pylist()]
    outcomes: dict[int, list[str]] = defaultdict(list)
    with Client(progress, options.pause, options.contact) as client, store.locked("crawl"):
        crawl = choose_crawl(client, store.workspace, options.index_url, options.crawl)
        account = Account(crawl, attribution=drawn.attribution, stopped=f"The crawl was stopped. {CARRY_ON}")
        records = Records(client, store.folder / "crawls" / crawl, options.data_url, language_of)
        fetcher, stored = Fetcher(store, records, crawl, drawn.attribution), _stored(store, crawl, seeds)
        try:
            index = Index(client, store.workspace, options.data_url, crawl)
            keys = {surt.surt(one.url) or "" for one in stored}
            account.language = Lookup(index, records, options, keys, progress, fetcher.skips).run(stored + seeds)
            n_failed = _fetch(fetcher, stored + seeds, account.language, outcomes, progress)
            n_failed += sum(one.unread > 0 for one in stored + seeds)
            account.stopped = f"{n_failed:,} look-ups or records failed. {CARRY_ON}" if n_failed else ""
        except ServiceError as error:
            account.stopped = f"{error} {CARRY_ON}"
        finally:
            fetcher.flush()
            account.requests, account.downloaded = client.requests, records.pages_downloaded
            account.imports, account.skipped = fetcher.imports, dict(fetcher.skips.counts)
            account.unchanged, account.gone = fetcher.unchanged, fetcher.gone
            _save(store, account, drawn, seeds, outcomes)
    return account


def _save(store: Store, account: Account, drawn: Drawn, seeds: list[Target], outcomes: dict[int, list[str]]) -> None:
    rows = []
    for seed in seeds:
        got = outcomes.get(id(seed), [])
        stage = "usable" if "" in got else "fetched" if got else "sampled" if seed.reason else "found"
        reason = "" if stage == "usable" else seed.reason or (got[0] if len(got) == len(seed.pages) else RETRY)
        rows.append(
            {
                "url": seed.url,
                "labels": seed.labels,
                "class": seed.group,
                "reached": stage,
                "reason": reason,
                "pages": got.count(""),
            }
        )
    tables.write(pa.Table.from_pylist(rows), seeds_file(store))
    ends = Counter({("listed", reason): n for reason, n in drawn.left_out.items()})
    ends.update((str(row["reached"]), str(row["reason"])) for row in rows)
    account.funnel = {
        stage: sum(n for (end, _), n in ends.items() if end in STAGES[i:]) for i, stage in enumerate(STAGES)
    }
    account.losses = [
        {"after": stage, "reason": reason, "seeds": n}
        for stage in STAGES
        for (end, reason), n in ends.most_common()
        if end == stage and reason and n
    ]
    tables.write_json(asdict(account), store.folder / "crawls" / "account.json")
