"""The little that a crawl remembers of each forum, to plan its later steps."""

import math
from dataclasses import dataclass
from enum import IntEnum

from peerscope.core.venue_facts import Form
from peerscope.corpus.crawl.release import SAME_MOMENT, JointEdit, find_release, joint_edit
from peerscope.corpus.decisions import Decision, Outcome
from peerscope.corpus.facts import Release
from peerscope.corpus.notes import Note, NoteKind, Role, pdf_field, whole_number
from peerscope.corpus.record.entries import Payload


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
    created_at: int
    written_at: int

    @property
    def edited(self) -> bool:
        return self.written_at - self.created_at > SAME_MOMENT


@dataclass(frozen=True, slots=True)
class ListedPaper:
    note: Listed
    number: int | None
    title: str
    pdf: str | None
    """The `pdf` field, which differs between uploads."""
    urgency: Urgency


class Survey:
    def __init__(self, form: Form) -> None:
        self.form = form
        self.papers: dict[str, ListedPaper] = {}
        self.reviews: dict[str, Listed] = {}
        self.observed: dict[str, int] = {}
        """When the venue's first review, first rebuttal and first decision were written."""
        self.has_ratings = False
        self._newest_review = (-1, "")
        self._joint_edits: list[JointEdit] = []

    @property
    def review_invitation(self) -> str:
        """The invitation of the newest review, since a journal's form may have changed."""
        return self._newest_review[1]

    def release(self) -> Release | None:
        return find_release(self._joint_edits, len(self.papers))

    def add_forum(self, raws: list[Payload]) -> None:
        """Take in one forum: the submission first, then its replies."""
        submission, *replies = (Note.of(raw, self.form) for raw in raws)
        paper, outcome = submission.raw["id"], submission.own_fate() or Outcome()
        decision, closed = outcome.decision, bool(outcome.withdrawn)
        kinds = [note.kind() for note in replies]
        reviews: list[Listed] = []
        reactions: list[Note] = []
        for note, kind in zip(replies, kinds, strict=True):
            if kind == NoteKind.REVIEW:
                reviews.append(self._add_review(note, paper))
            elif kind == NoteKind.DECISION:
                decided = note.decided() or Outcome()
                decision = decided.decision or decision or Decision.ACCEPT
                self._observe("decision", note)
                reactions.append(note)
        is_decided_unseen = decision in (Decision.ACCEPT, Decision.REJECT) and not reactions
        shown_by = min((review.written_at for review in reviews), default=math.inf)
        first_written = min((review.created_at for review in reviews), default=math.inf)
        for note, kind in zip(replies, kinds, strict=True):
            if kind != NoteKind.COMMENT or note.role() != Role.AUTHOR:
                continue
            # A rebuttal answers a review, or the submission once its reviews are out.
            if str(note.raw.get("replyto")) in self.reviews or (note.created_at or 0) > shown_by:
                self._observe("discussion", note)
            if (note.created_at or 0) > first_written:
                reactions.append(note)
        reacted_at = min((note.created_at or 0 for note in reactions), default=math.inf)
        edited_at = [review.written_at for review in reviews if review.edited]
        if edit := joint_edit(edited_at, 0 if is_decided_unseen else reacted_at):
            self._joint_edits.append(edit)
        number = whole_number(submission.raw.get("number"))
        title, pdf = submission.string("title") or "", pdf_field(submission.raw)
        urgency = Urgency.SETTLED if closed else _urgency(submission, decision)
        self.papers[paper] = ListedPaper(_listed(submission, paper), number, title, pdf, urgency)

    def _add_review(self, note: Note, paper: str) -> Listed:
        review = self.reviews[note.raw["id"]] = _listed(note, paper)
        self._observe("review", note)
        self._newest_review = max(self._newest_review, (review.created_at, note.invitation))
        self.has_ratings = self.has_ratings or note.score("rating") is not None
        return review

    def _observe(self, phase: str, note: Note) -> None:
        if note.created_at:
            self.observed[phase] = min(note.created_at, self.observed.get(phase, note.created_at))


def _urgency(submission: Note, decision: Decision | None) -> Urgency:
    if decision is None:
        return Urgency.UNDER_REVIEW
    is_on_v1 = "invitations" not in submission.raw  # API v1's cycles are long over.
    if decision != Decision.ACCEPT or is_on_v1:
        return Urgency.SETTLED
    revised = "Camera_Ready" in str(submission.raw["invitations"])
    return Urgency.SETTLED if revised else Urgency.AWAITING_CAMERA_READY


def _listed(note: Note, paper: str) -> Listed:
    written_at = whole_number(note.raw.get("tmdate")) or 0
    return Listed(note.raw["id"], paper, note.created_at or 0, written_at)
