"""One year's rating scale, and where each of its ratings stands within that year.

Models that span years never read a rating's number. They read its mid-rank among the year's first
ratings, expressed on the *reference scale*: as the rating from 1 to 10 that had the same mid-rank
at ICLR 2021.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peerscope.core.venue_facts import VenueYear
from peerscope.corpus.families import latest_rating_counts

_REFERENCE_COUNTS = np.array([14, 183, 1046, 2687, 2977, 2428, 1537, 433, 116, 11])
"""ICLR 2021's first ratings from 1 to 10. Saved models depend on these, so they never change."""
_TEN_POINT_LINE = 6
"""The lowest rating in favour on the reference scale, and on all of ICLR's scales up to 2026."""
_PSEUDO_COUNT = 0.5
"""This is added to each count, so that ratings which nobody gave still keep their order."""
_RENUMBERED: dict[tuple[float, ...], tuple[float, ...]] = {(0, 2, 4, 6, 8, 10): (1, 3, 5, 6, 8, 10)}
"""ICLR's scale of 2026 has the steps of the four years before it, under other numbers."""

_RATINGS_THAT_SHOW_A_SCALE = 300
_MOST_VALUES_OF_A_SCALE = 20
_LEAST_VALUES_OF_TEN_POINTS = 4


@dataclass(frozen=True)
class RatingScale:
    values: tuple[float, ...]
    """The ratings that a reviewer can give, from the lowest to the highest."""
    stated_line: float | None = None
    """The lowest rating in favour of acceptance, if anyone has stated it."""
    first_counts: Mapping[float, int] = field(default_factory=dict)
    """How often each rating was given before the rebuttals. It is empty where that is unknown."""
    venue: str = field(default="", compare=False)
    """It names whose scale this is, where `advise` knows that."""

    @classmethod
    def of(cls, facts: VenueYear, venue: str = "") -> Self | None:
        """Return the scale that a venue's description states, or None if it states none."""
        if len(facts.scale) < 2:
            return None
        return cls(facts.scale, facts.accept_from, facts.rating_counts, venue)

    @classmethod
    def shown_by(cls, ratings: Collection[float], stated_line: float | None = None) -> Self | None:
        """Return the scale that a venue's own ratings show, or None if they leave it in doubt.

        Ratings that reach 8 to 10 can only be out of ten. Lower ones may be the lower part of a
        longer scale, so it takes hundreds of them to show where the scale ends.
        """
        values = tuple(sorted(set(map(float, ratings))))
        if not 2 <= len(values) <= _MOST_VALUES_OF_A_SCALE:
            return None
        scale = cls(values, stated_line if stated_line in values[1:] else None)
        is_ten_point = scale.is_ten_point and len(values) >= _LEAST_VALUES_OF_TEN_POINTS
        return scale if is_ten_point or len(ratings) >= _RATINGS_THAT_SHOW_A_SCALE else None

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
        """Tell whether it is out of ten with the line below 6, as ICLR's were up to 2026."""
        return self.is_ten_point and self.accept_from == _TEN_POINT_LINE

    @property
    def has_counts(self) -> bool:
        return any(self.first_counts.get(value) for value in self.values)

    def on_reference(self, ratings: ArrayLike) -> NDArray[np.float64]:
        """Return each rating's place within its year, on the reference scale."""
        if known := self._known_counts():
            counts = np.array([known.get(value, 0) for value in self.values])
            places = mid_ranks(counts + _PSEUDO_COUNT)
        else:
            places = mid_ranks(self._counts_anchored_at_the_line())
        reference_places = [0, *mid_ranks(_REFERENCE_COUNTS + _PSEUDO_COUNT), 1]
        equivalents = np.interp(places, reference_places, [0.5, *range(1, 11), 10.5]).round(6)
        return np.asarray(np.interp(np.asarray(ratings, float), self.values, equivalents))

    def at_face_value(self, ratings: ArrayLike) -> NDArray[np.float64]:
        """Return ratings for a saved model that learnt from their numbers and not their places.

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
        """Lay the steps on each side of the line evenly over that side of the reference scale.

        Where nobody states the line, a rating in the very middle of the scale lies across it.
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
    """Return, for each value, the share of ratings below it plus half of the share at it."""
    return np.asarray((np.cumsum(counts) - counts / 2) / counts.sum())


def are_alike(scales: Iterable[RatingScale]) -> bool:
    """Tell whether the scales have the same ratings and the same line."""
    return len({(scale.values, scale.accept_from) for scale in scales}) <= 1


def scale_in(text: str) -> tuple[float, ...]:
    return tuple(sorted({float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)}))


def next_above(rating: float, scale: Sequence[float]) -> float:
    """Return the next rating of the scale. The top rating has only itself."""
    return min((value for value in scale if value > rating), default=rating)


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
