"""The state and types that the steps of deriving one venue's tables share.

A sighting is one version of an item, such as a note (an OpenReview post), as a source showed it.
"""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from peerscope.core.venue_facts import Form
from peerscope.corpus.notes import Note, is_public
from peerscope.corpus.phases import PHASE_RANK, Basis, Calendar, Dating, Phase
from peerscope.corpus.record.entries import Kind, Sighting, Sweep
from peerscope.corpus.schemas import Row

Notice = tuple[str, str, str]
"""A notice reports an oddity in the data, as its kind, item and detail."""


class Authority(IntEnum):
    """An `Authority` ranks a kind of source. Where sources disagree, the higher one wins."""

    SCORE_LIST = 0
    TABLE = 1
    SUBMISSION_NOTE = 2
    DECISION_NOTE = 3


class Visibility(StrEnum):
    """A note is public, private, or vanished: deleted, or missing from a later crawl."""

    PUBLIC = "public"
    PRIVATE = "private"
    VANISHED = "vanished"


def get_authority(sighting: Sighting) -> Authority:
    if sighting.kind == Kind.NOTE:
        return Authority.SUBMISSION_NOTE
    return Authority.SCORE_LIST if sighting.payload.get("score_list") else Authority.TABLE


def phase_rank(phase: str) -> int:
    """Return a phase's rank with `unknown` first, so it never displaces a dated version."""
    return -1 if phase == Phase.UNKNOWN else PHASE_RANK[phase]


@dataclass
class Context:
    """A `Context` holds a venue's facts, dates its sightings, and collects data notices."""

    venue: str
    calendar: Calendar
    form: Form
    scale: tuple[float, ...]
    sweep: Sweep | None
    accepted_list: str | None
    """The name of a source that lists every accepted paper."""
    notices: set[Notice] = field(default_factory=set)

    def notice(self, kind: str, item: str, detail: str = "") -> None:
        self.notices.add((kind, item, detail))

    def take_notices(self) -> set[Notice]:
        taken, self.notices = self.notices, set()
        return taken

    def date(self, sighting: Sighting) -> Dating:
        dating = self.calendar.date(sighting.written_at, sighting.seen_at, sighting.stated_phase)
        if dating.basis == Basis.IMPORTER and sighting.kind == Kind.NOTE:
            # No version of a note is older than the note.
            created = self.calendar.phase_at(Note.from_raw(sighting.payload).created_at or 0)
            if phase_rank(created) > phase_rank(dating.phase):
                return Dating(created, Basis.TIMESTAMP)
        return dating

    def row(self, sighting: Sighting, dating: Dating) -> Row:
        """Return the columns that give a version's paper, source, times and phase."""
        return {
            "venue": self.venue,
            "paper_id": sighting.paper,
            "written_at": sighting.written_at,
            "seen_at": sighting.seen_at,
            "phase": dating.phase,
            "phase_basis": dating.basis,
            "source": sighting.source.name,
        }

    def visibility(self, history: list[Sighting]) -> Visibility:
        """Return a note's visibility from its ordered sightings. Crawls never see private ones."""
        last, sweep = history[-1], self.sweep
        if last.payload.get("ddate"):
            return Visibility.VANISHED
        if not is_public(last.payload):
            return Visibility.PRIVATE
        if sweep and last.item not in sweep.notes:
            known_at = max(s.seen_at or s.written_at or 0 for s in history)
            return Visibility.VANISHED if 0 < known_at < sweep.swept_at else Visibility.PUBLIC
        return Visibility.PUBLIC
