"""Splitting a sequence into chunks. Python 3.11 lacks `itertools.batched`."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def chunks(items: Sequence[T], size: int) -> list[list[T]]:
    """Split `items` into consecutive lists of `size` items. The last may be shorter."""
    return [list(items[start : start + size]) for start in range(0, len(items), size)]
