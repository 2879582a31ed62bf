"""Import a file's rows or JSON values, each as an OpenReview note or as a row about a paper."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from peerscope.corpus.importers.columns import ALIASES, ID_ROLES
from peerscope.corpus.importers.context import ImportContext, short_path
from peerscope.corpus.importers.nested import NoteSearch, is_note
from peerscope.corpus.importers.openreview import NoteImporter, get_forum
from peerscope.corpus.importers.plain_reviews import has_rating, kind_from_key, private_readers
from peerscope.corpus.importers.restoring import needs_restoring, restore_object
from peerscope.corpus.importers.rows import TableImporter
from peerscope.corpus.importers.unread import UnreadFields
from peerscope.corpus.record.entries import Payload
from peerscope.readers.table import Row, column_key, object_cells

_NOTE_KEYS = {
    *("id", "forum", "replyto", "number", "content", "details", "domain", "license", "version"),
    *("invitation", "invitations", "parentInvitations", "signatures", "original", "referent"),
    *("readers", "nonreaders", "writers", "tauthor", "replyCount", "revisions", "tags"),
    *("cdate", "tcdate", "mdate", "tmdate", "ddate", "tddate", "odate", "pdate", "writable"),
}
_ADDED_KEYS = {*ALIASES["ratings"], *ALIASES["decision"]}
_ROW_KEYS = ("abstract", "decision", "title", "paper_id", "forum")
_ID_AS_KEY = re.compile(r"(?=.*[\dA-Z])[\w.-]+")


def import_rows(context: ImportContext, path: Path, rows: Iterable[Row]) -> None:
    """Import the rows of a table, with any notes that its cells hold as JSON."""
    with _open_importer(context, path) as file:
        for row in rows:
            if needs_restoring(row):
                file.add_value(row.place, row.cells, row)
            else:
                file.table.add(row)


def import_objects(context: ImportContext, path: Path, values: Iterable[tuple[str, Any]]) -> None:
    """Import the values of a JSON or Parquet file, each paired with its location for messages."""
    with _open_importer(context, path) as file:
        for place, value in values:
            file.add_value(place, value)


@contextmanager
def _open_importer(context: ImportContext, path: Path) -> Iterator["_FileImporter"]:
    file = _FileImporter(context, path)
    try:
        yield file
    finally:
        file.table.flush()  # If the file is truncated, the earlier rows are kept.
    file.finish()


class _FileImporter:
    """This sends each value of one file to the note importer or to the table importer."""

    def __init__(self, context: ImportContext, path: Path) -> None:
        self._context, self._path = context, path
        self._on_error = partial(context.on_error, path)
        self._path_ids = context.match_path(path)
        self._unread = UnreadFields()
        self._notes = NoteImporter(context, path, self._unread)
        self.table = TableImporter(context, path, self._notes, self._unread)
        self._review_keys = set(map(column_key, context.source.reviews))
        mapped = (context.source.columns.get(role, "") for role in ID_ROLES)
        self._id_keys = {*map(column_key, mapped), *(n for r in ID_ROLES for n in ALIASES[r])}
        self._id_keys.discard("")
        self._is_empty_response = False

    def add_value(self, place: str, value: Any, row: Row | None = None) -> None:
        try:
            self._add_value(place, value, row or Row(place, {}))
        except (ValueError, TypeError, RecursionError) as error:
            self._on_error(place, f"it can't be stored: {error}")

    def finish(self) -> None:
        remarks = self._unread.remarks()
        self.table.finish(remarks, has_notes=bool(self._notes.count) or self._is_empty_response)
        for remark in remarks:
            self._context.remark_on(self._path, remark)

    def _add_value(self, place: str, value: Any, row: Row) -> None:
        is_object = isinstance(value, dict) and not is_note(value)
        if is_object:
            value = restore_object(value, partial(self._report_broken, place))
        search = self._search(value)
        if is_object and self._path_ids and not any(get_forum(note.raw) for note in search.notes):
            search = self._search(value := self._with_path_ids(value))
        for key in search.mixed_keys:
            self._unread.add_entries(key)
        if is_note(value) or not isinstance(value, dict):
            self._add_notes(place, search)
        elif self._is_about_one_paper(search):
            self.table.add(replace(row, cells=object_cells(search.rest)), search.notes)
        elif rows := list(self._nested_rows(place, value)):
            for row_place, entry in rows:
                self.add_value(row_place, private_readers(value) | entry)
        elif search.notes:
            self._add_notes(place, search)
        elif value.get("notes") == []:
            self._is_empty_response = True
            self._context.remark(f"{short_path(self._path)} holds a response without notes.")
        else:
            self.table.add(replace(row, cells=object_cells(value)))

    def _search(self, value: Any) -> NoteSearch:
        is_paper = self._names_a_paper(value) and not any(self._nested_rows("", value))
        children = value.values() if isinstance(value, dict) else ()
        is_paper |= any(
            is_note(child) and get_forum(child) == child.get("id") for child in children
        )
        return NoteSearch(value, is_paper=is_paper, review_keys=self._review_keys)

    def _names_a_paper(self, value: Any) -> bool:
        return isinstance(value, dict) and not self._id_keys.isdisjoint(map(column_key, value))

    def _is_about_one_paper(self, search: NoteSearch) -> bool:
        """Return whether this is a paper's row, not a wrapper with a request's `id` or `title`."""
        rest = search.rest
        if not self._names_a_paper(rest) or any(self._nested_rows("", rest)):
            return False
        forums = {get_forum(note.raw) for note in search.notes if not note.parent}
        if len(forums) != 1 or not (forum := next(iter(forums))):
            return len(forums - {None}) < 2
        names = [(column_key(key), cell) for key, cell in rest.items()]
        return any(k == "title" or (k in self._id_keys and forum in str(v)) for k, v in names)

    def _nested_rows(self, place: str, value: Payload) -> Iterator[tuple[str, Payload]]:
        """Yield the rows in `{"papers": [row, ...]}`, `{id: row}` or `{id: [review, ...]}`."""
        if is_note(value) or (self._id_keys - {"title", "url"}) & set(map(column_key, value)):
            return
        if all(_ID_AS_KEY.fullmatch(key) and isinstance(value[key], dict) for key in value):
            for key, entry in value.items():
                has_id = is_note(entry) or (self._id_keys - {"title"}) & set(map(column_key, entry))
                yield f"{place}, key {key}", entry if has_id else {"id": key, **entry}
        elif all(_ID_AS_KEY.fullmatch(key) and _are_reviews(value[key]) for key in value):
            for key, entries in value.items():
                yield f"{place}, key {key}", {"id": key, "reviews": entries}
        elif "abstract" not in value:
            lists = {key: v for key, v in value.items() if v and isinstance(v, list)}
            if any(self._is_row(v[0]) for key, v in lists.items() if not kind_from_key(key)):
                for key, entries in lists.items():
                    for number, entry in enumerate(entries, 1):
                        if isinstance(entry, dict):
                            yield f"{place}, {key} {number}", entry

    def _is_row(self, entry: Any) -> bool:
        return self._names_a_paper(entry) and not is_note(entry) and len(entry) > 1

    def _add_notes(self, place: str, search: NoteSearch) -> None:
        if not search.notes:
            self._on_error(place, "neither a note nor a row about a paper")
            return
        venue = self._notes.shared_venue(search.notes)
        forums = {get_forum(note.raw) for note in search.notes} - {None}
        self._notes.add(place, search.notes, venue, forums.pop() if len(forums) == 1 else None)
        self._unread.add_object(search.rest)
        for raw in (note.raw for note in search.notes if not note.parent):
            if (forum := get_forum(raw)) and forum == raw.get("id"):
                self._add_extra_keys(place, raw, venue)

    def _add_extra_keys(self, place: str, submission: Payload, venue: str | None) -> None:
        """Import any ratings or decision that a scraper added to a submission as extra keys."""
        added = {key: submission[key] for key in submission.keys() - _NOTE_KEYS}
        if _ADDED_KEYS.isdisjoint(map(column_key, added)):
            self._unread.add_object(added)
        else:
            cells = object_cells(added) | {"forum_id": submission["id"]}
            self.table.add(Row(place, cells | ({"venue": venue} if venue else {})))
        self._unread.add_object(submission["content"], inside="content")

    def _report_broken(self, place: str, key: str) -> None:
        message = f"the JSON in '{key}' is broken or cut short, and was left out"
        self._on_error(place, f"{message}; a spreadsheet cuts a cell at 32,767 characters")

    def _with_path_ids(self, value: Payload) -> Payload:
        """Complete an object with the ids in its file's path: as a review's content, or a row."""
        ids = self._path_ids
        if "review_id" in ids:
            return {"forum": ids["paper_id"], "id": ids["review_id"], "content": value}
        return {"forum": ids["paper_id"], **value}


def _are_reviews(entries: Any) -> bool:
    return isinstance(entries, list) and all(
        isinstance(entry, dict) and has_rating(entry) and entry.keys().isdisjoint(_ROW_KEYS)
        for entry in entries
    )
