"""Measures drift in the features and in a model's calibration from one year to the next."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from peerscope.corpus.venues import get_year
from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import plain_auc

ITEM_COLUMNS = ["venue", "paper_id", "item_id", "label"]
_SMALL = 0.2
"""A standardised difference under this is negligible, by Cohen's convention."""
_SHIFTS = ["venue", "since", "feature", "mean_before", "mean", "shift", "low", "high"]


def feature_drift(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return how far the mean of each numeric column shifts from one venue to the next.

    Shifts are in pooled standard deviations. A feature has `drifted` if the whole 95% interval of
    its shift lies beyond 0.2.
    """
    numbers = (
        predictions.drop(columns=[*ITEM_COLUMNS, "score"])
        .astype(float)
        .groupby(predictions["venue"])
    )
    means, variances, sizes = numbers.mean(), numbers.var(), numbers.count()
    rows = []
    for before, venue in pairwise(sorted(means.index, key=get_year)):
        pair = [before, venue]
        spreads = variances.loc[pair].mean(skipna=False) ** 0.5
        for name in spreads.index[spreads > 0]:
            old, new = means[name][pair]
            shift, reach = (new - old) / spreads[name], 1.96 * (1 / sizes[name][pair]).sum() ** 0.5
            rows.append((venue, before, name, old, new, shift, shift - reach, shift + reach))
    table = pd.DataFrame(rows, columns=_SHIFTS)
    return table.assign(drifted=(table["low"] > _SMALL) | (table["high"] < -_SMALL))


def calibration_drift(predictions: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the predicted and the observed proportion of class 1, for each model and venue."""
    rows = []
    for model, frame in predictions.items():
        for venue, items in frame.groupby("venue"):
            labels, scores = (items[name].to_numpy(float) for name in ("label", "score"))
            low, high = wilson(float(labels.mean()), len(items))
            rows.append(
                {"model": model, "venue": venue, "n": len(items), "predicted": scores.mean()}
                | {"observed": labels.mean(), "low": low, "high": high}
                | {"brier": np.mean((scores - labels) ** 2)}
                | {"auc": plain_auc(labels, scores) if 0 < labels.mean() < 1 else np.nan}
                | {"drifted": not low <= scores.mean() <= high}
            )
    return pd.DataFrame(rows)
