"""Which PDFs the record lacks, and which of them first."""

from dataclasses import dataclass

from peerscope.core.cache import StageCache
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.survey import Urgency
from peerscope.corpus.crawl.sweep import Swept
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import Calendar, Phase
from peerscope.corpus.record.entries import Kind

_ASK_AGAIN_AFTER = 7 * 24 * 3600 * 1000


@dataclass(frozen=True)
class Wanted:
    venue: str
    api: int
    paper: str
    pdf: str
    """The note's `pdf` field before the download."""
    revision: str | None = None
    """The id of the revision that has this file, where it is not the current one."""
    number: int | None = None
    title: str = ""

    @property
    def key(self) -> str:
        return f"{self.paper} {self.pdf}"


def refusals(session: Session) -> StageCache:
    """When OpenReview last refused each file, so that the quota isn't spent on it every day."""
    return StageCache(session.workspace, "refusals", 1)


def current_files(session: Session, sweeps: list[Swept], urgency: Urgency) -> list[Wanted]:
    """Across all venues. A paper without any file comes before one that has an earlier one."""
    firsts: list[Wanted] = []
    others: list[Wanted] = []
    for swept in sweeps:
        site, held = swept.site, _held(session, swept)
        files = [
            Wanted(site.venue, site.api, paper, listed.pdf, None, listed.number, listed.title)
            for paper, listed in swept.survey.papers.items()
            if listed.urgency == urgency and listed.pdf and listed.pdf not in held.get(paper, ())
        ]
        for file in _not_refused(session, swept, files):
            (others if file.paper in held else firsts).append(file)
    return firsts + others


def first_files(session: Session, swept: Swept, calendar: Calendar) -> list[Wanted]:
    """For each paper, the file of its last public revision from before the reviews."""
    site, held, last = swept.site, _held(session, swept), dict[str, Wanted]()
    with session.record.snapshot() as snapshot:
        revisions = [
            s for s in snapshot.sightings(site.venue, kind=Kind.REVISION) if s.item == s.paper
        ]
    for revision in sorted(revisions, key=lambda s: s.written_at or 0):
        pdf, paper = pdf_field(revision.payload), revision.paper
        early = revision.written_at and calendar.phase_at(revision.written_at) == Phase.SUBMISSION
        if early and pdf and paper in swept.survey.papers:
            last[paper] = Wanted(site.venue, site.api, paper, pdf, revision.payload.get("id"))
    lacking = [
        file
        for paper, file in sorted(last.items())
        if file.pdf not in (swept.survey.papers[paper].pdf, *held.get(paper, ()))
    ]
    return _not_refused(session, swept, lacking)


def _held(session: Session, swept: Swept) -> dict[str, set[str]]:
    held: dict[str, set[str]] = {}
    with session.record.snapshot() as snapshot:
        for file in snapshot.sightings(swept.site.venue, kind=Kind.FILE):
            if "pdf" in file.payload:
                held.setdefault(file.paper, set()).add(file.payload["pdf"])
    return held


def _not_refused(session: Session, swept: Swept, files: list[Wanted]) -> list[Wanted]:
    """A file that is about to be overwritten is asked for every time."""
    refused_at = refusals(session).get(file.key for file in files)
    return [
        file
        for file in files
        if swept.site.found_at - refused_at.get(file.key, 0) > _ASK_AGAIN_AFTER
        or (swept.survey.papers[file.paper].urgency == Urgency.UNDER_REVIEW and not file.revision)
    ]
