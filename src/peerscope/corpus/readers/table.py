"""The one reader of users' tables: delimited text, xlsx, SQLite, JSON objects, or addresses."""

import csv
import io
import re
import sqlite3
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from peerscope.corpus.readers import streams
from peerscope.corpus.readers.json_values import json_values, looks_like_json
from peerscope.corpus.readers.streams import Complain, UnreadableError, UnrecognisedError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SQLITE = b"SQLite format 3\0"
_ADDRESS = re.compile(r"\s*https?://[^\s,;|]+[ \t]*(?:[\r\n]|$)")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    """Trimmed text by `column_key`."""
    absent: tuple[str, ...] = ()
    """The last columns, where the line stopped before them. Their cells are empty."""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Forum ID`, `forumId` and `forum_id` are one column."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def read_table(path: Path, known: Collection[str], complain: Complain) -> Iterator[Row]:
    """The rows under the header, which is the early row that names the most `known` columns.

    Empty rows and repeats of the header are passed over. A broken line goes to `complain`.
    A column without a name is called `column_1`, `column_2` and so on by its position.
    """
    head = streams.read_head(path)
    if looks_like_json(head):
        for place, value in json_values(path, complain):
            if isinstance(value, dict):
                yield from json_rows(place, value)
            else:
                complain(place, "not a JSON object")
    elif head.startswith(_XLS):
        raise UnreadableError("it is an old or encrypted Excel file; save it as xlsx or CSV")
    elif head.startswith(_XLSX):
        yield from _sheet_rows(_sheets(streams.read_whole(path)), "sheet", known, complain)
    elif head.startswith(SQLITE):
        yield from _sheet_rows(_database_tables(path), "table", known, complain)
    elif _ADDRESS.match(text := streams.as_text(streams.read_whole(path))):
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        yield from (Row(f"line {number}", {"url": line}) for number, line in lines if line)
    else:
        yield from _text_rows(text, known, complain)


def json_rows(place: str, value: dict[str, Any]) -> Iterator[Row]:
    """Yield an object as one row, or the rows of one that has `columns` and `rows` of cells."""
    columns, rows = value.get("columns"), value.get("rows")
    if not (isinstance(columns, list) and isinstance(rows, list)):
        yield Row(place, {column_key(name): _cell_text(cell) for name, cell in value.items()})
        return
    for number, cells in enumerate(rows, 1):
        by_column = cells if isinstance(cells, dict) else dict(zip(columns, cells, strict=True))
        yield from json_rows(f"{place}, row {number}", by_column)


def _cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return "; ".join(_cell_text(item) for item in value)
    if isinstance(value, dict):
        return orjson.dumps(value).decode()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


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
    yield from _under_header(header, records, known, complain)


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
    sheets: dict[str, list[list[str]]], noun: str, known: Collection[str], complain: Complain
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
            yield from _under_header(next(filled)[1], filled, known, complain)
    if not found:
        raise _no_header(known, next((r for rows in sheets.values() for r in rows if any(r)), []))


def _database_tables(path: Path) -> dict[str, list[list[str]]]:
    """Return each table of a SQLite file, with its columns' names as the first row."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.execute("PRAGMA trusted_schema = OFF")
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails SQLite's own check")
            tables = {}
            names = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            for (name,) in db.execute(names).fetchall():
                rows = db.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
                header = [column[0] for column in rows.description]
                tables[name] = [header, *map(_used_cells, rows)]
            return tables
    except sqlite3.Error as error:
        raise UnreadableError(f"the database is damaged, or is compressed ({error})") from None


def _sheets(data: bytes) -> dict[str, list[list[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise UnrecognisedError("it is a zip archive, but no xlsx workbook; unpack it")
            if sum(member.file_size for member in archive.infolist()) > streams.MAX_BYTES:
                raise UnreadableError("the workbook is too large; save it as CSV")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers state them wrongly, which would cut rows.
                sheets[sheet.title] = list(map(_used_cells, sheet.iter_rows(values_only=True)))
        return sheets
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UnreadableError(f"the workbook is damaged ({error})") from None


def _used_cells(row: Sequence[Any]) -> list[str]:
    """Formatting alone can stretch a row over 16,384 columns."""
    cells = list(map(_cell_text, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _under_header(
    header: Sequence[str],
    records: Iterator[tuple[str, list[str]]],
    known: Collection[str],
    complain: Complain,
) -> Iterator[Row]:
    columns: list[str] = []
    for position, name in enumerate(header, 1):
        key = column_key(name) or f"column_{position}"
        if key in columns and key in known:
            raise UnreadableError(f"it has two columns named '{key}'; rename or remove one")
        columns.append(f"{key}_{position}" if key in columns else key)
    repeat = [name.strip() for name in header]
    for place, raw in records:
        cells = [cell.strip().strip("\ufeff\u200b\x1a") for cell in raw]
        if not any(cells) or cells == repeat:
            continue
        if any(cells[len(columns) :]):
            complain(place, f"{len(cells)} cells under {len(columns)} columns; is a quote missing?")
            continue
        padded = cells + [""] * len(columns)
        yield Row(place, dict(zip(columns, padded, strict=False)), tuple(columns[len(cells) :]))
