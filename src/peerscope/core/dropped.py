"""Bookkeeping of the items that a view or a study leaves out, and why."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Drop:
    """A `Drop` holds the ids of the items with one class label, left out for one reason."""

    reason: str
    label: str
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Dropped:
    """`Dropped` lists left-out items by reason and class, since missingness can leak the label.

    Example:
        >>> corpus.view("review").dropped("reviews").counts()
        {'no version by the review phase': Counter({'reject': 1})}
    """

    drops: tuple[Drop, ...] = ()

    @classmethod
    def from_items(cls, reason: str, ids: Iterable[str], labels: Iterable[str]) -> Self:
        """Group items that were left out for one reason by their labels."""
        by_label: dict[str, list[str]] = {}
        for item, label in zip(ids, labels, strict=True):
            by_label.setdefault(label, []).append(item)
        return cls(tuple(Drop(reason, k, tuple(sorted(v))) for k, v in sorted(by_label.items())))

    def __add__(self, other: "Dropped") -> "Dropped":
        return Dropped(self.drops + other.drops)

    @property
    def total(self) -> int:
        return sum(len(drop.ids) for drop in self.drops)

    def __str__(self) -> str:
        return "; ".join(f"{n.total():,} {reason}" for reason, n in self.counts().items())

    def counts(self) -> dict[str, Counter[str]]:
        """Return the number of items in each class, for each reason."""
        counts: dict[str, Counter[str]] = {}
        for drop in self.drops:
            counts.setdefault(drop.reason, Counter())[drop.label] += len(drop.ids)
        return counts
