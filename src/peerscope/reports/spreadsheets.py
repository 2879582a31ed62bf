"""Tables as files that people open. No cell's text comes alive in them."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from peerscope.core import atomic
from peerscope.core.text import to_printable

_FORMULA = r"^(\s*[=+\-@]\s*\S)"
_MISPRINTED = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})
"""pandas leaves them, and LaTeX's default font prints other characters in their place."""


def write_table(table: pd.DataFrame, path: Path) -> None:
    """For a program, by the suffix: exactly as Parquet, as a LaTeX `tabular`, or as CSV."""
    with atomic.replacing(path) as scratch:
        if path.suffix == ".parquet":
            table.to_parquet(scratch, index=False, compression="zstd")
        elif path.suffix == ".tex":
            scratch.write_text(_latex(table), encoding="utf-8")
        else:
            _inert(table).to_csv(scratch, index=False)


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """For a spreadsheet program, as CSV or by the suffix as a workbook."""
    shown = _inert(_printable(table))
    with atomic.replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".xlsx":
            with pd.ExcelWriter(file, engine="openpyxl") as workbook:
                shown.to_excel(workbook, index=False, freeze_panes=(1, 0))
                _widen_text(workbook.sheets["Sheet1"])
        else:
            shown.to_csv(file, index=False, encoding="utf-8-sig")


def _latex(table: pd.DataFrame) -> str:
    shown = _printable(table).rename(columns=_heading)
    latex = shown.to_latex(index=False, escape=True, na_rep="--", float_format=_rounded)
    # A row that opens with "[" would be read as the length of the line break before it.
    return re.sub(r"(?m)^(?=[\[*])", "{}", latex.translate(_MISPRINTED))


def _heading(column: str) -> str:
    words = re.sub(r"\b(auc|f1|id|sd)\b", lambda own: own[0].upper(), column.replace("_", " "))
    return words if re.match(r"[npq]\b", words) else words[:1].upper() + words[1:]


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _widen_text(sheet: Any) -> None:
    """So that a whole review can be read in its cell."""
    from openpyxl.styles import Alignment

    for column in sheet.iter_cols():
        if column[0].value == "text":
            sheet.column_dimensions[column[0].column_letter].width = 160
            for cell in column:
                cell.alignment = Alignment(wrap_text=True, vertical="top")


def _texts(table: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    columns = {name: table[name].infer_objects() for name in table.columns}
    return {name: own for name, own in columns.items() if isinstance(own.dtype, pd.StringDtype)}


def _printable(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{n: own.map(to_printable, "ignore") for n, own in _texts(table).items()})


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe before text that a spreadsheet would run. A well-formed id stays exact."""
    changed = {}
    for name, own in _texts(table).items():
        quoted = own.str.replace(_FORMULA, r"'\1", regex=True)
        is_id = name.endswith("_id") or name == "reply_to"
        changed[name] = own.where(own.str.fullmatch(r"[\w-]+"), quoted) if is_id else quoted
    return table.assign(**changed)
