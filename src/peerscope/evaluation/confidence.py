"""How often a predictor is right when it is sure. Confidence is |2p - 1|."""

import numpy as np
import pandas as pd

from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import THRESHOLD, Floats

TOP_PERCENTS = (1, 3, 5, 7, 9, 10, 20, 50)
LEAST_IN_A_BIN = 5
"""Smaller bins are left out of the straight line."""


def confidence(scores: Floats) -> Floats:
    return np.abs(2 * scores - 1)


def confidence_bins(labels: Floats, scores: Floats) -> pd.DataFrame:
    """For each predicted class, ten bins. `r2` is that of a line from confidence to precision."""
    frame = _answers(labels, scores)
    frame["bin"] = np.minimum(np.floor(frame["confidence"] * 10 + 1e-9), 9)
    tables = []
    for predicted, own in frame.groupby("predicted"):
        bins = own.groupby("bin")["right"].agg(n="size", precision="mean")
        fitted = bins[bins["n"] >= LEAST_IN_A_BIN]
        is_line = len(fitted) > 2 and fitted["precision"].nunique() > 1
        table = pd.DataFrame(
            {"predicted": predicted, "start": bins.index / 10, "end": (bins.index + 1) / 10}
        ).assign(
            n=bins["n"].to_numpy(),
            coverage=bins["n"].to_numpy() / len(own),
            precision=bins["precision"].to_numpy(),
            r2=np.corrcoef(fitted.index, fitted["precision"])[0, 1] ** 2 if is_line else np.nan,
        )
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def top_k(labels: Floats, scores: Floats) -> pd.DataFrame:
    """The K% of all papers with the highest confidence, rounded down, by predicted class.

    Coverage is the share of all predictions of that class which the slice holds.
    """
    frame = _answers(labels, scores).sort_values("confidence", ascending=False, kind="stable")
    rows = []
    for percent in TOP_PERCENTS:
        top = frame.head(len(frame) * percent // 100)
        for predicted, own in top.groupby("predicted"):
            error = float(1 - own["right"].mean())
            coverage = len(own) / (frame["predicted"] == predicted).sum()
            rows.append((percent, predicted, len(own), coverage, error, *wilson(error, len(own))))
    columns = ["k", "predicted", "n", "coverage", "error", "error_low", "error_high"]
    return pd.DataFrame(rows, columns=columns)


def _answers(labels: Floats, scores: Floats) -> pd.DataFrame:
    accepts = scores > THRESHOLD
    return pd.DataFrame(
        {
            "predicted": np.where(accepts, "accept", "reject"),
            "confidence": confidence(scores),
            "right": accepts == (labels == 1),
        }
    )
