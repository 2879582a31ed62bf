"""Cutting a sequence into pieces."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def chunks(items: Sequence[T], size: int) -> list[list[T]]:
    """In order; the last may be shorter. Python 3.11 lacks `itertools.batched`."""
    return [list(items[at : at + size]) for at in range(0, len(items), size)]
