"""Metrics of two classes, for many weightings of the same items at once.

Each takes labels and scores of shape (n,) and weights of shape (resamples, n), and gives one
value a resample. A bootstrap is then a few array operations instead of a thousand calls.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Metric = Callable[[Floats, Floats, Floats], Floats]
THRESHOLD = 0.5


def auc(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Ties count a half. NaN where a class has no weight."""
    order = np.argsort(scores, kind="stable")
    starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    ranked = weights[:, order]
    positive = np.add.reduceat(ranked * labels[order], starts, axis=1)
    negative = np.add.reduceat(ranked, starts, axis=1) - positive
    wins = (positive * (negative.cumsum(axis=1) - negative / 2)).sum(axis=1)
    return _share(wins, positive.sum(axis=1) * negative.sum(axis=1), empty=np.nan)


def mean_over_folds(metric: Metric, folds: NDArray[np.int64]) -> Metric:
    """Return a metric that averages `metric` over the folds in which it is defined.

    Each fold's model has a scale of its own, so ranks must not be compared across folds.
    """
    rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def averaged(labels: Floats, scores: Floats, weights: Floats) -> Floats:
        each = np.array([metric(labels[at], scores[at], weights[:, at]) for at in rows])
        return _share(np.nansum(each, axis=0), (~np.isnan(each)).sum(axis=0), empty=np.nan)

    return averaged if len(rows) > 1 else metric


def correlation(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Pearson's correlation. It is 0 where either side is constant."""
    shares = weights / weights.sum(axis=1, keepdims=True)

    def covariance(one: Floats, other: Floats) -> Floats:
        return np.asarray(shares @ (one * other) - (shares @ one) * (shares @ other))

    variances = (covariance(labels, labels) * covariance(scores, scores)).round(12)
    return _share(covariance(labels, scores), np.sqrt(variances.clip(min=0)))


def plain_auc(labels: Floats, scores: Floats) -> float:
    return float(auc(labels, scores, np.ones((1, len(labels))))[0])


def accuracy(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    right, _, true = _by_class(labels, scores, weights)
    return _share(right.sum(axis=1), true.sum(axis=1))


def macro_precision(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """A class that is never predicted has precision 0."""
    right, predicted, _ = _by_class(labels, scores, weights)
    return _mean_of_classes(right, predicted)


def macro_recall(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    right, _, true = _by_class(labels, scores, weights)
    return _mean_of_classes(right, true)


def macro_f1(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    right, predicted, true = _by_class(labels, scores, weights)
    return _mean_of_classes(2 * right, predicted + true)


def f1(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Of class 1 alone."""
    right, predicted, true = _by_class(labels, scores, weights)
    return _share(2 * right[:, 1], predicted[:, 1] + true[:, 1])


METRICS: dict[str, Metric] = {
    metric.__name__: metric
    for metric in (auc, accuracy, macro_precision, macro_recall, macro_f1, f1)
}


def _by_class(labels: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The weight of each class among the right answers, the answers and the truth."""
    true = np.stack([labels == 0, labels == 1], axis=1)
    predicted = np.stack([scores <= THRESHOLD, scores > THRESHOLD], axis=1)
    return weights @ (true & predicted), weights @ predicted, weights @ true


def _mean_of_classes(part: Floats, whole: Floats) -> Floats:
    return np.asarray(_share(part, whole).mean(axis=1))


def _share(part: Floats, whole: Floats, empty: float = 0.0) -> Floats:
    return np.asarray(np.divide(part, whole, out=np.full(part.shape, empty), where=whole > 0))
