"""From seeds to the index lines of their pages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import xxhash

from crawlscope import urls
from crawlscope.errors import ServiceError
from crawlscope.progress import Progress
from crawlscope.sources.client import BlockedError
from crawlscope.sources.commoncrawl import surt
from crawlscope.sources.commoncrawl.index import Block, Index, Line, lines_in
from crawlscope.sources.commoncrawl.options import CrawlOptions

RETRY = "failed, can be retried"
NOT_IN_CRAWL = "not in the crawl"
MAX_REDIRECTS = 5
FAILURES_IN_A_ROW = 3


@dataclass
class Target:
    """A seed, or with `group` None a page that is already stored, and what the index has for it."""

    url: str
    labels: list[str]
    group: str | None
    keys: list[str] = field(default_factory=list)  # Its own key, then those it was redirected to.
    own: list[Line] = field(default_factory=list)  # Every line of its latest key.
    pages: list[Line] = field(default_factory=list)
    reason: str = RETRY  # Why it has no pages. Until the look-up ends, nothing is known.
    has_lines: bool = False
    unread: int = 0  # Blocks that it still needs.


class Lookup:
    def __init__(self, index: Index, options: CrawlOptions, stored: set[str], progress: Progress) -> None:
        self._index, self._options, self._stored, self._progress = index, options, stored, progress

    def _rank(self, target: Target, line: Line) -> tuple[bool, bool, int]:
        """The seed's own page, then those already stored, then a seeded random spread."""
        draw = xxhash.xxh3_64_intdigest(line.key.encode(), self._options.seed)
        return line.key != target.keys[-1], line.key not in self._stored, draw

    def _take(self, target: Target, lines: list[Line]) -> None:
        """Keep the best pages in each language, since the language is chosen only when all seeds are in."""
        target.has_lines |= bool(lines)
        target.own += [line for line in lines if line.key == target.keys[-1]]
        candidates = sorted(target.pages + [line for line in lines if line.is_page], key=lambda line: line.timestamp)
        latest = sorted({line.key: line for line in candidates}.values(), key=lambda line: self._rank(target, line))
        taken: Counter[str] = Counter()
        target.pages = []
        for line in latest:
            taken[line.language] += 1
            target.pages += [line] * (taken[line.language] <= self._options.pages_per_seed)

    def _read(self, targets: Sequence[Target]) -> None:
        wanted: dict[Block, list[tuple[Target, surt.KeyRange]]] = defaultdict(list)
        for target in targets:
            target.own = []
            for keys in surt.ranges(target.keys[-1], "page" if target.group is None else self._options.scope):
                for block in self._index.cluster.blocks(keys, self._options.pages_per_seed):
                    wanted[block].append((target, keys))
                    target.unread += 1
        failures = 0
        for done, block in enumerate(sorted(wanted)):
            if done % 20 == 0:
                self._progress.say(f"Looking up: index block {done + 1:,} of {len(wanted):,}", done / len(wanted))
            try:
                lines, failures = self._index.read(block), 0
            except ServiceError as error:
                failures += 1
                if failures >= FAILURES_IN_A_ROW or isinstance(error, BlockedError):
                    raise
                continue
            for target, keys in wanted[block]:
                self._take(target, lines_in(lines, keys))
                target.unread -= 1

    def _follow(self, target: Target) -> bool:
        """Move a seed that has no pages on to where it redirects. Otherwise, say why it has none."""
        moves = [line for line in target.own if line.status.startswith("3") and line.status != "304"]
        onward = [surt.surt(urls.resolve(line.url, line.redirect) or "") for line in moves if line.redirect]
        fresh = [key for key in onward if key and key not in target.keys]
        if fresh and surt.is_home(fresh[-1]) and not surt.is_home(target.keys[0]):
            target.reason = "redirects to a home page that is not its own"
        elif fresh and len(target.keys) <= MAX_REDIRECTS:
            target.keys.append(fresh[-1])
            return True
        elif moves or len(target.keys) > 1:
            target.reason = "redirects to no page in the crawl"
        else:
            target.reason = "no HTML page with status 200" if target.has_lines else NOT_IN_CRAWL
        return False

    def run(self, targets: Sequence[Target]) -> str:
        """Fill in each target's pages, or its reason. Returns the language that was kept, if one was."""
        for target in targets:
            target.keys = [key] if (key := surt.surt(target.url)) else []
            target.reason = RETRY if key else "not a web address"
        waiting = [target for target in targets if target.keys]
        while waiting:
            self._read(waiting)
            waiting = [
                one for one in waiting if one.group is not None and not (one.pages or one.unread) and self._follow(one)
            ]
        language = self._language(targets)
        for target in targets:
            kept = [
                line for line in target.pages if target.group is None or not language or line.language in ("", language)
            ]
            if target.unread:
                kept = []
            elif target.pages:
                target.reason = "" if kept else "in another language"
            target.pages = kept[: self._options.pages_per_seed]
        return language

    def _language(self, targets: Sequence[Target]) -> str:
        if self._options.page_language != "auto":
            return self._options.page_language.removeprefix("any")
        votes = Counter(one.pages[0].language for one in targets if one.group == "positive" and one.pages)
        return max(sorted(set(votes) - {""}), key=votes.__getitem__, default="")
