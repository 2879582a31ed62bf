"""The little that a crawl remembers of each forum, to plan its later steps."""

from dataclasses import dataclass
from enum import IntEnum

from peerscope.corpus.crawl.site import Site
from peerscope.corpus.decisions import Decision
from peerscope.corpus.notes import Note, NoteKind, Role, pdf_field, whole_number
from peerscope.corpus.record.entries import Payload

_SAME_MOMENT = 60_000


class Urgency(IntEnum):
    """How soon a paper's current PDF may be overwritten."""

    UNDER_REVIEW = 0
    AWAITING_CAMERA_READY = 1
    SETTLED = 2


@dataclass(frozen=True, slots=True)
class Listed:
    """A submission or a review."""

    id: str
    paper: str
    written_at: int
    edited: bool


@dataclass(frozen=True, slots=True)
class ListedPaper:
    note: Listed
    number: int | None
    title: str
    pdf: str | None
    """The `pdf` field, which differs between uploads."""
    urgency: Urgency


class Survey:
    def __init__(self, site: Site) -> None:
        self._form = site.form
        self.papers: dict[str, ListedPaper] = {}
        self.reviews: dict[str, Listed] = {}
        self.observed: dict[str, int] = {}
        """When the venue's first review, first rebuttal and first decision were written."""

    def add_forum(self, raws: list[Payload]) -> None:
        """The submission first, then its replies."""
        submission, *replies = (Note.of(raw, self._form) for raw in raws)
        paper, outcome = submission.raw["id"], submission.own_fate()
        decision, closed = outcome and outcome.decision, bool(outcome and outcome.withdrawn)
        kinds = [note.kind() for note in replies]
        for note, kind in zip(replies, kinds, strict=True):
            if kind == NoteKind.REVIEW:
                self.reviews[note.raw["id"]] = _listed(note, paper)
                self._observe("review", note)
            elif kind == NoteKind.DECISION:
                decided = note.decided()
                decision = (decided and decided.decision) or decision or Decision.ACCEPT
                self._observe("decision", note)
        reviews = [self.reviews[n.raw["id"]] for n in replies if n.raw["id"] in self.reviews]
        shown_by = min((review.written_at for review in reviews), default=float("inf"))
        for note, kind in zip(replies, kinds, strict=True):
            # A rebuttal answers a review, or the submission once its reviews are out.
            answers = (
                str(note.raw.get("replyto")) in self.reviews or (note.created_at or 0) > shown_by
            )
            if kind == NoteKind.COMMENT and answers and note.role() == Role.AUTHOR:
                self._observe("discussion", note)
        if closed or decision not in (None, Decision.ACCEPT):
            urgency = Urgency.SETTLED
        elif decision:
            revised = "Camera_Ready" in str(submission.raw.get("invitations"))
            final = revised or "invitations" not in submission.raw  # API v1's cycles are long over.
            urgency = Urgency.SETTLED if final else Urgency.AWAITING_CAMERA_READY
        else:
            urgency = Urgency.UNDER_REVIEW
        number = whole_number(submission.raw.get("number"))
        title, pdf = submission.string("title") or "", pdf_field(submission.raw)
        self.papers[paper] = ListedPaper(_listed(submission, paper), number, title, pdf, urgency)

    def _observe(self, phase: str, note: Note) -> None:
        if note.created_at:
            self.observed[phase] = min(note.created_at, self.observed.get(phase, note.created_at))


def _listed(note: Note, paper: str) -> Listed:
    written_at = whole_number(note.raw.get("tmdate")) or 0
    return Listed(
        note.raw["id"], paper, written_at, written_at - (note.created_at or 0) > _SAME_MOMENT
    )
