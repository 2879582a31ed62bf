"""This module defines the interface of models that predict a review's score class (rating bin)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.evaluation.cross_validation import Splits, fold_indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural.validation import Validation
from peerscope.models.reviews.settings import ReviewSettings

_INNER_FOLDS = 4


@dataclass(frozen=True)
class TrainingHistory:
    """It holds a network's losses and validation figures by step, and the best validation."""

    steps: list[dict[str, float]]
    best: Validation


class ReviewScorer(ABC):
    """A `ReviewScorer` is a classifier from a review's text to its `score_class`."""

    def __init__(self, method: str, settings: ReviewSettings, classes: int) -> None:
        self.method, self.settings, self.classes = method, settings, classes
        self.histories: dict[str, TrainingHistory] = {}
        """Fitting a network adds its history, under `score` or `decision`."""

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

    def inner_folds(self, reviews: pd.DataFrame, folds: int = _INNER_FOLDS) -> Splits:
        """Return validation splits that are grouped by paper and stratified by decision."""
        accepted, groups = (reviews["label"] == 1).astype(int), reviews["group"]
        count = min(folds, groups.nunique())
        return list(fold_indices(list(accepted), list(groups), count, self.settings.seed))
