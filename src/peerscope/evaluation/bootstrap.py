"""Intervals from resampling papers, so that the items of one paper move together."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import Floats, Metric, auc, correlation, mean_over_folds

RESAMPLES = 1000
_AT_ONCE = 100


@lru_cache(maxsize=4)
def _draws(papers: int, seed: int) -> list[NDArray[np.uint8]]:
    """Return how often each resample draws each paper, in blocks. A study asks for few sizes."""
    rng, chances = np.random.default_rng(seed), np.full(papers, 1 / papers)
    blocks = range(RESAMPLES // _AT_ONCE)
    return [rng.multinomial(papers, chances, size=_AT_ONCE).astype(np.uint8) for _ in blocks]


class Bootstrap:
    """Every estimate uses the same resamples, so differences between models are paired.

    An AUC is the mean of the folds' AUCs.
    """

    def __init__(self, predictions: Predictions, seed: int) -> None:
        self._frame = predictions.frame
        self._labels = self._column("label")
        self._papers, _ = self._frame["paper_id"].factorize(sort=True)
        self._seed = seed

    def value(self, metric: Metric, score: str = "score") -> float:
        """Return `metric` of the column `score`, without an interval."""
        found = self._by_fold(metric)(self._labels, self._column(score), self._unweighted())
        return float(found[0])

    def estimate(
        self, metric: Metric, score: str = "score", baseline: str | None = None
    ) -> Estimate:
        """`metric` of the column `score`, beside that of the column `baseline`."""
        trivial = self.value(metric, baseline) if baseline else None
        metric, scores = self._by_fold(metric), self._column(score)
        return self._interval(lambda weights: metric(self._labels, scores, weights), trivial)

    def difference(self, metric: Metric, score: str, other: str) -> Estimate:
        metric, one, two = self._by_fold(metric), self._column(score), self._column(other)
        return self._interval(
            lambda weights: metric(self._labels, one, weights) - metric(self._labels, two, weights),
            0.0,
        )

    def _by_fold(self, metric: Metric) -> Metric:
        return mean_over_folds(auc, self._frame["fold"].to_numpy(int)) if metric is auc else metric

    def _interval(self, statistic: Callable[[Floats], Floats], baseline: float | None) -> Estimate:
        draws = _draws(int(self._papers.max()) + 1, self._seed)
        values = np.concatenate([statistic(d[:, self._papers].astype(float)) for d in draws])
        low, high = pd.Series(values).quantile([0.025, 0.975])
        value = statistic(self._unweighted())[0]
        return Estimate(float(value), float(low), float(high), len(self._labels), baseline)

    def _unweighted(self) -> Floats:
        return np.ones((1, len(self._labels)))

    def _column(self, name: str) -> Floats:
        return self._frame[name].to_numpy(dtype=np.float64)


def rank_correlation(predictions: pd.DataFrame, truth: str, seed: int) -> Estimate | None:
    """Estimate Spearman's correlation of `score` with the column `truth`, within venue and fold.

    Rows without that value are left out. It returns None if no two rows differ in it.
    """
    known = predictions.dropna(subset=truth)
    groups = known.groupby(["venue", "fold"])
    if not (groups[truth].nunique() > 1).any():
        return None
    sizes = groups[truth].transform("size")
    label, score = ((groups[name].rank() - 0.5) / sizes for name in (truth, "score"))
    ranks = Predictions(known.assign(label=label, score=score, constant=0.0))
    return Bootstrap(ranks, seed).estimate(correlation, baseline="constant")
