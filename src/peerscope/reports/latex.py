"""Typeset a table for a paper, as LaTeX in the style of the package booktabs."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.core.text import to_printable
from peerscope.evaluation.intervals import Estimate

_MISSING = "--"
_WRAP_FROM, _LINE_LENGTH = 32, 90
"""In characters: a longer text wraps, and in a wider table intervals go below their estimates."""
_GREEK = "alpha beta gamma delta epsilon eta theta kappa mu nu pi rho sigma tau phi chi psi omega"
"""These letters name statistics, and pdfLaTeX has them only in formulas."""
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"\u2264": r"$\leq$", "\u2265": r"$\geq$", "\u2212": "$-$", "\u2248": r"$\approx$"}
    | {unicodedata.lookup(f"GREEK SMALL LETTER {name}"): f"$\\{name}$" for name in _GREEK.split()}
    | {"\u03bb": r"$\lambda$", "\u0394": r"$\Delta$"}
)
# The first line lets a document without the package graphicx compile, with the table unscaled.
_SHRINK_TO_FIT = r"""\providecommand{\resizebox}[3]{#3}%
\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
"""
_TEXT_CHARACTERS, _MIN_TEXT_CHARACTERS, _MIN_HEADING_CHARACTERS = 90, 18, 9
"""A line of a small table holds the first number of characters. Narrow columns get the others."""
_LINE_BREAK, _LINES_PER_PAGE = r"\\{}", 34


class Cell(NamedTuple):
    """A `Cell` has formatted text, and a `detail` such as an interval to go below it."""

    text: str
    detail: str = ""


class Column(NamedTuple):
    heading: str
    cells: Sequence[Cell]
    is_numeric: bool
    is_verdict: bool = False


def typeset(columns: Sequence[Column], title: str, note: str) -> str:
    """Return formatted columns as floats, with headings and texts wrapped to fit the line."""
    widths = [max(len(text) for cell in column.cells for text in cell) for column in columns]
    texts = [i for i, column in enumerate(columns) if not column.is_numeric]
    widths = [max(width, _MIN_HEADING_CHARACTERS) for width in widths]
    while texts and sum(widths) + 2 * len(widths) > _TEXT_CHARACTERS:
        if widths[widest := max(texts, key=widths.__getitem__)] <= _MIN_TEXT_CHARACTERS:
            break
        widths[widest] -= 1
    sized = list(zip(columns, widths, strict=True))
    header = [_wrap(Cell(column.heading), column, width, "b") for column, width in sized]
    cells = [[_wrap(cell, column, width, "t") for cell in column.cells] for column, width in sized]
    alignment = "".join("r" if column.is_numeric else "l" for column in columns)
    compact = "\\small\\setlength{\\tabcolsep}{4pt}%\n"
    floats = []
    for rows in _split_into_pages(cells):
        caption = f"{title}, continued." if rows.start else f"{title}. {note}".strip()
        body = _tabular(header, [column[rows] for column in cells], alignment)
        floats.append(_float(compact + body, caption, None, "htbp"))
    return "\n".join(floats)


def _split_into_pages(columns: Sequence[Sequence[str]]) -> Iterator[slice]:
    """Yield the rows of each page, since a float can't break across pages."""
    start = lines = 0
    for number, row in enumerate(zip(*columns, strict=True)):
        height = 1 + max(cell.count(_LINE_BREAK) for cell in row)
        if lines and lines + height > _LINES_PER_PAGE:
            yield slice(start, number)
            start, lines = number, 0
        lines += height
    yield slice(start, None)


def _wrap(cell: Cell, column: Column, width: int, anchor: str) -> str:
    def lines(text: str) -> list[str]:
        wrapped = textwrap.wrap(text, width, break_long_words=width >= _MIN_TEXT_CHARACTERS)
        escaped = [_escape(line) for line in wrapped]
        return [re.sub(r"-(?=\d)", "$-$", x) for x in escaped] if column.is_numeric else escaped

    stack = [*lines(cell.text), *(rf"\footnotesize {line}" for line in lines(cell.detail))]
    if len(stack) < 2:
        return "".join(stack)
    side, body = "r" if column.is_numeric else "l", _LINE_BREAK.join(stack)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def to_latex(
    table: pd.DataFrame | Mapping[str, Estimate],
    *,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    caption: str | None = None,
    label: str | None = None,
    digits: int | None = None,
) -> str:
    """Return a table as LaTeX that is no wider than the text. It uses booktabs and graphicx.

    A column `x` shares its cell with the interval from `x_low` to `x_high`. All text is escaped.

    Args:
        table: A DataFrame, such as one of `result.tables`; or estimates by name, such as
            `result.metrics`, which give the columns `metric`, `value`, `n` and `baseline`.
        columns: The columns to show, in order, each with its heading. The default is all.
        caption: With a caption, the table is a float. Without, it goes inside one of your own.
        label: The key for `\\ref`. It needs a caption.
        digits: The decimal places. The default is three, and fewer in a column of large numbers.

    Example:
        >>> effects = result.tables["effects"].query("venue == 'all'")
        >>> to_latex(effects, columns={"wording": "Choice", "within": "Effect"}, caption="Effects.")
    """
    if not all(text is None or isinstance(text, str) for text in (caption, label)):
        raise InputError("The caption and the label must be strings.")
    if label is not None and not (caption and re.fullmatch(r"[\w:./-]+", label)):
        raise InputError("A label needs a caption, and may have only letters, digits and _:./-")
    if digits is not None and not (isinstance(digits, int) and digits >= 0):
        raise InputError(f"digits must be a whole number of decimal places, not {digits!r}.")
    table = _to_frame(table)
    headings = _choose_headings(table, columns)
    cells = {name: _format_column(table, name, digits) for name in headings}
    intervals = {name: _format_intervals(table, name, digits) for name in headings}
    width = sum(_width(headings[name], cells[name], intervals[name]) for name in headings)
    join = _stack if width > _LINE_LENGTH else "{} {}".format
    for name in headings:
        pairs = zip(cells[name], intervals[name], strict=True)
        cells[name] = [join(cell, interval) if interval else cell for cell, interval in pairs]
    titles = [_escape(heading) for heading in headings.values()]
    alignment = "".join("r" if _is_numeric(table[name]) else "l" for name in headings)
    body = _tabular(titles, list(cells.values()), alignment)
    return _float(body, caption, label, "tb") if caption else body


def _tabular(titles: Sequence[str], columns: Sequence[Sequence[str]], alignment: str) -> str:
    header, *rows = (" & ".join(row) + r" \\" for row in (titles, *zip(*columns, strict=True)))
    lines = "\n".join([r"\toprule", header, r"\midrule", *rows, r"\bottomrule"])
    # A row that opens with "[" would be read as the length of the line break before it.
    lines = re.sub(r"(?m)^(?=[\[*])", "{}", lines)
    return f"{_SHRINK_TO_FIT}\\begin{{tabular}}{{{alignment}}}\n{lines}\n\\end{{tabular}}}}%\n"


def _float(body: str, caption: str, label: str | None, place: str) -> str:
    opening = f"\\caption{{{_escape(caption)}}}" + (f"\\label{{{label}}}" if label else "")
    return f"\\begin{{table}}[{place}]\n\\centering\n{opening}\n\\smallskip\n{body}\\end{{table}}\n"


def metrics_table(metrics: Mapping[str, Estimate]) -> pd.DataFrame:
    """Return a row for each estimate, with its name in the column `metric`."""
    return pd.DataFrame({"metric": name, **asdict(value)} for name, value in metrics.items())


def _to_frame(table: object) -> pd.DataFrame:
    """Return the table with plain column names, and with its index unless that only counts rows."""
    if isinstance(table, Mapping) and all(isinstance(each, Estimate) for each in table.values()):
        table = metrics_table(table).dropna(axis="columns", how="all")
    if not isinstance(table, pd.DataFrame):
        raise InputError("`to_latex` takes a DataFrame, or estimates by name: a result's metrics.")
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in table]
    table = table.set_axis(names, axis="columns")
    if table.empty:
        raise InputError("The table is empty.")
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named '{name}'.")
    for level, given in reversed(list(enumerate(table.index.names))):
        labels = table.index.get_level_values(level)
        # Each level without a name gets another number of spaces, and so an empty heading.
        name = " " * level if given is None else str(given)
        if name not in table and (name.strip() or labels.dtype.kind not in "iu"):
            table.insert(0, name, labels)
    return table.reset_index(drop=True).infer_objects()


def _choose_headings(
    table: pd.DataFrame, columns: Mapping[str, str] | Sequence[str] | None
) -> dict[str, str]:
    bounds = {bound for name in table.columns for bound in _bounds(table, name)}
    available = [name for name in table.columns if name not in bounds]
    if not isinstance(columns, Mapping):
        names = [columns] if isinstance(columns, str) else columns or available
        columns = {name: _default_heading(str(name)) for name in names}
    headings = {str(name): str(heading) for name, heading in columns.items()}
    if unknown := [name for name in headings if name not in table]:
        raise InputError(f"The table has no column '{unknown[0]}'. It has {', '.join(available)}.")
    return headings or _choose_headings(table, None)


def _default_heading(column: str) -> str:
    words = re.sub(r"\b(auc|f1|icc|id|sd)\b", lambda m: m[0].upper(), column.replace("_", " "))
    return words if re.match(r"[npq]\b", words) else words[:1].upper() + words[1:]


def _bounds(table: pd.DataFrame, name: str) -> list[str]:
    """Return the two columns that hold the interval of a column, or none."""
    prefix = "" if name == "value" and "low" in table else f"{name}_"
    bounds = [f"{prefix}low", f"{prefix}high"]
    has_interval = all(each in table and _is_numeric(table[each]) for each in (name, *bounds))
    return bounds if has_interval else []


def _is_numeric(column: "pd.Series[float]") -> bool:
    return column.dtype.kind in "iuf"


def _format_column(table: pd.DataFrame, name: str, digits: int | None) -> list[str]:
    if _is_numeric(table[name]):
        return _format_numbers(table, name, digits)[0]
    cells = []
    for value, is_missing in zip(table[name].tolist(), table[name].isna(), strict=True):
        text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
        cell = _MISSING if is_missing else _escape(text)
        is_long = len(text) > _WRAP_FROM
        cells.append(rf"\parbox[t]{{15em}}{{\raggedright {cell}\strut}}" if is_long else cell)
    return cells


def _format_intervals(table: pd.DataFrame, name: str, digits: int | None) -> list[str]:
    if not _bounds(table, name):
        return [""] * len(table)
    pairs = zip(*_format_numbers(table, name, digits)[1:], strict=True)
    return ["" if low == high == _MISSING else f"[{low}, {high}]" for low, high in pairs]


def _format_numbers(table: pd.DataFrame, name: str, digits: int | None) -> list[list[str]]:
    """Format a column, and then the bounds of its interval, all with the same decimal places."""
    numbers = table[[name, *_bounds(table, name)]].astype(float)
    finite = numbers.melt(value_name="")[""].abs().loc[lambda values: values < math.inf]
    largest, is_p_value = finite.max(), bool(re.match(r"[pq](_|$)", name))
    if numbers.shape[1] == 1 and (finite % 1 == 0).all() and not is_p_value:
        digits = 0
    elif digits is None:
        digits = 3 if largest < 10 or is_p_value else 1 if largest < 1000 else 0
        if 0 < largest < 0.01 and not is_p_value:  # Keep two significant digits.
            digits = 1 - math.floor(math.log10(largest))
    separator = "," if largest >= 10_000 else ""  # A year has none.

    def format_number(value: float) -> str:
        if math.isnan(value):
            return _MISSING
        if is_p_value and 0 <= value < 10**-digits:
            return f"$<${10**-digits:.{digits}f}"
        text = f"{value:z{separator}.{digits}f}"
        return text.replace("-", "$-$").replace("inf", r"$\infty$").replace("$$", "")

    return [list(map(format_number, numbers[column])) for column in numbers]


def _width(heading: str, cells: list[str], intervals: list[str]) -> int:
    """Return about how many characters wide a column is, with each interval beside its estimate."""
    texts = (" ".join(pair).replace("$", "") for pair in zip(cells, intervals, strict=True))
    return max(len(heading), min(max(map(len, texts)), _WRAP_FROM)) + 2


def _stack(estimate: str, interval: str) -> str:
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{estimate}\\\footnotesize{interval}\end{{tabular}}"


def _escape(text: str) -> str:
    escaped = " ".join(to_printable(text).split()).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", escaped)  # LaTeX would join two hyphens into a dash.
