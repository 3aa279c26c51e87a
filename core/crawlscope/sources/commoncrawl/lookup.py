"""From seeds to the index lines of their pages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import xxhash

from crawlscope.progress import Progress
from crawlscope.sources.commoncrawl import surt
from crawlscope.sources.commoncrawl.failures import Failures
from crawlscope.sources.commoncrawl.index import Block, Index, Line
from crawlscope.sources.commoncrawl.options import CrawlOptions
from crawlscope.sources.commoncrawl.records import Records
from crawlscope.sources.warc import TRUNCATED
from crawlscope.store.skips import Skips

RETRY = "failed, can be retried"
NOT_IN_CRAWL = "not in the crawl"
OTHER_LANGUAGE = "in another language"
MAX_REDIRECTS = 5
VOTERS = 50  # Positive pages that are read to find their main language, where the index names none.


@dataclass
class Target:
    """A seed, or with `group` None a page that is already stored, and what the index has for it."""

    url: str
    labels: list[str]
    group: str | None
    keys: list[str] = field(default_factory=list)  # Its own key, then those it was redirected to.
    own: list[Line] = field(default_factory=list)  # Every line of its latest key's page.
    pages: list[Line] = field(default_factory=list)
    reason: str = RETRY  # Why it has no pages. Until the look-up ends, nothing is known.
    has_lines: bool = False
    unread: int = 0  # Blocks and redirect records that it still needs.

    def is_own(self, line: Line) -> bool:
        return surt.plain(line.key) == surt.plain(self.keys[-1])


def _one_for_each_page(target: Target, lines: list[Line]) -> list[Line]:
    """The best capture of each page: a whole one, then the spelling closest to the seed's, then the latest."""
    closeness = {key: rank for rank, key in enumerate(reversed(surt.spellings(target.keys[-1])), 1)}
    best: dict[str, Line] = {}
    for line in sorted(lines, key=lambda line: (not line.is_truncated, closeness.get(line.key, 0), line.timestamp)):
        best[target.keys[-1] if target.is_own(line) else line.key] = line
    return list(best.values())


class Lookup:
    """`skips` counts the pages that would have been taken, had they been whole."""

    def __init__(
        self, index: Index, records: Records, options: CrawlOptions, stored: set[str], progress: Progress, skips: Skips
    ) -> None:
        self._index, self._records, self._options, self._stored = index, records, options, stored
        self._progress, self._skips, self._failures = progress, skips, Failures(progress)

    def _rank(self, target: Target, line: Line) -> tuple[bool, bool, int]:
        """The seed's own page, then those already stored, then a seeded random spread."""
        draw = xxhash.xxh3_64_intdigest(line.key.encode(), self._options.seed)
        return not target.is_own(line), line.key not in self._stored, draw

    def _take(self, target: Target, lines: list[Line]) -> None:
        """Keep the best pages in each language, since the language is chosen only when all seeds are in."""
        target.has_lines |= bool(lines)
        target.own += [line for line in lines if target.is_own(line)]
        taken: Counter[tuple[str, bool]] = Counter()
        candidates = _one_for_each_page(target, target.pages + [line for line in lines if line.is_page])
        target.pages = []
        for line in sorted(candidates, key=lambda line: self._rank(target, line)):
            taken[line.language, line.is_truncated] += 1
            if taken[line.language, line.is_truncated] <= self._options.pages_per_seed:
                target.pages.append(line)

    def _read(self, targets: Sequence[Target]) -> None:
        wanted: dict[Block, list[tuple[Target, surt.KeyRange]]] = defaultdict(list)
        for target in targets:
            target.own = []
            key = target.keys[-1]
            for keys in [surt.exact(key)] if target.group is None else surt.ranges(key, self._options.scope):
                for block in self._index.cluster.blocks(keys, self._options.pages_per_seed):
                    wanted[block].append((target, keys))
                    target.unread += 1
        for done, block in enumerate(sorted(wanted)):
            if done % 20 == 0:
                self._progress.say(f"Looking up: index block {done + 1:,} of {len(wanted):,}", done / len(wanted))
            found = self._failures.attempt(self._index.read, block, [keys for _, keys in wanted[block]])
            if found is None:
                continue
            for (target, _), lines in zip(wanted[block], found, strict=True):
                self._take(target, lines)
                target.unread -= 1

    def _onward(self, target: Target, moves: list[Line]) -> str | None:
        """The new key that the latest of the redirects leads to. "" if none does, and None if a record failed."""
        in_order = sorted(moves, key=lambda line: (line.key == target.keys[-1], line.timestamp))
        spellings_read = set()
        for line in reversed(in_order):
            if not line.redirect:  # This costs a request, so each spelling's latest record stands for the others.
                if line.url in spellings_read:
                    continue
                spellings_read.add(line.url)
            address = self._failures.attempt(self._records.redirect, line)
            if address is None:
                return None
            if (key := surt.surt(address)) and key not in target.keys:
                return key
        return ""

    def _follow(self, target: Target) -> bool:
        """Move a seed that has no pages on to where it redirects. Otherwise, say why it has none."""
        moves = [line for line in target.own if line.status.startswith("3") and line.status != "304"]
        onward = self._onward(target, moves)
        if onward is None:
            target.unread += 1
        elif onward and surt.is_home(onward) and not surt.is_home(target.keys[0]):
            target.reason = "redirects to a home page that is not its own"
        elif onward and len(target.keys) <= MAX_REDIRECTS:
            target.keys.append(onward)
            return True
        elif moves or len(target.keys) > 1:
            target.reason = "redirects to no page in the crawl"
        else:
            target.reason = "no HTML page with status 200" if target.has_lines else NOT_IN_CRAWL
        return False

    def _redirected(self, targets: Sequence[Target]) -> list[Target]:
        """The seeds that had no pages, and now have a new key to look up."""
        lacking = [one for one in targets if one.group is not None and not (one.pages or one.unread)]
        moved = []
        for done, target in enumerate(lacking):
            if done % 20 == 0:
                self._progress.say(f"Looking for redirects: seed {done + 1:,} of {len(lacking):,}", done / len(lacking))
            if self._follow(target):
                moved.append(target)
        return moved

    def run(self, targets: Sequence[Target]) -> str:
        """Fill in each target's pages, or its reason. Returns the language that was kept, if one was."""
        for target in targets:
            target.keys = [key] if (key := surt.surt(target.url)) else []
            target.reason = RETRY if key else "not a web address"
        waiting = [target for target in targets if target.keys]
        while waiting:
            self._read(waiting)
            waiting = self._redirected(waiting)
        language = self._language(targets)
        for target in targets:
            if target.unread:
                target.pages = []
            elif target.pages:
                self._choose(target, "" if target.group is None else language)
        return language

    def _choose(self, target: Target, language: str) -> None:
        """Keep the best whole pages that are in the language, or whose language the index does not name."""
        most = self._options.pages_per_seed
        fitting = [line for line in target.pages if not language or line.language in ("", language)]
        for line in fitting[:most]:
            if line.is_truncated:
                self._skips.add(TRUNCATED, line.url)
        target.pages = [line for line in fitting if not line.is_truncated][:most]
        if target.pages:
            target.reason = ""
        else:
            target.reason = TRUNCATED if fitting else OTHER_LANGUAGE

    def _language(self, targets: Sequence[Target]) -> str:
        if self._options.page_language != "auto":
            return self._options.page_language.removeprefix("any")
        firsts = [one.pages[0] for one in targets if one.group == "positive" and one.pages]
        votes = Counter(line.language for line in firsts if line.language)
        if firsts and not votes:
            self._progress.say("Reading positive pages to find their main language")
            detected = [self._failures.attempt(self._records.language, line) for line in firsts[:VOTERS]]
            votes = Counter(language for language in detected if language)
        return max(sorted(votes), key=votes.__getitem__, default="")
