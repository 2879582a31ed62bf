"""Whether probabilities can be taken at their word, at the rate at which a venue accepts."""

import numpy as np
import pandas as pd

from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import Floats

_BINS = 10


def at_rate(scores: Floats, learnt: float | Floats, actual: float | Floats) -> Floats:
    """Probabilities from a model that met the share `learnt` of acceptances, moved to `actual`."""
    factor = (actual / (1 - actual)) / (learnt / (1 - learnt))
    return np.asarray(scores * factor / (scores * factor + 1 - scores))


def rate_weights(labels: Floats, rate: float) -> Floats:
    """Weights, 1 on average, under which a sample has this share of acceptances."""
    share = labels.mean()
    return np.asarray(np.where(labels == 1, rate / share, (1 - rate) / (1 - share)))


def reliability(labels: Floats, scores: Floats, weights: Floats) -> pd.DataFrame:
    """The predicted and the observed share of acceptances, in bins of equal size."""
    order = np.argsort(scores, kind="stable")
    rows = []
    for own in np.array_split(order, max(min(_BINS, len(order) // 20), 1)):
        observed = float(np.average(labels[own], weights=weights[own]))
        low, high = wilson(observed, weights[own].sum() ** 2 / (weights[own] ** 2).sum())
        predicted = float(np.average(scores[own], weights=weights[own]))
        rows.append((len(own), weights[own].sum(), predicted, observed, low, high))
    columns = ["n", "weight", "predicted", "observed", "observed_low", "observed_high"]
    return pd.DataFrame(rows, columns=columns)


def calibration_error(table: pd.DataFrame) -> float:
    """The mean gap in a `reliability` table."""
    return float(
        np.average((table["predicted"] - table["observed"]).abs(), weights=table["weight"])
    )
