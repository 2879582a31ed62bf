"""One paper's notes, as rows of reviews and comments."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from peerscope.corpus.derive.context import Context, Visibility
from peerscope.corpus.derive.history import in_order, numbered_changes, without_stale_times
from peerscope.corpus.derive.revisions import earlier_versions
from peerscope.corpus.notes import Note, NoteKind, Role, is_public, whole_number
from peerscope.corpus.phases import Basis, Dating, Phase, no_earlier_than
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.review_fields import (
    REVIEW_PARTS,
    REVIEW_SCORES,
    STATED_PARTS,
    review_parts,
    unknown_review_fields,
)
from peerscope.corpus.schemas import Row

_VERDICTS = (NoteKind.DECISION, NoteKind.META_REVIEW)


@dataclass
class NoteHistory:
    """Every sighting of one note, from first to last."""

    sightings: list[Sighting]
    notes: list[Note]

    @cached_property
    def fullest(self) -> Note:
        """The last version that came with its invitation; some dumps keep only the content."""
        return next((note for note in reversed(self.notes) if note.invitation), self.notes[-1])

    @cached_property
    def kind(self) -> NoteKind:
        return self.fullest.kind()

    @property
    def id(self) -> str:
        return self.sightings[0].item

    @property
    def reply_to(self) -> str | None:
        parent = self.fullest.raw.get("replyto")
        return parent if isinstance(parent, str) else None

    @property
    def last_seen(self) -> int | None:
        return max((s.seen_at for s in self.sightings if s.seen_at), default=None)


class Forum:
    def __init__(self, context: Context, sightings: list[Sighting]) -> None:
        """Of one paper's sightings, it reads the notes and their revisions."""
        self._context = context
        self._reviews_above: dict[str, str | None] = {}
        by_note: dict[str, list[Sighting]] = {}
        revisions: dict[str, list[Sighting]] = {}
        for sighting in sightings:
            if sighting.kind in (Kind.NOTE, Kind.REVISION):
                by_item = by_note if sighting.kind == Kind.NOTE else revisions
                by_item.setdefault(sighting.item, []).append(sighting)
        self.notes: dict[str, NoteHistory] = {}
        for item in sorted(by_note):
            seen, own = without_stale_times(by_note[item]), revisions.get(item)
            history = in_order(context, seen + earlier_versions(seen, own) if own else seen)
            notes = [Note.of(sighting.payload, context.form) for sighting in history]
            self.notes[item] = NoteHistory(history, notes)
        self.submission = next(iter(self.of_kind(NoteKind.SUBMISSION)), None)
        self._authors = self.submission.notes[-1].strings("authors") if self.submission else ()

    def of_kind(self, *kinds: NoteKind) -> list[NoteHistory]:
        return [history for history in self.notes.values() if history.kind in kinds]

    def review_rows(self, history: NoteHistory) -> list[Row]:
        """A review's versions, from first to last."""
        number = whole_number(history.fullest.raw.get("number"))
        shared = {**self._shared(history), "review_id": history.id, "number": number}
        rows = []
        for sighting, note in zip(history.sightings, history.notes, strict=True):
            dating = no_earlier_than(self._context.date(sighting), Phase.REVIEW)
            if self._first_rebuttal and (sighting.written_at or 0) > self._first_rebuttal:
                dating = no_earlier_than(dating, Phase.DISCUSSION)
            scores = {name: note.score(name) for name in REVIEW_SCORES}
            written = note.review_texts()
            texts = {"title": note.string("title"), "text": "\n\n".join(written.values()) or None}
            # A review from an export has one text, and states the parts that it was joined from.
            stated = note.raw.get(STATED_PARTS)
            texts |= (
                {part: stated.get(part) for part in REVIEW_PARTS}
                if stated
                else review_parts(written, note.form)
            )
            rows.append({**self._context.row(sighting, dating), **shared, **scores, **texts})
            for name in unknown_review_fields(note.content, note.form):
                self._context.notice("unknown review field", name)
        return _versions(history, rows, ["title", "text", *REVIEW_SCORES])

    def comment_rows(self, history: NoteHistory) -> list[Row]:
        """The versions of any other reply, decisions and meta-reviews included."""
        if history.kind == NoteKind.OTHER:
            self._context.notice("unknown kind of note", history.id, history.fullest.invitation)
        shared = {
            **self._shared(history),
            "comment_id": history.id,
            "kind": history.kind,
            "reply_to": history.reply_to,
            "review_id": self._review_above(history),
            "role": history.fullest.role(self._authors),
        }
        rows = []
        for sighting, note in zip(history.sightings, history.notes, strict=True):
            dating = self._context.date(sighting)
            if history.kind in _VERDICTS:
                basis = Basis.CUE if dating.phase != Phase.DECISION else dating.basis
                dating = Dating(Phase.DECISION, basis)
            elif dating.phase == Phase.REVIEW or shared["review_id"]:
                dating = no_earlier_than(dating, Phase.DISCUSSION)
            texts = {"title": note.string("title"), "text": note.reply_text()}
            rows.append({**self._context.row(sighting, dating), **shared, **texts})
        return _versions(history, rows, ["title", "text"])

    def _shared(self, history: NoteHistory) -> Row:
        return {
            "reviewer": history.fullest.pseudonym(),
            "created_at": history.fullest.created_at,
            "visibility": self._context.visibility(history.sightings),
        }

    @cached_property
    def _first_rebuttal(self) -> int | None:
        """Some authors answer within the hour, before the venue's discussion date."""
        times = (
            history.fullest.created_at
            for history in self.of_kind(NoteKind.COMMENT)
            if history.fullest.role(self._authors) == Role.AUTHOR and self._answers_reviews(history)
        )
        return min(filter(None, times), default=None)

    def _answers_reviews(self, history: NoteHistory) -> bool:
        """It stands under a review, or was written once a review is known to have been out."""
        if self._review_above(history):
            return True
        created = history.fullest.created_at or 0
        in_cycle = self._context.calendar.phase_at(created) != Phase.SUBMISSION
        return in_cycle and self._first_review < created

    @cached_property
    def _first_review(self) -> float:
        written = (history.sightings[0].written_at for history in self.of_kind(NoteKind.REVIEW))
        return min(filter(None, written), default=math.inf)

    @cached_property
    def _review_signed(self) -> dict[str, str]:
        reviews = reversed(self.of_kind(NoteKind.REVIEW))
        return {own.fullest.signature: own.id for own in reviews if own.fullest.signature}

    def _review_above(self, history: NoteHistory) -> str | None:
        """Return the review whose thread holds this reply. Each note is climbed through once."""
        above, climbed = self._reviews_above, []
        while history.id not in above:
            above[history.id] = None  # Made-up notes may answer each other in a ring.
            climbed.append(history.id)
            if (parent := history.reply_to) is None or parent == history.sightings[0].paper:
                break
            if parent not in self.notes:
                # A dump may lack the note in between. A reviewer's reply then joins their review.
                above[history.id] = self._review_signed.get(history.fullest.signature)
            elif self.notes[parent].kind == NoteKind.REVIEW:
                above[history.id] = parent
            else:
                history = self.notes[parent]
        above.update(dict.fromkeys(climbed, above[history.id]))
        return above[history.id]


def _versions(history: NoteHistory, rows: list[Row], content: list[str]) -> list[Row]:
    """A version of a public note is private if no public sighting has shown its content."""
    flags = [is_public(sighting.payload) for sighting in history.sightings]
    if not all(flags):
        shown = [[row[name] for name in content] for row in compress(rows, flags)]
        for row in rows:
            if row["visibility"] == Visibility.PUBLIC and [row[n] for n in content] not in shown:
                row["visibility"] = Visibility.PRIVATE
    return numbered_changes(rows, content)
