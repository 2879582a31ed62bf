"""A paper's chance of acceptance from its panel's rank within its cycle.

A rating's meaning moves with the year, so no curve reads its number. A curve reads the rank of the
panel's mean among the cycle's papers, the ranks of its ratings among the cycle's reviews, and the
share of the ratings that are in favour.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Literal, Self

import numpy as np
from pydantic import Field

from peerscope.core.config import Config
from peerscope.features.ratings import mid_ranks

Stage = Literal["first", "final"]
FINAL_AMONG_FIRST = "final among first"
"""This curve is for final ratings in a cycle of which only the first ones were counted."""


class Distribution(Config):
    """How many papers of a cycle had each mean rating, and how many reviews each rating."""

    means: dict[float, int]
    ratings: dict[float, int]

    @classmethod
    def of(cls, panels: Iterable[Sequence[float]]) -> Self:
        panels = list(panels)
        means = Counter(map(_mean, panels))
        ratings = Counter(rating for panel in panels for rating in panel)
        return cls(means=dict(sorted(means.items())), ratings=dict(sorted(ratings.items())))

    @property
    def papers(self) -> int:
        return sum(self.means.values())

    def design(self, panel: Sequence[float], accept_from: float) -> list[float]:
        """Return the three inputs of a curve. None of them falls when a rating rises."""
        return [
            _normal_score(_mean(panel), self.means),
            fmean(_normal_score(rating, self.ratings) for rating in panel),
            fmean(rating >= accept_from for rating in panel),
        ]


class Curve(Config):
    """A logistic regression on `Distribution.design`."""

    intercept: float
    slopes: tuple[float, float, float]
    venues: tuple[str, ...]
    """It learnt from the decisions of these."""

    def chance(self, design: Sequence[float]) -> float:
        return 1 / (1 + math.exp(-self.intercept - float(np.dot(self.slopes, design))))


class Cycle(Config):
    scale: tuple[float, ...]
    accept_from: float
    distributions: dict[Stage, Distribution]
    curves: dict[Stage, Curve] = Field(default_factory=dict)
    """These are fitted on the cycle's own decisions, where enough are known."""


class AcceptanceChances(Config):
    """It gives the share accepted of all papers that stood somewhere, withdrawn ones included."""

    cycles: dict[str, Cycle]
    curves: dict[str, Curve]
    """For each stage, these serve a cycle whose decisions are not known."""
    n: int
    auc: tuple[float, float, float]
    """It is measured on held-out papers, and comes with its 95% interval."""
    errors: dict[str, dict[str, float]]
    """By stage and held-out venue, this is the mean error over sets of ratings, by papers."""


def _mean(panel: Sequence[float]) -> float:
    return round(fmean(panel), 2)


def _normal_score(value: float, counts: Mapping[float, int]) -> float:
    """Return the normal quantile of the value's mid-rank."""
    values = sorted(value for value, count in counts.items() if count)
    ranks = mid_ranks(np.array([counts[value] for value in values]))
    return NormalDist().inv_cdf(float(np.interp(value, values, ranks)))
