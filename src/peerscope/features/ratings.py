"""Rating scales, their conversion to one reference scale, and design matrices of ratings.

Models that span years don't use a rating's raw value. They use its mid-rank (percentile) among the
year's pre-rebuttal ratings, expressed on the *reference scale*: the rating from 1 to 10 with the
same mid-rank at ICLR 2021. A scale's *line* is its lowest rating in favour of acceptance.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peerscope.core.venue_facts import VenueYear
from peerscope.corpus.families import latest_rating_counts

RATINGS = ("rating_initial", "step", "others_mean", "others_min", "others_max", "n_others")
"""`rating_design` reads these, on the reference scale. `step` is the gap to the next rating up."""

_REFERENCE_COUNTS = np.array([14, 183, 1046, 2687, 2977, 2428, 1537, 433, 116, 11])
"""ICLR 2021's first ratings from 1 to 10. Saved models depend on these, so they never change."""
_TEN_POINT_LINE = 6
"""The lowest rating in favour on the reference scale, and on all of ICLR's scales up to 2026."""
_PSEUDO_COUNT = 0.5
"""Additive smoothing of the counts, so that ratings which nobody gave still keep their order."""
_RENUMBERED: dict[tuple[float, ...], tuple[float, ...]] = {(0, 2, 4, 6, 8, 10): (1, 3, 5, 6, 8, 10)}
"""ICLR's scale of 2026 has the steps of the four years before it, under other numbers."""

_MIN_RATINGS_TO_INFER_SCALE = 300
_MAX_SCALE_VALUES = 20
_MIN_TEN_POINT_VALUES = 4


@dataclass(frozen=True)
class RatingScale:
    """A `RatingScale` is one venue's scale in one year."""

    values: tuple[float, ...]
    """The ratings that a reviewer can give, from the lowest to the highest."""
    stated_line: float | None = None
    """The lowest rating in favour of acceptance, if anyone has stated it."""
    first_counts: Mapping[float, int] = field(default_factory=dict)
    """How often each rating was given before the rebuttals. It is empty where that is unknown."""
    venue: str = field(default="", compare=False)
    """The venue's name, where `advise` knows it."""

    @classmethod
    def from_facts(cls, facts: VenueYear, venue: str = "") -> Self | None:
        """Return the scale that a venue's description states, or None if it states none."""
        if len(facts.scale) < 2:
            return None
        return cls(facts.scale, facts.accept_from, facts.rating_counts, venue)

    @classmethod
    def from_ratings(
        cls, ratings: Collection[float], stated_line: float | None = None
    ) -> Self | None:
        """Return the scale inferred from a venue's ratings, or None if they leave it in doubt.

        Ratings that reach 8 to 10 can only be out of ten. Lower ones may be the lower part of a
        longer scale, so it takes hundreds of them to show where the scale ends.
        """
        values = tuple(sorted(set(map(float, ratings))))
        if not 2 <= len(values) <= _MAX_SCALE_VALUES:
            return None
        scale = cls(values, stated_line if stated_line in values[1:] else None)
        is_ten_point = scale.is_ten_point and len(values) >= _MIN_TEN_POINT_VALUES
        return scale if is_ten_point or len(ratings) >= _MIN_RATINGS_TO_INFER_SCALE else None

    def __str__(self) -> str:
        lowest, highest = self.values[0], self.values[-1]
        steps = set(np.diff(self.values))
        if len(self.values) > 2 and steps in ({1}, {0.5}):
            return f"{lowest:g} to {highest:g}{' in halves' if steps == {0.5} else ''}"
        return ", ".join(f"{value:g}" for value in self.values)

    @property
    def is_ten_point(self) -> bool:
        return 0 <= self.values[0] < _TEN_POINT_LINE and 8 <= self.values[-1] <= 10

    @property
    def accept_from(self) -> float:
        """Return the lowest rating in favour. Unless stated, it is the first above the middle."""
        if self.stated_line is not None:
            return self.stated_line
        if self.is_ten_point:
            return min(value for value in self.values if value >= _TEN_POINT_LINE)
        middle = (self.values[0] + self.values[-1]) / 2
        return min(value for value in self.values if value > middle)

    @property
    def is_like_the_reference(self) -> bool:
        """Return whether the scale is out of ten and accepts from 6, as ICLR's did up to 2026."""
        return self.is_ten_point and self.accept_from == _TEN_POINT_LINE

    @property
    def has_counts(self) -> bool:
        return any(self.first_counts.get(value) for value in self.values)

    def on_reference(self, ratings: ArrayLike) -> NDArray[np.float64]:
        """Return the reference scale's rating with the same mid-rank as each of `ratings`."""
        if known := self._known_counts():
            counts = np.array([known.get(value, 0) for value in self.values])
            ranks = mid_ranks(counts + _PSEUDO_COUNT)
        else:
            ranks = mid_ranks(self._counts_anchored_at_the_line())
        reference_ranks = [0, *mid_ranks(_REFERENCE_COUNTS + _PSEUDO_COUNT), 1]
        equivalents = np.interp(ranks, reference_ranks, [0.5, *range(1, 11), 10.5]).round(6)
        return np.asarray(np.interp(np.asarray(ratings, float), self.values, equivalents))

    def at_face_value(self, ratings: ArrayLike) -> NDArray[np.float64]:
        """Return ratings for a saved model that was trained on their numbers, not their ranks.

        A scale that is not out of ten is stretched evenly from 1 to 10. Such models depend on
        this conversion, so it never changes.
        """
        numbers = np.array(_RENUMBERED.get(self.values, self.values), float)
        if not (numbers[0] >= 0 and 8 <= numbers[-1] <= 10):
            numbers = 1 + 9 * (numbers - numbers[0]) / (numbers[-1] - numbers[0])
        return np.asarray(np.interp(np.asarray(ratings, float), self.values, numbers))

    def _known_counts(self) -> Mapping[float, int]:
        """Return the year's counts, or else those of the same ten-point scale at ICLR, if any."""
        if self.has_counts:
            return self.first_counts
        if self.is_like_the_reference:
            return latest_rating_counts(self.values, self.accept_from)
        return {}

    def _counts_anchored_at_the_line(self) -> NDArray[np.float64]:
        """Estimate counts by spreading the ratings on each side of the line over the reference's.

        If no line is stated, a rating in the exact middle of the scale counts for both sides.
        """
        steps, steps_against = len(self.values), self.values.index(self.accept_from)
        line = _TEN_POINT_LINE - 1
        if self.stated_line is None and not self.is_ten_point:
            edges = np.linspace(0, 10, steps + 1)
        else:
            against = np.linspace(0, line, steps_against, endpoint=False)
            edges = np.append(against, np.linspace(line, 10, steps - steps_against + 1))
        cumulative = [0, *np.cumsum(_REFERENCE_COUNTS + _PSEUDO_COUNT)]
        return np.asarray(np.diff(np.interp(edges, range(11), cumulative)))


def mid_ranks(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return, for each value, the proportion of ratings below it plus half of those equal to it."""
    return np.asarray((np.cumsum(counts) - counts / 2) / counts.sum())


def are_alike(scales: Iterable[RatingScale]) -> bool:
    """Return whether the scales have the same ratings and the same line."""
    return len({(scale.values, scale.accept_from) for scale in scales}) <= 1


def parse_scale(text: str) -> tuple[float, ...]:
    """Return the distinct numbers in a text, in ascending order."""
    return tuple(sorted({float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)}))


def next_above(rating: float, scale: Sequence[float]) -> float:
    """Return the next rating of the scale. The top rating has only itself."""
    return min((value for value in scale if value > rating), default=rating)


def hat_basis(values: ArrayLike, knots: Sequence[float]) -> NDArray[np.float64]:
    """Return a linear spline basis: one column per knot, which peaks there and is flat outside."""
    points = np.asarray(values, float)
    return np.column_stack([np.interp(points, knots, peak) for peak in np.eye(len(knots))])


def first_rating_design(ratings: Any, by_place: bool = True) -> NDArray[np.float64]:
    """Return the columns of `rating_design` that depend only on the reviewer's first rating."""
    step = np.asarray(ratings["step"], float)
    levels = hat_basis(ratings["rating_initial"], (1, 3, 4, 5, 6, 7, 8, 10))
    wide_step = np.clip(step - 1, 0, 1) if by_place else step > 1
    return np.column_stack([levels, wide_step, step == 0])


def rating_design(ratings: Any, by_place: bool = True) -> NDArray[np.float64]:
    """Return the design matrix for predicting a rating increase. `ratings` has the keys `RATINGS`.

    `by_place` is for ratings on the reference scale. Turn it off for a model of raw rating values.
    """
    rating, _, mean, lowest, highest, n_others = (
        np.asarray(ratings[name], float) for name in RATINGS
    )
    return np.column_stack(
        [
            first_rating_design(ratings, by_place),
            hat_basis(mean - rating, (-5, -2, -1, 0, 1, 2, 5)),
            hat_basis(mean, (2, 4, 5, 6, 8)),
            hat_basis(highest, (3, 5, 6, 8, 10)),
            hat_basis(lowest, (1, 3, 5, 6, 8)),
            hat_basis(rating, (3, 5, 6, 8)) * (mean[:, None] - 5),
            n_others.clip(max=5),
        ]
    )
