"""What the derivation of one venue shares."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from peerscope.core.venue_facts import Form
from peerscope.corpus.notes import Note, is_public
from peerscope.corpus.phases import LATENESS, Basis, Calendar, Dating, Phase
from peerscope.corpus.record.entries import Kind, Sighting, Sweep
from peerscope.corpus.schemas import Row


class Authority(IntEnum):
    """Where sources disagree, the higher one stands."""

    SCORE_LIST = 0
    TABLE = 1
    SUBMISSION_NOTE = 2
    DECISION_NOTE = 3


class Visibility(StrEnum):
    PUBLIC = "public"
    PRIVATE = "private"
    VANISHED = "vanished"


def authority_of(sighting: Sighting) -> Authority:
    if sighting.kind == Kind.NOTE:
        return Authority.SUBMISSION_NOTE
    return Authority.SCORE_LIST if sighting.payload.get("score_list") else Authority.TABLE


def phase_rank(phase: str) -> int:
    """For choosing the last version: one that can't be dated never displaces one that can."""
    return -1 if phase == Phase.UNKNOWN else LATENESS[phase]


@dataclass
class Context:
    venue: str
    calendar: Calendar
    form: Form
    scale: tuple[float, ...]
    sweep: Sweep | None
    accepted_list: str | None
    """The name of a source that lists every accepted paper."""
    notices: set[tuple[str, str, str]] = field(default_factory=set)

    def notice(self, kind: str, item: str, detail: str = "") -> None:
        self.notices.add((kind, item, detail))

    def take_notices(self) -> set[tuple[str, str, str]]:
        taken, self.notices = self.notices, set()
        return taken

    def date(self, sighting: Sighting) -> Dating:
        dating = self.calendar.date(sighting.written_at, sighting.seen_at, sighting.stated_phase)
        if dating.basis == Basis.IMPORTER and sighting.kind == Kind.NOTE:
            # No version of a note is older than the note.
            created = self.calendar.phase_at(Note.of(sighting.payload).created_at or 0)
            if phase_rank(created) > phase_rank(dating.phase):
                return Dating(created, Basis.TIMESTAMP)
        return dating

    def row(self, sighting: Sighting, dating: Dating) -> Row:
        """The columns that say whose version this is, and when it was known."""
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
        """Of a note, from its sightings in order. No crawl shows a private note, or misses it."""
        last, sweep = history[-1], self.sweep
        if last.payload.get("ddate"):
            return Visibility.VANISHED
        if not is_public(last.payload):
            return Visibility.PRIVATE
        if sweep and last.item not in sweep.notes:
            known_at = max(s.seen_at or s.written_at or 0 for s in history)
            return Visibility.VANISHED if 0 < known_at < sweep.swept_at else Visibility.PUBLIC
        return Visibility.PUBLIC
