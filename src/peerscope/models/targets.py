"""Build the mean-rating target of acceptance models, and calibrate their scores to log-odds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from peerscope.evaluation.metrics import Floats
from peerscope.models.predictor import MEAN_RATING

MEAN_RATINGS = ("mean_rating_first", "mean_rating_final")
"""These columns of a train set are targets, and never inputs."""
STANDARD_RATING = "standard_rating"
"""This column is a regression's target: the mean rating in standard deviations of its venue."""
TRAINING_MEAN = "training_mean"
_MIN_SLOPE = 1e-3
_PENALTY = 0.05
"""This slight L2 penalty keeps the slopes finite when the classes are separable."""


def rating_target(training: pd.DataFrame) -> Floats:
    """Return each paper's mean rating as a z-score within its venue (one year of a conference).

    First and final ratings have equal weight. A paper without ratings gets the mean target of the
    papers with its decision. If a whole class has no ratings, the decisions are the target.
    """
    labels = training["label"].astype(float)
    ratings = training.reindex(columns=list(MEAN_RATINGS)).astype(float)
    by_venue = ratings.groupby(_venues(training))
    deviations = by_venue.transform("std")
    target = ((ratings - by_venue.transform("mean")) / deviations[deviations > 0]).mean(axis=1)
    class_means = target.groupby(labels.to_numpy()).transform("mean")
    if class_means.isna().any():
        target = class_means = (labels - labels.mean()) / labels.std()
    return centre_by_venue(target.fillna(class_means).to_numpy(float), training)


def rating_details(training: pd.DataFrame, predicts_rating: bool) -> dict[str, Any]:
    """Return the details that mark a card as a regression's. A classifier's card has none."""
    if not predicts_rating:
        return {}
    return {"target": MEAN_RATING, TRAINING_MEAN: float(training[STANDARD_RATING].mean())}


def centre_by_venue(values: Floats, training: pd.DataFrame) -> Floats:
    """Subtract each venue's mean, so that only papers of one year are compared."""
    means = pd.Series(values).groupby(_venues(training)).transform("mean")
    return np.asarray(values - means.to_numpy(float))


def fit_calibration(scores: Floats, training: pd.DataFrame) -> tuple[float, float]:
    """Return the intercept and the positive slope that turn out-of-fold scores into log-odds.

    The slope is fitted within venues, since a model shifts all scores of an unseen year up or down.
    """
    labels, scale = training["label"].to_numpy(float), scores.std() or 1.0
    standardised = centre_by_venue(scores, training) / scale
    intercept, slope = fit_monotone_logistic(standardised, labels, min_slope=_MIN_SLOPE)
    return float(intercept - slope * scores.mean() / scale), float(slope / scale)


def fit_monotone_logistic(
    inputs: Floats, labels: Floats, weights: Floats | float = 1.0, min_slope: float = 0.0
) -> Floats:
    """Return a logistic regression's intercept and then its slopes, none below `min_slope`."""
    design = np.column_stack([np.ones(len(labels)), inputs])
    n_slopes = design.shape[1] - 1
    penalty = np.array([0, *[_PENALTY] * n_slopes])

    def loss_and_gradient(params: Floats) -> tuple[float, Floats]:
        logits = design @ params
        loss = np.sum(weights * (np.logaddexp(0, logits) - labels * logits)) + penalty @ params**2
        return loss, design.T @ (weights * (expit(logits) - labels)) + 2 * penalty * params

    bounds = [(None, None), *[(min_slope, None)] * n_slopes]
    return np.asarray(minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds).x)


def _venues(training: pd.DataFrame) -> np.ndarray:
    return training["venue"].to_numpy() if "venue" in training else np.zeros(len(training))
