"""Finding submissions and reviews whose first version was overwritten, to fetch or count it."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from itertools import takewhile

from peerscope.corpus.crawl.result import Losses
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.survey import ListedNote, Survey, Urgency
from peerscope.corpus.crawl.sweep import SweepResult
from peerscope.corpus.facts import Release
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import PHASE_RANK, Calendar, Phase
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.venues import journals

_BEFORE_REBUTTALS = (Phase.SUBMISSION, Phase.REVIEW)


@dataclass(frozen=True)
class EditDetector:
    """An `EditDetector` finds the listed submissions and reviews edited after becoming public."""

    survey: Survey
    calendar: Calendar
    release: Release | None

    def changed_notes(self) -> list[ListedNote]:
        submissions = (paper.note for paper in self.survey.papers.values())
        return list(filter(self.was_changed, (*submissions, *self.survey.reviews.values())))

    def was_changed(self, note: ListedNote) -> bool:
        """Return whether the note may have been edited after the venue released its reviews."""
        if not note.edited:
            return False
        if note.id != note.paper:
            return self.release is None or note.written_at >= self.release.end
        is_under_review = self.survey.papers[note.paper].urgency == Urgency.UNDER_REVIEW
        phase = self.calendar.phase_at(note.written_at)
        awaits_reviews = phase == Phase.UNKNOWN and is_under_review and not self.survey.reviews
        return phase != Phase.SUBMISSION and not awaits_reviews

    def sort_by_priority(
        self, snapshot: Snapshot, venue: str, notes: Iterable[ListedNote]
    ) -> list[ListedNote]:
        """Put the notes whose first version is not stored first, and reviews before submissions."""
        earliest = earliest_phases(snapshot, venue, self.calendar)

        def rank(note: ListedNote) -> tuple[bool, bool, str, str]:
            is_submission = note.id == note.paper
            first_phase = Phase.SUBMISSION if is_submission else Phase.REVIEW
            has_first = PHASE_RANK[earliest.get(note.id, Phase.UNKNOWN)] <= PHASE_RANK[first_phase]
            return has_first, is_submission, note.paper, note.id

        return sorted(notes, key=rank)


def earliest_phases(snapshot: Snapshot, venue: str, calendar: Calendar) -> dict[str, Phase]:
    """Return, for each item in the record, the earliest phase of which it has a version."""
    earliest: dict[str, Phase] = {}
    for item, written_at, seen_at, stated in snapshot.item_times(venue):
        phase = calendar.date(written_at, seen_at, stated).phase
        if PHASE_RANK[phase] < PHASE_RANK[earliest.get(item, Phase.UNKNOWN)]:
            earliest[item] = phase
    return earliest


def backdate_unchanged(snapshot: Snapshot, venue: str, notes: list[ListedNote]) -> list[ListedNote]:
    """Return the notes with `written_at` set back to when the record first shows their content.

    A venue's bulk edit changes a note's timestamp but not its content, so it is not a new version.
    """
    seen: dict[str, list[Sighting]] = {note.id: [] for note in notes}
    for sighting in snapshot.sightings(venue, papers={n.paper for n in notes}, kind=Kind.NOTE):
        if sighting.item in seen and sighting.written_at:
            seen[sighting.item].append(sighting)

    def unchanged_since(note: ListedNote) -> int:
        versions = sorted(seen[note.id], key=lambda s: s.written_at or 0, reverse=True)
        same = takewhile(lambda s: s.payload["content"] == versions[0].payload["content"], versions)
        return min((s.written_at for s in same if s.written_at), default=note.written_at)

    return [replace(note, written_at=unchanged_since(note)) for note in notes]


def count_losses(
    session: Session, swept: SweepResult, calendar: Calendar, pending: Set[str]
) -> Losses:
    """Count the first versions of PDFs and reviews that were overwritten before any crawl.

    Notes whose revisions are `pending` are left out. Nothing is lost before there are reviews, and
    a journal has no dates to judge by.
    """
    survey, venue = swept.survey, swept.site.venue
    if not survey.reviews or venue in journals():
        return Losses()

    def is_as_submitted(written_at: int | None, seen_at: int | None, stated: str | None) -> bool:
        return calendar.date(written_at, seen_at, stated).phase == Phase.SUBMISSION

    with session.record.snapshot() as snapshot:
        earliest = earliest_phases(snapshot, venue, calendar)
        files = list(snapshot.sightings(venue, kind=Kind.FILE))
        covered = {f.paper for f in files if is_as_submitted(None, f.seen_at, f.stated_phase)}
        available = {(f.paper, f.payload.get("pdf")) for f in files}
        available |= {(paper, listed.pdf) for paper, listed in survey.papers.items()}
        for s in snapshot.sightings(venue, submissions_only=True):
            is_available = s.kind == Kind.REVISION or (s.paper, pdf_field(s.payload)) in available
            is_note = s.kind in (Kind.NOTE, Kind.REVISION) and pdf_field(s.payload)
            if is_note and is_available and is_as_submitted(s.written_at, s.seen_at, None):
                covered.add(s.paper)
    with_pdf = {paper for paper, listed in survey.papers.items() if listed.pdf}
    # A review that was first written during the discussion never had an earlier version.
    first_reviews = sum(
        calendar.phase_at(review.created_at) in _BEFORE_REBUTTALS
        and calendar.phase_at(review.written_at) != Phase.UNKNOWN
        and earliest.get(review.id) not in _BEFORE_REBUTTALS
        for review in survey.reviews.values()
        if review.id not in pending
    )
    return Losses(len(with_pdf - covered - pending), first_reviews)
