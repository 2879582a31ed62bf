"""A bootstrap over papers that is fast because most papers share their ratings with others.

A statistic is computed for many weightings of the papers at once, and so is an array of *samples*:
its value on the data comes first, and then its value on each resample.
"""

import warnings
from collections.abc import Sequence
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from peerscope.evaluation.bootstrap import RESAMPLES
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import Floats

FEWER_RESAMPLES = 200
"""Simulations and medians take this many resamples, since each one costs more."""


def resample(papers: ArrayLike, seed: int, resamples: int = RESAMPLES) -> tuple[Floats, Floats]:
    """Return the distinct rows of a table of papers, and their weights in each sample.

    Drawing the distinct rows in proportion to their frequency is the same as drawing papers. The
    draws depend on the rows too, so that those of different venues are independent.
    """
    table = np.asarray(papers, float)
    table = table[np.lexsort(table.T[::-1])]  # This is several times as fast as `np.unique`.
    starts = np.flatnonzero(np.diff(table, axis=0, prepend=np.nan).any(axis=1))
    rows, counts = table[starts], np.diff(starts, append=len(table))
    rng = np.random.default_rng([seed, crc32(rows.tobytes() + counts.tobytes())])
    draws = rng.multinomial(counts.sum(), counts / counts.sum(), size=resamples)
    return rows, np.vstack([counts, draws]).astype(float)


def to_estimate(samples: Floats, n: int) -> Estimate:
    """Return a statistic's value with the 95% interval of the resamples in which it is defined."""
    with warnings.catch_warnings(action="ignore"):  # It may be defined in none.
        low, high = np.nanquantile(samples[1:], [0.025, 0.975])
    return Estimate(float(samples[0]), float(low), float(high), n)


def to_columns(**statistics: Floats) -> dict[str, float]:
    """Return each statistic as the cells `NAME`, `NAME_low` and `NAME_high` of a table's row."""
    columns = (to_estimate(samples, 0).columns(name) for name, samples in statistics.items())
    return {name: value for cells in columns for name, value in cells.items()}


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide two arrays, with NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(np.abs(denominator) > 1e-9, denominator, np.nan))


def resampled_means(values: pd.DataFrame, papers: "pd.Series[str]", seed: int) -> dict[str, Floats]:
    """Return the samples of each column's mean, without nulls. A paper's rows stay together."""
    groups = values.astype(float).groupby(papers.to_numpy())
    rows, weights = resample(np.hstack([groups.sum(), groups.count()]), seed, FEWER_RESAMPLES)
    sums, counts = np.hsplit(weights @ rows, 2)
    return dict(zip(values.columns, ratio(sums, counts).T, strict=True))


def weighted_mean(venues: Sequence[tuple[int, Floats]]) -> Floats:
    """Average the venues' samples by their sizes, over the venues in which each is defined."""
    weights, stacked = (np.array(part, float) for part in zip(*venues, strict=True))
    return ratio(weights @ np.nan_to_num(stacked), weights @ ~np.isnan(stacked))
