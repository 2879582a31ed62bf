"""A logistic regression in which no input can lower the probability."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from peerscope.evaluation.metrics import Floats

_PENALTY = 0.05
"""This slight L2 penalty keeps the slopes finite where the inputs part the classes."""


def monotone_logistic(
    inputs: Floats, labels: Floats, weights: Floats | float = 1.0, least_slope: float = 0.0
) -> Floats:
    """Return the intercept, and then a slope for each column of `inputs`."""
    design = np.column_stack([np.ones(len(labels)), inputs])
    slopes = design.shape[1] - 1
    penalty = np.array([0, *[_PENALTY] * slopes])

    def loss(fitted: Floats) -> tuple[float, Floats]:
        logits = design @ fitted
        value = np.sum(weights * (np.logaddexp(0, logits) - labels * logits)) + penalty @ fitted**2
        return value, design.T @ (weights * (expit(logits) - labels)) + 2 * penalty * fitted

    bounds = [(None, None), *[(least_slope, None)] * slopes]
    return np.asarray(minimize(loss, np.zeros(1 + slopes), jac=True, bounds=bounds).x)
