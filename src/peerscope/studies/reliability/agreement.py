"""Measures of agreement between the reviewers of a paper.

Each function takes `counts` of shape (papers, values), as in `Panels`, and `weights` of shape
(samples, papers). It returns one value for each sample.
"""

import numpy as np

from peerscope.evaluation.metrics import Floats
from peerscope.studies.reliability.panels import Panels, mean_ratings
from peerscope.studies.reliability.resampling import ratio, resample


def agreement(panels: Panels, seed: int) -> dict[str, Floats]:
    """Return the samples of each measure of agreement, and of the mean rating."""
    counts, weights = resample(panels.counts, seed)
    pairs, values = rating_pairs(counts, weights), panels.values
    shares = {
        name: (pairs * is_close).sum(axis=(1, 2)) / pairs.sum(axis=(1, 2))
        for name, is_close in _closeness(panels).items()
    }
    return shares | {
        "reviewer_correlation": pair_correlation(pairs, values),
        "icc": icc(counts, weights, values),
        "krippendorff_alpha": krippendorff_alpha(counts, weights, values),
        "ordinal_alpha": krippendorff_alpha(counts, weights, None),
        "mean_rating": weights @ counts @ values / (weights @ counts.sum(axis=1)),
        "mean_paper_rating": weights @ mean_ratings(counts, values) / len(panels),
    }


def chance_agreement(panels: Panels) -> dict[str, float]:
    """Return the measures for reviewers who draw their ratings at random from the venue's."""
    shares = panels.counts.sum(axis=0) / panels.counts.sum()
    by_chance = {name: float(shares @ close @ shares) for name, close in _closeness(panels).items()}
    return by_chance | dict.fromkeys(("reviewer_correlation", "icc", "krippendorff_alpha"), 0.0)


def _closeness(panels: Panels) -> dict[str, np.ndarray]:
    steps = np.abs(np.subtract.outer(panels.places, panels.places))
    return {"exact_agreement": steps == 0, "within_one_step": steps <= 1}


def rating_pairs(counts: Floats, weights: Floats) -> Floats:
    """Count the ordered pairs of two reviewers of one paper, by sample and their two ratings."""
    by_paper = counts[:, :, None] * (counts[:, None, :] - np.eye(counts.shape[1]))
    return np.tensordot(weights, by_paper, axes=1)


def pair_correlation(pairs: Floats, values: Floats) -> Floats:
    """Return Pearson's correlation over the `rating_pairs`."""
    shares = pairs / pairs.sum(axis=(1, 2), keepdims=True)
    marginal = shares.sum(axis=2)
    mean_squared = (marginal @ values) ** 2
    return ratio(shares @ values @ values - mean_squared, marginal @ values**2 - mean_squared)


def icc(counts: Floats, weights: Floats, values: Floats) -> Floats:
    """Return the proportion of a rating's variance that is between papers.

    This is ICC(1), from a one-way analysis of variance with panels of unequal sizes.
    """
    sizes, sums = counts.sum(axis=1), counts @ values
    n_papers, n_ratings = weights.sum(axis=1), weights @ sizes
    explained = weights @ (sums**2 / sizes)
    between = ratio(explained - (weights @ sums) ** 2 / n_ratings, n_papers - 1)
    within = ratio(weights @ counts @ values**2 - explained, n_ratings - n_papers)
    typical_size = ratio(n_ratings - weights @ sizes**2 / n_ratings, n_papers - 1)
    return ratio(between - within, between + (typical_size - 1) * within)


def krippendorff_alpha(counts: Floats, weights: Floats, values: Floats | None) -> Floats:
    """Return alpha with the interval distance between `values`, or else with the ordinal one."""
    coincidences = rating_pairs(counts, weights / (counts.sum(axis=1) - 1))
    totals = weights @ counts
    points = totals.cumsum(axis=1) - totals / 2 if values is None else values[None]
    distances = (points[:, :, None] - points[:, None, :]) ** 2
    observed = (coincidences * distances).sum(axis=(1, 2))
    expected = (totals[:, :, None] * totals[:, None, :] * distances).sum(axis=(1, 2))
    return np.asarray(1 - (totals.sum(axis=1) - 1) * ratio(observed, expected))
