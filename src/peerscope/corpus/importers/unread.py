"""Remarks on whatever looks like ratings or reviews, and was not taken."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from peerscope.corpus.importers.columns import ALIASES
from peerscope.corpus.importers.layout import ONE_REVIEWER
from peerscope.corpus.importers.plain_reviews import kind_named
from peerscope.corpus.importers.shapes import Shape, Shapes, shape_of
from peerscope.corpus.notes import NoteKind
from peerscope.readers.table import Row, column_key, object_cells

_OF_RATINGS = re.compile(
    r"rating|score|recommend|overall|(^|_)(grade|mark|vote|star)s?(_|\d|$)"
    r"|(reviewer|referee)_|_(reviewer|referee)$"
)
_OF_REVIEWS = re.compile(
    r"review(?!ers?(_(ids?|names?))?$)|referee_|weakness|strength|rebuttal|critique|feedback"
    r"|(^|_)(comments?|reports?|replies|text)(_|\d|$)"
)
_SUMMARY = re.compile(r"avg|average|mean|median")
_NO_RATINGS = re.compile(
    r"conf|soundness|presentation|contribution|correctness|novelty|clarity|originality|length"
    r"|(^|_)(n|num|number|count|cnt|len|wc|std|sd|var|variance|min|max|corr|diff|change|delta|rank"
    r"|range|sum|total|year|version|ids?|index|aff|replies|comments|pages?)(_|$)"
)
_RATED_OBJECT = re.compile(r'"\w*(rating|score|recommendation|review)\w*":', re.IGNORECASE)


class Unread:
    """Collects such columns and keys of one file."""

    def __init__(self) -> None:
        self._ratings: dict[str, None] = {}
        self._means: dict[str, None] = {}
        self._no_means: dict[str, list[str]] = {}
        self._reviews: dict[str, None] = {}
        self._keys: dict[str, None] = {}
        self._entries: dict[str, None] = {}
        self._fields: dict[str, None] = {}
        self.has_ratings = False
        """Some ratings of the file were taken, so that their means are no loss."""

    def add_columns(
        self, columns: Collection[str], shapes: Shapes, *, ratings: bool = True
    ) -> None:
        """Look at columns that no role reads. Without `ratings`, look only for reviews."""
        stems = Counter(map(_stem, columns))
        for name in columns:
            is_named = bool(_OF_RATINGS.search(name) or ONE_REVIEWER.fullmatch(name))
            # Numbered columns may be one reviewer's each, in any language.
            is_named |= not self.has_ratings and 1 < stems[_stem(name)] < 10
            if ratings and not _NO_RATINGS.search(name) and (is_named or not self.has_ratings):
                if _SUMMARY.search(name) or (
                    name in ALIASES["ratings"] and not shapes.has_lists(name)
                ):
                    self._means |= {name: None} if is_named and shapes.has_scores(name) else {}
                elif shapes.has_scores(name) if is_named else shapes.mostly([name], Shape.LIST):
                    self._ratings[name] = None
            if _OF_REVIEWS.search(name) and shapes.mostly([name], Shape.PROSE):
                self._reviews[name] = None

    def add_beside(self, columns: Collection[str], taken: list[str], shapes: Shapes) -> None:
        """Look at the single ratings beside a column for each reviewer, which should be the mean.

        pandas and R rename three columns `rating` to `rating`, `rating.1` and `rating.2`.
        """
        for name in columns if taken[1:] else ():
            if name in ALIASES["ratings"] and not shapes.is_mean(name, taken):
                self._no_means[name] = taken

    def add_nested(self, cells: Mapping[str, str], used: Iterable[str]) -> None:
        """Look at a row's cells for objects that have ratings or reviews somewhere inside."""
        for name, cell in cells.items():
            if not cell.startswith("{") or name in used:
                continue
            if _RATED_OBJECT.search(cell) or kind_named(name) == NoteKind.REVIEW:
                self._keys[name] = None

    def add_object(self, value: Mapping[str, Any], inside: str = "") -> None:
        """Look at the keys of a JSON object that is no row, such as a wrapper around notes."""
        for key, entry in value.items():
            name = column_key(key)
            if not (_OF_RATINGS.search(name) or _OF_REVIEWS.search(name)):
                continue
            entry = entry.get("value", entry) if isinstance(entry, dict) else entry
            if isinstance(entry, list | dict) or not inside:
                cells = object_cells({name: entry})
                found = Unread()
                found.has_ratings = True
                found.add_columns(cells, Shapes([Row("", cells)]))
                found.add_nested(cells, ())
                if found.remarks():
                    self._keys[f"{inside}.{key}" if inside else key] = None

    def add_fields(self, fields: Mapping[str, Any], *, is_rated: bool) -> None:
        """Look at the fields of a plain review that are neither its rating nor its text."""
        for name, cell in object_cells(fields).items():
            may_rate = not is_rated or _OF_RATINGS.search(name)
            if may_rate and not _NO_RATINGS.search(name) and shape_of(cell) == Shape.NUMBER:
                self._fields[name] = None

    def add_entries(self, key: str) -> None:
        """Note a list of which only some entries were taken."""
        self._entries[key] = None

    def remarks(self) -> list[str]:
        """Return a sentence on each kind, with what to write in a manifest."""
        remarks = []
        if names := list(self._ratings):
            dated = ", ".join(f'{{ ratings = "{name}", seen = DATE }}' for name in names[:2])
            wide = f", or `scores = [{{ ratings = {_toml(names)} }}]` if each is one reviewer's"
            remarks.append(
                f"the numbers in {_listed(names)} look like ratings, and were not taken. In a "
                f"manifest, write `scores = [{dated}]` with the date of each list"
                f"{wide if names[1:] else ''}."
            )
        if (names := list(self._means)) and not self.has_ratings:
            remarks.append(
                f"the means in {_listed(names)} were not taken, since studies need each reviewer's "
                f'rating. To take them, write `columns = {{ ratings = "{names[0]}" }}` in a '
                "manifest."
            )
        for name, taken in self._no_means.items():
            remarks.append(
                f"the numbers in '{name}' are not the means of {_listed(taken)}, and were not "
                "taken. If they are one more reviewer's, write "
                f"`scores = [{{ ratings = {_toml([name, *taken])} }}]` in a manifest."
            )
        if names := [name for name in self._reviews if name not in self._keys]:
            remarks.append(
                f"the texts in {_listed(names)} look like reviews, and were not taken. If they "
                f"are, write `reviews = {_toml(names)}` in a manifest."
            )
        if names := list(self._keys):
            remarks.append(
                f"what stands under {_listed(names)} looks like reviews or ratings, and was not "
                "taken. Save each paper as an object with its `id` and a list of `reviews`, or "
                f"name the key of that list in a manifest, as in `reviews = {_toml(names[:1])}`."
            )
        if names := list(self._fields):
            remarks.append(
                f"the reviews' numbers under {_listed(names)} were not taken. A review has one "
                "rating; call that field `rating`."
            )
        if names := list(self._entries):
            remarks.append(
                f"some entries under {_listed(names)} were not taken, since they are neither "
                f"notes nor have a rating. If they are reviews, write `reviews = {_toml(names)}` "
                "in a manifest."
            )
        return remarks


def _stem(name: str) -> str:
    return re.sub(r"_?(?<!\d)\d\d?$", "", name)


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def _toml(names: list[str]) -> str:
    return "[" + ", ".join(f'"{name}"' for name in names) + "]"
