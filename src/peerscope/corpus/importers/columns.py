"""Infer a table's column roles (title, ratings, ...) from names, and column types from cells."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from statistics import fmean

from peerscope.corpus.scores import is_blank, parse_single_score, read_scores
from peerscope.readers.table import Row, column_key

# These are the usual column names for each role, in order of preference.
ALIASES: dict[str, tuple[str, ...]] = {
    "paper_id": (
        *("forum_id", "forumid", "forum", "openreview_id", "open_review_id", "url_id"),
        *("paper_id", "paperid", "submission_id", "id"),
    ),
    "url": ("url", "forum_url", "link", "site"),
    "title": ("title", "paper_title"),
    "file": ("file", "filename", "file_name", "path", "file_path", "folder"),
    "decision": ("decision", "final_decision"),
    "label": ("label", "status", "accepted", "outcome"),
    "withdrawn": ("withdrawn", "withdraw"),
    "venue": ("venue", "conference"),
    "year": ("year",),
    "abstract": ("abstract",),
    "keywords": ("keywords",),
    "area": ("primary_area", "area", "topic"),
    "authors": ("authors", "author"),
    "n_authors": ("n_authors", "num_authors"),
    "text": ("full_text", "markdown", "text"),
    "review_id": ("review_id",),
    "modified": ("tmdate",),
    "ratings": (
        *("ratings", "rating", "recommendation", "scores", "score", "recommendations"),
        *("review_ratings", "review_scores", "reviewer_ratings", "reviewer_scores"),
        *("review_rating", "review_score"),
    ),
    "confidences": ("confidences", "confidence", "reviewer_confidence", "review_confidence"),
}
ID_ROLES = ("paper_id", "url", "title", "file")
PAIR = re.compile(r"\d+,(?!10$)\d+")
"""This matches an ambiguous cell such as `4,5`: a number with a decimal comma, or two ratings."""
_LONGEST_LIST = 600
_HIGHEST_SCORE = 100


def usual_names() -> list[str]:
    """Return every usual column name, starting with the first name of each role."""
    ranked = [(rank, name) for names in ALIASES.values() for rank, name in enumerate(names)]
    return [name for _, name in sorted(ranked, key=lambda pair: pair[0])]


def assign_roles(columns: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the column of each role: the one that `mapping` names, or one with a usual name."""
    named = {role: column_key(name) for role, name in mapping.items()}
    roles = {role: column for role, column in named.items() if column}
    for role, aliases in ALIASES.items():
        candidates = [name for name in aliases if name in columns and name not in named.values()]
        if candidates and role not in named:
            roles[role] = candidates[0]
    if "text" not in named and roles.keys() & {"review_id", "ratings"}:
        roles.pop("text", None)  # Next to a rating, `text` is the review's, not the paper's.
    if "title" not in named and {"review_id", "paper_id"} <= roles.keys():
        roles.pop("title", None)
    return roles


class CellType(Enum):
    NUMBER = auto()
    PAIR = auto()
    LIST = auto()
    WORDS = auto()
    PROSE = auto()


def cell_type(cell: str) -> CellType | None:
    """Return the type of a cell's content, or None if the cell is blank."""
    return CellType.PROSE if len(cell) > _LONGEST_LIST else _short_cell_type(cell)


@lru_cache(maxsize=4096)
def _short_cell_type(cell: str) -> CellType | None:
    if is_blank(cell) or cell == "[]":
        return None
    if PAIR.fullmatch(cell):
        return CellType.PAIR
    scores, invalid = read_scores([re.sub(r"^(\d+) */ *\d+$", r"\1", cell)])
    numbers = [score for score in scores if score is not None]
    if len(numbers) > len(invalid) and max(map(abs, numbers)) <= _HIGHEST_SCORE:
        return CellType.LIST if len(numbers) > 1 or cell.startswith("[") else CellType.NUMBER
    is_long = len(cell.split()) > 3 or len(cell) > 60
    return CellType.PROSE if is_long and any(map(str.isalpha, cell)) else CellType.WORDS


class ColumnTypes:
    """`ColumnTypes` counts the cell types of each column in a sample of a table's rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._counts: dict[str, Counter[CellType | None]] = {}

    def count(self, columns: Sequence[str], *types: CellType) -> int:
        """Count the cells of these types in these columns."""
        for name in set(columns) - self._counts.keys():
            self._counts[name] = Counter(cell_type(row.cells.get(name, "")) for row in self._rows)
        return sum(self._counts[name][kind] for name in columns for kind in types)

    def is_mostly(self, columns: Sequence[str], *types: CellType) -> bool:
        """Return whether over half of the non-blank cells in these columns have these types."""
        return 2 * self.count(columns, *types) > self.count(columns, *CellType)

    def has_scores(self, *columns: str) -> bool:
        return self.is_mostly(columns, CellType.NUMBER, CellType.PAIR, CellType.LIST)

    def has_lists(self, *columns: str) -> bool:
        """Return whether columns hold score lists, not single scores with a stray comma or typo."""
        n_lists = self.count(columns, CellType.LIST)
        return self.has_scores(*columns) and 10 * n_lists > self.count(columns, *CellType)

    def is_mean(self, name: str, columns: Sequence[str]) -> bool:
        """Return whether `name` is within 0.5 of the mean of `columns` in at least 90% of rows."""
        matches = []
        for row in self._rows:
            scores = read_scores([row.cells.get(column, "") for column in columns])[0]
            numbers = [score for score in scores if score is not None]
            if numbers and (stated := parse_single_score(row.cells.get(name, ""))) is not None:
                matches.append(abs(stated - fmean(numbers)) <= 0.5)
        return sum(matches) >= 0.9 * len(matches)

    def has_text(self, *columns: str) -> bool:
        return self.is_mostly(columns, CellType.WORDS, CellType.PROSE)
