"""Finding the bulk edit by which a venue released its reviews.

Reviews are written in private. The venue then makes them public with one edit, which moves the
time of every review without changing a word. Its mark is that a paper's reviews, which different
people wrote, were all last changed at the same moment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from peerscope.corpus.facts import Release

SAME_MOMENT = 60_000
"""Two times that are closer than this many milliseconds belong to one action."""
_HALF_A_DAY = 12 * 3600 * 1000
_LEAST_SHARE_OF_PAPERS = 0.25
_MOST_SHARE_TOO_LATE = 0.05


@dataclass(frozen=True, slots=True)
class JointEdit:
    """Several reviews of one paper were last changed together."""

    first: int
    last: int
    too_late: bool
    """The authors had answered by then, or the paper had been decided."""


def joint_edit(edited_at: Sequence[int], reacted_at: float) -> JointEdit | None:
    """Return the earliest joint edit among the times at which a paper's reviews were changed.

    `reacted_at` is the time of the paper's first rebuttal or decision.
    """
    for first, second in pairwise(sorted(edited_at)):
        if second - first <= SAME_MOMENT:
            last = max(time for time in edited_at if time - first <= SAME_MOMENT)
            return JointEdit(first, last, too_late=reacted_at < first)
    return None


def find_release(edits: Sequence[JointEdit], papers: int) -> Release | None:
    """Return when the reviews were released, if enough of the `papers` still show it.

    A bulk edit that came after the rebuttals or the decisions is no release, and may hide changes.
    """
    if not edits:
        return None
    middle = median_low(edit.first for edit in edits)
    in_bulk = [edit for edit in edits if abs(edit.first - middle) <= _HALF_A_DAY]
    in_time = [edit for edit in in_bulk if not edit.too_late]
    if len(in_bulk) < _LEAST_SHARE_OF_PAPERS * papers:
        return None
    if len(in_bulk) - len(in_time) > _MOST_SHARE_TOO_LATE * len(in_bulk):
        return None
    # The margin is for the first and last papers, which may have one review that shows the edit.
    start, end = min(edit.first for edit in in_time), max(edit.last for edit in in_time)
    return Release(start - SAME_MOMENT, end + SAME_MOMENT)
