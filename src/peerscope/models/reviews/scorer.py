"""The interface of every model of a review's score."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import pandas as pd

from peerscope.evaluation.cross_validation import Indices, fold_indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.reviews.settings import ReviewSettings

INNER_FOLDS = 4


class Scorer(ABC):
    def __init__(self, method: str, settings: ReviewSettings, classes: int) -> None:
        self.method, self.settings, self.classes = method, settings, classes

    @abstractmethod
    def fit(self, reviews: pd.DataFrame) -> Floats:
        """Learn `score_class`. Returns each row's chances from a model that never saw its `group`.

        A model that trains only once holds a part out for that, and gives NaN for the other rows.
        """

    @abstractmethod
    def chances(self, reviews: pd.DataFrame) -> Floats:
        """Of each class, as (reviews, classes)."""

    def truncated(self, reviews: pd.DataFrame) -> list[int]:
        return [0] * len(reviews)

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def inner_folds(self, reviews: pd.DataFrame) -> list[tuple[Indices, Indices]]:
        """By paper, with the decisions spread evenly."""
        accepted, groups = (reviews["label"] == 1).astype(int), reviews["group"]
        count = min(INNER_FOLDS, groups.nunique())
        return list(fold_indices(list(accepted), list(groups), count, self.settings.seed))

    def texts(self, reviews: pd.DataFrame) -> list[str]:
        titled = reviews["title"] + "\n" + reviews["text"] if self.settings.titles else None
        return list(reviews["text"] if titled is None else titled)

    def only_for(self, rows: Indices, chances: Floats, reviews: int) -> Floats:
        everywhere = np.full((reviews, self.classes), np.nan)
        everywhere[rows] = chances
        return everywhere
