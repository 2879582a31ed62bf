"""The survey: a summary of a venue's papers, reviews and phase dates, to plan a crawl's steps.

It also detects the release: the bulk edit by which a venue makes its reviews public.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from statistics import median_low

from peerscope.core.venue_facts import Form
from peerscope.corpus.decisions import Decision, PaperOutcome
from peerscope.corpus.facts import Release
from peerscope.corpus.notes import Note, NoteKind, Role, pdf_field, whole_number
from peerscope.corpus.record.entries import Payload

SAME_MOMENT = 60_000
"""Two times that are closer than this many milliseconds belong to one action."""
_HALF_A_DAY = 12 * 3600 * 1000
_MIN_SHARE_OF_PAPERS = 0.25
_MAX_SHARE_TOO_LATE = 0.05


class Urgency(IntEnum):
    """An `Urgency` says how soon a paper's current PDF may be overwritten."""

    UNDER_REVIEW = 0
    AWAITING_CAMERA_READY = 1
    SETTLED = 2


@dataclass(frozen=True, slots=True)
class ListedNote:
    """A `ListedNote` holds the ids and times of a submission or a review."""

    id: str
    paper: str
    created_at: int
    written_at: int

    @property
    def edited(self) -> bool:
        return self.written_at - self.created_at > SAME_MOMENT


@dataclass(frozen=True, slots=True)
class ListedPaper:
    """A `ListedPaper` holds what is needed to download a submission's PDF."""

    note: ListedNote
    number: int | None
    title: str
    pdf: str | None
    """The `pdf` field, which differs between uploads."""
    urgency: Urgency


@dataclass(frozen=True, slots=True)
class JointEdit:
    """A `JointEdit` is a span of at most a minute in which several of a paper's reviews changed."""

    first: int
    last: int
    too_late: bool
    """Whether the authors had answered by then, or the paper had been decided."""


class Survey:
    """A `Survey` collects the papers, reviews and phase dates of a venue as its forums are read."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.papers: dict[str, ListedPaper] = {}
        self.reviews: dict[str, ListedNote] = {}
        self.observed: dict[str, int] = {}
        """When the venue's first review, first rebuttal and first decision were written."""
        self.has_ratings = False
        self._newest_review = (-1, "")
        self._joint_edits: list[JointEdit] = []

    @property
    def review_invitation(self) -> str:
        """Return the invitation of the newest review, since a journal's form may have changed."""
        return self._newest_review[1]

    def release(self) -> Release | None:
        return find_release(self._joint_edits, len(self.papers))

    def add_forum(self, raw_notes: list[Payload]) -> None:
        """Add one forum, given as raw notes: the submission first, then its replies."""
        submission, *replies = (Note.from_raw(raw, self.form) for raw in raw_notes)
        paper, outcome = submission.raw["id"], submission.submission_outcome() or PaperOutcome()
        decision, closed = outcome.decision, bool(outcome.withdrawn)
        kinds = [note.kind() for note in replies]
        reviews: list[ListedNote] = []
        reactions: list[Note] = []
        for note, kind in zip(replies, kinds, strict=True):
            if kind == NoteKind.REVIEW:
                reviews.append(self._add_review(note, paper))
            elif kind == NoteKind.DECISION:
                decided = note.decision_outcome() or PaperOutcome()
                decision = decided.decision or decision or Decision.ACCEPT
                self._observe("decision", note)
                reactions.append(note)
        is_decision_hidden = decision in (Decision.ACCEPT, Decision.REJECT) and not reactions
        public_at = min((review.written_at for review in reviews), default=math.inf)
        first_written = min((review.created_at for review in reviews), default=math.inf)
        for note, kind in zip(replies, kinds, strict=True):
            if kind != NoteKind.COMMENT or note.role() != Role.AUTHOR:
                continue
            # A rebuttal answers a review, or the submission once its reviews are out.
            if str(note.raw.get("replyto")) in self.reviews or (note.created_at or 0) > public_at:
                self._observe("discussion", note)
            if (note.created_at or 0) > first_written:
                reactions.append(note)
        reacted_at = min((note.created_at or 0 for note in reactions), default=math.inf)
        edited_at = [review.written_at for review in reviews if review.edited]
        if edit := joint_edit(edited_at, 0 if is_decision_hidden else reacted_at):
            self._joint_edits.append(edit)
        number = whole_number(submission.raw.get("number"))
        title, pdf = submission.string("title") or "", pdf_field(submission.raw)
        urgency = Urgency.SETTLED if closed else _urgency(submission, decision)
        self.papers[paper] = ListedPaper(_to_listed(submission, paper), number, title, pdf, urgency)

    def _add_review(self, note: Note, paper: str) -> ListedNote:
        review = self.reviews[note.raw["id"]] = _to_listed(note, paper)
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


def _to_listed(note: Note, paper: str) -> ListedNote:
    written_at = whole_number(note.raw.get("tmdate")) or 0
    return ListedNote(note.raw["id"], paper, note.created_at or 0, written_at)


def joint_edit(edited_at: Sequence[int], reacted_at: float) -> JointEdit | None:
    """Return the earliest joint edit among the times at which a paper's reviews were changed.

    `reacted_at` is the time of the paper's first rebuttal or decision.
    """
    for first, second in pairwise(sorted(edited_at)):
        if second - first <= SAME_MOMENT:
            last = max(time for time in edited_at if time - first <= SAME_MOMENT)
            return JointEdit(first, last, too_late=reacted_at < first)
    return None


def find_release(edits: Sequence[JointEdit], papers: int) -> Release | None:
    """Return the time span of the release, or None if too few of the `papers` still show it.

    Reviews are written in private. Publishing them updates every modification time, so a paper's
    reviews by different people appear edited at the same moment. A bulk edit after the rebuttals
    or the decisions is not a release, and may hide real changes.
    """
    if not edits:
        return None
    middle = median_low(edit.first for edit in edits)
    in_bulk = [edit for edit in edits if abs(edit.first - middle) <= _HALF_A_DAY]
    in_time = [edit for edit in in_bulk if not edit.too_late]
    if len(in_bulk) < _MIN_SHARE_OF_PAPERS * papers:
        return None
    if len(in_bulk) - len(in_time) > _MAX_SHARE_TOO_LATE * len(in_bulk):
        return None
    # The margin covers the first and last papers, where only one review may show the edit.
    start, end = min(edit.first for edit in in_time), max(edit.last for edit in in_time)
    return Release(start - SAME_MOMENT, end + SAME_MOMENT)
