"""What was overwritten before any crawl saw it."""

from peerscope.corpus.crawl.result import Losses
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.sweep import Swept
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import Calendar, Phase
from peerscope.corpus.record.entries import Kind


def count_losses(session: Session, swept: Swept, calendar: Calendar) -> Losses:
    """Of the notes just listed. Nothing is lost before there are reviews."""
    survey, venue = swept.survey, swept.site.venue
    if not survey.reviews:
        return Losses()

    def existed(written_at: int | None, seen_at: int | None, stated: str | None, by: Phase) -> bool:
        return calendar.date(written_at, seen_at, stated).phase in (Phase.SUBMISSION, by)

    with session.record.snapshot() as snapshot:
        early = {
            item
            for item, written_at, seen_at, stated in snapshot.datings(venue)
            if item in survey.reviews and existed(written_at, seen_at, stated, Phase.REVIEW)
        }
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
    dated = (r for r in survey.reviews.values() if calendar.phase_at(r.written_at) != Phase.UNKNOWN)
    return Losses(len(with_pdf - have), sum(review.id not in early for review in dated))
