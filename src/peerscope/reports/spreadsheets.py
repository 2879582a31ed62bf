"""Write tables as CSV, Parquet or Excel, so that no cell runs as a formula."""

from pathlib import Path
from typing import Any

import pandas as pd

from peerscope.core import atomic
from peerscope.core.text import to_printable

_FORMULA = r"^(\s*[=+\-@]\s*\S)"


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as Parquet (lossless) or CSV, by the path's suffix."""
    with atomic.replacing(path) as temporary:
        if path.suffix == ".parquet":
            table.to_parquet(temporary, index=False, compression="zstd")
        else:
            _escape_formulas(table).to_csv(temporary, index=False)


def to_csv(table: pd.DataFrame) -> str:
    return _escape_formulas(table).to_csv(index=False)


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """Write a table for a spreadsheet program: as a workbook for `.xlsx`, and otherwise as CSV."""
    table = make_safe(table)
    with atomic.replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".xlsx":
            with pd.ExcelWriter(file, engine="openpyxl") as workbook:
                table.to_excel(workbook, index=False, freeze_panes=(1, 0))
                _widen_text_column(workbook.sheets["Sheet1"])
        else:
            table.to_csv(file, index=False, encoding="utf-8-sig")


def make_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table without control characters, and with no text that would run as a formula."""
    return _escape_formulas(_make_printable(table))


def _widen_text_column(sheet: Any) -> None:
    """Widen and wrap the column `text`, so that a whole review can be read in its cell."""
    from openpyxl.styles import Alignment

    for column in sheet.iter_cols():
        if column[0].value == "text":
            sheet.column_dimensions[column[0].column_letter].width = 160
            for cell in column:
                cell.alignment = Alignment(wrap_text=True, vertical="top")


def _text_columns(table: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    columns = {name: table[name].infer_objects() for name in table.columns}
    return {name: text for name, text in columns.items() if isinstance(text.dtype, pd.StringDtype)}


def _make_printable(table: pd.DataFrame) -> pd.DataFrame:
    columns = _text_columns(table).items()
    return table.assign(**{name: text.map(to_printable, "ignore") for name, text in columns})


def _escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run, except for well-formed ids."""
    escaped = {}
    for name, text in _text_columns(table).items():
        quoted = text.str.replace(_FORMULA, r"'\1", regex=True)
        is_id = name.endswith("_id") or name == "reply_to"
        escaped[name] = text.where(text.str.fullmatch(r"[\w-]+"), quoted) if is_id else quoted
    return table.assign(**escaped)
