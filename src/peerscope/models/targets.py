"""What a model of acceptance learns from, and how its score becomes a probability."""

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.models.monotone import monotone_logistic

MEAN_RATINGS = ("mean_rating_first", "mean_rating_final")
"""These columns of a train set are targets, and never inputs."""
_LEAST_SLOPE = 1e-3


def rating_target(training: pd.DataFrame) -> Floats:
    """Return each paper's mean rating in deviations from its venue's mean.

    The first and the final ratings count alike. A paper without ratings gets the mean target of
    the papers with its decision, and with no ratings at all the decision itself is the target.
    """
    labels = training["label"].astype(float)
    ratings = training.reindex(columns=list(MEAN_RATINGS)).astype(float)
    by_venue = ratings.groupby(_venues(training))
    deviations = by_venue.transform("std")
    target = ((ratings - by_venue.transform("mean")) / deviations[deviations > 0]).mean(axis=1)
    usual = target.groupby(labels.to_numpy()).transform("mean")
    if usual.isna().any():
        target = usual = (labels - labels.mean()) / labels.std()
    return centred_by_venue(target.fillna(usual).to_numpy(float), training)


def centred_by_venue(values: Floats, training: pd.DataFrame) -> Floats:
    """Take out each venue's mean, so that only papers of one year are compared."""
    means = pd.Series(values).groupby(_venues(training)).transform("mean")
    return np.asarray(values - means.to_numpy(float))


def calibration(scores: Floats, training: pd.DataFrame) -> tuple[float, float]:
    """Return the intercept and the positive slope that turn out-of-fold scores into log-odds.

    The slope is fitted within venues, since a model scores all of an unseen year higher or lower.
    """
    labels, spread = training["label"].to_numpy(float), scores.std() or 1.0
    standard = centred_by_venue(scores, training) / spread
    intercept, slope = monotone_logistic(standard, labels, least_slope=_LEAST_SLOPE)
    return float(intercept - slope * scores.mean() / spread), float(slope / spread)


def _venues(training: pd.DataFrame) -> np.ndarray:
    return training["venue"].to_numpy() if "venue" in training else np.zeros(len(training))
