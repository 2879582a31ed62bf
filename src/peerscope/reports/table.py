"""A table of the report, with the same cells on the page and in LaTeX, and its values as CSV."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from peerscope.reports.latex import Cell, Column, typeset
from peerscope.reports.spreadsheets import to_csv

MISSING = "\u2013"
FORMATS: dict[str, Callable[[Any], str]] = {
    "text": str,
    "name": lambda value: str(value).replace("_", " "),
    "verdict": str,
    "whole": "{:,.0f}".format,
    "number": "{:z.3f}".format,
    "percent": "{:z.1%}".format,
    "points": lambda value: f"{100 * value:+z.1f}",
    "p": lambda value: "<0.001" if value < 0.001 else f"{value:.3f}",
}
_TEXT_FORMATS = ("text", "name", "verdict")


@dataclass(frozen=True)
class Table:
    """A `Table` shows some columns of a DataFrame, and leaves out those without any value.

    Below a value of the column `x` stands its interval, if there are `x_low` and `x_high`, or
    else the text in `x_detail`.

    Args:
        columns: Each column's heading, or its heading and format. A format is a key of `FORMATS`
            or a format string. The default fits the values.
        note: What a reader needs in order to read the table. A saved table has it in its caption.
    """

    name: str
    title: str
    frame: pd.DataFrame
    columns: Mapping[str, str | tuple[str, str]]
    note: str = ""

    @cached_property
    def shown(self) -> dict[str, Column]:
        """Return the formatted columns, by their names in the frame."""
        filled = self.frame.replace("", None).dropna(axis="columns", how="all")
        return {name: self._format(name) for name in self.columns if name in filled}

    def to_csv(self) -> str:
        """Return the shown columns under their headings, with unrounded values."""
        headings = {
            name + end: column.heading + words
            for name, column in self.shown.items()
            for end, words in (
                ("", ""),
                ("_low", ", low"),
                ("_high", ", high"),
                ("_detail", ", detail"),
            )
            if name + end in self.frame
        }
        return to_csv(self.frame[list(headings)].convert_dtypes().rename(columns=headings))

    def to_latex(self) -> str:
        return typeset(list(self.shown.values()), self.title, self.note)

    def _format(self, name: str) -> Column:
        spec = self.columns[name]
        heading, style = (spec, self._default_format(name)) if isinstance(spec, str) else spec
        write = FORMATS.get(style, style.format)
        cells = []
        for row in self.frame.to_dict("records"):
            low, high, detail = (row.get(name + end) for end in ("_low", "_high", "_detail"))
            if pd.notna(low) and pd.notna(high):
                detail = f"{write(low)} to {write(high)}"
            text = MISSING if pd.isna(row[name]) or row[name] == "" else write(row[name])
            cells.append(Cell(text, detail if isinstance(detail, str) else ""))
        return Column(heading, cells, style not in _TEXT_FORMATS, style == "verdict")

    def _default_format(self, name: str) -> str:
        kind = self.frame[name].infer_objects().dtype.kind
        is_count = kind in "iu" or (kind == "f" and bool(re.match(r"n(_|$)|papers$", name)))
        return "whole" if is_count else "number" if kind == "f" else "text"
