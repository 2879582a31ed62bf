"""Warn about columns and keys that look like ratings or reviews, but were not imported."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from peerscope.corpus.importers.columns import ALIASES, CellType, ColumnTypes, cell_type
from peerscope.corpus.importers.layout import REVIEWER_COLUMN
from peerscope.corpus.importers.plain_reviews import kind_from_key
from peerscope.corpus.notes import NoteKind
from peerscope.readers.table import Row, column_key, object_cells

_RATING_NAME = re.compile(
    r"rating|score|recommend|overall|(^|_)(grade|mark|vote|star)s?(_|\d|$)"
    r"|(reviewer|referee)_|_(reviewer|referee)$"
)
_REVIEW_NAME = re.compile(
    r"review(?!ers?(_(ids?|names?))?$)|referee_|weakness|strength|rebuttal|critique|feedback"
    r"|(^|_)(comments?|reports?|replies|text)(_|\d|$)"
)
_SUMMARY = re.compile(r"avg|average|mean|median")
_NOT_A_RATING = re.compile(
    r"conf|soundness|presentation|contribution|correctness|novelty|clarity|originality|length"
    r"|(^|_)(n|num|number|count|cnt|len|wc|std|sd|var|variance|min|max|corr|diff|change|delta|rank"
    r"|range|sum|total|year|version|ids?|index|aff|replies|comments|pages?)(_|$)"
)
_RATED_OBJECT = re.compile(r'"\w*(rating|score|recommendation|review)\w*":', re.IGNORECASE)


class UnreadFields:
    """`UnreadFields` collects a file's columns and keys that were not imported, to warn of them."""

    def __init__(self) -> None:
        self._ratings: dict[str, None] = {}
        self._means: dict[str, None] = {}
        self._not_means: dict[str, list[str]] = {}
        self._reviews: dict[str, None] = {}
        self._keys: dict[str, None] = {}
        self._entries: dict[str, None] = {}
        self._fields: dict[str, None] = {}
        self.has_ratings = False
        """Some ratings of the file were imported, so nothing is lost by skipping their means."""

    def add_columns(
        self, columns: Collection[str], types: ColumnTypes, *, ratings: bool = True
    ) -> None:
        """Check columns that were not imported. If `ratings` is False, look only for reviews."""
        stems = Counter(map(_strip_number, columns))
        for name in columns:
            is_named = bool(_RATING_NAME.search(name) or REVIEWER_COLUMN.fullmatch(name))
            # Numbered columns may hold one reviewer each, whatever language their name is in.
            is_named |= not self.has_ratings and 1 < stems[_strip_number(name)] < 10
            if ratings and not _NOT_A_RATING.search(name) and (is_named or not self.has_ratings):
                is_single = name in ALIASES["ratings"] and not types.has_lists(name)
                if is_single or _SUMMARY.search(name):
                    if is_named and types.has_scores(name):
                        self._means[name] = None
                elif types.has_scores(name) if is_named else types.is_mostly([name], CellType.LIST):
                    self._ratings[name] = None
            if _REVIEW_NAME.search(name) and types.is_mostly([name], CellType.PROSE):
                self._reviews[name] = None

    def check_mean(self, columns: Collection[str], taken: list[str], types: ColumnTypes) -> None:
        """Flag a `rating` column that is not the mean of the per-reviewer columns in `taken`.

        pandas and R rename three columns `rating` to `rating`, `rating.1` and `rating.2`.
        """
        for name in columns:
            if len(taken) > 1 and name in ALIASES["ratings"] and not types.is_mean(name, taken):
                self._not_means[name] = taken

    def add_nested(self, cells: Mapping[str, str], used: Iterable[str]) -> None:
        """Check a row's cells for JSON objects that have ratings or reviews inside."""
        for name, cell in cells.items():
            if not cell.startswith("{") or name in used:
                continue
            if _RATED_OBJECT.search(cell) or kind_from_key(name) == NoteKind.REVIEW:
                self._keys[name] = None

    def add_object(self, value: Mapping[str, Any], inside: str = "") -> None:
        """Check the keys of a JSON object that is not a row, such as a wrapper around notes."""
        for key, entry in value.items():
            name = column_key(key)
            if not (_RATING_NAME.search(name) or _REVIEW_NAME.search(name)):
                continue
            entry = entry.get("value", entry) if isinstance(entry, dict) else entry
            if isinstance(entry, list | dict) or not inside:
                cells = object_cells({name: entry})
                nested = UnreadFields()
                nested.has_ratings = True
                nested.add_columns(cells, ColumnTypes([Row("", cells)]))
                nested.add_nested(cells, ())
                if nested.remarks():
                    self._keys[f"{inside}.{key}" if inside else key] = None

    def add_fields(self, fields: Mapping[str, Any], *, is_rated: bool) -> None:
        """Check the fields of a plain review that are neither its rating nor its text."""
        for name, cell in object_cells(fields).items():
            may_rate = not is_rated or _RATING_NAME.search(name)
            if may_rate and not _NOT_A_RATING.search(name) and cell_type(cell) == CellType.NUMBER:
                self._fields[name] = None

    def add_entries(self, key: str) -> None:
        """Remember the key of a list of which only some entries were imported."""
        self._entries[key] = None

    def remarks(self) -> list[str]:
        """Return a remark on each kind of unread data, with the manifest line that imports it."""
        remarks = []
        if names := list(self._ratings):
            dated = ", ".join(f'{{ ratings = "{name}", seen = DATE }}' for name in names[:2])
            wide = f", or `scores = [{{ ratings = {_to_toml(names)} }}]` if each is one reviewer's"
            remarks.append(
                f"the numbers in {_quote(names)} look like ratings, and were not taken. In a "
                f"manifest, write `scores = [{dated}]` with the date of each list"
                f"{wide if names[1:] else ''}."
            )
        if (names := list(self._means)) and not self.has_ratings:
            remarks.append(
                f"the means in {_quote(names)} were not taken, since studies need each reviewer's "
                f'rating. To take them, write `columns = {{ ratings = "{names[0]}" }}` in a '
                "manifest."
            )
        for name, taken in self._not_means.items():
            remarks.append(
                f"the numbers in '{name}' are not the means of {_quote(taken)}, and were not "
                "taken. If they are one more reviewer's, write "
                f"`scores = [{{ ratings = {_to_toml([name, *taken])} }}]` in a manifest."
            )
        if names := [name for name in self._reviews if name not in self._keys]:
            remarks.append(
                f"the texts in {_quote(names)} look like reviews, and were not taken. If they "
                f"are, write `reviews = {_to_toml(names)}` in a manifest."
            )
        if names := list(self._keys):
            remarks.append(
                f"what stands under {_quote(names)} looks like reviews or ratings, and was not "
                "taken. Save each paper as an object with its `id` and a list of `reviews`, or "
                f"name the key of that list in a manifest, as in `reviews = {_to_toml(names[:1])}`."
            )
        if names := list(self._fields):
            remarks.append(
                f"the reviews' numbers under {_quote(names)} were not taken. A review has one "
                "rating; call that field `rating`."
            )
        if names := list(self._entries):
            remarks.append(
                f"some entries under {_quote(names)} were not taken, since they are neither notes "
                f"nor have a rating. If they are reviews, write `reviews = {_to_toml(names)}` "
                "in a manifest."
            )
        return remarks


def _strip_number(name: str) -> str:
    return re.sub(r"_?(?<!\d)\d\d?$", "", name)


def _quote(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def _to_toml(names: list[str]) -> str:
    return "[" + ", ".join(f'"{name}"' for name in names) + "]"
