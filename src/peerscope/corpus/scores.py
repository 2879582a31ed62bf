"""Lists of ratings in a table's cells."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)(?::.*)?", re.DOTALL)
_BLANK = {"", "-", "na", "n/a", "nan", "none", "null"}


def parse_scores(cells: Sequence[str]) -> list[float | None]:
    """Read one cell that holds a list, or one cell a reviewer. A gap keeps its position.

    Raises ValueError, naming the first item that is no number.
    """
    items = _split(cells[0]) if len(cells) == 1 else [cell.replace(",", ".") for cell in cells]
    scores: list[float | None] = []
    for item in (item.strip(" '\"") for item in items):
        if item.lower() in _BLANK:
            scores.append(None)
        elif number := _NUMBER.fullmatch(item):
            scores.append(float(number[1]))
        else:
            raise ValueError(f"'{item[:40]}' is not a score")
    while scores and scores[-1] is None:
        scores.pop()
    return scores


def _split(cell: str) -> list[str]:
    inner = cell.strip("[]() ")
    if re.search(r"\d: *[A-Za-z]", inner):  # Labels hold commas: "8: accept, good paper".
        return re.split(r"[,;|] *['\"]?(?=\d+:)", inner)
    if ";" in inner:
        return inner.replace(",", ".").split(";")
    return re.split(r" *[,|] *| +", inner)
