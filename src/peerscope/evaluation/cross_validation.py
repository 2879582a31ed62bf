"""Which papers train and which test. A paper and its resubmissions stay on one side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    train: tuple[str, ...]
    test: tuple[str, ...]
    how: str
    """How the sides were chosen, in words."""

    def __post_init__(self) -> None:
        if shared := set(self.train) & set(self.test):
            raise ValueError(f"The paper {min(shared)} is on both sides of a split.")


def same_work(
    keys: Iterable[Iterable[str]], alike: Iterable[tuple[int, int, float]] = ()
) -> list[int]:
    """A group number for each paper. Papers that share any key, even through others, share one.

    So do the pairs of near duplicates in `alike`.
    """
    from scipy.cluster.hierarchy import DisjointSet

    works = DisjointSet()
    first_with: dict[str, int] = {}
    for paper, own in enumerate(keys):
        works.add(paper)
        for key in own:
            works.merge(paper, first_with.setdefault(key, paper))
    for one, other, _ in alike:
        works.merge(one, other)
    first_of: dict[int, int] = {}
    return [first_of.setdefault(works[paper], paper) for paper in works]


def fold_indices(
    labels: Sequence[int], groups: Sequence[object], folds: int, seed: int
) -> Iterator[tuple[Indices, Indices]]:
    """The rows to fit and to test in each fold, with groups whole and classes spread evenly."""
    members: dict[object, list[int]] = {}
    for row, group in enumerate(groups):
        members.setdefault(group, []).append(row)
    rows_by_group = list(members.values())
    shuffled = [rows_by_group[i] for i in np.random.default_rng(seed).permutation(len(members))]
    fold_of = np.empty(len(labels), dtype=int)
    for turn, rows in enumerate(sorted(shuffled, key=lambda rows: max(labels[r] for r in rows))):
        fold_of[rows] = turn % folds
    for fold in range(folds):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


COLUMNS = ("item_id", "paper_id", "fold", "label", "score")


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row an item: a paper, or one of its reviews.

    `label` is the true class as an integer, and `score` the probability of class 1. `fold`
    numbers the split that tested the item. A study may add columns.
    """

    frame: pd.DataFrame

    def __post_init__(self) -> None:
        if missing := [name for name in COLUMNS if name not in self.frame]:
            raise ValueError(f"Predictions lack the columns {', '.join(missing)}.")

    def __len__(self) -> int:
        return len(self.frame)
