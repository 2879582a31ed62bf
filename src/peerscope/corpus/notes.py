"""A uniform reader for OpenReview notes, across every year's review forms and both API versions.

A note is a submission, review or comment. Its invitation is the template it was posted under.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

from peerscope.core.venue_facts import Form
from peerscope.corpus.decisions import (
    DESK_REJECTED,
    WITHDRAWN,
    Decision,
    PaperOutcome,
    parse_outcome,
)
from peerscope.corpus.review_fields import REVIEW_SCORES, is_score, is_written, review_text_fields
from peerscope.corpus.titles import normalise_title


class NoteKind(StrEnum):
    SUBMISSION = "submission"
    REVIEW = "review"
    COMMENT = "comment"
    META_REVIEW = "meta_review"
    DECISION = "decision"
    WITHDRAWAL = "withdrawal"
    DESK_REJECTION = "desk_rejection"
    WITHDRAWAL_REVERSION = "withdrawal_reversion"
    DESK_REJECTION_REVERSION = "desk_rejection_reversion"
    OTHER = "other"


class Role(StrEnum):
    AUTHOR = "author"
    REVIEWER = "reviewer"
    AREA_CHAIR = "area_chair"
    PROGRAM_CHAIR = "program_chair"
    PUBLIC = "public"


# These are matched against the invitation's part after "/-/". The first match wins.
_KINDS = (
    (r"withdraw\w*_reversion$", NoteKind.WITHDRAWAL_REVERSION),
    (r"desk_reject\w*_reversion$", NoteKind.DESK_REJECTION_REVERSION),
    (r"withdraw\w*$", NoteKind.WITHDRAWAL),
    (r"desk_reject\w*$", NoteKind.DESK_REJECTION),
    (r"(decision|acceptance)$", NoteKind.DECISION),
    (r"meta_?review$", NoteKind.META_REVIEW),
    (r"(public/|unofficial_|ethics_)review$", NoteKind.COMMENT),
    (r"(^|/|official_)review(/\d+)?$", NoteKind.REVIEW),
    (r"(comment|reply|question|rebuttal|response)$", NoteKind.COMMENT),
)
_ROLES = [
    (re.compile(pattern, re.IGNORECASE), role)
    for pattern, role in (
        (r"/authors$", Role.AUTHOR),
        (r"/(anon)?reviewer[\w/]*$|^anonymous reviewer", Role.REVIEWER),
        (r"/((senior_)?area_?chair|action_editor)\w*$", Role.AREA_CHAIR),
        (r"/(program_chairs|pcs|conference|editors_in_chief)$", Role.PROGRAM_CHAIR),
    )
]
_DEFAULT_FORM = Form()
_LEADING_NUMBER = re.compile(r"\s*(-?\d+(?:\.\d+)?)")

_REPLY_TEXT_FIELDS = (
    "comment",
    "rebuttal",
    "reply",
    "question",
    "review",
    "metareview",
    "metareview:_summary,_strengths_and_weaknesses",
    "summary",
    "reviewer_concerns",
    "reviewer_scores",
    "justification_for_why_not_higher_score",
    "justification_for_why_not_lower_score",
    "additional_comments_on_reviewer_discussion",
    "desk_reject_comments",
)


@lru_cache(maxsize=1024)
def _kind_by_action(action: str) -> NoteKind:
    matches = (kind for pattern, kind in _KINDS if re.search(pattern, action, re.IGNORECASE))
    return next(matches, NoteKind.OTHER)


def get_invitation(raw: dict[str, Any]) -> str:
    """Return the invitation that created the note. On API v2, later edits append theirs."""
    invitation = raw.get("invitation") or raw.get("invitations")
    if isinstance(invitation, list):
        invitation = next(iter(invitation), "")
    return invitation if isinstance(invitation, str) else ""


def public_content(raw: dict[str, Any]) -> dict[str, Any]:
    """Return a note's fields as plain values, without those that have restricted readers."""
    return {
        name: field.get("value") if isinstance(field, dict) else field
        for name, field in raw["content"].items()
        if not isinstance(field, dict) or is_public(field)
    }


def revised_content(revision: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that a revision (a v1 reference or a v2 edit) sets, as in a note."""
    content = revision.get("note", revision).get("content") or {}
    return {k: v for k, v in content.items() if not isinstance(v, dict) or v.keys() != {"readers"}}


def pdf_field(raw: dict[str, Any]) -> str | None:
    """Return the `pdf` field of a note or a revision. Each upload has a different one."""
    pdf = public_content({"content": revised_content(raw)}).get("pdf")
    return pdf if isinstance(pdf, str) else None


def is_public(note_or_field: dict[str, Any]) -> bool:
    """Return whether everyone may read a note or field. One without `readers` counts as public.

    Until 2019 ICLR hid public comments from the reviewers who had yet to submit their own review.
    Those reviewers could read them by logging out, so that restriction is ignored.
    """
    readers, barred = (
        _reader_groups(note_or_field, "readers"),
        _reader_groups(note_or_field, "nonreaders"),
    )
    if barred and not all(str(group).endswith("/Reviewers/Unsubmitted") for group in barred):
        return False
    return readers is None or "everyone" in readers


def _reader_groups(note_or_field: dict[str, Any], key: str) -> list[Any] | None:
    """Return the groups under `key`, or None if it is unset or an edit has deleted it."""
    if isinstance(groups := note_or_field.get(key), list):
        return groups
    return None if groups in (None, "", {"delete": True}) else [groups]


def whole_number(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and abs(value) < 2**47 else None


@dataclass(frozen=True)
class Note:
    """A `Note` wraps an OpenReview note's JSON (`raw`), and reads it by its venue's form."""

    raw: dict[str, Any]
    content: dict[str, Any]
    invitation: str
    signature: str
    form: Form

    @classmethod
    def from_raw(cls, raw: dict[str, Any], form: Form = _DEFAULT_FORM) -> "Note":
        signatures = raw.get("signatures")
        signature = str(signatures[0]) if isinstance(signatures, list) and signatures else ""
        return cls(raw, public_content(raw), get_invitation(raw), signature, form)

    @property
    def created_at(self) -> int | None:
        return whole_number(self.raw.get("tcdate") or self.raw.get("cdate"))

    def kind(self) -> NoteKind:
        """Classify by invitation: `recommendation` is a decision in 2019 but a rating in 2022."""
        if (self.raw.get("forum") or self.raw["id"]) == self.raw["id"]:
            return NoteKind.SUBMISSION
        if not self.invitation:
            return self._kind_by_content()
        action = self.invitation.rpartition("/-/")[2]
        form_kinds = {
            self.form.review_name: NoteKind.REVIEW,
            self.form.meta_review_name: NoteKind.META_REVIEW,
            self.form.decision_name: NoteKind.DECISION,
        }
        kind = form_kinds.get(action) or _kind_by_action(action)
        if action.endswith("/Meta_Review") and self.invitation.startswith("ICLR.cc/2019/Conf"):
            return NoteKind.DECISION
        # In 2013 and 2014 anyone's first post, an author's too, used the reviews' invitation.
        if kind == NoteKind.REVIEW and action.startswith("submission/"):
            return kind if self.role() == Role.REVIEWER else NoteKind.COMMENT
        return kind

    def _kind_by_content(self) -> NoteKind:
        if "decision" in self.content:
            return NoteKind.DECISION
        if self.score("rating") is not None:
            return NoteKind.REVIEW
        return NoteKind.COMMENT if "comment" in self.content else NoteKind.OTHER

    def role(self, authors: tuple[str, ...] = ()) -> Role | None:
        """Return the signer's role. Until 2017 authors signed by name, which `authors` matches."""
        if not self.signature:
            return None
        for pattern, role in _ROLES:
            if pattern.search(self.signature):
                return role
        signed = {normalise_title(name).rstrip("0123456789") for name in self.signature.split(",")}
        return Role.AUTHOR if signed & set(map(normalise_title, authors)) else Role.PUBLIC

    def pseudonym(self) -> str | None:
        """Return a reviewer's pseudonym, such as `Reviewer_fMm6`, and never a person's name."""
        return self.signature.rpartition("/")[2] if self.role() == Role.REVIEWER else None

    def string(self, *names: str) -> str | None:
        """Return the text of the first of these fields that has any."""
        values = (self.content.get(name) for name in names)
        return next((v.strip() for v in values if isinstance(v, str) and v.strip()), None)

    def strings(self, name: str) -> tuple[str, ...]:
        """Return a list field as strings. Authors may be stored as objects instead of names."""
        items = self.content.get(name) or []
        items = items if isinstance(items, list) else [items]
        names = (i.get("fullname") or i.get("name") if isinstance(i, dict) else i for i in items)
        return tuple(str(name).strip() for name in names if name)

    def score(self, name: str) -> float | None:
        """Return the leading number of a score like `10: strong accept`. Zero is a real score."""
        form_fields = {"rating": self.form.review_rating, "confidence": self.form.review_confidence}
        for field in filter(None, (form_fields.get(name), *REVIEW_SCORES[name])):
            value = self.content.get(field)
            if (number := _LEADING_NUMBER.match(str(value))) and is_score(field, value, self.form):
                return float(number[1])
        return None

    def verdict(self) -> str:
        """Return a decision note's decision as it is spelt."""
        return self.string(self.form.decision_field_name or "", "decision", "recommendation") or ""

    def decision_outcome(self) -> PaperOutcome | None:
        """Return a decision note's parsed decision, or None if its spelling is unknown."""
        outcome = parse_outcome(self.verdict())
        if self.verdict() in self.form.accept_decision_options:
            return PaperOutcome(Decision.ACCEPT, outcome.tier if outcome else None)
        return outcome

    def submission_outcome(self) -> PaperOutcome | None:
        """Return the outcome that a submission note states, or None if its spelling is unknown."""
        venue_id, label = self.string("venueid") or "", self.string("decision", "venue") or ""
        for form_id, suffix, outcome in (
            (self.form.withdrawn_venue_id, "/Withdrawn_Submission", WITHDRAWN),
            (self.form.desk_rejected_venue_id, "/Desk_Rejected_Submission", DESK_REJECTED),
            (self.form.rejected_venue_id, "/Rejected_Submission", PaperOutcome(Decision.REJECT)),
        ):
            # API v2 changes the `venueid`; v1 moves the note to another invitation.
            if venue_id == form_id or venue_id.endswith(suffix) or self.invitation.endswith(suffix):
                return outcome
        if venue_id == self.form.submission_venue_id or venue_id.endswith("/Submission"):
            return PaperOutcome()
        if venue_id and venue_id == self.raw.get("domain"):
            tiered = (
                parse_outcome(label) or parse_outcome(label.rpartition(" ")[2]) or PaperOutcome()
            )
            return PaperOutcome(Decision.ACCEPT, tiered.tier)
        return parse_outcome(label)

    def review_texts(self) -> dict[str, str]:
        """Return a review's free-text fields by name, in the form's order."""
        names = review_text_fields(self.content, self.form)
        return {name: text for name in names if (text := self.string(name))}

    def reply_text(self) -> str | None:
        """Return the free-text fields of a reply that is not a review, joined by blank lines."""
        others = sorted(self.content.keys() - {self.form.decision_field_name, *_REPLY_TEXT_FIELDS})
        written = (name for name in others if is_written(name, self.content[name]))
        return "\n\n".join(filter(None, map(self.string, (*_REPLY_TEXT_FIELDS, *written)))) or None
