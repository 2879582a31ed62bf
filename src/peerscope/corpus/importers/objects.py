"""Sorting what a file holds into notes and rows about papers. Either may lie inside the other."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from peerscope.corpus.importers.columns import ALIASES, IDENTIFYING
from peerscope.corpus.importers.intake import Intake, shown
from peerscope.corpus.importers.nested import Search, is_note
from peerscope.corpus.importers.openreview import NoteImport, own_forum
from peerscope.corpus.importers.plain_reviews import has_rating, kind_named, limit_in
from peerscope.corpus.importers.restoring import needs_restoring, restored
from peerscope.corpus.importers.rows import TableImport
from peerscope.corpus.importers.unread import Unread
from peerscope.corpus.record.entries import Payload
from peerscope.readers.table import Row, column_key, object_cells

_NOTE_KEYS = {
    *("id", "forum", "replyto", "number", "content", "details", "domain", "license", "version"),
    *("invitation", "invitations", "parentInvitations", "signatures", "original", "referent"),
    *("readers", "nonreaders", "writers", "tauthor", "replyCount", "revisions", "tags"),
    *("cdate", "tcdate", "mdate", "tmdate", "ddate", "tddate", "odate", "pdate", "writable"),
}
_ADDED_TO_A_NOTE = {*ALIASES["ratings"], *ALIASES["decision"]}
_OF_A_ROW = ("abstract", "decision", "title", "paper_id", "forum")
_ID_AS_KEY = re.compile(r"(?=.*[\dA-Z])[\w.-]+")


def import_rows(intake: Intake, path: Path, rows: Iterable[Row]) -> None:
    """Import the rows of a table, with any notes that its cells hold as JSON."""
    with _importing(intake, path) as file:
        for row in rows:
            file.add_row(row)


def import_objects(intake: Intake, path: Path, values: Iterable[tuple[str, Any]]) -> None:
    """Import the values of a JSON or Parquet file, each with its place."""
    with _importing(intake, path) as file:
        for place, value in values:
            file.add_value(place, value)


@contextmanager
def _importing(intake: Intake, path: Path) -> Iterator["_FileImport"]:
    file = _FileImport(intake, path)
    try:
        yield file
    finally:
        file.table.flush()  # What came before a cut in the file is kept.
    file.finish()


class _FileImport:
    def __init__(self, intake: Intake, path: Path) -> None:
        self._intake, self._path = intake, path
        self._named = intake.named(path)
        self._unread = Unread()
        self._notes = NoteImport(intake, path, self._unread)
        self.table = TableImport(intake, path, self._notes, self._unread)
        self._review_keys = set(map(column_key, intake.source.reviews))
        mapped = (intake.source.columns.get(role, "") for role in IDENTIFYING)
        self._naming = {*map(column_key, mapped), *(n for r in IDENTIFYING for n in ALIASES[r])}
        self._naming.discard("")
        self._is_empty_response = False

    def add_row(self, row: Row) -> None:
        if needs_restoring(row):
            self.add_value(row.place, row.cells, row)
        else:
            self.table.add(row)

    def add_value(self, place: str, value: Any, row: Row | None = None) -> None:
        try:
            self._add_value(place, value, row or Row(place, {}))
        except (ValueError, TypeError, RecursionError) as error:
            self._intake.complain(self._path, place, f"it can't be stored: {error}")

    def finish(self) -> None:
        remarks = self._unread.remarks()
        self.table.finish(remarks, has_notes=bool(self._notes.count) or self._is_empty_response)
        for remark in remarks:
            self._intake.remark_on(self._path, remark)

    def _add_value(self, place: str, value: Any, row: Row) -> None:
        is_object = isinstance(value, dict) and not is_note(value)
        if is_object:
            value = restored(value, partial(self._report_broken, place))
        search = self._search(value)
        if is_object and self._named and not any(own_forum(note.raw) for note in search.notes):
            search = self._search(value := self._with_ids_of_path(value))
        for key in search.passed_over:
            self._unread.add_entries(key)
        if is_note(value) or not isinstance(value, dict):
            self._add_notes(place, search)
        elif self._is_about_one_paper(search):
            self.table.add(replace(row, cells=object_cells(search.rest)), search.notes)
        elif rows := list(self._rows_below(place, value)):
            for below, entry in rows:
                self.add_value(below, limit_in(value) | entry)
        elif search.notes:
            self._add_notes(place, search)
        elif value.get("notes") == []:
            self._is_empty_response = True
            self._intake.remark(f"{shown(self._path)} holds a response without notes.")
        else:
            self.table.add(replace(row, cells=object_cells(value)))

    def _search(self, value: Any) -> Search:
        is_paper = self._names_a_paper(value) and not any(self._rows_below("", value))
        children = value.values() if isinstance(value, dict) else ()
        is_paper |= any(is_note(own) and own_forum(own) == own.get("id") for own in children)
        return Search(value, is_paper=is_paper, review_keys=self._review_keys)

    def _names_a_paper(self, value: Any) -> bool:
        return isinstance(value, dict) and not self._naming.isdisjoint(map(column_key, value))

    def _is_about_one_paper(self, search: Search) -> bool:
        """A wrapper around notes may have an `id` or a `title` of its own, such as a request's."""
        rest = search.rest
        if not self._names_a_paper(rest) or any(self._rows_below("", rest)):
            return False
        forums = {own_forum(note.raw) for note in search.notes if not note.parent}
        if len(forums) != 1 or not (forum := next(iter(forums))):
            return len(forums - {None}) < 2
        names = [(column_key(key), cell) for key, cell in rest.items()]
        return any(k == "title" or (k in self._naming and forum in str(v)) for k, v in names)

    def _rows_below(self, place: str, value: Payload) -> Iterator[tuple[str, Payload]]:
        """Yield the rows in `{"papers": [row, ...]}`, `{id: row}` or `{id: [review, ...]}`."""
        if is_note(value) or (self._naming - {"title", "url"}) & set(map(column_key, value)):
            return
        if all(_ID_AS_KEY.fullmatch(key) and isinstance(value[key], dict) for key in value):
            for key, entry in value.items():
                has_id = is_note(entry) or (self._naming - {"title"}) & set(map(column_key, entry))
                yield f"{place}, key {key}", entry if has_id else {"id": key, **entry}
        elif all(_ID_AS_KEY.fullmatch(key) and _are_reviews(value[key]) for key in value):
            for key, entries in value.items():
                yield f"{place}, key {key}", {"id": key, "reviews": entries}
        elif "abstract" not in value:
            lists = {key: v for key, v in value.items() if v and isinstance(v, list)}
            if any(self._is_row(v[0]) for key, v in lists.items() if not kind_named(key)):
                for key, entries in lists.items():
                    for number, entry in enumerate(entries, 1):
                        if isinstance(entry, dict):
                            yield f"{place}, {key} {number}", entry

    def _is_row(self, entry: Any) -> bool:
        return self._names_a_paper(entry) and not is_note(entry) and len(entry) > 1

    def _add_notes(self, place: str, search: Search) -> None:
        if not search.notes:
            self._intake.complain(self._path, place, "neither a note nor a row about a paper")
            return
        venue = self._notes.shared_venue(search.notes)
        forums = {own_forum(note.raw) for note in search.notes} - {None}
        self._notes.add(place, search.notes, venue, forums.pop() if len(forums) == 1 else None)
        self._unread.add_object(search.rest)
        for raw in (note.raw for note in search.notes if not note.parent):
            if (forum := own_forum(raw)) and forum == raw.get("id"):
                self._add_what_was_added(place, raw, venue)

    def _add_what_was_added(self, place: str, submission: Payload, venue: str | None) -> None:
        """Take the ratings or the decision that someone's script wrote into a submission."""
        added = {key: submission[key] for key in submission.keys() - _NOTE_KEYS}
        if _ADDED_TO_A_NOTE.isdisjoint(map(column_key, added)):
            self._unread.add_object(added)
        else:
            cells = object_cells(added) | {"forum_id": submission["id"]}
            self.table.add(Row(place, cells | ({"venue": venue} if venue else {})))
        self._unread.add_object(submission["content"], inside="content")

    def _report_broken(self, place: str, key: str) -> None:
        self._intake.complain(
            self._path,
            place,
            f"the JSON in '{key}' is broken or cut short, and was left out; a spreadsheet cuts a "
            "cell at 32,767 characters",
        )

    def _with_ids_of_path(self, value: Payload) -> Payload:
        """Complete an object with the ids in its file's path: as a review's content, or a row."""
        named = self._named
        if "review_id" in named:
            return {"forum": named["paper_id"], "id": named["review_id"], "content": value}
        return {"forum": named["paper_id"], **value}


def _are_reviews(entries: Any) -> bool:
    return isinstance(entries, list) and all(
        isinstance(entry, dict) and has_rating(entry) and entry.keys().isdisjoint(_OF_A_ROW)
        for entry in entries
    )
