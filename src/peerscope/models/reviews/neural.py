"""The base class of the neural scorers, which regress on a review's rating and train only once."""

from abc import abstractmethod
from pathlib import Path

import numpy as np
import pandas as pd

from peerscope.evaluation.cross_validation import Indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.reviews.classifiers import DenseClassifier
from peerscope.models.reviews.passages import rearrange_reviews
from peerscope.models.reviews.scorer import ReviewScorer, TrainingHistory

_HEAD_FILE = "rating-head.json"
_VALIDATION_PAPERS, _MIN_FOLDS, _MAX_FOLDS = 300, 4, 10


class NeuralScorer(ReviewScorer):
    """A network predicts the rating, and a logistic regression turns that into class probabilities.

    The regression and the decision model are fitted on validation papers, which the network
    doesn't train on. A saved model without the regression is of an earlier kind: its network
    reads the start of the text, and predicts the classes itself.
    """

    _head: DenseClassifier | None = None
    _predicts_classes = False

    def fit(self, reviews: pd.DataFrame) -> Floats:
        validation_idx = self.validation_rows(reviews)
        history = self._fit_network(reviews, _standard_ratings(reviews), validation_idx)
        self.histories, scores = {"score": history}, np.array(history.best.scores)[:, None]
        labels = reviews["score_class"].to_numpy(int)[validation_idx]
        self._head = DenseClassifier.fit(scores, labels, self.classes)
        out_of_fold = np.full((len(reviews), self.classes), np.nan)
        out_of_fold[validation_idx] = self._head.predict_proba(scores)
        return out_of_fold

    def predict_proba(self, reviews: pd.DataFrame) -> Floats:
        outputs = self._run_network(reviews)
        return self._head.predict_proba(outputs[:, None]) if self._head else outputs

    def save(self, folder: Path) -> None:
        (folder / _HEAD_FILE).unlink(missing_ok=True)
        if self._head:
            (folder / _HEAD_FILE).write_text(self._head.model_dump_json())

    def load(self, folder: Path) -> None:
        self._predicts_classes = not (folder / _HEAD_FILE).exists()
        if not self._predicts_classes:
            self._head = DenseClassifier.model_validate_json((folder / _HEAD_FILE).read_bytes())

    @property
    @abstractmethod
    def max_tokens(self) -> int: ...

    def texts(self, reviews: pd.DataFrame) -> list[str]:
        """Return the texts that the network reads, before they are cut at `max_tokens`."""
        is_plain = self._predicts_classes
        texts = list(reviews["text"]) if is_plain else rearrange_reviews(reviews, self.max_tokens)
        if self.settings.titles:
            return [f"{title}\n{text}" for title, text in zip(reviews["title"], texts, strict=True)]
        return texts

    def validation_rows(self, reviews: pd.DataFrame) -> Indices:
        """Return the rows of about 300 papers, but of a tenth to a quarter of them all."""
        count = np.clip(reviews["group"].nunique() // _VALIDATION_PAPERS, _MIN_FOLDS, _MAX_FOLDS)
        folds = [np.sort(rows) for _, rows in self.inner_folds(reviews, int(count))]
        # The decision model needs some decided papers among them.
        return max(folds, key=lambda rows: bool(reviews["label"].iloc[rows].notna().any()))

    @abstractmethod
    def _fit_network(
        self, reviews: pd.DataFrame, targets: Floats, validation_idx: Indices
    ) -> TrainingHistory:
        """Train on all rows but the validation rows, and keep the weights that do best on those."""

    @abstractmethod
    def _run_network(self, reviews: pd.DataFrame) -> Floats:
        """Return each review's predicted target, or with `_predicts_classes` its probabilities."""


def _standard_ratings(reviews: pd.DataFrame) -> Floats:
    """Return each `rating`, or else each class, as a z-score within its venue."""
    ratings = reviews["rating" if "rating" in reviews else "score_class"].astype(float)
    by_venue = ratings.groupby(reviews.get("venue", pd.Series("", reviews.index)))
    z_scores = (ratings - by_venue.transform("mean")) / by_venue.transform("std")
    return z_scores.fillna(0).to_numpy(float)
