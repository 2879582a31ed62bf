"""Which PDFs the record lacks, and which of them first."""

from dataclasses import dataclass, replace

from peerscope.core.cache import StageCache
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.survey import Urgency
from peerscope.corpus.crawl.sweep import Swept
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import Calendar, Phase
from peerscope.corpus.record.entries import Kind

_CRAWLS_TO_TRY = 3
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
    failed_before: bool = False

    @property
    def key(self) -> str:
        return f"{self.paper} {self.pdf}"


def remember_failure(session: Session, file: Wanted, now: int, *, refused: bool) -> None:
    """So that one bad file neither holds up the others nor costs quota every day."""
    failures = _failures(session)
    _, crawls = failures.get([file.key]).get(file.key, (0, 0))
    failures.put({file.key: (now, _CRAWLS_TO_TRY if refused else crawls + 1)})


def _failures(session: Session) -> StageCache:
    """For each file, when it last failed and in how many crawls."""
    return StageCache(session.workspace, "failed-downloads", 1)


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
        for file in _worth_asking(session, swept, files):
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
    return _worth_asking(session, swept, lacking)


def _held(session: Session, swept: Swept) -> dict[str, set[str]]:
    held: dict[str, set[str]] = {}
    with session.record.snapshot() as snapshot:
        for file in snapshot.sightings(swept.site.venue, kind=Kind.FILE):
            if "pdf" in file.payload:
                held.setdefault(file.paper, set()).add(file.payload["pdf"])
    return held


def _worth_asking(session: Session, swept: Swept, files: list[Wanted]) -> list[Wanted]:
    """A file that is about to be overwritten is asked for every time."""
    failed, worth = _failures(session).get(file.key for file in files), []
    for file in files:
        at, crawls = failed.get(file.key, (0, 0))
        urgent = (
            swept.survey.papers[file.paper].urgency == Urgency.UNDER_REVIEW and not file.revision
        )
        if urgent or crawls < _CRAWLS_TO_TRY or swept.site.found_at - at > _ASK_AGAIN_AFTER:
            worth.append(replace(file, failed_before=crawls > 0))
    return worth
