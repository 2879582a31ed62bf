"""A review's first rating beside the other reviewers', as columns for a linear model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RATINGS = ("rating_initial", "step", "others_mean", "others_min", "others_max", "n_others")
"""Ratings are on the reference scale. `step` is the distance to the next rating above."""


def hats(values: ArrayLike, knots: Sequence[float]) -> NDArray[np.float64]:
    """Their weighted sums are the functions that are linear between the knots, and flat beyond."""
    at = np.asarray(values, float)
    return np.column_stack([np.interp(at, knots, peak) for peak in np.eye(len(knots))])


def own_rating(ratings: Any, by_place: bool = True) -> NDArray[np.float64]:
    step = np.asarray(ratings["step"], float)
    levels = hats(ratings["rating_initial"], (1, 3, 4, 5, 6, 7, 8, 10))
    wide_step = np.clip(step - 1, 0, 1) if by_place else step > 1
    return np.column_stack([levels, wide_step, step == 0])


def rating_design(ratings: Any, by_place: bool = True) -> NDArray[np.float64]:
    """`ratings` maps each of `RATINGS` to its values.

    Without `by_place`, the columns are those of a saved model that learnt from ratings' numbers.
    """
    own, _, mean, least, most, others = (np.asarray(ratings[name], float) for name in RATINGS)
    return np.column_stack(
        [
            own_rating(ratings, by_place),
            hats(mean - own, (-5, -2, -1, 0, 1, 2, 5)),
            hats(mean, (2, 4, 5, 6, 8)),
            hats(most, (3, 5, 6, 8, 10)),
            hats(least, (1, 3, 5, 6, 8)),
            hats(own, (3, 5, 6, 8)) * (mean[:, None] - 5),
            others.clip(max=5),
        ]
    )
