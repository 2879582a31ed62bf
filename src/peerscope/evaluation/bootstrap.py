"""Bootstrap confidence intervals. Whole papers are resampled, so their rows stay together."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import Floats, Metric, auc, correlation, mean_over_folds

RESAMPLES = 1000
_BLOCK_SIZE = 100
_MAX_WEIGHTS = 2_000_000
"""A metric gets at most this many weights at once, which bounds its memory."""


@lru_cache(maxsize=4)
def _resample_counts(n_papers: int, seed: int) -> list[NDArray[np.uint8]]:
    """Return how often each resample draws each paper, in blocks of resamples."""
    rng, uniform = np.random.default_rng(seed), np.full(n_papers, 1 / n_papers)
    blocks = range(RESAMPLES // _BLOCK_SIZE)
    return [rng.multinomial(n_papers, uniform, size=_BLOCK_SIZE).astype(np.uint8) for _ in blocks]


class Bootstrap:
    """A `Bootstrap` estimates metrics of predictions, with 95% intervals.

    Every estimate uses the same resamples, so differences between models are paired. An AUC is the
    mean of the folds' AUCs.
    """

    def __init__(self, predictions: Predictions, seed: int) -> None:
        self._frame = predictions.frame
        self._labels = self._column("label")
        self._papers, _ = self._frame["paper_id"].factorize(sort=True)
        self._seed = seed

    def value(self, metric: Metric, score: str = "score") -> float:
        """Return `metric` of the column `score`, without an interval."""
        values = self._by_fold(metric)(self._labels, self._column(score), self._unweighted())
        return float(values[0])

    def estimate(
        self, metric: Metric, score: str = "score", baseline: str | None = None
    ) -> Estimate:
        """Estimate `metric` of the column `score`, beside its value for the column `baseline`."""
        baseline_value = self.value(metric, baseline) if baseline else None
        metric, scores = self._by_fold(metric), self._column(score)
        return self._interval(lambda weights: metric(self._labels, scores, weights), baseline_value)

    def difference(self, metric: Metric, score: str, other: str) -> Estimate:
        """Estimate `metric` of the column `score` minus `metric` of the column `other`."""
        metric, first, second = self._by_fold(metric), self._column(score), self._column(other)
        labels = self._labels
        return self._interval(lambda w: metric(labels, first, w) - metric(labels, second, w), 0.0)

    def _by_fold(self, metric: Metric) -> Metric:
        return mean_over_folds(auc, self._frame["fold"].to_numpy(int)) if metric is auc else metric

    def _interval(self, statistic: Callable[[Floats], Floats], baseline: float | None) -> Estimate:
        draws = _resample_counts(int(self._papers.max()) + 1, self._seed)
        size = max(_MAX_WEIGHTS // len(self._papers), 1)
        parts = (block[at : at + size] for block in draws for at in range(0, _BLOCK_SIZE, size))
        values = np.concatenate([statistic(part[:, self._papers].astype(float)) for part in parts])
        low, high = pd.Series(values).quantile([0.025, 0.975])
        value = statistic(self._unweighted())[0]
        return Estimate(float(value), float(low), float(high), len(self._labels), baseline)

    def _unweighted(self) -> Floats:
        return np.ones((1, len(self._labels)))

    def _column(self, name: str) -> Floats:
        return self._frame[name].to_numpy(dtype=np.float64)


def rank_correlation(predictions: pd.DataFrame, truth: str, seed: int) -> Estimate | None:
    """Estimate Spearman's correlation of `score` with the column `truth`, within venue and fold.

    Rows with a null `truth` are left out. Return None if it is constant in each venue and fold.
    """
    known = predictions.dropna(subset=truth)
    groups = known.groupby(["venue", "fold"])
    if not (groups[truth].nunique() > 1).any():
        return None
    sizes = groups[truth].transform("size")
    label, score = ((groups[name].rank() - 0.5) / sizes for name in (truth, "score"))
    ranks = Predictions(known.assign(label=label, score=score, constant=0.0))
    return Bootstrap(ranks, seed).estimate(correlation, baseline="constant")
