"""What was overwritten before any crawl saw it."""

from collections.abc import Set

from peerscope.corpus.crawl.overwritten import earliest_phases
from peerscope.corpus.crawl.result import Losses
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.sweep import Swept
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import Calendar, Phase
from peerscope.corpus.record.entries import Kind
from peerscope.corpus.venues import journals

_BEFORE_REBUTTALS = (Phase.SUBMISSION, Phase.REVIEW)


def count_losses(session: Session, swept: Swept, calendar: Calendar, owed: Set[str]) -> Losses:
    """Count them among the notes just listed, apart from those whose revisions are still `owed`.

    Nothing is lost before there are reviews, and a journal has no dates to tell it by.
    """
    survey, venue = swept.survey, swept.site.venue
    if not survey.reviews or venue in journals():
        return Losses()

    def existed(written_at: int | None, seen_at: int | None, stated: str | None, by: Phase) -> bool:
        return calendar.date(written_at, seen_at, stated).phase in (Phase.SUBMISSION, by)

    with session.record.snapshot() as snapshot:
        earliest = earliest_phases(snapshot, venue, calendar)
        files = list(snapshot.sightings(venue, kind=Kind.FILE))
        have = {
            f.paper for f in files if existed(None, f.seen_at, f.stated_phase, Phase.SUBMISSION)
        }
        within_reach = {(f.paper, f.payload.get("pdf")) for f in files}
        within_reach |= {(paper, listed.pdf) for paper, listed in survey.papers.items()}
        for s in snapshot.sightings(venue, submissions_only=True):
            offered = s.kind == Kind.REVISION or (s.paper, pdf_field(s.payload)) in within_reach
            is_note = s.kind in (Kind.NOTE, Kind.REVISION) and pdf_field(s.payload)
            if is_note and offered and existed(s.written_at, s.seen_at, None, Phase.SUBMISSION):
                have.add(s.paper)
    with_pdf = {paper for paper, listed in survey.papers.items() if listed.pdf}
    # A review that was first written during the discussion never had an earlier version.
    first_reviews = sum(
        calendar.phase_at(review.created_at) in _BEFORE_REBUTTALS
        and calendar.phase_at(review.written_at) != Phase.UNKNOWN
        and earliest.get(review.id) not in _BEFORE_REBUTTALS
        for review in survey.reviews.values()
        if review.id not in owed
    )
    return Losses(len(with_pdf - have - owed), first_reviews)
