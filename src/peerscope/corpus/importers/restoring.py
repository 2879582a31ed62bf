"""Repair OpenReview notes and table rows that a script flattened or a spreadsheet damaged."""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from peerscope.corpus.importers.columns import ALIASES
from peerscope.corpus.importers.nested import is_note
from peerscope.corpus.importers.plain_reviews import parse_groups, parse_readers
from peerscope.corpus.record.entries import Payload
from peerscope.readers.binary_tables import cell_text
from peerscope.readers.json_values import loads
from peerscope.readers.table import Row, column_key

_JSON_CELL = re.compile(r"""\[?\s*\{\s*['"][^\n]{0,200}?['"]\s*:""")
_MAY_HOLD_NOTES = re.compile(r"""['"](content|readers|rating|score|review|repl)""", re.IGNORECASE)
_FLAT_FIELD = re.compile(r"content_(.+?)(?:_(value|readers|nonreaders))?")
_REVIEWER = re.compile(r"r?_?\d+|.*reviewer.*")
# An id that starts with "-" is taken for a formula and saved as "#NAME?". A long number is
# rounded to "1.2E+11", and "3-12" becomes a date.
_MANGLED_ID = re.compile(
    r"#.*|.*\s.*|-?\d([.,]\d+)?E\+\d+|-?\d[.,]\d+E-?\d+"
    r"|\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(-\d\d)?",
    re.IGNORECASE | re.DOTALL,
)
_TOTAL_WORD = (
    r"((grand|sub|overall|column)[ -]?)?(totals?|sums?|averages?|avg|means?|median|count|std|stdev"
    r"|minimum|maximum|min|max|overall|summe|gesamt(ergebnis)?|mittelwert|moyenne|somme|promedio"
    r"|合计|总计|平均值?)"
)
_COUNTED = r"(of |all )*(papers|submissions|rows|ratings?|scores?|accepted|reviews)"
_TOTAL = re.compile(
    rf"\W*({_TOTAL_WORD}[ /&]*)+({_COUNTED})?\W*(\(.*\)|[:=] *\d.*)?", re.IGNORECASE
)


def needs_restoring(row: Row) -> bool:
    """Return whether a table's row has JSON in a cell, or is a flattened note."""
    return any(map(_JSON_CELL.match, row.cells.values())) or _is_flat_note(row.cells)


def restore_object(value: Payload, on_broken: Callable[[str], None]) -> Payload:
    """Return the note or row that a flattened or wrapped object stands for.

    `on_broken` is called with the key of each cell whose JSON can't be parsed. That cell is
    emptied, since it may hold private notes.
    """
    value = dict(value)
    for key, cell in value.items():
        is_json = isinstance(cell, str) and _JSON_CELL.match(cell)
        if is_json and (key == "content" or _MAY_HOLD_NOTES.search(cell)):
            try:
                value[key] = _parse_cell(cell)
            except ValueError:
                value[key] = ""
                on_broken(key)
        if column_key(key) in ALIASES["ratings"] and _is_by_reviewer(value[key]):
            value[key] = list(value[key].values())
    value = _nest_content(value) if _is_flat_note(value) else value
    if is_note(value):
        return _restore_types(value)
    for key in ("paper", "submission"):
        if isinstance(value.get(key), dict) and not is_note(value[key]):
            value = value.pop(key) | value
    return _lift_title(value)


def _parse_cell(cell: str) -> Any:
    """Parse a cell that holds JSON, or an object as Python prints it, or raise ValueError."""
    try:
        return loads(cell.encode())
    except ValueError:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(cell)
        except (SyntaxError, TypeError, RecursionError, MemoryError):
            raise ValueError("it is not valid JSON") from None


def _restore_types(cells: Mapping[str, Any]) -> Payload:
    """Return a note that was saved as a table's row, with its lists and numbers restored."""
    note = {name: cell for name, cell in cells.items() if cell not in ("", None)}
    for name, cell in note.items():
        if name in ("invitations", "signatures", "writers"):
            note[name] = parse_groups(cell)
        elif re.fullmatch(r"number|\w{1,2}date", name) and re.fullmatch(r"\d+(\.0)?", str(cell)):
            note[name] = int(float(cell))
    return note | parse_readers(cells)


def _is_by_reviewer(ratings: Any) -> bool:
    """Return whether this is `{"R1": 3, "R2": 5}`, and not one review's scores by name."""
    return isinstance(ratings, dict) and all(
        _REVIEWER.fullmatch(column_key(name)) and not isinstance(rating, dict | list)
        for name, rating in ratings.items()
    )


def _is_flat_note(names: Collection[str]) -> bool:
    """Return whether columns come from pandas' `json_normalize`: `content.rating.value`."""
    has_ids = "forum" in names and "id" in names
    return has_ids and any(_FLAT_FIELD.fullmatch(column_key(name)) for name in names)


def _nest_content(cells: Payload) -> Payload:
    """Return a flattened note with its `content_*` cells nested under `content` again."""
    note: Payload = {"content": {}}
    for name, cell in cells.items():
        if not (field := _FLAT_FIELD.fullmatch(column_key(name))):
            note.setdefault(name, cell)
        elif cell not in ("", None):
            if isinstance(cell, str) and cell.startswith("['"):
                with suppress(ValueError):
                    cell = _parse_cell(cell)
            part = field[2] or "value"
            value = cell if part == "value" else parse_groups(cell)
            note["content"].setdefault(field[1], {})[part] = value
    return note


def _lift_title(value: Payload) -> Payload:
    """Move up the title in `{"forum": id, any key: [{"title": ...}, note, ...]}`."""
    for key, entries in value.items() if "forum" in value else ():
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.keys() == {"title"}:
                notes = [item for item in entries if item is not entry]
                return {"title": cell_text(entry["title"]), **value, key: notes}
    return value


def is_mangled_id(cell: str) -> bool:
    return bool(_MANGLED_ID.fullmatch(cell))


def restore_id(cell: str) -> str:
    """Remove the quoting that keeps an id as text, and the `.0` of a column of floats."""
    return re.sub(r'^(?:="(.*)"|(\d+)[.,]0)$', r"\1\2", cell).removeprefix("'").removeprefix("=")


def is_total(cells: Mapping[str, str], by_role: Mapping[str, str]) -> bool:
    """Return whether this is a summary row, with a word such as "Total" in place of a paper."""
    names = (by_role.get(role, "") for role in ("paper_id", "url", "file", "title"))
    return bool(_TOTAL.fullmatch(next(filter(None, (*names, *cells.values())), "")))
