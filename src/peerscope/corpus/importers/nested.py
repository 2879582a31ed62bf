"""Find OpenReview notes (submissions and replies) and plain-field reviews at any depth of JSON."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from peerscope.corpus.importers.plain_reviews import (
    as_note,
    has_rating,
    is_confidential,
    kind_from_key,
    private_readers,
)
from peerscope.corpus.notes import NoteKind
from peerscope.corpus.record.entries import Payload
from peerscope.readers.binary_tables import cell_text
from peerscope.readers.json_values import MAX_DEPTH
from peerscope.readers.table import column_key

_NOTE_KEYS = {"invitation", "invitations", "signatures", "forum", "replyto"}
# These API keys hold objects with ids and content that are not replies. `original` even names the
# authors of a blind submission.
_NON_REPLY_KEYS = {
    *("invitation", "invitations", "signatures", "readers", "nonreaders", "writers", "tags"),
    *("original", "originalNote", "overwriting", "forumContent", "replytoNote", "presentation"),
    *("revisions", "edits", "references"),
}
_META_REVIEW = {"meta_review", "metareview"}
_PEERREAD_ASPECTS = {
    *("appropriateness", "clarity", "impact", "meaningful_comparison", "originality", "substance"),
    *("soundness_correctness", "recommendation_unofficial", "is_annotated"),
}
_PAPER_KEYS = {"abstract", "authors", "keywords", "title", "status", "pdf", "url"}


@dataclass(eq=False)
class NestedNote:
    """A `NestedNote` holds a note without its replies, and the note that it was nested in."""

    raw: Payload
    parent: "NestedNote | None"


def is_note(value: Any) -> bool:
    return _has_content(value) and (
        isinstance(value.get("id"), str) or not _NOTE_KEYS.isdisjoint(value)
    )


class NoteSearch:
    """A `NoteSearch` finds the notes in one JSON value, and lists each before its replies.

    Example: `NoteSearch({"id": "a", "reviews": [{"rating": 6}]}, is_paper=True)` has one entry in
    `notes`, and `{"id": "a"}` as its `rest`.
    """

    def __init__(self, value: Any, *, is_paper: bool, review_keys: Collection[str] = ()) -> None:
        """Search `value`. Plain reviews count only inside a note, or anywhere if `is_paper`."""
        self.notes: list[NestedNote] = []
        self.mixed_keys: set[str] = set()
        """These keys had notes mixed with entries that are not notes."""
        self._review_keys = review_keys
        self.rest: Payload = {}
        """This is `value` without the keys that held notes. It is empty if `value` is a note."""
        if isinstance(value, dict) and not is_note(value):
            self.rest = self._search_keys(value, None, is_paper, 0)
            self._restrict_readers(0, private_readers(value))
        else:
            self._search("", value, None, None, False, 0)

    def _search_keys(
        self, value: Payload, parent: NestedNote | None, plain: bool, depth: int
    ) -> Payload:
        """Collect the notes under each key, and return the keys that had none."""
        taken = [
            key
            for key, child in value.items()
            if (isinstance(child, dict | list) or (plain and key.lower() in _META_REVIEW))
            and key not in _NON_REPLY_KEYS
            and not (key == "content" and parent and value is parent.raw)
            and self._search(key, child, self._key_kind(key), parent, plain, depth + 1)
        ]
        return {key: child for key, child in value.items() if key not in taken} if taken else value

    def _key_kind(self, key: str) -> NoteKind | None:
        return NoteKind.REVIEW if column_key(key) in self._review_keys else kind_from_key(key)

    def _search(
        self,
        key: str,
        value: Any,
        kind: NoteKind | None,
        parent: NestedNote | None,
        plain: bool,
        depth: int,
    ) -> bool:
        """Collect the notes in `value`, and return whether any were found.

        With `plain`, reviews that are not in the form of a note count too.
        """
        if depth > MAX_DEPTH:
            raise ValueError(f"JSON nested more than {MAX_DEPTH} levels deep")
        before = len(self.notes)
        if isinstance(value, list):
            unread = [
                item
                for item in _drop_duplicates(value)
                if not self._search(key, item, kind, parent, plain, depth + 1)
            ]
            if len(self.notes) > before and any(map(_has_text, unread)):
                self.mixed_keys.add(key)
        elif isinstance(value, str):
            is_reply = plain and kind and "reviewer" not in key.lower() and len(value.split()) > 3
            if is_reply and (raw := as_note({"text": value}, kind)):
                self.notes.append(NestedNote(raw, parent))
        elif is_note(value) or (plain and kind and _has_content(value)):
            self.notes.append(note := NestedNote(value, parent))
            note.raw = self._search_keys(value, note, True, depth)
        elif isinstance(value, dict):
            self._search_object(key, value, kind, parent, plain, depth)
            self._restrict_readers(before, private_readers(value))
        if len(self.notes) > before and is_confidential(key):
            self._restrict_readers(before, {"readers": []})
        return len(self.notes) > before

    def _restrict_readers(self, start: int, readers: Payload) -> None:
        """Set the container's `readers` on the notes from index `start` on that have none."""
        for note in self.notes[start:] if readers else ():
            if note.raw.get("readers") is None:
                note.raw = note.raw | readers

    def _search_object(
        self,
        key: str,
        value: Payload,
        kind: NoteKind | None,
        parent: NestedNote | None,
        plain: bool,
        depth: int,
    ) -> None:
        if plain and kind and (entries := _transpose_reviews(value)):
            self._search(key, entries, kind, parent, plain, depth + 1)
            return
        if plain and kind and _is_by_reviewer(value):
            for name, entry in value.items():
                entry = entry if is_note(entry) else {"reviewer": name, **entry}
                self._search(key, entry, kind, parent, plain, depth + 1)
            return
        start = len(self.notes)
        if not plain or not (kind or _is_rated_entry(value)):
            self._search_keys(value, parent, plain, depth)
            return
        reply = NestedNote({}, parent)
        threads = {name: v for name, v in value.items() if is_note(v) or _has_objects(v)}
        rest = self._search_keys(threads, reply, plain, depth)
        fields = {name: v for name, v in value.items() if name in rest or name not in threads}
        if raw := as_note(fields, kind):
            reply.raw = raw
            self.notes.insert(start, reply)
        else:  # The object is no reply, so the notes inside it belong to its parent.
            for note in self.notes[start:]:
                note.parent = parent if note.parent is reply else note.parent


def _has_content(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("content"), dict)


def _transpose_reviews(value: Payload) -> list[Payload]:
    """Return the reviews in `{"rating": [3, 5], "text": [...]}`, as `datasets` saves them."""
    columns = value.values()
    if not all(isinstance(column, list) for column in columns) or len(set(map(len, columns))) != 1:
        return []
    entries = [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return entries if any(map(has_rating, entries)) and not any(map(_has_objects, columns)) else []


def _has_objects(entries: Any) -> bool:
    return isinstance(entries, list) and any(isinstance(entry, dict) for entry in entries)


def _is_by_reviewer(value: Payload) -> bool:
    """Return whether this is `{"R1": {...}, "R2": {...}}`, not a review with nested fields."""
    entries = value.values()
    return all(isinstance(entry, dict) and "value" not in entry for entry in entries) and (
        not any(kind_from_key(name) and name.isalpha() for name in value)
        and value.keys().isdisjoint({"content", "scores", "ratings"})
    )


def _is_rated_entry(value: Payload) -> bool:
    """Return whether an object is a rated review, not a paper or statistics about reviews."""
    names = set(map(column_key, value))
    is_signed = any(
        re.search("reviewer|confidence|comment|weakness|^review$|text", n) for n in names
    )
    return is_signed and len(names & _PAPER_KEYS) < 2 and has_rating(value)


def _has_text(entry: Any) -> bool:
    values = entry.values() if isinstance(entry, dict) else [entry]
    is_title = isinstance(entry, dict) and entry.keys() == {"title"}
    return not is_title and any(len(cell_text(value).split()) > 5 for value in values)


def _drop_duplicates(entries: list[Any]) -> list[Any]:
    """Drop PeerRead's duplicates: it lists each entry twice, and may annotate one of the two."""
    first = entries[0] if entries and isinstance(entries[0], dict) else {}
    is_peerread = "IS_META_REVIEW" in first or "is_meta_review" in first
    if not is_peerread or not all(isinstance(entry, dict) for entry in entries):
        return entries
    keys = (
        repr({k: v for k, v in sorted(entry.items()) if k.lower() not in _PEERREAD_ASPECTS})
        for entry in entries
    )
    return list(dict(zip(keys, entries, strict=True)).values())
