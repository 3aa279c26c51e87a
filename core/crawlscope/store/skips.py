"""Counting what was left out, and why."""

from collections import Counter
from dataclasses import dataclass, field

EXAMPLES_KEPT = 5


@dataclass
class Skips:
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # What a reader chose for the user, as sentences.

    def add(self, reason: str, where: str, count: int = 1) -> None:
        """Count under a reason. `where` names the file and the place."""
        self.counts[reason] += count
        examples = self.examples.setdefault(reason, [])
        if len(examples) < EXAMPLES_KEPT:
            examples.append(where[:500])

    def describe(self) -> str:
        return "; ".join(f"{reason}: {n:,} ({self.examples[reason][0]})" for reason, n in self.counts.most_common())
