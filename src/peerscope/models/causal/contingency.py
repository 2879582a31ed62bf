"""Chi-square and G-square on binned values, within strata, with Rao and Scott's correction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.special import xlogy

from peerscope.evaluation.metrics import Floats

Codes = NDArray[np.intp]
_MOST_LEVELS, _BINS, _LEAST_EXPECTED = 7, 5, 5


@dataclass(frozen=True, eq=False)
class Contingency:
    chi_square: float
    g_square: float
    covariance: Floats
    """The identity, if rows are independent: then the tests are the textbook ones."""
    cramers_v: float
    """Less what chance alone would give."""


def levels(values: Floats, *, ordered: bool) -> Codes:
    """Many ordered values fall into fifths. A level too rare to expect five in a cell is merged."""
    _, codes = np.unique(values, return_inverse=True)
    if ordered and codes.max() >= _MOST_LEVELS:
        middles = (np.bincount(codes).cumsum() - np.bincount(codes) / 2) / len(codes)
        _, codes = np.unique((middles * _BINS).astype(int)[codes], return_inverse=True)
    while len(counts := np.bincount(codes)) > 1 and counts.min() ** 2 < _LEAST_EXPECTED * len(
        codes
    ):
        rare = int(counts.argmin())
        near = [i for i in range(len(counts)) if i != rare and (abs(i - rare) == 1 or not ordered)]
        merged = np.where(codes == rare, min(near, key=counts.__getitem__), codes)
        _, codes = np.unique(merged, return_inverse=True)
    return codes


def contingency(
    x: Floats, y: Floats, ordered: tuple[bool, bool], strata: Codes, adder: Any | None
) -> Contingency | None:
    """None if no stratum has two levels of both."""
    chi_square = g_square = greatest = 0.0
    blocks = []
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        one, two = levels(x[rows], ordered=ordered[0]), levels(y[rows], ordered=ordered[1])
        if not (one.any() and two.any()):
            continue
        seen = np.zeros((one.max() + 1, two.max() + 1))
        np.add.at(seen, (one, two), 1)
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(rows)
        chi_square += ((seen - expected) ** 2 / expected).sum()
        g_square += 2 * xlogy(seen, seen / expected).sum()
        greatest += len(rows) * (min(seen.shape) - 1)
        terms = np.einsum("ni,nj->nij", _contrasts(one), _contrasts(two)).reshape(len(rows), -1)
        blocks.append((rows, terms / np.sqrt(len(rows))))
    if not blocks:
        return None
    ends = np.cumsum([terms.shape[1] for _, terms in blocks])
    covariance = np.eye(ends[-1])
    if adder is not None:
        # Each row's own share is known under independence; only that between rows is estimated.
        totals = np.hstack([adder[:, rows] @ terms for rows, terms in blocks])
        covariance += totals.T @ totals
        for end, (_, terms) in zip(ends, blocks, strict=True):
            own = slice(end - terms.shape[1], end)
            covariance[own, own] -= terms.T @ terms
    size = float(np.sqrt(max(chi_square - ends[-1], 0) / greatest))
    return Contingency(float(chi_square), float(g_square), covariance, size)


def _contrasts(codes: Codes) -> Floats:
    """Columns with mean 0 and variance 1, uncorrelated, that span the levels."""
    roots = np.sqrt(np.bincount(codes) / len(codes))
    return np.asarray((null_space(roots[None]) / roots[:, None])[codes])
