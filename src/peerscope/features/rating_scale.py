"""Ratings of any scale on one from 1 to 10, so that years can be compared."""

import re
from collections.abc import Sequence

_EVEN = (0, 2, 4, 6, 8, 10)
_EVEN_AS_COMMON = (1, 3, 5, 6, 8, 10)
"""ICLR's scale of 2026 renumbered that of the four years before it."""


def scale_in(text: str) -> tuple[float, ...]:
    return tuple(sorted({float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)}))


def is_ten_point(scale: Sequence[float]) -> bool:
    return scale[0] >= 0 and 8 <= scale[-1] <= 10


def common_rating(rating: float, scale: Sequence[float]) -> float:
    """A scale that doesn't end between 8 and 10 is stretched evenly."""
    if tuple(scale) == _EVEN and rating in _EVEN:
        return _EVEN_AS_COMMON[_EVEN.index(int(rating))]
    if is_ten_point(scale) or scale[0] == scale[-1]:
        return rating
    return 1 + 9 * (rating - scale[0]) / (scale[-1] - scale[0])


def next_above(rating: float, scale: Sequence[float]) -> float:
    """The top rating has only itself."""
    return min((value for value in scale if value > rating), default=rating)
