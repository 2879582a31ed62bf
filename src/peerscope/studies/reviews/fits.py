"""Fitting on each split's training side, and what the model then says of its test side."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd
from threadpoolctl import threadpool_limits

from peerscope.core import progress
from peerscope.evaluation.cross_validation import Indices, fold_indices
from peerscope.features.score_classes import NAMES
from peerscope.models.ngrams import Bags
from peerscope.models.reviews.model import ReviewModel
from peerscope.studies.reviews.dataset import Dataset
from peerscope.studies.reviews.forms import as_read

_KEPT = [
    "venue",
    "paper_id",
    "review_id",
    "rating",
    "score_class",
    "label",
    "difficulty",
    "paper_difficulty",
]
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class Fit:
    model: ReviewModel
    train: pd.DataFrame
    test: pd.DataFrame
    said: pd.DataFrame
    """A row for each test review: `chance_0` and so on, and its paper's `acceptance`."""


def said_by(fits: list[Fit]) -> pd.DataFrame:
    return pd.concat([fit.said for fit in fits])


class Fitter:
    """All its runs have the same splits, so their differences are paired."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._config, self._bags = dataset, dataset.config, Bags()
        reviews, config = dataset.reviews, dataset.config
        self.sides: list[tuple[Indices, Indices]]
        if config.has_test_side:
            self.sides = [config.split(reviews)]
        else:
            rarer = reviews.groupby("label")["group"].nunique().min()
            outcomes, groups = list(reviews["label"].fillna(-1)), list(reviews["group"])
            self.sides = list(fold_indices(outcomes, groups, min(config.folds, rarer), config.seed))

    def model(
        self, train: pd.DataFrame, classes: int = len(NAMES), decides: bool = True, **more: bool
    ) -> ReviewModel:
        config = self._config
        if config.method is None:
            return ReviewModel.load(config.model)
        root = self._dataset.corpus.workspace.training
        model = ReviewModel(config.method, config.settings(**more), classes, self._bags, root)
        return model.fit(train, decides=decides)

    def run(
        self,
        label: str,
        reviews: pd.DataFrame | None = None,
        trains: "pd.Series[bool] | None" = None,
        classes: int = len(NAMES),
        decides: bool = True,
        form: str | None = None,
        **settings: bool,
    ) -> list[Fit]:
        """`reviews` are some of the study's rows as read, of which only `trains` may train.

        `form` and `settings` take the place of the study's.
        """
        dataset = self._dataset
        chosen = as_read(dataset.reviews, form or dataset.form) if reviews is None else reviews

        def fit(fold: int) -> Fit | None:
            train, test = (chosen[chosen.index.isin(rows)] for rows in self.sides[fold])
            train = train if trains is None else train[trains[train.index]]
            if test.empty:
                return None
            model = self.model(train, classes, decides, **settings)
            chances = model.score_chances(test)
            said = test[_KEPT].assign(
                fold=fold, **{f"chance_{at}": own for at, own in enumerate(chances.T)}
            )
            if decides:
                said["acceptance"] = model.predict(test, chances)
            return Fit(model, train, test, said)

        return [one for one in self._each_fold(label, fit) if one]

    def _each_fold(self, label: str, fit: Callable[[int], Fit | None]) -> list[Fit | None]:
        """Sparse products leave the interpreter free, so cheap models fit side by side."""
        fits: list[Fit | None] = []
        with progress.bar(label, len(self.sides)) as advance:
            if not self._config.is_cheap:
                for fold in range(len(self.sides)):
                    fits.append(fit(fold))
                    advance(1)
                return fits
            threads = min(os.cpu_count() or 1, _MOST_THREADS)
            with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
                for one in pool.map(fit, range(len(self.sides))):
                    fits.append(one)
                    advance(1)
        return fits
