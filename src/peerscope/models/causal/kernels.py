"""Low-rank features approximate Gaussian kernels, so that a test's cost is linear in its rows."""

import numpy as np
from scipy.spatial.distance import pdist

from peerscope.evaluation.metrics import Floats

Components = tuple[Floats, Floats]
_MEDIAN_SAMPLE = 500


def standardise(values: Floats) -> Floats:
    deviation = values.std(axis=0, ddof=1)
    return np.asarray((values - values.mean(axis=0)) / np.where(deviation > 0, deviation, 1))


def median_distance(points: Floats) -> float:
    """Return the median distance between distinct points, of a sample if there are many."""
    distances = pdist(points[:: max(len(points) // _MEDIAN_SAMPLE, 1)])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def gaussian_features(points: Floats, width: float, max_rank: int, tolerance: float) -> Floats:
    """Return centred F with F F' near the centred kernel matrix, by pivoted Cholesky decomposition.

    It stops at `max_rank` columns, or when the diagonal's mean error is under `tolerance`.
    """
    order = np.lexsort(points.T)
    is_new = np.r_[True, (np.diff(points[order], axis=0) != 0).any(axis=1)]
    distinct, inverse = points[order][is_new] / width, np.empty(len(points), int)
    inverse[order] = is_new.cumsum() - 1
    residual, counts = np.ones(len(distinct)), np.bincount(inverse)
    rows = np.zeros((min(max_rank, len(distinct)), len(distinct)))
    for rank in range(len(rows)):
        if residual @ counts < tolerance * len(points):
            rows = rows[:rank]
            break
        pivot = int((residual * counts).argmax())
        column = np.exp(-0.5 * ((distinct - distinct[pivot]) ** 2).sum(axis=1))
        rows[rank] = (column - rows[:rank, pivot] @ rows[:rank]) / np.sqrt(residual[pivot])
        residual = np.maximum(residual - rows[rank] ** 2, 0)
    return np.asarray((rows.T - rows @ counts / len(points))[inverse])


def fourier_features(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return standardised random features of a Gaussian kernel as wide as the median distance."""
    frequencies = rng.normal(size=(points.shape[1], count)) / median_distance(points)
    return standardise(np.cos(points @ frequencies + rng.uniform(0, 2 * np.pi, count)))


def principal_components(features: Floats) -> Components:
    """Return orthogonal columns that give the same kernel, and each one's sum of squares."""
    eigenvalues, eigenvectors = np.linalg.eigh(features.T @ features)
    kept = eigenvalues > max(eigenvalues[-1] * 1e-12, 1e-14)
    return features @ eigenvectors[:, kept], eigenvalues[kept]


def ridge_residuals(features: Floats, given: Components, penalty: float) -> Floats:
    """Return the residuals of a ridge regression on the principal components `given`."""
    basis, eigenvalues = given
    return np.asarray(features - basis @ (basis.T @ features / (eigenvalues + penalty)[:, None]))
