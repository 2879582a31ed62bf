"""Sets of ids, stored as runs."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator


class Spans:
    def __init__(self, runs: Iterable[tuple[int, int]]) -> None:
        """Merge inclusive runs that touch or overlap."""
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(runs):
            if self._lasts and first <= self._lasts[-1] + 1:
                self._lasts[-1] = max(self._lasts[-1], last)
            else:
                self._firsts.append(first)
                self._lasts.append(last)

    def __contains__(self, value: int) -> bool:
        at = bisect_right(self._firsts, value) - 1
        return at >= 0 and value <= self._lasts[at]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._firsts, self._lasts, strict=True)


def standing_sightings(db: sqlite3.Connection) -> Spans:
    """The sightings of every batch that has not been retracted."""
    return Spans(
        db.execute(
            "SELECT first, last FROM spans JOIN batches ON id = batch WHERE retracted_at IS NULL"
        )
    )
