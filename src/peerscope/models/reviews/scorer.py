"""This module defines the interface of models that predict a review's score class (rating bin)."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import pandas as pd

from peerscope.evaluation.cross_validation import Indices, Splits, fold_indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.reviews.settings import ReviewSettings

_INNER_FOLDS = 4


class ReviewScorer(ABC):
    """A `ReviewScorer` is a classifier from a review's text to its `score_class`."""

    def __init__(self, method: str, settings: ReviewSettings, classes: int) -> None:
        self.method, self.settings, self.classes = method, settings, classes

    @abstractmethod
    def fit(self, reviews: pd.DataFrame) -> Floats:
        """Fit, and return out-of-fold class probabilities, with folds grouped by paper (`group`).

        A model that trains only once returns them for its validation set, and NaN for other rows.
        """

    @abstractmethod
    def predict_proba(self, reviews: pd.DataFrame) -> Floats:
        """Return the probability of each class, with the shape (reviews, classes)."""

    def count_truncated_tokens(self, reviews: pd.DataFrame) -> list[int]:
        return [0] * len(reviews)

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def inner_folds(self, reviews: pd.DataFrame) -> Splits:
        """Return validation splits that are grouped by paper and stratified by decision."""
        accepted, groups = (reviews["label"] == 1).astype(int), reviews["group"]
        count = min(_INNER_FOLDS, groups.nunique())
        return list(fold_indices(list(accepted), list(groups), count, self.settings.seed))

    def texts(self, reviews: pd.DataFrame) -> list[str]:
        text = reviews["text"]
        return list(reviews["title"] + "\n" + text if self.settings.titles else text)

    def pad_with_nan(self, rows: Indices, probabilities: Floats, n_reviews: int) -> Floats:
        """Return `n_reviews` rows, with `probabilities` at `rows` and NaN elsewhere."""
        padded = np.full((n_reviews, self.classes), np.nan)
        padded[rows] = probabilities
        return padded
