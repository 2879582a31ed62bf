"""Maps ratings on any scale to four classes: clear or borderline, and reject or accept."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from peerscope.features.ratings import RatingScale

NAMES = ("clear reject", "borderline reject", "borderline accept", "clear accept")
REJECT, WEAK_REJECT, WEAK_ACCEPT, ACCEPT = range(len(NAMES))
_LOWEST_BORDERLINE_OF_TEN = 4
"""The published classes count ICLR 2020's 3 as a clear reject, though the next rating is 6."""


def classify_ratings(scale: RatingScale, ratings: ArrayLike) -> NDArray[np.float64]:
    """Return each rating's class, or NaN for a rating beyond the ends of the scale.

    The two ratings next to the acceptance line are the borderline ones.
    """
    values, line = np.asarray(ratings, float), scale.accept_from
    borderline_from = max(value for value in scale.values if value < line)
    if scale.is_like_the_reference:
        borderline_from = max(borderline_from, _LOWEST_BORDERLINE_OF_TEN)
    classes = np.select(
        [values < borderline_from, values < line, values == line],
        [REJECT, WEAK_REJECT, WEAK_ACCEPT],
        ACCEPT,
    )
    return np.where((values >= scale.values[0]) & (values <= scale.values[-1]), classes, np.nan)


def score_classes(
    ratings: "pd.Series[float]", venues: "pd.Series[str]", scales: Mapping[str, RatingScale]
) -> "pd.Series[float]":
    """Return each rating's class on its venue's scale, or null if the venue has none."""
    values, classes = ratings.to_numpy(float, na_value=np.nan), np.full(len(ratings), np.nan)
    for venue, scale in scales.items():
        in_venue = (venues == venue).to_numpy(bool)
        classes[in_venue] = classify_ratings(scale, values[in_venue])
    return pd.Series(classes, ratings.index)
