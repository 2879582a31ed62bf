"""Parsing and formatting the lists of ratings in a table's cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_NUMBER = re.compile(
    r"(-?\d+(?:\.\d*)?(?:[eE]\+0+[01])?)(?: *:(?!\d).*| *[(\u2013-] *[A-Za-z].*)?", re.DOTALL
)
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
_VECTOR = re.compile(r"^(?:c|list|array)(?=\()|^\{([^:]*)\}$")
_OUT_OF = re.compile(r" */ *\d+$")
_BLANK = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "none", "null"}


def is_blank(cell: str) -> bool:
    """Return whether a cell is empty, or says that it has no value."""
    return cell.lower() in _BLANK


def parse_scores(cells: Sequence[str]) -> list[float | None]:
    """Parse one cell that holds a list, or one cell for each reviewer. A gap becomes None.

    Raises ValueError, naming the first item that is not a number.
    """
    scores, invalid = read_scores(cells)
    if invalid:
        raise ValueError(f"'{invalid[0][:40]}' is not a score")
    return scores


def read_scores(cells: Sequence[str]) -> tuple[list[float | None], list[str]]:
    """Parse cells as `parse_scores` does, but return the invalid items instead of raising."""
    scores, invalid = _read_scores(tuple(cells))
    return list(scores), list(invalid)


@lru_cache(maxsize=16_384)
def _read_scores(raw_cells: tuple[str, ...]) -> tuple[list[float | None], list[str]]:
    cells = [unicodedata.normalize("NFKC", cell) for cell in raw_cells]  # Full-width digits.
    if len(cells) == 1:
        items = _split(cells[0])
    else:
        items = [_OUT_OF.sub("", cell.replace(",", ".")) for cell in cells]
    scores: list[float | None] = []
    invalid: list[str] = []
    for item in (item.strip(" '\"") for item in items):
        number = _NUMBER.fullmatch(item)
        scores.append(float(number[1]) if number else None)
        if not number and not is_blank(item):
            invalid.append(item)
    while scores and scores[-1] is None:
        scores.pop()
    return scores, invalid


def parse_single_score(cell: str) -> float | None:
    """Parse a cell that holds one reviewer's score. Return None if it holds none."""
    return next(iter(read_scores([cell, ""])[0]), None)


def format_scores(scores: Iterable[float | None]) -> str:
    """Write scores as a list that `parse_scores` reads."""
    return "; ".join("" if score is None else str(score) for score in scores)


def _split(cell: str) -> list[str]:
    cell = _VECTOR.sub(r"\1", _NUMPY_NUMBER.sub(r"\1", cell))  # As NumPy, R and SQL print lists.
    inner = cell.strip("[]() \n").replace("\n", " " if re.search("[,;|]", cell) else ";")
    if re.search(r"\d: *[A-Za-z]", inner):  # Labels hold commas: "8: accept, good paper".
        return re.split(r"[,;|] *['\"]?(?=\d+:)", inner)
    if re.fullmatch(r"(10|\d)(/(10|\d)){2,}", inner):  # 6/10 could be one rating.
        return inner.split("/")
    if ";" in inner:
        return inner.replace(",", ".").split(";")
    return re.split(r" *[,|] *|(?<=[\d.]) +(?=-?\d)|(?<=nan) +| +(?=nan)", inner)
