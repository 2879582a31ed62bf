"""The phases of a review cycle, and the rules that assign a phase to each version of an item."""

import datetime as dt
from enum import StrEnum
from typing import NamedTuple

from peerscope.core.errors import InputError
from peerscope.core.venue_facts import VenueFacts


class Phase(StrEnum):
    """A `Phase` is the earliest part of the cycle in which a version is known to have existed."""

    SUBMISSION = "submission"
    REVIEW = "review"
    DISCUSSION = "discussion"
    DECISION = "decision"
    UNKNOWN = "unknown"


class Basis(StrEnum):
    """A `Basis` is the evidence for a phase: a time, the import's options, or a content cue."""

    TIMESTAMP = "timestamp"
    IMPORTER = "importer"
    CUE = "cue"
    NONE = "none"


class Dating(NamedTuple):
    """A `Dating` pairs a version's phase with the evidence for it."""

    phase: Phase
    basis: Basis


LATEST = "latest"
"""The pseudo-phase that asks a view for the last version of everything."""

PHASE_ORDER = (Phase.SUBMISSION, Phase.REVIEW, Phase.DISCUSSION, Phase.DECISION)
PHASE_RANK = {phase.value: rank for rank, phase in enumerate(Phase)}
"""Each phase's rank from the earliest to the latest, with `unknown` last."""
UNDATED = Dating(Phase.UNKNOWN, Basis.NONE)


def phases_up_to(phase: str) -> list[str]:
    """Return the phases whose versions a view of `phase` may show."""
    if phase == LATEST:
        return list(Phase)
    if phase not in PHASE_ORDER:
        raise InputError(
            f"'{phase}' is not a phase. Use one of: {', '.join(PHASE_ORDER)}, {LATEST}."
        )
    return list(PHASE_ORDER[: PHASE_RANK[phase] + 1])


def milliseconds(moment: dt.datetime) -> int:
    return round(moment.timestamp() * 1000)


class Calendar:
    """A `Calendar` maps times (milliseconds since 1970, UTC) to a venue's phases."""

    def __init__(self, facts: VenueFacts) -> None:
        starts = (facts.review, facts.discussion, facts.decision)
        self._starts = [milliseconds(start) if start else None for start in starts]

    def phase_at(self, time: int) -> Phase:
        """Return the phase that `time` falls in, or `unknown` if a missing date leaves it open."""
        candidates = list(PHASE_ORDER)
        for index, start in enumerate(self._starts, 1):
            if start is not None:
                possible = PHASE_ORDER[index:] if time >= start else PHASE_ORDER[:index]
                candidates = [phase for phase in candidates if phase in possible]
        return candidates[0] if len(candidates) == 1 else Phase.UNKNOWN

    def rank(self, phase: str, written_at: int | None) -> int:
        """Return a version's sort key. An unknown phase ranks as the last one started by then."""
        if phase != Phase.UNKNOWN:
            return PHASE_RANK[phase]
        time = written_at or 0
        started = (index for index, start in enumerate(self._starts, 1) if start and start <= time)
        return max(started, default=-1)

    def date(self, written_at: int | None, seen_at: int | None, stated: str | None) -> Dating:
        """Return a version's phase from its times and the phase `stated` at import.

        `written_at` takes priority. `seen_at` is only an upper bound, so an earlier `stated` phase
        overrides it. So does a later one: one of the two is wrong, and later is safer.
        """
        if written_at is not None and (phase := self.phase_at(written_at)) != Phase.UNKNOWN:
            return Dating(phase, Basis.TIMESTAMP)
        seen = Phase.UNKNOWN if seen_at is None else self.phase_at(seen_at)
        if stated and stated != seen:
            return Dating(Phase(stated), Basis.IMPORTER)
        return UNDATED if seen == Phase.UNKNOWN else Dating(seen, Basis.TIMESTAMP)


def no_earlier_than(dating: Dating, floor: Phase) -> Dating:
    """Move a known phase up to `floor`: a review written early is still a review."""
    return Dating(floor, dating.basis) if PHASE_RANK[dating.phase] < PHASE_RANK[floor] else dating
