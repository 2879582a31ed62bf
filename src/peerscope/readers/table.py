"""The one reader of users' tables: delimited text, xlsx, SQLite, Parquet, JSON, or addresses."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from peerscope.readers import streams
from peerscope.readers.binary_tables import (
    PARQUET,
    SQLITE,
    ZIP,
    cell_text,
    database_tables,
    parquet_objects,
    workbook_sheets,
)
from peerscope.readers.json_values import json_values, looks_like_json
from peerscope.readers.streams import Complain, Remark, UnreadableError, UnrecognisedError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_XLS = b"\xd0\xcf\x11\xe0"
_FORMULA = re.compile(r"\s*[=+\-@]\s*\S")
_NAMES = re.compile(r"((paper|forum|submission)_)?(id|title)|forum")
_ADDRESS = re.compile(r"\s*https?://[^\s,;|]+[ \t]*(?:[\r\n]|$)")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    """Trimmed text by `column_key`."""
    absent: tuple[str, ...] = ()
    """The last columns, where the line stopped before them. Their cells are empty."""
    sheet: str = ""
    """The name of its sheet in a workbook, or of its table in a database."""
    delimiter: str = ""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Forum ID`, `forumId` and `forum_id` are one column."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def read_table(
    path: Path, known: Collection[str], complain: Complain, remark: Remark | None = None
) -> Iterator[Row]:
    """The rows under the header, which is the early row that names the most `known` columns.

    Empty rows and repeats of the header are passed over. A broken line goes to `complain`.
    A column without a name is called `column_1`, `column_2` and so on by its position.
    `remark` is told of a guessed encoding, and of sheets that were passed over.
    """
    head = streams.read_head(path)
    if holds_objects(head):
        for place, value in read_objects(path, head, complain, remark):
            if isinstance(value, dict):
                yield Row(place, object_cells(value))
            else:
                complain(place, "not a JSON object")
    elif head.startswith(_XLS):
        raise UnreadableError("it is an old or encrypted Excel file; save it as xlsx or CSV")
    elif head.startswith(ZIP):
        sheets = workbook_sheets(streams.read_whole(path))
        yield from _sheet_rows(sheets, "sheet", known, complain, remark)
    elif head.startswith(SQLITE):
        yield from _sheet_rows(database_tables(path), "table", known, complain, remark)
    elif _ADDRESS.match(text := streams.as_text(streams.read_whole(path), remark)):
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        yield from (Row(f"line {number}", {"url": line}) for number, line in lines if line)
    else:
        yield from _text_rows(text, known, complain)


def holds_objects(head: bytes) -> bool:
    """Tell from its first bytes whether a file is JSON or Parquet, whose values may nest."""
    return head.startswith(PARQUET) or looks_like_json(head)


def read_objects(
    path: Path, head: bytes, complain: Complain, remark: Remark | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield the values of JSON or Parquet with their places.

    An object with `columns` and `rows` of cells gives an object for each row, and so does one
    with a key for each column.
    """
    is_parquet = head.startswith(PARQUET)
    values = parquet_objects(path) if is_parquet else json_values(path, complain, remark)
    for place, value in values:
        table = value if isinstance(value, dict) else {}
        columns, rows = table.get("columns"), table.get("rows", table.get("data"))
        if not (isinstance(columns, list) and isinstance(rows, list)):
            columns, rows = list(table), _rows_of_columns(table)
        if rows is None:
            yield place, value
            continue
        for number, cells in enumerate(rows, 1):
            if isinstance(cells, dict):
                yield f"{place}, row {number}", cells
            elif isinstance(cells, list) and len(cells) == len(columns):
                yield f"{place}, row {number}", dict(zip(map(str, columns), cells, strict=True))
            else:
                complain(f"{place}, row {number}", f"it is no list of {len(columns)} cells")


def _rows_of_columns(table: Mapping[str, Any]) -> list[list[Any]] | None:
    """Return the rows in `{"id": {"0": "a", "1": "b"}, ...}`, as pandas saves a table by default.

    A column may also be a list. The ids or titles tell such a table from any other object.
    """
    names = next((own for key, own in table.items() if _NAMES.fullmatch(column_key(key))), None)
    if not names or not isinstance(names, dict | list):
        return None
    if any(type(own) is not type(names) or len(own) != len(names) for own in table.values()):
        return None
    labels = list(names) if isinstance(names, dict) else range(len(names))
    if isinstance(names, dict) and (
        "value" in names or any(own.keys() != names.keys() for own in table.values())
    ):
        return None
    if any(isinstance(names[label], dict | list) for label in labels):
        return None
    return [[own[label] for own in table.values()] for label in labels]


def object_cells(value: Mapping[str, Any]) -> dict[str, str]:
    """Return a JSON object as the cells of a row."""
    return {column_key(name): cell_text(cell) for name, cell in value.items()}


def unguarded(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a text as a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _count_known(cells: Sequence[str], known: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if len(cell) < 200}.intersection(known))


def _no_header(known: Collection[str], first: Sequence[str]) -> UnrecognisedError:
    if not any(first):
        return UnrecognisedError("it is empty")
    return UnrecognisedError(
        f"none of its first {_HEADER_WITHIN} rows is a header with columns such as "
        f"{', '.join(list(known)[:4])}; it starts with {', '.join(first)[:80]!r}"
    )


def _text_rows(text: str, known: Collection[str], complain: Complain) -> Iterator[Row]:
    csv.field_size_limit(streams.MAX_BYTES)
    lines = io.StringIO(text, newline=None).readlines()
    candidates = [
        (_count_known(cells, known), -at, len(cells), delimiter, cells)
        for at, line in enumerate(lines[:_HEADER_WITHIN])
        for delimiter in _DELIMITERS
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    if not candidates or not (best := max(candidates))[0]:
        raise _no_header(known, [text.strip().partition("\n")[0]])
    _, at, _, delimiter, header = best
    records = _records(lines, 1 - at, delimiter, len(header), complain)
    yield from _under_header(header, records, known, complain, delimiter=delimiter)


def _records(
    lines: list[str], start: int, delimiter: str, width: int, complain: Complain
) -> Iterator[tuple[str, list[str]]]:
    """Split lines into cells. After a stray quote it resumes at the very next line."""
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        used = 0
        try:
            for cells in reader:
                if reader.line_num - used > 1 and any(cells[width:]):
                    raise csv.Error
                yield f"line {start + used + 1}", cells
                used = reader.line_num
            return
        except csv.Error:
            start += used + 1
            line = lines[start - 1]
            cells = line.split(delimiter)
            if len(cells) == width and not any(cell.count('"') % 2 for cell in cells):
                # Quotes that belong to the text, as in: "Why?" Asked the Model
                yield f"line {start}", [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", c) for c in cells]
            else:
                complain(f"line {start}", "a quotation mark is not closed, or not doubled")


def _sheet_rows(
    sheets: dict[str, list[list[str]]],
    noun: str,
    known: Collection[str],
    complain: Complain,
    remark: Remark | None,
) -> Iterator[Row]:
    found = False
    for name, rows in sheets.items():
        scores = [_count_known(cells, known) for cells in rows[:_HEADER_WITHIN]]
        # Beside other sheets, one stray word such as "Title" doesn't make a cover page a table.
        if max(scores, default=0) > (len(sheets) > 1):
            found = True
            at = scores.index(max(scores))
            width = max(map(len, rows))
            filled = (
                (f"{noun} '{name}', row {n}", cells + [""] * (width - len(cells)))
                for n, cells in enumerate(rows[at:], at + 1)
                if cells
            )
            yield from _under_header(next(filled)[1], filled, known, complain, sheet=name)
        elif remark and len(tabular := [cells for cells in rows if len(cells) > 1]) > 1:
            remark(
                f"its {noun} '{name}' was skipped, since too few of its columns are known "
                f"({', '.join(tabular[0])[:120]}). A manifest can map them under `columns`."
            )
    if not found:
        raise _no_header(known, next((r for rows in sheets.values() for r in rows if any(r)), []))


def _under_header(
    header: Sequence[str],
    records: Iterator[tuple[str, list[str]]],
    known: Collection[str],
    complain: Complain,
    sheet: str = "",
    delimiter: str = "",
) -> Iterator[Row]:
    columns: list[str] = []
    for position, name in enumerate(header, 1):
        key = column_key(name) or f"column_{position}"
        if key in columns and key in known:
            raise UnreadableError(f"it has two columns named '{key}'; rename or remove one")
        columns.append(f"{key}_{position}" if key in columns else key)
    repeat = [name.strip() for name in header]
    for place, raw in records:
        cells = [unguarded(cell.strip().strip("\ufeff\u200b\x1a")) for cell in raw]
        if not any(cells) or cells == repeat or cells == ["```"]:
            continue
        if any(cells[len(columns) :]):
            complain(place, f"{len(cells)} cells under {len(columns)} columns; is a quote missing?")
            continue
        padded = cells + [""] * len(columns)
        absent = tuple(columns[len(cells) :])
        yield Row(place, dict(zip(columns, padded, strict=False)), absent, sheet, delimiter)
