"""Fit several ridge regressions on one `BlockMatrix` at once, reading it once for each step.

The regressions share the matrix of ones, and differ in their targets and in their weights of rows
and columns. Each is a column of the arrays here. Their memory does not grow with the matrix.
"""

from dataclasses import dataclass

import numpy as np

from peerscope.models.ngrams import Array, BlockMatrix

_MAX_STEPS = 30


@dataclass(frozen=True)
class RidgeFits:
    """`RidgeFits` has slopes for the weighted rows of unit length, and the scores of all rows."""

    slopes: Array
    intercepts: Array
    scores: Array


def fit_ridges(
    matrix: BlockMatrix,
    column_weights: Array,
    targets: Array,
    row_weights: Array,
    penalties: Array,
    tolerance: float,
) -> RidgeFits:
    """Weigh the columns, scale each row to unit length, and solve by conjugate gradients.

    A row of weight 0 is only scored. A regression has converged once a step lowers its loss by less
    than the share `tolerance`.
    """
    weights, row_weights, penalties = (
        np.ascontiguousarray(each, np.float32) for each in (column_weights, row_weights, penalties)
    )
    scales, total = _inverse_norms(matrix, weights), row_weights.sum(axis=0, dtype=float)
    mean_target = (row_weights * targets).sum(axis=0, dtype=float) / total
    centred = (targets - mean_target).astype(np.float32)
    sums = matrix.transposed_dot(
        np.hstack([scales, scales**2, scales * centred]) * np.tile(row_weights, 3)
    )
    column_sums, squares, correlations = np.hsplit(sums, 3)
    means = (weights * column_sums / total).astype(np.float32)
    # Dividing by the diagonal evens out common and rare n-grams, which keeps the steps few.
    preconditioner = 1 / (weights**2 * squares + penalties)
    residual, slopes, scores = weights * correlations, np.zeros_like(weights), np.zeros_like(scales)
    direction = preconditioner * residual
    size, loss = _dot(residual, direction), _dot(row_weights * centred, centred)
    for _ in range(_MAX_STEPS):
        weighted, offset = weights * direction, _dot(means, direction)
        change, product = np.empty_like(scores), np.zeros_like(weights)
        for rows, block in matrix:
            change[rows] = scales[rows] * (block @ weighted) - offset
            product += block.T @ (scales[rows] * row_weights[rows] * change[rows])
        product = weights * product + penalties * direction
        step = size / np.maximum(_dot(direction, product), 1e-30)
        slopes += step * direction
        scores += step * change
        loss = loss - (gain := step * size)
        if (gain <= tolerance * loss).all():
            break
        residual -= step * product
        scaled = preconditioner * residual
        size, previous = _dot(residual, scaled), size
        direction = scaled + size / np.maximum(previous, 1e-30) * direction
    return RidgeFits(
        slopes, (mean_target - _dot(means, slopes)).astype(np.float32), scores + mean_target
    )


def score_rows(matrix: BlockMatrix, column_weights: Array, slopes: Array) -> Array:
    """Return the outputs without the intercepts, for the weighted rows scaled to unit length."""
    both = np.hstack([column_weights * slopes, column_weights**2])
    products, squares = np.hsplit(matrix @ both, 2)
    return np.asarray(products / (np.sqrt(squares) + 1e-9))


def _inverse_norms(matrix: BlockMatrix, weights: Array) -> Array:
    norms = np.sqrt(matrix @ weights**2)
    return np.asarray(np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0))


def _dot(first: Array, second: Array) -> Array:
    """Return the dot product of each column, summed in double precision."""
    return np.asarray(np.einsum("ij,ij->j", first, second, dtype=float), np.float32)
