"""How the inputs and a model's calibration move from one cycle to the next."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from peerscope.corpus.venues import year_of
from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import plain_auc
from peerscope.studies.promotion.held_out import KEYS

_SMALL = 0.2
"""Deviations: by Cohen's convention, anything less is not even a small difference."""
_SHIFTS = ["venue", "since", "feature", "mean_before", "mean", "shift", "low", "high"]


def feature_drift(said: pd.DataFrame) -> pd.DataFrame:
    """Shifts are in pooled deviations. One has `drifted` if its 95% interval is all beyond 0.2."""
    numbers = said.drop(columns=[*KEYS, "score"]).astype(float).groupby(said["venue"])
    means, variances, sizes = numbers.mean(), numbers.var(), numbers.count()
    rows = []
    for before, venue in pairwise(sorted(means.index, key=year_of)):
        pair = [before, venue]
        spreads = variances.loc[pair].mean(skipna=False) ** 0.5
        for name in spreads.index[spreads > 0]:
            old, new = means[name][pair]
            shift, reach = (new - old) / spreads[name], 1.96 * (1 / sizes[name][pair]).sum() ** 0.5
            rows.append((venue, before, name, old, new, shift, shift - reach, shift + reach))
    table = pd.DataFrame(rows, columns=_SHIFTS)
    return table.assign(drifted=(table["low"] > _SMALL) | (table["high"] < -_SMALL))


def calibration_drift(said: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """For each model and venue: the share predicted, and the one observed with its interval."""
    rows = []
    for model, frame in said.items():
        for venue, own in frame.groupby("venue"):
            labels, scores = (own[name].to_numpy(float) for name in ("label", "score"))
            low, high = wilson(float(labels.mean()), len(own))
            rows.append(
                {"model": model, "venue": venue, "n": len(own), "predicted": scores.mean()}
                | {"observed": labels.mean(), "low": low, "high": high}
                | {"brier": np.mean((scores - labels) ** 2)}
                | {"auc": plain_auc(labels, scores) if 0 < labels.mean() < 1 else np.nan}
                | {"drifted": not low <= scores.mean() <= high}
            )
    return pd.DataFrame(rows)
