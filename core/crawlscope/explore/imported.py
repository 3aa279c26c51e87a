"""What an import did, as figures and in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from crawlscope.store.snapshot import Effects, Import


@dataclass(frozen=True)
class Imported(Effects):
    """`number` is None if all of it had been imported before. `links` is None until they have been counted."""

    number: int | None = None
    pages: int = 0
    captures: int = 0
    links: int | None = 0
    ties: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[str]] = field(default_factory=dict)
    unmatched_examples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, made: Sequence[Import]) -> "Imported":
        """The sum of one or more imports."""
        skipped = sum((Counter(one.skipped) for one in made), Counter[str]())
        skipped += Counter({"a revisit whose content no import has brought yet": sum(one.dangling for one in made)})
        effects = [asdict(one.effects) for one in made]
        return cls(
            **{name: sum(one[name] for one in effects) for name in effects[0]},
            number=made[-1].number,
            pages=sum(one.pages for one in made),
            captures=sum(one.captures for one in made),
            links=None,
            ties=sum(one.ties for one in made),
            skipped=dict(skipped),
            examples=made[-1].examples,
            unmatched_examples=made[-1].unmatched_examples,
            notes=made[-1].notes,
        )

    @property
    def headline(self) -> str:
        if self.number is None:
            return "Nothing new: all of this was imported before."
        amounts = [
            f"{_counted(self.pages, 'page')} ({self.new:,} new, {self.changed:,} changed, {self.unchanged:,} unchanged)"
        ]
        if self.labelled or self.unmatched:
            amounts.append(f"{self.labelled:,} labelled")
        if self.links:
            amounts.append(_counted(self.links, "link"))
        return f"Import {self.number}: {', '.join(amounts)}."

    @property
    def remarks(self) -> list[str]:
        """What else the user should know, other than the skips."""
        said = list(self.notes)
        if self.unmatched:
            said.append(
                f"Unmatched: labels for {_counted(self.unmatched, 'URL')} that the corpus lacks, such as "
                f"{', '.join(self.unmatched_examples[:3])}. They will apply if those pages are imported."
            )
        if self.withdrawn:
            said.append(f"Withdrawn, as the source no longer gives them: {_counted(self.withdrawn, 'page')}.")
        if self.unlisted:
            said.append(f"Kept, though the source no longer lists them: {_counted(self.unlisted, 'page')}.")
        if self.outdated:
            said.append(
                f"Kept as history only, as a capture with a later date is read: {_counted(self.outdated, 'page')}. "
                "If that date was wrong, undo its import."
            )
        if self.ties:
            said.append(f"{_counted(self.ties, 'page')} came with several contents for one time; the longest is read.")
        return said


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
