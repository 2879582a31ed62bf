"""The ratings that the papers of one venue got, as counts. A paper's reviewers are its *panel*."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.features.ratings import RatingScale

MIN_AREA_PAPERS = 20
_TEN_POINT_RANGE = 9


@dataclass(frozen=True, eq=False)
class Panels:
    """`Panels` holds the papers of one venue that have two or more ratings."""

    scale: RatingScale
    values: Floats
    """These are the ratings that were given, in ascending order."""
    counts: Floats
    """Each paper has a row, which counts how often it got each of the `values`."""
    papers: pd.DataFrame
    """Each paper has a row with its `area`, its `label`, and `accepted` or else null."""

    @classmethod
    def from_reviews(cls, reviews: pd.DataFrame, column: str, scale: RatingScale) -> Self:
        """Count the ratings in one `column` of a venue's reviews."""
        counts = count_ratings(reviews, column)
        papers = reviews.drop_duplicates("paper_id").set_index("paper_id").loc[counts.index]
        values = counts.columns.to_numpy(float)
        return cls(scale, values, counts.to_numpy(float), papers[["area", "label", "accepted"]])

    def __len__(self) -> int:
        return len(self.counts)

    def select(self, mask: "pd.Series[bool]") -> Self:
        """Return the panels of the papers in `mask`."""
        return replace(self, counts=self.counts[mask.to_numpy(bool)], papers=self.papers[mask])

    def by_area(self) -> dict[str, Self]:
        """Return the panels of each area that has enough papers, if there are several."""
        sizes = self.papers["area"].value_counts().sort_index()
        areas = sizes.index[sizes >= MIN_AREA_PAPERS]
        return {a: self.select(self.papers["area"] == a) for a in areas if len(areas) > 1}

    @property
    def decided(self) -> Self:
        """Return the panels of the papers whose outcome is known."""
        return self.select(self.papers["accepted"].notna())

    @property
    def without_withdrawn(self) -> Self:
        return self.select(self.papers["label"] != "withdrawn")

    @property
    def accepted(self) -> Floats:
        return self.papers["accepted"].to_numpy(float)

    @property
    def means(self) -> Floats:
        return mean_ratings(self.counts, self.values)

    @property
    def places(self) -> Floats:
        """Return each value's place on the scale: 5 is the third of 1, 3, 5, 6, 8 and 10."""
        return np.interp(self.values, self.scale.values, range(len(self.scale.values)))

    @property
    def point(self) -> float:
        """Return what is to this scale as one point is to a scale from 1 to 10."""
        if self.scale.is_ten_point:
            return 1.0
        return (self.scale.values[-1] - self.scale.values[0]) / _TEN_POINT_RANGE


def count_ratings(reviews: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return how often each paper with two or more ratings got each value."""
    counts = reviews.groupby(["paper_id", column]).size().unstack(fill_value=0)
    return counts[counts.sum(axis=1) > 1]


def mean_ratings(counts: Floats, values: Floats) -> Floats:
    return np.asarray(counts @ values / counts.sum(axis=1))
