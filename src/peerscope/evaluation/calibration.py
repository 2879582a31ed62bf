"""How far predicted probabilities can be trusted: calibration, and precision by confidence."""

import numpy as np
import pandas as pd

from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import THRESHOLD, Floats

TOP_PERCENTS = (1, 3, 5, 7, 9, 10, 20, 50)
MIN_BIN_SIZE = 5
"""Smaller confidence bins are left out of the line that is fitted to precision."""
_BINS = 10


def adjust_to_base_rate(
    scores: Floats, train_rate: float | Floats, target_rate: float | Floats
) -> Floats:
    """Shift probabilities from the train set's acceptance rate to another acceptance rate."""
    factor = (target_rate / (1 - target_rate)) / (train_rate / (1 - train_rate))
    return np.asarray(scores * factor / (scores * factor + 1 - scores))


def rate_weights(labels: Floats, rate: float) -> Floats:
    """Return sample weights, 1 on average, under which the acceptance rate is `rate`."""
    share = labels.mean()
    return np.asarray(np.where(labels == 1, rate / share, (1 - rate) / (1 - share)))


def reliability(labels: Floats, scores: Floats, weights: Floats) -> pd.DataFrame:
    """Return the predicted and the observed acceptance rate in score bins of equal size."""
    order = np.argsort(scores, kind="stable")
    rows = []
    for idx in np.array_split(order, max(min(_BINS, len(order) // 20), 1)):
        observed = float(np.average(labels[idx], weights=weights[idx]))
        low, high = wilson(observed, weights[idx].sum() ** 2 / (weights[idx] ** 2).sum())
        predicted = float(np.average(scores[idx], weights=weights[idx]))
        rows.append((len(idx), weights[idx].sum(), predicted, observed, low, high))
    columns = ["n", "weight", "predicted", "observed", "observed_low", "observed_high"]
    return pd.DataFrame(rows, columns=columns)


def calibration_error(table: pd.DataFrame) -> float:
    """Return the expected calibration error: the weighted mean gap in a `reliability` table."""
    gaps = (table["predicted"] - table["observed"]).abs()
    return float(np.average(gaps, weights=table["weight"]))


def confidence(scores: Floats) -> Floats:
    """Return |2p - 1|, which is 0 for a probability of one half and 1 for certainty."""
    return np.abs(2 * scores - 1)


def confidence_bins(labels: Floats, scores: Floats) -> pd.DataFrame:
    """Return each predicted class's precision in ten confidence bins, and a linear fit's `r2`."""
    frame = _prediction_table(labels, scores)
    frame["bin"] = np.minimum(np.floor(frame["confidence"] * 10 + 1e-9), 9)
    tables = []
    for predicted, rows in frame.groupby("predicted"):
        bins = rows.groupby("bin")["is_correct"].agg(n="size", precision="mean")
        fitted = bins[bins["n"] >= MIN_BIN_SIZE]
        is_line = len(fitted) > 2 and fitted["precision"].nunique() > 1
        table = pd.DataFrame(
            {"predicted": predicted, "start": bins.index / 10, "end": (bins.index + 1) / 10}
        ).assign(
            n=bins["n"].to_numpy(),
            coverage=bins["n"].to_numpy() / len(rows),
            precision=bins["precision"].to_numpy(),
            r2=np.corrcoef(fitted.index, fitted["precision"])[0, 1] ** 2 if is_line else np.nan,
        )
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def top_k(labels: Floats, scores: Floats) -> pd.DataFrame:
    """Return each predicted class's error among the K% (rounded down) most confident predictions.

    `coverage` is the proportion of that class's predictions that are in the top K%.
    """
    frame = _prediction_table(labels, scores).sort_values(
        "confidence", ascending=False, kind="stable"
    )
    rows = []
    for percent in TOP_PERCENTS:
        top = frame.head(len(frame) * percent // 100)
        for predicted, calls in top.groupby("predicted"):
            error = float(1 - calls["is_correct"].mean())
            coverage = len(calls) / (frame["predicted"] == predicted).sum()
            rows.append(
                (percent, predicted, len(calls), coverage, error, *wilson(error, len(calls)))
            )
    columns = ["k", "predicted", "n", "coverage", "error", "error_low", "error_high"]
    return pd.DataFrame(rows, columns=columns)


def _prediction_table(labels: Floats, scores: Floats) -> pd.DataFrame:
    accepts = scores > THRESHOLD
    return pd.DataFrame(
        {
            "predicted": np.where(accepts, "accept", "reject"),
            "confidence": confidence(scores),
            "is_correct": accepts == (labels == 1),
        }
    )
