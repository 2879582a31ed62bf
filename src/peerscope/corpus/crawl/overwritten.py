"""Which notes may have an earlier version that is worth a request, and which of them first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from peerscope.corpus.crawl.survey import Listed, Survey, Urgency
from peerscope.corpus.facts import Release
from peerscope.corpus.phases import LATENESS, Calendar, Phase
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.record.snapshot import Snapshot


@dataclass(frozen=True)
class Overwritten:
    """Tells which of a survey's notes were changed after the public first saw them."""

    survey: Survey
    calendar: Calendar
    release: Release | None

    def notes(self) -> list[Listed]:
        submissions = (paper.note for paper in self.survey.papers.values())
        return list(filter(self.was_changed, (*submissions, *self.survey.reviews.values())))

    def was_changed(self, note: Listed) -> bool:
        """An edit before the reviews came out, or the one that released them, doesn't count."""
        if not note.edited:
            return False
        if note.id != note.paper:
            return self.release is None or note.written_at >= self.release.end
        is_under_review = self.survey.papers[note.paper].urgency == Urgency.UNDER_REVIEW
        phase = self.calendar.phase_at(note.written_at)
        awaits_reviews = phase == Phase.UNKNOWN and is_under_review and not self.survey.reviews
        return phase != Phase.SUBMISSION and not awaits_reviews

    def by_value(self, snapshot: Snapshot, venue: str, notes: Iterable[Listed]) -> list[Listed]:
        """Put first the notes whose first version the record lacks, reviews before submissions."""
        earliest = earliest_phases(snapshot, venue, self.calendar)

        def rank(note: Listed) -> tuple[bool, bool, str, str]:
            is_submission = note.id == note.paper
            first_phase = Phase.SUBMISSION if is_submission else Phase.REVIEW
            is_held = LATENESS[earliest.get(note.id, Phase.UNKNOWN)] <= LATENESS[first_phase]
            return is_held, is_submission, note.paper, note.id

        return sorted(notes, key=rank)


def earliest_phases(snapshot: Snapshot, venue: str, calendar: Calendar) -> dict[str, Phase]:
    """Return, for each item in the record, the earliest phase of which it has a version."""
    earliest: dict[str, Phase] = {}
    for item, written_at, seen_at, stated in snapshot.datings(venue):
        phase = calendar.date(written_at, seen_at, stated).phase
        if LATENESS[phase] < LATENESS[earliest.get(item, Phase.UNKNOWN)]:
            earliest[item] = phase
    return earliest


def before_idle_edits(snapshot: Snapshot, venue: str, notes: list[Listed]) -> list[Listed]:
    """Return each note with the time since which the record shows its present content.

    A bulk edit moves a note's time and leaves its content, so it adds nothing to its history.
    """
    seen: dict[str, list[Sighting]] = {note.id: [] for note in notes}
    for sighting in snapshot.sightings(venue, papers={n.paper for n in notes}, kind=Kind.NOTE):
        if sighting.item in seen and sighting.written_at:
            seen[sighting.item].append(sighting)

    def unchanged_since(note: Listed) -> int:
        versions = sorted(seen[note.id], key=lambda s: s.written_at or 0, reverse=True)
        same = takewhile(lambda s: s.payload["content"] == versions[0].payload["content"], versions)
        return min((s.written_at for s in same if s.written_at), default=note.written_at)

    return [replace(note, written_at=unchanged_since(note)) for note in notes]
