"""Intervals from resampling papers, so that the items of one paper move together."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from peerscope.evaluation.estimate import Estimate
from peerscope.evaluation.metrics import Floats, Metric
from peerscope.evaluation.predictions import Predictions

RESAMPLES = 1000
_AT_ONCE = 100


@lru_cache(maxsize=4)
def _draws(papers: int, seed: int) -> list[NDArray[np.uint8]]:
    """Return how often each resample draws each paper, in blocks. A study asks for few sizes."""
    rng, chances = np.random.default_rng(seed), np.full(papers, 1 / papers)
    blocks = range(RESAMPLES // _AT_ONCE)
    return [rng.multinomial(papers, chances, size=_AT_ONCE).astype(np.uint8) for _ in blocks]


class Bootstrap:
    """Every estimate uses the same resamples, so differences between models are paired."""

    def __init__(self, predictions: Predictions, seed: int) -> None:
        self._frame = predictions.frame
        self._labels = self._column("label")
        self._papers, _ = self._frame["paper_id"].factorize(sort=True)
        self._seed = seed

    def estimate(
        self, metric: Metric, score: str = "score", baseline: str | None = None
    ) -> Estimate:
        """`metric` of the column `score`, beside that of the column `baseline`."""
        scores, trivial = self._column(score), None
        if baseline:
            trivial = float(metric(self._labels, self._column(baseline), self._unweighted())[0])
        return self._interval(lambda weights: metric(self._labels, scores, weights), trivial)

    def difference(self, metric: Metric, score: str, other: str) -> Estimate:
        one, two = self._column(score), self._column(other)
        return self._interval(
            lambda weights: metric(self._labels, one, weights) - metric(self._labels, two, weights),
            0.0,
        )

    def _interval(self, statistic: Callable[[Floats], Floats], baseline: float | None) -> Estimate:
        draws = _draws(int(self._papers.max()) + 1, self._seed)
        values = np.concatenate([statistic(d[:, self._papers].astype(float)) for d in draws])
        low, high = np.nanpercentile(values, [2.5, 97.5])
        value = statistic(self._unweighted())[0]
        return Estimate(float(value), float(low), float(high), len(self._labels), baseline)

    def _unweighted(self) -> Floats:
        return np.ones((1, len(self._labels)))

    def _column(self, name: str) -> Floats:
        return self._frame[name].to_numpy(dtype=np.float64)
