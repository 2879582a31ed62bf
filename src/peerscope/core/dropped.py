"""The account of what was left out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Drop:
    """The items of one class that were left out for one reason."""

    reason: str
    label: str
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Dropped:
    """What was left out, by reason and by class: being missing can leak the label too."""

    drops: tuple[Drop, ...] = ()

    @classmethod
    def of(cls, reason: str, ids: Iterable[str], labels: Iterable[str]) -> Self:
        """Items left out for one reason, with the class of each."""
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
        return "; ".join(f"{by.total():,} {why}" for why, by in self.counts().items())

    def counts(self) -> dict[str, Counter[str]]:
        """For each reason, the number of items of each class."""
        counts: dict[str, Counter[str]] = {}
        for drop in self.drops:
            counts.setdefault(drop.reason, Counter())[drop.label] += len(drop.ids)
        return counts
