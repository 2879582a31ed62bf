"""Metrics of classifiers and regressions, computed for many weightings of the same items at once.

Each takes labels and scores of shape (n,) and weights of shape (resamples, n), and returns one
value per resample. A bootstrap is then a few array operations instead of a thousand calls.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Metric = Callable[[Floats, Floats, Floats], Floats]
THRESHOLD = 0.5


def auc(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the ROC AUC, with ties counted as a half. It is NaN where a class has no weight."""
    order = np.argsort(scores, kind="stable")
    starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    ranked = weights[:, order]
    positive = np.add.reduceat(ranked * labels[order], starts, axis=1)
    negative = np.add.reduceat(ranked, starts, axis=1) - positive
    wins = (positive * (negative.cumsum(axis=1) - negative / 2)).sum(axis=1)
    return _divide(wins, positive.sum(axis=1) * negative.sum(axis=1), empty=np.nan)


def mean_over_folds(metric: Metric, folds: NDArray[np.int64]) -> Metric:
    """Return a metric that averages `metric` over the folds in which it is defined.

    Each fold's model scores on a different scale, so ranks must not be compared across folds.
    """
    rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def fold_mean(labels: Floats, scores: Floats, weights: Floats) -> Floats:
        per_fold = np.array([metric(labels[idx], scores[idx], weights[:, idx]) for idx in rows])
        return _divide(np.nansum(per_fold, axis=0), (~np.isnan(per_fold)).sum(axis=0), empty=np.nan)

    return fold_mean if len(rows) > 1 else metric


def correlation(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return Pearson's correlation. It is 0 where the labels or the scores are constant."""
    shares = weights / weights.sum(axis=1, keepdims=True)

    def covariance(x: Floats, y: Floats) -> Floats:
        return np.asarray(shares @ (x * y) - (shares @ x) * (shares @ y))

    variances = (covariance(labels, labels) * covariance(scores, scores)).round(12)
    return _divide(covariance(labels, scores), np.sqrt(variances.clip(min=0)))


def mae(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the mean absolute error."""
    return np.asarray(weights @ np.abs(labels - scores) / weights.sum(axis=1))


def rmse(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the root of the mean squared error."""
    return np.asarray(np.sqrt(weights @ (labels - scores) ** 2 / weights.sum(axis=1)))


def plain_auc(labels: Floats, scores: Floats) -> float:
    """Return the ROC AUC of unweighted items, as one number."""
    return float(auc(labels, scores, np.ones((1, len(labels))))[0])


def accuracy(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    correct, _, true = _class_weights(labels, scores, weights)
    return _divide(correct.sum(axis=1), true.sum(axis=1))


def macro_precision(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the classes' mean precision. A class that is never predicted has precision 0."""
    correct, predicted, _ = _class_weights(labels, scores, weights)
    return _mean_of_classes(correct, predicted)


def macro_recall(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    correct, _, true = _class_weights(labels, scores, weights)
    return _mean_of_classes(correct, true)


def macro_f1(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    correct, predicted, true = _class_weights(labels, scores, weights)
    return _mean_of_classes(2 * correct, predicted + true)


def f1(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the F1 score of class 1."""
    correct, predicted, true = _class_weights(labels, scores, weights)
    return _divide(2 * correct[:, 1], predicted[:, 1] + true[:, 1])


METRICS: dict[str, Metric] = {
    metric.__name__: metric
    for metric in (auc, accuracy, macro_precision, macro_recall, macro_f1, f1)
}


def _class_weights(
    labels: Floats, scores: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each class's weight among the correct predictions, all predictions and the labels."""
    true = np.stack([labels == 0, labels == 1], axis=1)
    predicted = np.stack([scores <= THRESHOLD, scores > THRESHOLD], axis=1)
    return weights @ (true & predicted), weights @ predicted, weights @ true


def _mean_of_classes(part: Floats, whole: Floats) -> Floats:
    return np.asarray(_divide(part, whole).mean(axis=1))


def _divide(part: Floats, whole: Floats, empty: float = 0.0) -> Floats:
    return np.asarray(np.divide(part, whole, out=np.full(part.shape, empty), where=whole > 0))
