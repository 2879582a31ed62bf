"""Finding notes and plain reviews wherever they lie in a JSON value."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from peerscope.corpus.importers.plain_reviews import (
    as_note,
    has_rating,
    is_confidential,
    kind_named,
    limit_in,
)
from peerscope.corpus.notes import NoteKind
from peerscope.corpus.record.entries import Payload
from peerscope.readers.binary_tables import cell_text
from peerscope.readers.json_values import MAX_DEPTH
from peerscope.readers.table import column_key

_MARKS_OF_A_NOTE = {"invitation", "invitations", "signatures", "forum", "replyto"}
# What the API sends beside a note has ids and content too, but is no reply. An `original` even
# names the authors of a blind submission.
_NO_REPLIES = {
    *("invitation", "invitations", "signatures", "readers", "nonreaders", "writers", "tags"),
    *("original", "originalNote", "overwriting", "forumContent", "replytoNote", "presentation"),
    *("revisions", "edits", "references"),
}
_META_REVIEW = {"meta_review", "metareview"}
_PEERREAD_ASPECTS = {
    *("appropriateness", "clarity", "impact", "meaningful_comparison", "originality", "substance"),
    *("soundness_correctness", "recommendation_unofficial", "is_annotated"),
}
_OF_A_PAPER = {"abstract", "authors", "keywords", "title", "status", "pdf", "url"}


@dataclass(eq=False)
class Nested:
    """A note that was found, without the notes below it."""

    raw: Payload
    parent: "Nested | None"


def is_note(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("content"), dict)
        and (isinstance(value.get("id"), str) or not _MARKS_OF_A_NOTE.isdisjoint(value))
    )


class Search:
    """The notes in one JSON value, each before those that lie below it.

    Example: `Search({"id": "a", "reviews": [{"rating": 6}]}, is_paper=True)` has one of `notes`,
    and `{"id": "a"}` as its `rest`.
    """

    def __init__(self, value: Any, *, is_paper: bool, review_keys: Collection[str] = ()) -> None:
        """Plain reviews count only below a note, or if the value is about one paper."""
        self.notes: list[Nested] = []
        self.passed_over: set[str] = set()
        """The keys that held notes beside entries that are none."""
        self._review_keys = review_keys
        self.rest: Payload = {}
        """The value without the keys that held notes. It is empty if the value is a note."""
        if isinstance(value, dict) and not is_note(value):
            self.rest = self._below(value, None, is_paper, 0)
            self._limit(0, limit_in(value))
        else:
            self._search("", value, None, None, False, 0)

    def _below(self, value: Payload, parent: Nested | None, plain: bool, depth: int) -> Payload:
        """Take the notes under each key, and return the other keys."""
        taken = [
            key
            for key, child in value.items()
            if (isinstance(child, dict | list) or (plain and key.lower() in _META_REVIEW))
            and key not in _NO_REPLIES
            and not (key == "content" and parent and value is parent.raw)
            and self._search(key, child, self._kind_of(key), parent, plain, depth + 1)
        ]
        return {key: child for key, child in value.items() if key not in taken} if taken else value

    def _kind_of(self, key: str) -> NoteKind | None:
        return NoteKind.REVIEW if column_key(key) in self._review_keys else kind_named(key)

    def _search(
        self,
        key: str,
        value: Any,
        kind: NoteKind | None,
        parent: Nested | None,
        plain: bool,
        depth: int,
    ) -> bool:
        """Take the notes in the value of `key`, and say whether there were any."""
        if depth > MAX_DEPTH:
            raise ValueError(f"JSON nested more than {MAX_DEPTH} levels deep")
        before = len(self.notes)
        if isinstance(value, list):
            left = [
                item
                for item in _without_repeats(value)
                if not self._search(key, item, kind, parent, plain, depth + 1)
            ]
            if len(self.notes) > before and any(map(_holds_writing, left)):
                self.passed_over.add(key)
        elif isinstance(value, str):
            if plain and kind and "reviewer" not in key.lower() and len(value.split()) > 3:
                self._add_plain({"text": value}, kind, parent)
        elif is_note(value) or (plain and kind and _is_bare_content(value)):
            self.notes.append(note := Nested(value, parent))
            note.raw = self._below(value, note, True, depth)
        elif isinstance(value, dict):
            self._search_object(key, value, kind, parent, plain, depth)
            self._limit(before, limit_in(value))
        if len(self.notes) > before and is_confidential(key):
            self._limit(before, {"readers": []})
        return len(self.notes) > before

    def _limit(self, start: int, readers: Payload) -> None:
        """Give the readers of what they lie in to the last notes, unless those name their own."""
        for note in self.notes[start:] if readers else ():
            if note.raw.get("readers") is None:
                note.raw = note.raw | readers

    def _search_object(
        self,
        key: str,
        value: Payload,
        kind: NoteKind | None,
        parent: Nested | None,
        plain: bool,
        depth: int,
    ) -> None:
        if plain and kind and (entries := _transposed(value)):
            self._search(key, entries, kind, parent, plain, depth + 1)
            return
        if plain and kind and _is_by_reviewer(value):
            for name, entry in value.items():
                entry = entry if is_note(entry) else {"reviewer": name, **entry}
                self._search(key, entry, kind, parent, plain, depth + 1)
            return
        at = len(self.notes)
        if not plain or not (kind or _is_rated_entry(value)):
            self._below(value, parent, plain, depth)
            return
        reply = Nested({}, parent)
        threads = {name: v for name, v in value.items() if not _is_own_field(v)}
        others = self._below(threads, reply, plain, depth)
        own = {name: v for name, v in value.items() if name in others or name not in threads}
        if raw := as_note(own, kind):
            reply.raw = raw
            self.notes.insert(at, reply)
        for note in self.notes[at:] if not raw else ():
            note.parent = parent if note.parent is reply else note.parent

    def _add_plain(self, fields: Payload, kind: NoteKind, parent: Nested | None) -> None:
        if raw := as_note(fields, kind):
            self.notes.append(Nested(raw, parent))


def _is_bare_content(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("content"), dict)


def _is_own_field(value: Any) -> bool:
    """Tell a field of a plain review from the replies that may stand below it."""
    return not is_note(value) and not _has_objects(value)


def _transposed(value: Payload) -> list[Payload]:
    """Return the reviews in `{"rating": [3, 5], "text": [...]}`, as `datasets` saves them."""
    columns = value.values()
    if not all(isinstance(own, list) for own in columns) or len(set(map(len, columns))) != 1:
        return []
    entries = [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return entries if any(map(has_rating, entries)) and not any(map(_has_objects, columns)) else []


def _has_objects(entries: Any) -> bool:
    return isinstance(entries, list) and any(isinstance(entry, dict) for entry in entries)


def _is_by_reviewer(value: Payload) -> bool:
    """Tell `{"R1": {...}, "R2": {...}}` from one review whose fields are objects."""
    entries = value.values()
    return all(isinstance(entry, dict) and "value" not in entry for entry in entries) and (
        not any(kind_named(name) and name.isalpha() for name in value)
        and value.keys().isdisjoint({"content", "scores", "ratings"})
    )


def _is_rated_entry(value: Payload) -> bool:
    """Tell a review under a key of any name from a paper, or from figures about all reviews."""
    names = set(map(column_key, value))
    is_signed = any(
        re.search("reviewer|confidence|comment|weakness|^review$|text", n) for n in names
    )
    return is_signed and len(names & _OF_A_PAPER) < 2 and has_rating(value)


def _holds_writing(entry: Any) -> bool:
    values = entry.values() if isinstance(entry, dict) else [entry]
    is_title = isinstance(entry, dict) and entry.keys() == {"title"}
    return not is_title and any(len(cell_text(value).split()) > 5 for value in values)


def _without_repeats(entries: list[Any]) -> list[Any]:
    """PeerRead lists each entry twice, and may add its annotations to one of the two."""
    first = entries[0] if entries and isinstance(entries[0], dict) else {}
    is_peerread = "IS_META_REVIEW" in first or "is_meta_review" in first
    if not is_peerread or not all(isinstance(entry, dict) for entry in entries):
        return entries
    keys = (
        repr({k: v for k, v in sorted(entry.items()) if k.lower() not in _PEERREAD_ASPECTS})
        for entry in entries
    )
    return list(dict(zip(keys, entries, strict=True)).values())
