"""What the cells of a column look like: numbers, lists of them, or writing."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from statistics import fmean

from peerscope.corpus.scores import is_blank, one_score, read_scores
from peerscope.readers.table import Row

PAIR = re.compile(r"\d+,(?!10$)\d+")
"""Either a number with a decimal comma, or two ratings."""
_LONGEST_LIST = 600
_HIGHEST_SCORE = 100


class Shape(Enum):
    NUMBER = auto()
    PAIR = auto()
    LIST = auto()
    WORDS = auto()
    PROSE = auto()


def shape_of(cell: str) -> Shape | None:
    """Return what a cell looks like, or None if it is blank."""
    return Shape.PROSE if len(cell) > _LONGEST_LIST else _shape_of_short(cell)


@lru_cache(maxsize=4096)
def _shape_of_short(cell: str) -> Shape | None:
    if is_blank(cell) or cell == "[]":
        return None
    if PAIR.fullmatch(cell):
        return Shape.PAIR
    scores, odd = read_scores([re.sub(r"^(\d+) */ *\d+$", r"\1", cell)])
    numbers = [score for score in scores if score is not None]
    if len(numbers) > len(odd) and max(map(abs, numbers)) <= _HIGHEST_SCORE:
        return Shape.LIST if len(numbers) > 1 or cell.startswith("[") else Shape.NUMBER
    is_long = len(cell.split()) > 3 or len(cell) > 60
    return Shape.PROSE if is_long and any(map(str.isalpha, cell)) else Shape.WORDS


class Shapes:
    """The shapes of the cells in some rows of one table."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._counts: dict[str, Counter[Shape | None]] = {}

    def count(self, columns: Sequence[str], *shapes: Shape) -> int:
        """Count the cells of these shapes in these columns."""
        for name in set(columns) - self._counts.keys():
            self._counts[name] = Counter(shape_of(row.cells.get(name, "")) for row in self._rows)
        return sum(self._counts[name][shape] for name in columns for shape in shapes)

    def mostly(self, columns: Sequence[str], *shapes: Shape) -> bool:
        """Tell whether over half of the filled cells of these columns have these shapes."""
        return 2 * self.count(columns, *shapes) > self.count(columns, *Shape)

    def has_scores(self, *columns: str) -> bool:
        return self.mostly(columns, Shape.NUMBER, Shape.PAIR, Shape.LIST)

    def has_lists(self, *columns: str) -> bool:
        """Tell lists of scores from single ones, which may have a decimal comma or a slip."""
        return self.has_scores(*columns) and 10 * self.count(columns, Shape.LIST) > self.count(
            columns, *Shape
        )

    def is_mean(self, name: str, columns: Sequence[str]) -> bool:
        """Tell whether one column is the mean of others in most rows, rounding aside."""
        fits = []
        for row in self._rows:
            scores = read_scores([row.cells.get(column, "") for column in columns])[0]
            numbers = [score for score in scores if score is not None]
            if numbers and (stated := one_score(row.cells.get(name, ""))) is not None:
                fits.append(abs(stated - fmean(numbers)) <= 0.5)
        return sum(fits) >= 0.9 * len(fits)

    def has_writing(self, *columns: str) -> bool:
        return self.mostly(columns, Shape.WORDS, Shape.PROSE)
