"""The chance of a statistic that is a sum of squared sums, when rows come in clusters.

Each of the five tests sums some terms over the rows, and adds up the squares of those sums. Under
independence that is a weighted sum of chi-squares, whose weights are the eigenvalues of the sums'
covariance. Rows of one paper are not independent, but papers are, so the covariance is taken over
the papers' totals.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import gammaincc

from peerscope.evaluation.metrics import Floats


def cluster_adder(clusters: ArrayLike) -> Any:
    """The sparse matrix that sums rows by cluster."""
    _, codes = np.unique(np.asarray(clusters), return_inverse=True)
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def weighted_chi_square_p(statistic: float, covariance: Floats) -> float:
    """By Hall, Buckley and Eagleson's approximation, which matches three moments."""
    one, two = float(np.trace(covariance)), float((covariance**2).sum())
    three = float((covariance @ covariance * covariance).sum())
    if min(one, two) <= 0:
        return 1.0
    degrees = two**3 / max(three, two**2 / one) ** 2
    shifted = (statistic - one) * np.sqrt(degrees / two) + degrees
    return float(gammaincc(degrees / 2, max(shifted, 0) / 2))
