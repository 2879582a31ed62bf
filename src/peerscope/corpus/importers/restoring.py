"""Restoring the notes and rows that someone's script flattened or wrapped when it saved them."""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from peerscope.corpus.importers.columns import ALIASES
from peerscope.corpus.importers.nested import is_note
from peerscope.corpus.importers.plain_reviews import names_in, readers_in
from peerscope.corpus.record.entries import Payload
from peerscope.readers.binary_tables import cell_text
from peerscope.readers.json_values import loads
from peerscope.readers.table import Row, column_key

_JSON_CELL = re.compile(r"""\[?\s*\{\s*['"][^\n]{0,200}?['"]\s*:""")
_MAY_HOLD_NOTES = re.compile(r"""['"](content|readers|rating|score|review|repl)""", re.IGNORECASE)
_FLAT_FIELD = re.compile(r"content_(.+?)(?:_(value|readers|nonreaders))?")
_REVIEWER = re.compile(r"r?_?\d+|.*reviewer.*")


def needs_restoring(row: Row) -> bool:
    """Tell whether a table's row has JSON in a cell, or is a flattened note."""
    return any(map(_JSON_CELL.match, row.cells.values())) or _is_flat_note(row.cells)


def restored(value: Payload, on_broken: Callable[[str], None]) -> Payload:
    """Return an object that is no note as the note or the row that it stands for.

    `on_broken` takes the key of a cell whose JSON can't be read. That cell is dropped, since it
    may hold private notes.
    """
    value = dict(value)
    for key, cell in value.items():
        is_json = isinstance(cell, str) and _JSON_CELL.match(cell)
        if is_json and (key == "content" or _MAY_HOLD_NOTES.search(cell)):
            try:
                value[key] = _parsed(cell)
            except ValueError:
                value[key] = ""
                on_broken(key)
        if column_key(key) in ALIASES["ratings"] and _is_by_reviewer(value[key]):
            value[key] = list(value[key].values())
    value = _with_content(value) if _is_flat_note(value) else value
    if is_note(value):
        return _typed_note(value)
    for key in ("paper", "submission"):
        if isinstance(value.get(key), dict) and not is_note(value[key]):
            value = value.pop(key) | value
    return _with_title(value)


def _parsed(cell: str) -> Any:
    """Read a cell that holds JSON, or an object as Python prints it. Raises ValueError."""
    try:
        return loads(cell.encode())
    except ValueError:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(cell)
        except (SyntaxError, TypeError, RecursionError, MemoryError):
            raise ValueError("it is not valid JSON") from None


def _typed_note(cells: Mapping[str, Any]) -> Payload:
    """Return a note that was saved as a table's row, with its lists and numbers restored."""
    note = {name: cell for name, cell in cells.items() if cell not in ("", None)}
    for name, cell in note.items():
        if name in ("invitations", "signatures", "writers"):
            note[name] = names_in(cell)
        elif re.fullmatch(r"number|\w{1,2}date", name) and re.fullmatch(r"\d+(\.0)?", str(cell)):
            note[name] = int(float(cell))
    return note | readers_in(cells)


def _is_by_reviewer(ratings: Any) -> bool:
    """Tell `{"R1": 3, "R2": 5}` from one review's scores by name."""
    return isinstance(ratings, dict) and all(
        _REVIEWER.fullmatch(column_key(name)) and not isinstance(rating, dict | list)
        for name, rating in ratings.items()
    )


def _is_flat_note(names: Collection[str]) -> bool:
    """Tell the columns that pandas' `json_normalize` makes of notes: `content.rating.value`."""
    is_posted = "forum" in names and "id" in names
    return is_posted and any(_FLAT_FIELD.fullmatch(column_key(name)) for name in names)


def _with_content(cells: Payload) -> Payload:
    note: Payload = {"content": {}}
    for name, cell in cells.items():
        if not (field := _FLAT_FIELD.fullmatch(column_key(name))):
            note.setdefault(name, cell)
        elif cell not in ("", None):
            if isinstance(cell, str) and cell.startswith("['"):
                with suppress(ValueError):
                    cell = _parsed(cell)
            part = field[2] or "value"
            note["content"].setdefault(field[1], {})[part] = (
                cell if part == "value" else names_in(cell)
            )
    return note


def _with_title(value: Payload) -> Payload:
    """Move up the title in `{"forum": id, any key: [{"title": ...}, note, ...]}`."""
    for key, entries in value.items() if "forum" in value else ():
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.keys() == {"title"}:
                others = [other for other in entries if other is not entry]
                return {"title": cell_text(entry["title"]), **value, key: others}
    return value
