"""Read a user's table as `Row`s: CSV, xlsx, SQLite, Parquet, JSON, Markdown or a list of URLs."""

import csv
import html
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
from peerscope.readers.streams import OnError, OnRemark, UnreadableError, UnrecognisedError

_DELIMITERS = ",;\t|"
_HEADER_ROWS = 50
_XLS = b"\xd0\xcf\x11\xe0"
_FORMULA = re.compile(r"\s*[=+\-@]\s*\S")
_ID_OR_TITLE = re.compile(r"((paper|forum|submission)_)?(id|title)|forum")
_URL_LINE = re.compile(r"\s*https?://[^\s,;|]+[ \t]*(?:[\r\n]|$)")
_MARKDOWN_RULE = re.compile(r"\|( *:?-+:? *\|)+")
_MARKDOWN_LINK = re.compile(r"\[(.*)\]\((https?://\S+)\)")
# A bar inside a link's words, as in a title with a formula, doesn't end the cell.
_MARKDOWN_CELL = re.compile(r"( *\[.*?\]\(https?://\S+\) *|[^|]*)\|")
_MARKDOWN_SECTION = re.compile(r"^## +(.+)\n\s*(?:\w+: *)?(https?://\S+) *$", re.MULTILINE)
_MARKDOWN_AREA = re.compile(r"# +[^:\n]+: *(.+)")


@dataclass(frozen=True)
class Row:
    """A `Row` holds one row of a table, and its location in the file, such as `line 3`."""

    place: str
    cells: dict[str, str]
    """This maps each column's `column_key` to the cell's trimmed text."""
    absent: tuple[str, ...] = ()
    """The trailing columns that a short line lacks. Their cells are empty."""
    sheet: str = ""
    """This is the name of the row's sheet in a workbook, or of its table in a database."""
    delimiter: str = ""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Normalise a column's name, so that `Forum ID`, `forumId` and `forum_id` are the same."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def read_table(
    path: Path, known: Collection[str], on_error: OnError, on_remark: OnRemark | None = None
) -> Iterator[Row]:
    """Yield a table's rows. The header is the row of the first 50 with the most `known` columns.

    Empty rows and repeats of the header are skipped. A broken line goes to `on_error`.
    A column without a name is called `column_1`, `column_2` and so on by its position.
    `on_remark` is called for a guessed encoding, and for each sheet that was skipped.
    """
    head = streams.read_head(path)
    if holds_objects(head):
        for place, value in read_objects(path, head, on_error, on_remark):
            if isinstance(value, dict):
                yield Row(place, object_cells(value))
            else:
                on_error(place, "not a JSON object")
    elif head.startswith(_XLS):
        raise UnreadableError("it is an old or encrypted Excel file; save it as xlsx or CSV")
    elif head.startswith(ZIP):
        sheets = workbook_sheets(streams.read_whole(path))
        yield from _sheet_rows(sheets, "sheet", known, on_error, on_remark)
    elif head.startswith(SQLITE):
        yield from _sheet_rows(database_tables(path), "table", known, on_error, on_remark)
    elif _URL_LINE.match(text := streams.as_text(streams.read_whole(path), on_remark)):
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        yield from (Row(f"line {number}", {"url": line}) for number, line in lines if line)
    else:
        yield from _text_rows(text, known, on_error)


def holds_objects(head: bytes) -> bool:
    """Return whether a file's first bytes are those of JSON or Parquet, whose values may nest."""
    return head.startswith(PARQUET) or looks_like_json(head)


def read_objects(
    path: Path, head: bytes, on_error: OnError, on_remark: OnRemark | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield the values of JSON or Parquet with their locations, such as `line 3`.

    A table stored as one object, either with `columns` and `rows` or with a key for each column,
    is expanded into one object per row.
    """
    is_parquet = head.startswith(PARQUET)
    values = parquet_objects(path) if is_parquet else json_values(path, on_error, on_remark)
    for place, value in values:
        table = value if isinstance(value, dict) else {}
        columns, rows = table.get("columns"), table.get("rows", table.get("data"))
        if not (isinstance(columns, list) and isinstance(rows, list)):
            columns, rows = list(table), _columns_to_rows(table)
        if rows is None:
            yield place, value
            continue
        for number, cells in enumerate(rows, 1):
            if isinstance(cells, dict):
                yield f"{place}, row {number}", cells
            elif isinstance(cells, list) and len(cells) == len(columns):
                yield f"{place}, row {number}", dict(zip(map(str, columns), cells, strict=True))
            else:
                on_error(f"{place}, row {number}", f"it is no list of {len(columns)} cells")


def _columns_to_rows(table: Mapping[str, Any]) -> list[list[Any]] | None:
    """Return the rows in `{"id": {"0": "a", "1": "b"}, ...}`, as pandas saves a table by default.

    A column may also be a list. Return None unless there is an id or title column.
    """
    ids = next((table[key] for key in table if _ID_OR_TITLE.fullmatch(column_key(key))), None)
    if not ids or not isinstance(ids, dict | list):
        return None
    if any(type(cells) is not type(ids) or len(cells) != len(ids) for cells in table.values()):
        return None
    labels = list(ids) if isinstance(ids, dict) else range(len(ids))
    if isinstance(ids, dict) and (
        "value" in ids or any(cells.keys() != ids.keys() for cells in table.values())
    ):
        return None
    if any(isinstance(ids[label], dict | list) for label in labels):
        return None
    return [[cells[label] for cells in table.values()] for label in labels]


def object_cells(value: Mapping[str, Any]) -> dict[str, str]:
    """Return a JSON object as the cells of a row."""
    return {column_key(name): cell_text(cell) for name, cell in value.items()}


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a text as a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _count_known(cells: Sequence[str], known: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if len(cell) < 200}.intersection(known))


def _no_header_error(known: Collection[str], first: Sequence[str]) -> UnrecognisedError:
    if not any(first):
        return UnrecognisedError("it is empty")
    return UnrecognisedError(
        f"none of its first {_HEADER_ROWS} rows is a header with columns such as "
        f"{', '.join(list(known)[:4])}; it starts with {', '.join(first)[:80]!r}"
    )


def _text_rows(text: str, known: Collection[str], on_error: OnError) -> Iterator[Row]:
    """Yield the rows of delimited text, with the header and delimiter that fit `known` best."""
    csv.field_size_limit(streams.MAX_BYTES)
    lines = io.StringIO(text, newline=None).readlines()
    candidates = [
        (_count_known(cells, known), -index, len(cells), delimiter, cells)
        for index, line in enumerate(lines[:_HEADER_ROWS])
        for delimiter in _DELIMITERS
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    if not candidates or not (best := max(candidates))[0]:
        raise _no_header_error(known, [text.strip().partition("\n")[0]])
    _, minus_index, _, delimiter, header = best
    records = _split_lines(lines, 1 - minus_index, delimiter, len(header), on_error)
    yield from _build_rows(header, records, known, on_error, delimiter=delimiter)


def _split_lines(
    lines: list[str], start: int, delimiter: str, width: int, on_error: OnError
) -> Iterator[tuple[str, list[str]]]:
    """Split delimited lines into cells. After a stray quote, resume at the very next line."""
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
                on_error(f"line {start}", "a quotation mark is not closed, or not doubled")


def _sheet_rows(
    sheets: dict[str, list[list[str]]],
    noun: str,
    known: Collection[str],
    on_error: OnError,
    on_remark: OnRemark | None,
) -> Iterator[Row]:
    """Yield the rows of each sheet that has a known header. Messages call a sheet `noun`."""
    has_table = False
    for name, rows in sheets.items():
        n_known = [_count_known(cells, known) for cells in rows[:_HEADER_ROWS]]
        # Beside other sheets, one stray word such as "Title" doesn't make a cover page a table.
        if max(n_known, default=0) >= (2 if len(sheets) > 1 else 1):
            has_table = True
            start = n_known.index(max(n_known))
            width = max(map(len, rows))
            padded = (
                (f"{noun} '{name}', row {n}", cells + [""] * (width - len(cells)))
                for n, cells in enumerate(rows[start:], start + 1)
                if cells
            )
            yield from _build_rows(next(padded)[1], padded, known, on_error, sheet=name)
        elif on_remark and len(tabular := [cells for cells in rows if len(cells) > 1]) > 1:
            on_remark(
                f"its {noun} '{name}' was skipped, since too few of its columns are known "
                f"({', '.join(tabular[0])[:120]}). A manifest can map them under `columns`."
            )
    if not has_table:
        first = next((row for rows in sheets.values() for row in rows if any(row)), [])
        raise _no_header_error(known, first)


def _build_rows(
    header: Sequence[str],
    records: Iterator[tuple[str, list[str]]],
    known: Collection[str],
    on_error: OnError,
    sheet: str = "",
    delimiter: str = "",
) -> Iterator[Row]:
    columns: list[str] = []
    for position, name in enumerate(header, 1):
        key = column_key(name) or f"column_{position}"
        if key in columns and key in known:
            raise UnreadableError(f"it has two columns named '{key}'; rename or remove one")
        columns.append(f"{key}_{position}" if key in columns else key)
    header_cells = [name.strip() for name in header]
    for place, raw in records:
        cells = [unescape_formula(cell.strip().strip("\ufeff\u200b\x1a")) for cell in raw]
        if not any(cells) or cells == header_cells or cells == ["```"]:
            continue
        if any(cells[len(columns) :]):
            on_error(place, f"{len(cells)} cells under {len(columns)} columns; is a quote missing?")
            continue
        padded = cells + [""] * len(columns)
        absent = tuple(columns[len(cells) :])
        yield Row(place, dict(zip(columns, padded, strict=False)), absent, sheet, delimiter)


def read_markdown(path: Path, layout: str, on_error: OnError, on_remark: OnRemark) -> Iterator[Row]:
    """Return the rows of a Markdown page that lists papers in a `table` or in `sections`."""
    text = re.sub("\r\n?", "\n", streams.as_text(streams.read_whole(path), on_remark))
    return _markdown_table_rows(text, on_error) if layout == "table" else _markdown_sections(text)


def _markdown_table_rows(text: str, on_error: OnError) -> Iterator[Row]:
    """Yield the rows of a page's tables. A cell that is a link gives its text and the `url`."""

    lines = [line.strip() for line in text.split("\n")]
    columns: list[str] = []
    for number, line in enumerate(lines, 1):
        if _MARKDOWN_RULE.fullmatch(line):
            columns = [column_key(name) for name in _MARKDOWN_CELL.findall(lines[number - 2], 1)]
        elif not line.startswith("|"):
            columns = []
        elif columns and len(cells := _MARKDOWN_CELL.findall(line, 1)) != len(columns):
            on_error(f"line {number}", f"{len(cells)} cells under {len(columns)} columns")
        elif columns:
            cells = [cell.strip() for cell in cells]
            row = dict(zip(columns, cells, strict=True))
            for column, cell in zip(columns, cells, strict=True):
                if link := _MARKDOWN_LINK.fullmatch(cell):
                    row |= {column: link[1].strip("~"), "url": link[2]}
            yield Row(f"line {number}", row)


def _markdown_sections(text: str) -> Iterator[Row]:
    """Yield a row for each `## Title` that is followed by a forum's URL and an abstract.

    A first line such as `# ICLR 2025: optimization` gives the area of all the papers.
    """
    area = _MARKDOWN_AREA.match(text)
    _, *pieces = _MARKDOWN_SECTION.split(text)
    for number, start in enumerate(range(0, len(pieces), 3), 1):
        title, url, abstract = pieces[start : start + 3]
        cells = {"title": title, "abstract": abstract, "area": area[1] if area else ""}
        cells = {name: html.unescape(cell).strip() for name, cell in cells.items()}
        yield Row(f"section {number}", {"url": url, **cells})
