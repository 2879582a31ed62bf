"""Import OpenReview notes (submissions and replies), filling in missing note and forum ids."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from peerscope.core.digests import fingerprint
from peerscope.corpus.importers.context import ImportContext
from peerscope.corpus.importers.nested import NestedNote
from peerscope.corpus.importers.plain_reviews import UNREAD_RATING
from peerscope.corpus.importers.unread import UnreadFields
from peerscope.corpus.notes import get_invitation, public_content, whole_number
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.venues import find_venue, get_family, parse_invitation_venue, parse_venue

# These keys are left out of a stored version: the modification time is stored separately, and
# `details` depends on the request.
_NOT_CONTENT = {"tmdate", "mdate", "details", "replies", "directReplies"}


def get_note_venue(raw: Payload, families: Collection[str]) -> str | None:
    """Return the venue in a note's invitation, domain or `venue` field, or None."""
    if invitation := get_invitation(raw):
        return parse_invitation_venue(invitation)
    label = str(public_content(raw).get("venue"))
    return parse_venue(str(raw.get("domain"))) or find_venue(label, families)


def extract_version(raw: Payload) -> tuple[Payload, int | None]:
    """Return the part of a note that the record stores, and when it was written, in ms."""
    content = {key: value for key, value in raw.items() if key not in _NOT_CONTENT}
    return content, whole_number(raw.get("tmdate") or raw.get("mdate"))


def get_forum(raw: Payload) -> str | None:
    """Return a note's forum id, which is its paper's id. A submission defaults to its own id."""
    forum = raw.get("forum") or (_is_submission(raw) and (raw.get("referent") or raw.get("id")))
    return forum if isinstance(forum, str) and forum else None


def _to_milliseconds(raw: Payload) -> Payload:
    """Convert times in seconds to ms. Read as ms, they would date the version to 1970."""
    times = {name: raw[name] for name in ("tcdate", "cdate", "tmdate", "mdate") if name in raw}
    seconds = {name: t for name, t in times.items() if 1e9 <= (whole_number(t) or 0) < 1e10}
    return raw | {name: round(t * 1000) for name, t in seconds.items()} if seconds else raw


def _is_submission(raw: Payload) -> bool:
    if raw.get("replyto") or "title" not in raw["content"]:
        return False
    return "abstract" in raw["content"] or get_invitation(raw).endswith("Submission")


class NoteImporter:
    """A `NoteImporter` turns the notes of one file into sightings."""

    def __init__(self, context: ImportContext, path: Path, unread: UnreadFields) -> None:
        self._context = context
        self._unread = unread
        self._path = path
        self._numbers: dict[str, dict[tuple[str, int], int]] = {}
        self._row_repeats = Counter[str]()
        self.count = 0

    def shared_venue(self, notes: Sequence[NestedNote]) -> str | None:
        """Return the one venue that these notes name, or None if they name none or several."""
        stated = {get_note_venue(note.raw, self._context.families) for note in notes} - {None}
        return self._filing_venue(stated.pop()) if len(stated) == 1 else None

    def add(
        self,
        place: str,
        notes: Sequence[NestedNote],
        venue: str | None,
        paper: str | None = None,
        *,
        is_row: bool = False,
    ) -> None:
        """Add notes. `venue` and `paper` are defaults for notes that don't state their own.

        Identical notes in two calls are merged, unless they are unsigned table rows (`is_row`).
        """
        is_unsigned_row = is_row and "signatures" not in notes[0].raw
        context, repeats = self._context, self._row_repeats if is_unsigned_row else Counter[str]()
        for note in notes:
            self.count += 1
            raw, parent = note.raw, note.parent.raw if note.parent else {}
            if raw.get("referent"):  # A revision from API v1 has a separate id.
                raw = {**raw, "id": raw["referent"], "reference": raw.get("id")}
            if not (forum := get_forum(raw) or (get_forum(parent) if parent else paper)):
                name = f"the note '{raw['id']}'" if raw.get("id") else "a note without an id"
                context.on_error(self._path, place, f"{name} doesn't name its forum")
                continue
            if not (get_forum(raw) and isinstance(raw.get("id"), str) and raw["id"]):
                raw = self._fill_ids(raw, forum, parent.get("id", forum), repeats)
            note.raw = raw
            if isinstance(raw.get("other"), dict):
                self._unread.add_fields(raw["other"], is_rated="rating" in raw["content"])
            if UNREAD_RATING in raw:
                message = f"'{raw[UNREAD_RATING][:40]}' is not a score, so its review has no rating"
                context.on_error(self._path, place, message)
            filed = self._filing_venue(get_note_venue(raw, context.families))
            filed = filed or venue or context.default_venue(self._path)
            if context.source.venue not in (None, filed):
                context.remark(
                    f"Notes of {filed} were kept under {filed}: they name it themselves."
                )
            content, written_at = extract_version(_to_milliseconds(raw))
            context.add(Kind.NOTE, content, filed, forum, item=raw["id"], written_at=written_at)

    def _filing_venue(self, venue: str | None) -> str | None:
        """Return `venue`, or the user's year of that series: a journal may be stored by year."""
        chosen = self._context.source.venue
        return chosen if chosen and get_family(chosen) == venue else venue

    def _fill_ids(self, raw: Payload, forum: str, parent: str, repeats: Counter[str]) -> Payload:
        """Return a note with its missing `id`, `forum` and `replyto` filled in."""
        if _is_submission(raw):
            return {**raw, "id": forum, "forum": forum}
        note_id = str(raw.get("id") or forum)
        if note_id == forum:
            note_id = self._generate_id(raw, forum, repeats)
        elif (
            note_id.isdecimal() or self._context.claims.replies.setdefault(note_id, forum) != forum
        ):
            note_id = f"{forum}-{note_id}"  # Other papers have a review `2` or `R2` too.
        return {**raw, "id": note_id, "forum": forum, "replyto": raw.get("replyto") or parent}

    def _generate_id(self, raw: Payload, forum: str, repeats: Counter[str]) -> str:
        """Return an id that the same reply gets in every import, even after an edit.

        Replies that differ only in their content are numbered in the file's order.
        """
        self._context.remark_on(
            self._path,
            "replies without an id were given one. Don't import the same replies with "
            "OpenReview's ids as well, or they count twice.",
        )
        created = raw.get("tcdate") or raw.get("cdate")
        identity = fingerprint([forum, get_invitation(raw), raw.get("signatures"), created])
        repeats[content := fingerprint([identity, raw["content"]])] += 1
        numbers = self._numbers.setdefault(identity, {})
        number = numbers.setdefault((content, repeats[content]), len(numbers))
        return f"{forum}-{fingerprint([identity, number])[:8]}"
