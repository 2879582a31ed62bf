"""Five tests of whether two variables are independent, perhaps given a third.

KCI follows Zhang et al. (2011) with the kernel widths of causal-learn, in a low-rank form. RCIT
follows Strobl et al. (2019), and HSIC Gretton et al. (2005).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from peerscope.evaluation.metrics import Floats
from peerscope.models.causal import kernels
from peerscope.models.causal.contingency import Contingency, contingency, levels
from peerscope.models.causal.null import cluster_adder, weighted_chi_square_p

TESTS = {
    "kci": "KCI",
    "rcit": "RCIT",
    "hsic": "HSIC",
    "chi_square": "Chi-square",
    "g_square": "G-square",
}
_PAIRS = 200
"""Of principal components of the two kernels: the heaviest, which carry the statistic."""
_KCI_RIDGE, _RCIT_RIDGE = 1e-3, 1e-8
_RCIT_FEATURES, _RCIT_GIVEN_FEATURES = 5, 100
_MOST_STRATA = 12
Principal = tuple[Floats, Floats]


@dataclass(frozen=True)
class TestResult:
    statistic: float
    p: float


class Independence:
    """Tests among the columns of one table without nulls. A column of text is a category.

    Rows with the same value in `clusters` may depend on each other.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        given: str | None = None,
        clusters: ArrayLike | None = None,
        seed: int = 0,
    ) -> None:
        self._table, self._given, self._seed = table, given, seed
        self._adder = None if clusters is None else cluster_adder(clusters)
        self._made: dict[tuple[str, str, bool], Principal] = {}
        self._of_given: dict[str, Principal] = {}
        self._contingencies: dict[tuple[str, str], Contingency | None] = {}

    def test(self, test: str, x: str, y: str) -> TestResult | None:
        """None where it can't be run: a variable is constant, or HSIC is given a third."""
        if test in ("chi_square", "g_square"):
            if (found := self.contingency(x, y)) is None:
                return None
            value = found.chi_square if test == "chi_square" else found.g_square
            return TestResult(value, weighted_chi_square_p(value, found.covariance))
        if (test == "hsic" and self._given) or min(self._table[[x, y]].nunique()) < 2:
            return None
        (one, sizes), (two, others) = self._features(test, x, True), self._features(test, y, False)
        if not (len(sizes) and len(others)):
            return None
        heaviest = np.argsort(-np.outer(sizes, others), axis=None)[:_PAIRS]
        first, second = np.unravel_index(heaviest, (len(sizes), len(others)))
        terms = one.take(first, axis=1) * two.take(second, axis=1)
        totals = terms if self._adder is None else self._adder @ terms
        value = float((totals.sum(axis=0) ** 2).sum())
        return TestResult(value, weighted_chi_square_p(value, totals.T @ totals))

    def contingency(self, x: str, y: str) -> Contingency | None:
        if (x, y) not in self._contingencies:
            self._contingencies[x, y] = self._make_contingency(x, y)
        return self._contingencies[x, y]

    def _features(self, test: str, name: str, is_first: bool) -> Principal:
        """They are large, so of the first variables only the latest one's are kept."""
        if (key := (test, name, is_first)) not in self._made:
            if is_first:
                self._made = {k: v for k, v in self._made.items() if k[1] == name or not k[2]}
            self._made[key] = self._make_features(*key)
        return self._made[key]

    def _make_features(self, test: str, name: str, is_first: bool) -> Principal:
        points, given = self._points(name), self._points(self._given) if self._given else None
        if given is not None and is_first:
            points = np.hstack([points, given * (0.5 if test == "kci" else 1)])
        if test == "rcit":
            rng = np.random.default_rng([self._seed, is_first])
            features = kernels.fourier_features(points, _RCIT_FEATURES, rng)
        else:
            width = self._kci_width(points) if test == "kci" else kernels.median_distance(points)
            features = kernels.gaussian_features(points, width, most=150, tolerance=1e-3)
        if given is not None:
            ridge = _KCI_RIDGE if test == "kci" else _RCIT_RIDGE * len(points)
            if test not in self._of_given:
                self._of_given[test] = self._make_given_features(test)
            features = kernels.ridge_residuals(features, self._of_given[test], ridge)
        return kernels.principal(features)

    def _make_given_features(self, test: str) -> Principal:
        points = self._points(str(self._given))
        if test == "rcit":
            rng = np.random.default_rng([self._seed, 2])
            return kernels.principal(kernels.fourier_features(points, _RCIT_GIVEN_FEATURES, rng))
        width, tolerance = self._kci_width(points), _KCI_RIDGE / len(points) / 10
        return kernels.principal(kernels.gaussian_features(points, width, 300, tolerance))

    def _kci_width(self, points: Floats) -> float:
        size = int(np.digitize(len(points), (200, 1200)))
        if self._given:
            return float((1.2, 0.7, 0.4)[size] * np.sqrt(self._points(self._given).shape[1]))
        return float((0.8, 0.5, 0.3)[size] / np.sqrt(points.shape[1]))

    def _make_contingency(self, x: str, y: str) -> Contingency | None:
        strata = np.zeros(len(self._table), np.intp)
        if self._given:
            _, strata = np.unique(self._numbers(self._given), return_inverse=True)
            if strata.max() >= _MOST_STRATA and self._is_ordered(self._given):
                strata = levels(self._numbers(self._given), ordered=True)
        ordered = self._is_ordered(x), self._is_ordered(y)
        return contingency(self._numbers(x), self._numbers(y), ordered, strata, self._adder)

    def _points(self, name: str) -> Floats:
        """Categories are all equally far from each other."""
        numbers = self._numbers(name)
        if self._is_ordered(name):
            return kernels.standardised(numbers[:, None])
        return np.asarray(np.eye(int(numbers.max()) + 1)[numbers.astype(int)], float)

    def _numbers(self, name: str) -> Floats:
        column = self._table[name]
        return np.asarray(column if self._is_ordered(name) else column.factorize()[0], float)

    def _is_ordered(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self._table[name])
