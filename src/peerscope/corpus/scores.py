"""Lists of ratings in a table's cells."""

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
    """Tell whether a cell is empty, or says that it has no value."""
    return cell.lower() in _BLANK


def parse_scores(cells: Sequence[str]) -> list[float | None]:
    """Read one cell that holds a list, or one cell a reviewer. A gap keeps its position.

    Raises ValueError, naming the first item that is no number.
    """
    scores, odd = read_scores(cells)
    if odd:
        raise ValueError(f"'{odd[0][:40]}' is not a score")
    return scores


def read_scores(cells: Sequence[str]) -> tuple[list[float | None], list[str]]:
    """Read cells as `parse_scores` does, but leave a gap for each odd item, and return those."""
    scores, odd = _read_scores(tuple(cells))
    return list(scores), list(odd)


@lru_cache(maxsize=16_384)
def _read_scores(written: tuple[str, ...]) -> tuple[list[float | None], list[str]]:
    cells = [unicodedata.normalize("NFKC", cell) for cell in written]  # Digits of full width.
    if len(cells) == 1:
        items = _split(cells[0])
    else:
        items = [_OUT_OF.sub("", cell.replace(",", ".")) for cell in cells]
    scores: list[float | None] = []
    odd: list[str] = []
    for item in (item.strip(" '\"") for item in items):
        number = _NUMBER.fullmatch(item)
        scores.append(float(number[1]) if number else None)
        if not number and not is_blank(item):
            odd.append(item)
    while scores and scores[-1] is None:
        scores.pop()
    return scores, odd


def one_score(cell: str) -> float | None:
    """Read a cell that holds a single reviewer's score; None if it holds none."""
    return next(iter(read_scores([cell, ""])[0]), None)


def as_cell(scores: Iterable[float | None]) -> str:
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
