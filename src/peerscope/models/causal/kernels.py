"""Gaussian kernels as a few columns of features, so that a test costs in proportion to its rows."""

import numpy as np
from scipy.spatial.distance import pdist

from peerscope.evaluation.metrics import Floats

_FOR_THE_MEDIAN = 500


def standardised(values: Floats) -> Floats:
    deviation = values.std(axis=0, ddof=1)
    return np.asarray((values - values.mean(axis=0)) / np.where(deviation > 0, deviation, 1))


def median_distance(points: Floats) -> float:
    """Between points that differ."""
    distances = pdist(points[:: max(len(points) // _FOR_THE_MEDIAN, 1)])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def gaussian_features(points: Floats, width: float, most: int, tolerance: float) -> Floats:
    """Centred F with F F' near the centred kernel matrix, by a pivoted Cholesky decomposition.

    It stops at `most` columns, or when the diagonal's mean error is under `tolerance`.
    """
    order = np.lexsort(points.T)
    is_new = np.r_[True, (np.diff(points[order], axis=0) != 0).any(axis=1)]
    distinct, places = points[order][is_new] / width, np.empty(len(points), int)
    places[order] = is_new.cumsum() - 1
    left, counts = np.ones(len(distinct)), np.bincount(places)
    rows = np.zeros((min(most, len(distinct)), len(distinct)))
    for rank in range(len(rows)):
        if left @ counts < tolerance * len(points):
            rows = rows[:rank]
            break
        pivot = int((left * counts).argmax())
        column = np.exp(-0.5 * ((distinct - distinct[pivot]) ** 2).sum(axis=1))
        rows[rank] = (column - rows[:rank, pivot] @ rows[:rank]) / np.sqrt(left[pivot])
        left = np.maximum(left - rows[rank] ** 2, 0)
    return np.asarray((rows.T - rows @ counts / len(points))[places])


def fourier_features(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Random ones of a Gaussian kernel as wide as the median distance, standardised."""
    frequencies = rng.normal(size=(points.shape[1], count)) / median_distance(points)
    return standardised(np.cos(points @ frequencies + rng.uniform(0, 2 * np.pi, count)))


def principal(features: Floats) -> tuple[Floats, Floats]:
    """The same kernel in orthogonal columns, and each one's sum of squares."""
    sizes, axes = np.linalg.eigh(features.T @ features)
    kept = sizes > max(sizes[-1] * 1e-12, 1e-14)
    return features @ axes[:, kept], sizes[kept]


def ridge_residuals(features: Floats, given: tuple[Floats, Floats], penalty: float) -> Floats:
    """After a ridge regression on the `principal` columns `given`."""
    columns, sizes = given
    return np.asarray(features - columns @ (columns.T @ features / (sizes + penalty)[:, None]))
