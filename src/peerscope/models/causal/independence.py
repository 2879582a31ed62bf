"""Five tests say whether two variables are independent, perhaps given a third.

KCI follows Zhang et al. (2011) with the kernel widths of causal-learn, in a low-rank form. RCIT
follows Strobl et al. (2019), and HSIC Gretton et al. (2005). Chi-square and G-square use binned
values within strata, with Rao and Scott's correction.

Each test sums some terms over the rows, and adds up the squares of those sums. Under independence
that is a weighted sum of chi-squares, whose weights are the eigenvalues of the sums' covariance.
Rows of one paper are not independent, but papers are, so the covariance is over the papers' totals.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.linalg import null_space
from scipy.special import gammaincc, xlogy

from peerscope.evaluation.metrics import Floats
from peerscope.models.causal import kernels

TESTS = {
    "kci": "KCI",
    "rcit": "RCIT",
    "hsic": "HSIC",
    "chi_square": "Chi-square",
    "g_square": "G-square",
}
_PAIRS = 200
"""The statistic uses this many pairs of principal components, by largest product of eigenvalues."""
_KCI_RIDGE, _RCIT_RIDGE = 1e-3, 1e-8
_RCIT_FEATURES, _RCIT_GIVEN_FEATURES = 5, 100
_MAX_STRATA, _MAX_LEVELS, _BINS, _MIN_EXPECTED = 12, 7, 5, 5
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class TestResult:
    statistic: float
    p: float


@dataclass(frozen=True, eq=False)
class Contingency:
    """It holds the statistics of two variables' contingency tables, summed over the strata."""

    chi_square: float
    g_square: float
    covariance: Floats
    """The covariance is the identity if rows are independent, which gives the textbook tests."""
    cramers_v: float
    """Cramér's V is bias-corrected for the value that independent variables would give."""


class IndependenceTester:
    """It tests pairs of columns of one table without nulls. A column of text is categorical.

    Tests condition on the column `given`. Rows with the same value in `clusters` may be dependent.
    With `strata`, only rows of one stratum are compared, so its differences from the others count
    for nothing. A stratum must then have a single value of `given`.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        given: str | None = None,
        clusters: ArrayLike | None = None,
        seed: int = 0,
        strata: Codes | None = None,
    ) -> None:
        self._table, self._given, self._seed = table, given, seed
        self._fixed_strata = strata
        self._cluster_sum = None if clusters is None else cluster_sum_matrix(clusters)
        self._cache: dict[tuple[str, str, bool], kernels.Components] = {}
        self._given_cache: dict[str, kernels.Components] = {}
        self._contingencies: dict[tuple[str, str], Contingency | None] = {}

    def test(self, test: str, x: str, y: str) -> TestResult | None:
        """Run one of `TESTS`. Return None if a variable is constant, or for HSIC with `given`."""
        if test in ("chi_square", "g_square"):
            if (tables := self.contingency(x, y)) is None:
                return None
            value = tables.chi_square if test == "chi_square" else tables.g_square
            return TestResult(value, _weighted_chi_square_p(value, tables.covariance))
        if (test == "hsic" and self._given) or min(self._table[[x, y]].nunique()) < 2:
            return None
        x_features, x_weights = self._get_features(test, x, is_x=True)
        y_features, y_weights = self._get_features(test, y, is_x=False)
        if not (len(x_weights) and len(y_weights)):
            return None
        heaviest = np.argsort(-np.outer(x_weights, y_weights), axis=None)[:_PAIRS]
        x_idx, y_idx = np.unravel_index(heaviest, (len(x_weights), len(y_weights)))
        terms = x_features.take(x_idx, axis=1) * y_features.take(y_idx, axis=1)
        totals = terms if self._cluster_sum is None else self._cluster_sum @ terms
        value = float((totals.sum(axis=0) ** 2).sum())
        return TestResult(value, _weighted_chi_square_p(value, totals.T @ totals))

    def contingency(self, x: str, y: str) -> Contingency | None:
        """Return the tables' statistics, or None if no stratum has two levels of both variables."""
        if (x, y) not in self._contingencies:
            self._contingencies[x, y] = self._compute_contingency(x, y)
        return self._contingencies[x, y]

    def _get_features(self, test: str, name: str, is_x: bool) -> kernels.Components:
        """Return cached features. They are large, so only the latest x variable's are kept."""
        if (key := (test, name, is_x)) not in self._cache:
            if is_x:
                self._cache = {k: v for k, v in self._cache.items() if k[1] == name or not k[2]}
            self._cache[key] = self._compute_features(*key)
        return self._cache[key]

    def _compute_features(self, test: str, name: str, is_x: bool) -> kernels.Components:
        points, given = self._points(name), self._points(self._given) if self._given else None
        if given is not None and is_x:
            points = np.hstack([points, given * (0.5 if test == "kci" else 1)])
        if test == "rcit":
            rng = np.random.default_rng([self._seed, is_x])
            features = kernels.fourier_features(points, _RCIT_FEATURES, rng)
        else:
            width = self._kci_width(points) if test == "kci" else kernels.median_distance(points)
            features = kernels.gaussian_features(points, width, max_rank=150, tolerance=1e-3)
        if given is not None:
            ridge = _KCI_RIDGE if test == "kci" else _RCIT_RIDGE * len(points)
            if test not in self._given_cache:
                given_features = self._compute_given_features(test, given)
                self._given_cache[test] = kernels.principal_components(given_features)
            features = kernels.ridge_residuals(features, self._given_cache[test], ridge)
        if (strata := self._fixed_strata) is not None:
            features = features - pd.DataFrame(features).groupby(strata).transform("mean").values
        return kernels.principal_components(features)

    def _compute_given_features(self, test: str, points: Floats) -> Floats:
        if test == "rcit":
            rng = np.random.default_rng([self._seed, 2])
            return kernels.fourier_features(points, _RCIT_GIVEN_FEATURES, rng)
        width, tolerance = self._kci_width(points), _KCI_RIDGE / len(points) / 10
        return kernels.gaussian_features(points, width, 300, tolerance)

    def _kci_width(self, points: Floats) -> float:
        size = int(np.digitize(len(points), (200, 1200)))
        if self._given:
            return float((1.2, 0.7, 0.4)[size] * np.sqrt(self._points(self._given).shape[1]))
        return float((0.8, 0.5, 0.3)[size] / np.sqrt(points.shape[1]))

    def _compute_contingency(self, x: str, y: str) -> Contingency | None:
        strata, x_values, y_values = self._strata(), self._numbers(x), self._numbers(y)
        chi_square = g_square = max_chi_square = 0.0
        blocks = []
        for stratum in np.unique(strata):
            rows = np.flatnonzero(strata == stratum)
            x_codes = discretise(x_values[rows], ordered=self._is_ordered(x))
            y_codes = discretise(y_values[rows], ordered=self._is_ordered(y))
            if not (x_codes.any() and y_codes.any()):
                continue
            observed = np.zeros((x_codes.max() + 1, y_codes.max() + 1))
            np.add.at(observed, (x_codes, y_codes), 1)
            expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(rows)
            chi_square += ((observed - expected) ** 2 / expected).sum()
            g_square += 2 * xlogy(observed, observed / expected).sum()
            max_chi_square += len(rows) * (min(observed.shape) - 1)
            terms = np.einsum("ni,nj->nij", _contrasts(x_codes), _contrasts(y_codes))
            blocks.append((rows, terms.reshape(len(rows), -1) / np.sqrt(len(rows))))
        if not blocks:
            return None
        ends = np.cumsum([terms.shape[1] for _, terms in blocks])
        covariance = np.eye(ends[-1])
        if self._cluster_sum is not None:
            # A row's variance is known under independence, so only covariances are estimated.
            totals = np.hstack([self._cluster_sum[:, rows] @ terms for rows, terms in blocks])
            covariance += totals.T @ totals
            for end, (_, terms) in zip(ends, blocks, strict=True):
                block = slice(end - terms.shape[1], end)
                covariance[block, block] -= terms.T @ terms
        cramers_v = float(np.sqrt(max(chi_square - ends[-1], 0) / max_chi_square))
        return Contingency(float(chi_square), float(g_square), covariance, cramers_v)

    def _strata(self) -> Codes:
        if self._fixed_strata is not None:
            return self._fixed_strata
        if not self._given:
            return np.zeros(len(self._table), np.intp)
        _, strata = np.unique(self._numbers(self._given), return_inverse=True)
        if strata.max() >= _MAX_STRATA and self._is_ordered(self._given):
            return discretise(self._numbers(self._given), ordered=True)
        return strata

    def _points(self, name: str) -> Floats:
        """Return a column standardised, or one-hot so that all categories are equally far apart."""
        numbers = self._numbers(name)
        if self._is_ordered(name):
            return kernels.standardise(numbers[:, None])
        return np.asarray(np.eye(int(numbers.max()) + 1)[numbers.astype(int)], float)

    def _numbers(self, name: str) -> Floats:
        column = self._table[name]
        return np.asarray(column if self._is_ordered(name) else column.factorize()[0], float)

    def _is_ordered(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self._table[name])


def discretise(values: Floats, *, ordered: bool) -> Codes:
    """Return each value's level. Ordered values with many levels are binned into quintiles."""
    _, codes = np.unique(values, return_inverse=True)
    if ordered and codes.max() >= _MAX_LEVELS:
        mid_ranks = (np.bincount(codes).cumsum() - np.bincount(codes) / 2) / len(codes)
        _, codes = np.unique((mid_ranks * _BINS).astype(int)[codes], return_inverse=True)
    # A level that is too rare to expect five rows in a cell is merged with another.
    while len(counts := np.bincount(codes)) > 1 and counts.min() ** 2 < _MIN_EXPECTED * len(codes):
        rare = int(counts.argmin())
        near = [i for i in range(len(counts)) if i != rare and (abs(i - rare) == 1 or not ordered)]
        merged = np.where(codes == rare, min(near, key=counts.__getitem__), codes)
        _, codes = np.unique(merged, return_inverse=True)
    return codes


def cluster_sum_matrix(clusters: ArrayLike) -> Any:
    """Return the sparse matrix that sums rows by cluster."""
    _, codes = np.unique(np.asarray(clusters), return_inverse=True)
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _contrasts(codes: Codes) -> Floats:
    """Return uncorrelated columns with mean 0 and variance 1 that span the levels."""
    roots = np.sqrt(np.bincount(codes) / len(codes))
    return np.asarray((null_space(roots[None]) / roots[:, None])[codes])


def _weighted_chi_square_p(statistic: float, covariance: Floats) -> float:
    """Return the p-value by Hall, Buckley and Eagleson's match of three moments."""
    trace, trace_2 = float(np.trace(covariance)), float((covariance**2).sum())
    trace_3 = float((covariance @ covariance * covariance).sum())
    if min(trace, trace_2) <= 0:
        return 1.0
    degrees = trace_2**3 / max(trace_3, trace_2**2 / trace) ** 2
    shifted = (statistic - trace) * np.sqrt(degrees / trace_2) + degrees
    return float(gammaincc(degrees / 2, max(shifted, 0) / 2))
