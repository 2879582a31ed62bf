"""Train and test splits, and the one loop that fits and predicts over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from peerscope.core import progress

Indices = NDArray[np.intp]
Splits = Sequence[tuple[Indices, Indices]]
"""Each split is the positions of its train rows and of its test rows."""
M = TypeVar("M")
P = TypeVar("P")

COLUMNS = ("item_id", "paper_id", "fold", "label", "score")


@dataclass(frozen=True)
class Split:
    """The ids of the papers in a train set and in its test set. No paper is in both."""

    train: tuple[str, ...]
    test: tuple[str, ...]
    how: str
    """A description of how the papers were split."""

    def __post_init__(self) -> None:
        if shared := set(self.train) & set(self.test):
            raise ValueError(f"The paper {min(shared)} is in both the train and the test set.")


@dataclass(frozen=True, eq=False)
class Predictions:
    """Out-of-sample predictions, with one row of `frame` for each paper or review.

    `label` is the true class as an integer, and `score` the probability of class 1. In a regression
    they are the true and the predicted value. `fold` numbers the split that tested the item.
    A study may add columns.
    """

    frame: pd.DataFrame

    def __post_init__(self) -> None:
        if missing := [name for name in COLUMNS if name not in self.frame]:
            raise ValueError(f"Predictions lack the columns {', '.join(missing)}.")

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True, eq=False)
class Fold(Generic[M, P]):
    """One split's rows, the model fitted on `train`, and its predictions for `test`."""

    number: int
    train: pd.DataFrame
    test: pd.DataFrame
    model: M
    predictions: P

    def paper_split(self, how: str) -> Split:
        """Return the ids of the fold's train and test papers."""
        train, test = (tuple(rows["paper_id"].unique()) for rows in (self.train, self.test))
        return Split(train, test, how)


def cross_validate(
    rows: pd.DataFrame,
    splits: Splits,
    fit: Callable[[pd.DataFrame], M],
    predict: Callable[[M, pd.DataFrame], P],
    *,
    label: str = "",
    threads: int = 1,
) -> list[Fold[M, P]]:
    """Fit a model on each split's train rows, and predict its test rows.

    A split without test rows is skipped. `label` is the title of a progress bar. Several `threads`
    help only models that release the GIL, as sparse matrix products do.
    """

    def run(number: int) -> Fold[M, P]:
        train, test = (rows.iloc[indices] for indices in splits[number])
        model = fit(train)
        return Fold(number, train, test, model, predict(model, test))

    numbers = [number for number, (_, test_idx) in enumerate(splits) if len(test_idx)]
    folds = []
    with ExitStack() as stack:
        advance = stack.enter_context(progress.bar(label, len(numbers) if label else 0))
        results: Iterable[Fold[M, P]] = map(run, numbers)
        if threads > 1:
            stack.enter_context(threadpool_limits(1))
            results = stack.enter_context(ThreadPoolExecutor(threads)).map(run, numbers)
        for fold in results:
            folds.append(fold)
            advance(1)
    return folds


def fold_indices(
    labels: Sequence[int], groups: Sequence[object], folds: int, seed: int
) -> Iterator[tuple[Indices, Indices]]:
    """Yield each fold's train and test positions. Groups stay whole, and classes are stratified."""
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


def group_same_work(
    keys: Iterable[Iterable[str]], near_duplicates: Iterable[tuple[int, int, float]] = ()
) -> list[int]:
    """Return a group number for each paper, which a paper shares with its resubmissions.

    Papers are grouped if they share a key, even through others, or are `near_duplicates`.
    """
    from scipy.cluster.hierarchy import DisjointSet

    works = DisjointSet()
    first_with_key: dict[str, int] = {}
    for paper, paper_keys in enumerate(keys):
        works.add(paper)
        for key in paper_keys:
            works.merge(paper, first_with_key.setdefault(key, paper))
    for one, other, _ in near_duplicates:
        works.merge(one, other)
    first_in_group: dict[int, int] = {}
    return [first_in_group.setdefault(works[paper], paper) for paper in works]
