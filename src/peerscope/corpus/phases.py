"""Phases of a cycle, and how a version's phase is known."""

import datetime as dt
from enum import StrEnum
from typing import NamedTuple

from peerscope.core.errors import InputError
from peerscope.core.venue_facts import VenueFacts


class Phase(StrEnum):
    """The earliest part of the cycle in which a version is known to have existed."""

    SUBMISSION = "submission"
    REVIEW = "review"
    DISCUSSION = "discussion"
    DECISION = "decision"
    UNKNOWN = "unknown"


class Basis(StrEnum):
    TIMESTAMP = "timestamp"
    IMPORTER = "importer"
    CUE = "cue"
    NONE = "none"


class Dating(NamedTuple):
    phase: Phase
    basis: Basis


LATEST = "latest"
"""Not a phase: asks a view for the last version of everything."""

IN_ORDER = (Phase.SUBMISSION, Phase.REVIEW, Phase.DISCUSSION, Phase.DECISION)
LATENESS = {phase.value: rank for rank, phase in enumerate(Phase)}
"""Sorts phases from the earliest to the latest, and `unknown` after them."""
UNDATED = Dating(Phase.UNKNOWN, Basis.NONE)


def phases_up_to(phase: str) -> list[str]:
    """The phases whose versions a view of `phase` may show."""
    if phase == LATEST:
        return list(Phase)
    if phase not in IN_ORDER:
        raise InputError(f"'{phase}' is not a phase. Use one of: {', '.join(IN_ORDER)}, {LATEST}.")
    return list(IN_ORDER[: LATENESS[phase] + 1])


def milliseconds(moment: dt.datetime) -> int:
    return round(moment.timestamp() * 1000)


class Calendar:
    """Holds times (milliseconds since 1970, UTC) against a venue's dates."""

    def __init__(self, facts: VenueFacts) -> None:
        starts = (facts.review, facts.discussion, facts.decision)
        self._starts = [milliseconds(start) if start else None for start in starts]

    def phase_at(self, time: int) -> Phase:
        """The phase that `time` falls in; unknown where a missing date leaves it open."""
        candidates = list(IN_ORDER)
        for index, start in enumerate(self._starts, 1):
            if start is not None:
                possible = IN_ORDER[index:] if time >= start else IN_ORDER[:index]
                candidates = [phase for phase in candidates if phase in possible]
        return candidates[0] if len(candidates) == 1 else Phase.UNKNOWN

    def rank(self, phase: str, written_at: int | None) -> int:
        """For putting versions in order. While a cycle's later dates are open, one of unknown phase
        still comes after the phases that had started when it was written.
        """
        if phase != Phase.UNKNOWN:
            return LATENESS[phase]
        passed = (
            at for at, start in enumerate(self._starts, 1) if start and start <= (written_at or 0)
        )
        return max(passed, default=-1)

    def date(self, written_at: int | None, seen_at: int | None, stated: str | None) -> Dating:
        """The phase of a version.

        The time of writing settles it. The time of seeing is only an upper bound, so the
        importer's word stands where it is earlier. It also stands where it is later: one of the
        two is then a mistake, and lateness is the safe side.
        """
        if written_at is not None and (phase := self.phase_at(written_at)) != Phase.UNKNOWN:
            return Dating(phase, Basis.TIMESTAMP)
        seen = Phase.UNKNOWN if seen_at is None else self.phase_at(seen_at)
        if stated and stated != seen:
            return Dating(Phase(stated), Basis.IMPORTER)
        return UNDATED if seen == Phase.UNKNOWN else Dating(seen, Basis.TIMESTAMP)


def no_earlier_than(dating: Dating, floor: Phase) -> Dating:
    """Move a known phase up to `floor`: a review written early is still a review."""
    return Dating(floor, dating.basis) if LATENESS[dating.phase] < LATENESS[floor] else dating
