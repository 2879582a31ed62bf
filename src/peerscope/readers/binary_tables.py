"""Read the cells of xlsx workbooks, SQLite databases and Parquet files."""

import io
import sqlite3
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from peerscope.readers import streams
from peerscope.readers.streams import UnreadableError, UnrecognisedError

SQLITE, PARQUET, ZIP = b"SQLite format 3\0", b"PAR1\x15", b"PK\x03\x04"
"""These are the first bytes of each format. An xlsx workbook is a zip file."""


def cell_text(value: Any) -> str:
    """Return a value as the text that a CSV cell would hold."""
    if value is None:
        return ""
    if isinstance(value, list):
        return "; ".join(cell_text(item) for item in value)
    if isinstance(value, dict):
        return orjson.dumps(value).decode()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def parquet_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row of a Parquet file as its location (`row 3`) and a dict of JSON types."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with streams.open_unpacked(path) as stream:
            batches = pq.ParquetFile(stream).iter_batches(batch_size=1000)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
            for number, row in enumerate(rows, 1):
                plain = orjson.loads(orjson.dumps(row, default=cell_text))
                yield f"row {number}", {name: _without_nulls(v) for name, v in plain.items()}
    except pa.ArrowException as error:
        raise UnreadableError(f"the Parquet file is damaged or cut short ({error})") from None


def _without_nulls(value: Any) -> Any:
    """Drop null fields: Parquet pads each object of a column with the fields of the others."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def database_tables(path: Path) -> dict[str, list[list[str]]]:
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


def workbook_sheets(data: bytes) -> dict[str, list[list[str]]]:
    """Return the rows of each sheet of an xlsx workbook."""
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
    """Return a row's cells without trailing empty ones. Formatting can pad a row to 16,384."""
    cells = list(map(cell_text, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells
