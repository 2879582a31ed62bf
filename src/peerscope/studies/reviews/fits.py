"""Cross-validating the review study's model, on any subset of reviews or variant of their text."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from peerscope.evaluation.cross_validation import Fold, cross_validate
from peerscope.features.score_classes import NAMES
from peerscope.models.ngrams import NgramCache
from peerscope.models.reviews.model import ReviewModel
from peerscope.studies.reviews.dataset import ReviewDataset
from peerscope.studies.reviews.table import select_form

ReviewFold = Fold[ReviewModel, pd.DataFrame]
"""A fold's predictions have a row for each test review, with each score class's probability in
`chance_0` and so on, and that of its paper's `acceptance`."""

_COLUMNS = ["venue", "paper_id", "review_id", "rating", "score_class", "label"]
_COLUMNS += ["difficulty", "paper_difficulty"]
_MAX_THREADS = 4


def prediction_table(folds: list[ReviewFold]) -> pd.DataFrame:
    """Return the predictions of all folds in one table."""
    return pd.concat([fold.predictions for fold in folds])


class Fitter:
    """A `Fitter` uses the same splits for all its runs, so that their differences are paired."""

    def __init__(self, dataset: ReviewDataset) -> None:
        self._dataset, self._config = dataset, dataset.config
        self._ngrams = NgramCache(dataset.corpus.workspace.cache)
        smaller_class = dataset.rows.groupby("label")["group"].nunique().min()
        self.splits = dataset.config.splits(dataset.rows, max_folds=smaller_class)

    def fit(
        self,
        train: pd.DataFrame,
        classes: int = len(NAMES),
        fit_decisions: bool = True,
        **settings: bool,
    ) -> ReviewModel:
        """Fit the config's model with these changed `settings`, or load its trained model."""
        config = self._config
        if config.method is None:
            return ReviewModel.load(config.model)
        root = self._dataset.corpus.workspace.training
        model = ReviewModel(config.method, config.settings(**settings), classes, self._ngrams, root)
        if self._dataset.customise:
            model = self._dataset.customise(model)
        return model.fit(train, fit_decisions=fit_decisions)

    def run(
        self,
        label: str,
        reviews: pd.DataFrame | None = None,
        train_mask: "pd.Series[bool] | None" = None,
        classes: int = len(NAMES),
        fit_decisions: bool = True,
        form: str | None = None,
        **settings: bool,
    ) -> list[ReviewFold]:
        """Cross-validate on `reviews`, by default all of them, under the progress bar `label`.

        `train_mask` restricts each fold's train rows. Without `fit_decisions`, only scores are
        predicted. `form` (early, masked or stored text) and `settings` replace the study's.
        """
        dataset = self._dataset
        rows = select_form(dataset.rows, form or dataset.form) if reviews is None else reviews
        may_train = True if train_mask is None else train_mask[rows.index].to_numpy()
        splits = [
            (
                np.flatnonzero(rows.index.isin(train_idx) & may_train),
                np.flatnonzero(rows.index.isin(test_idx)),
            )
            for train_idx, test_idx in self.splits
        ]

        folds = cross_validate(
            rows,
            splits,
            lambda train: self.fit(train, classes, fit_decisions, **settings),
            lambda model, test: _predict(model, test, fit_decisions),
            label=label,
            threads=min(os.cpu_count() or 1, _MAX_THREADS) if self._config.is_cheap else 1,
        )
        for fold in folds:
            fold.predictions["fold"] = fold.number
        return folds

    def retest(self, folds: list[ReviewFold], form: str) -> list[ReviewFold]:
        """Test the folds' models on another form of their test reviews, without fitting again."""
        rows, retested = select_form(self._dataset.rows, form), []
        for fold in folds:
            test = rows.loc[fold.test.index]
            predictions = _predict(fold.model, test, True).assign(fold=fold.number)
            retested.append(replace(fold, test=test, predictions=predictions))
        return retested


def _predict(model: ReviewModel, test: pd.DataFrame, with_decisions: bool) -> pd.DataFrame:
    probabilities = model.score_chances(test)
    columns = {f"chance_{at}": column for at, column in enumerate(probabilities.T)}
    if with_decisions:
        columns["acceptance"] = model.predict(test, probabilities)
    return test[_COLUMNS].assign(**columns)
