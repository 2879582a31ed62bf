"""Storing OpenReview notes, with the ids and forums that were left out when they were saved."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from peerscope.core.digests import fingerprint
from peerscope.corpus.importers.intake import Intake
from peerscope.corpus.importers.nested import Nested
from peerscope.corpus.importers.plain_reviews import UNREAD_RATING
from peerscope.corpus.importers.unread import Unread
from peerscope.corpus.notes import invitation_of, public_content, whole_number
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.venues import family_of, parse_venue, venue_in, venue_of_invitation

# A version is what the note said. When it was last touched belongs to the sighting, and
# `details` depends on the request.
_NOT_CONTENT = {"tmdate", "mdate", "details", "replies", "directReplies"}


def venue_of_note(raw: Payload, families: Collection[str]) -> str | None:
    if invitation := invitation_of(raw):
        return venue_of_invitation(invitation)
    label = str(public_content(raw).get("venue"))
    return parse_venue(str(raw.get("domain"))) or venue_in(label, families)


def version_of(raw: Payload) -> tuple[Payload, int | None]:
    """A note's content for the record, and when it was written."""
    content = {key: value for key, value in raw.items() if key not in _NOT_CONTENT}
    return content, whole_number(raw.get("tmdate") or raw.get("mdate"))


def own_forum(raw: Payload) -> str | None:
    """Return the forum that a note names, or its id if it is a submission."""
    forum = raw.get("forum") or (_is_submission(raw) and (raw.get("referent") or raw.get("id")))
    return forum if isinstance(forum, str) and forum else None


def _in_milliseconds(raw: Payload) -> Payload:
    """A time in seconds would pass for one of 1970, and so date any version as the earliest."""
    times = {name: raw[name] for name in ("tcdate", "cdate", "tmdate", "mdate") if name in raw}
    seconds = {name: t for name, t in times.items() if 1e9 <= (whole_number(t) or 0) < 1e10}
    return raw | {name: round(t * 1000) for name, t in seconds.items()} if seconds else raw


def _is_submission(raw: Payload) -> bool:
    if raw.get("replyto") or "title" not in raw["content"]:
        return False
    return "abstract" in raw["content"] or invitation_of(raw).endswith("Submission")


class NoteImport:
    """Turns the notes of one file into sightings."""

    def __init__(self, intake: Intake, path: Path, unread: Unread) -> None:
        self._intake = intake
        self._unread = unread
        self._path = path
        self._numbers: dict[str, dict[tuple[str, int], int]] = {}
        self._row_repeats = Counter[str]()
        self.count = 0

    def shared_venue(self, notes: Sequence[Nested]) -> str | None:
        """Return the venue that these notes name, unless they name none or several."""
        stated = {venue_of_note(note.raw, self._intake.families) for note in notes} - {None}
        return self._as_filed(stated.pop()) if len(stated) == 1 else None

    def add(
        self,
        place: str,
        notes: Sequence[Nested],
        venue: str | None,
        paper: str | None = None,
        *,
        is_row: bool = False,
    ) -> None:
        """Add notes. `venue` and `paper` stand in where neither a note nor one above it says.

        Equal notes in two calls are one note, unless each is a table's row that nobody signed.
        """
        is_unsigned_row = is_row and "signatures" not in notes[0].raw
        intake, repeats = self._intake, self._row_repeats if is_unsigned_row else Counter[str]()
        for note in notes:
            self.count += 1
            raw, above = note.raw, note.parent.raw if note.parent else {}
            if raw.get("referent"):  # A revision from API v1 has an id of its own.
                raw = {**raw, "id": raw["referent"], "reference": raw.get("id")}
            if not (forum := own_forum(raw) or (own_forum(above) if above else paper)):
                name = f"the note '{raw['id']}'" if raw.get("id") else "a note without an id"
                intake.complain(self._path, place, f"{name} doesn't name its forum")
                continue
            if not (own_forum(raw) and isinstance(raw.get("id"), str) and raw["id"]):
                raw = self._completed(raw, forum, above.get("id", forum), repeats)
            note.raw = raw
            if isinstance(raw.get("other"), dict):
                self._unread.add_fields(raw["other"], is_rated="rating" in raw["content"])
            if UNREAD_RATING in raw:
                message = f"'{raw[UNREAD_RATING][:40]}' is not a score, so its review has no rating"
                intake.complain(self._path, place, message)
            own = self._as_filed(venue_of_note(raw, intake.families))
            own = own or venue or intake.default_venue(self._path)
            if intake.source.venue not in (None, own):
                intake.remark(f"Notes of {own} were kept under {own}: they name it themselves.")
            content, written_at = version_of(_in_milliseconds(raw))
            intake.add(Kind.NOTE, content, own, forum, item=raw["id"], written_at=written_at)

    def _as_filed(self, venue: str | None) -> str | None:
        """The user may file a journal's papers by year."""
        chosen = self._intake.source.venue
        return chosen if chosen and family_of(chosen) == venue else venue

    def _completed(self, raw: Payload, forum: str, parent: str, repeats: Counter[str]) -> Payload:
        if _is_submission(raw):
            return {**raw, "id": forum, "forum": forum}
        given = str(raw.get("id") or forum)
        if given == forum:
            given = self._made_up_id(raw, forum, repeats)
        elif given.isdecimal() or self._intake.claims.replies.setdefault(given, forum) != forum:
            given = f"{forum}-{given}"  # Other papers have a review `2` or `R2` too.
        return {**raw, "id": given, "forum": forum, "replyto": raw.get("replyto") or parent}

    def _made_up_id(self, raw: Payload, forum: str, repeats: Counter[str]) -> str:
        """Return an id that the same reply gets in every import, even after an edit.

        Replies that nothing but their content tells apart are numbered in the file's order.
        """
        self._intake.remark_on(
            self._path,
            "replies without an id were given one. Don't import the same replies with "
            "OpenReview's ids as well, or they count twice.",
        )
        created = raw.get("tcdate") or raw.get("cdate")
        marks = fingerprint([forum, invitation_of(raw), raw.get("signatures"), created])
        repeats[content := fingerprint([marks, raw["content"]])] += 1
        numbers = self._numbers.setdefault(marks, {})
        number = numbers.setdefault((content, repeats[content]), len(numbers))
        return f"{forum}-{fingerprint([marks, number])[:8]}"
