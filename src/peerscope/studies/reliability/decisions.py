"""How a decision follows from the mean rating, and whether that differs between areas."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from peerscope.evaluation.intervals import Estimate, wilson
from peerscope.evaluation.metrics import Floats, auc
from peerscope.studies.reliability.panels import MIN_AREA_PAPERS, Panels, mean_ratings
from peerscope.studies.reliability.resampling import FEWER_RESAMPLES, ratio, resample, to_columns
from peerscope.studies.splitting import MIN_PER_CLASS

_NEWTON_STEPS = 25
_RIDGE = 1e-3
"""This penalty keeps the curve finite where a mean rating separates the two outcomes."""


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    """A logistic regression of acceptance on the mean rating, with coefficients for each sample."""

    intercept: Floats
    slope: Floats

    @classmethod
    def fit(cls, means: Floats, accepted: Floats, weights: Floats) -> Self:
        """Fit all samples at once, by Newton's method."""
        centre, spread = means.mean(), means.std() or 1.0
        design = np.column_stack([np.ones(len(means)), (means - centre) / spread])
        products = design[:, :, None] * design[:, None, :]
        coefficients = np.zeros((len(weights), 2))
        for _ in range(_NEWTON_STEPS):
            probability = expit(coefficients @ design.T)
            gradient = (weights * (accepted - probability)) @ design - _RIDGE * coefficients
            hessian = np.tensordot(weights * probability * (1 - probability), products, axes=1)
            step = np.linalg.solve(hessian + _RIDGE * np.eye(2), gradient[:, :, None])[:, :, 0]
            coefficients += step
            if np.abs(step).max() < 1e-6:
                break
        slope = coefficients[:, 1] / spread
        return cls(coefficients[:, 0] - slope * centre, slope)

    def log_odds(self, means: Floats) -> Floats:
        """Return the log-odds of acceptance at `means`, with a new first axis for the samples."""
        shape = (-1, *[1] * means.ndim)
        intercept, slope = (
            c.astype(means.dtype).reshape(shape) for c in (self.intercept, self.slope)
        )
        return np.asarray(intercept + slope * means)


@dataclass(frozen=True, eq=False)
class DecidedPapers:
    """`DecidedPapers` holds resamples of papers with ratings and outcomes, and their curves."""

    panels: Panels
    counts: Floats
    accepted: Floats
    weights: Floats
    """These weigh the rows of `counts` and `accepted`, which are the distinct rows of `panels`."""
    curve: DecisionCurve

    @classmethod
    def from_panels(cls, panels: Panels, seed: int) -> Self | None:
        """Resample the decided papers. Return None if either outcome is too rare for a curve."""
        panels = panels.decided
        if min(panels.accepted.sum(), (1 - panels.accepted).sum()) < MIN_PER_CLASS:
            return None
        papers = np.column_stack([panels.counts, panels.accepted])
        rows, weights = resample(papers, seed, FEWER_RESAMPLES)
        counts, accepted = rows[:, :-1], rows[:, -1]
        curve = DecisionCurve.fit(mean_ratings(counts, panels.values), accepted, weights)
        return cls(panels, counts, accepted, weights, curve)

    @property
    def means(self) -> Floats:
        return mean_ratings(self.counts, self.panels.values)

    @property
    def acceptance_rate(self) -> Floats:
        return np.asarray(self.weights @ self.accepted / len(self.panels))

    def summary(self) -> dict[str, Floats]:
        """Return the samples of the acceptance rate, and of the curve's shape and fit."""
        is_right = (self.curve.log_odds(self.means) > 0) == self.accepted
        return {
            "acceptance_rate": self.acceptance_rate,
            "log_odds_per_point": self.curve.slope,
            "even_odds_rating": ratio(-self.curve.intercept, self.curve.slope),
            "accuracy": (self.weights * is_right).sum(axis=1) / len(self.panels),
            "auc": auc(self.accepted, self.means, self.weights),
        }


def acceptance_by_rating(panels: Panels) -> list[dict[str, Any]]:
    """Return the acceptance rate at each mean rating, in half points on a ten-point scale."""
    step = 0.5 if panels.scale.is_ten_point else min(np.diff(panels.scale.values)) / 3
    rounded = (np.floor(panels.means / step + 0.5) * step).round(2)
    rows = []
    for rating, accepted in pd.Series(panels.accepted).groupby(rounded):
        rows.append({"mean_rating": rating, "papers": len(accepted)} | accepted_share(accepted))
    return rows


def accepted_share(accepted: "pd.Series[float]") -> dict[str, float]:
    """Return the proportion of the decided papers that were accepted, with Wilson's interval."""
    rate, n = float(accepted.mean()), int(accepted.count())
    return Estimate(rate, *(wilson(rate, n) if n else (rate, rate)), n).columns("accepted")


def area_outcomes(panels: Panels, seed: int) -> list[dict[str, Any]]:
    """Compare each area's acceptance rate with what its papers' mean ratings get in the venue.

    `excess` is the difference, and `p` is of a score test that it is 0. `p_all_areas` is of the
    same test for all areas together.
    """
    codes, areas = panels.papers["area"].factorize(sort=True)
    shown = np.flatnonzero(np.bincount(codes) >= MIN_AREA_PAPERS)
    if len(shown) < 2:
        return []
    papers = np.column_stack([panels.means, panels.accepted, codes])
    rows, weights = resample(papers, seed, FEWER_RESAMPLES)
    means, accepted, in_area = rows[:, 0], rows[:, 1], rows[:, 2:] == shown
    expected = expit(DecisionCurve.fit(means, accepted, weights).log_odds(means))
    sizes, residuals = weights @ in_area, (weights * (accepted - expected)) @ in_area
    p_values, p_all = _score_tests(means, in_area, weights[0], expected[0], residuals[0])
    rates, excess = (weights[0] * accepted) @ in_area / sizes[0], ratio(residuals, sizes)
    return [
        {"area": areas[int(code)], "papers": int(sizes[0, i]), "acceptance_rate": rates[i]}
        | {"expected": rates[i] - excess[0, i], **to_columns(excess=excess[:, i])}
        | {"p": p_values[i], "p_all_areas": p_all}
        for i, code in enumerate(shown)
    ]


def _score_tests(
    means: Floats, in_area: np.ndarray, counts: Floats, expected: Floats, residuals: Floats
) -> tuple[Floats, float]:
    """Return the p-value of adding each area to the logistic regression, and of adding all."""
    root = np.sqrt(counts * expected * (1 - expected))[:, None]
    fitted, added = root * np.column_stack([np.ones(len(means)), means]), root * in_area
    unexplained = added - fitted @ np.linalg.lstsq(fitted, added)[0]
    covariance = unexplained.T @ unexplained
    each = stats.chi2.sf(ratio(residuals**2, covariance.diagonal()), 1)
    together = residuals @ np.linalg.pinv(covariance, rtol=1e-8) @ residuals
    degrees = np.linalg.matrix_rank(covariance, rtol=1e-8)
    return np.nan_to_num(each, nan=1.0), float(stats.chi2.sf(together, degrees))
