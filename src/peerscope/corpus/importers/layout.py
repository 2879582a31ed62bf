"""Find a table's layout: which columns identify papers, and which hold ratings and reviews."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from peerscope.corpus.importers.columns import (
    ALIASES,
    ID_ROLES,
    CellType,
    ColumnTypes,
    assign_roles,
    usual_names,
)
from peerscope.corpus.importers.manifest import ScoreList, Source
from peerscope.corpus.importers.plain_reviews import (
    PART_FIELD,
    PRIVACY_FIELDS,
    PRIVACY_FLAGS,
    REVIEWER_FIELDS,
    TEXT_FIELDS,
)
from peerscope.corpus.review_fields import REVIEW_SCORES
from peerscope.readers.table import column_key

_REVIEWER = r"(?:(?:reviewer|review|referee|rev|r)s?_?(?:\d{1,2}|(?<=_)[a-h]))"
_RATING, _CONFIDENCE = "(?:rating|score|recommendation)s?", "conf(?:idence)?s?"
_RATING_COLUMN = re.compile(rf"{_RATING}_?(?:\d{{1,2}}|{_REVIEWER})|{_REVIEWER}_{_RATING}")
_CONFIDENCE_COLUMN = re.compile(
    rf"{_CONFIDENCE}_?(?:\d{{1,2}}|{_REVIEWER})|{_REVIEWER}_{_CONFIDENCE}"
)
_REVIEW_COLUMN = re.compile(
    rf"(?:review|report)s?(?:_text)?_?\d{{1,2}}|{_REVIEWER}_(?:text|review|comments?)"
)
REVIEWER_COLUMN = re.compile(rf"{_REVIEWER}|\d")
"""This matches a column such as `R1` or `0`, where only the cells can show that it has ratings."""
_REVIEW_ONLY = re.compile(r"review(_text|_body|_content)?|main_review|.*(strength|weakness).*")
_PAPER_REFERENCES = ("paper", "submission", "paper_number", "submission_number", "replyto")
_REVIEW_METADATA = ("signatures", "invitation", "invitations", "tcdate", "cdate", "mdate", "type")
_PERSON_COLUMNS = {"name", "first_name", "last_name", "email", "affiliation", "institution"}
"""A table with one of these columns lists people, so its `id` and `title` are not a paper's."""
_UNINFORMATIVE = {"paper_id", "url", "year", "review_id", "modified", "confidences"}


def mapped_columns(source: Source) -> list[str]:
    """Return the columns that the source's manifest names for roles and score lists."""
    lists = (name for s in source.scores for name in (*s.ratings, *s.confidences))
    return [column_key(name) for name in (*source.columns.values(), *lists) if name]


def known_columns(source: Source) -> list[str]:
    return [*mapped_columns(source), *map(column_key, source.reviews), *usual_names()]


@dataclass(frozen=True)
class ScoreColumns:
    """`ScoreColumns` holds the columns that were found for one `ScoreList`."""

    spec: ScoreList
    ratings: list[str]
    """This is one column of lists, or one column for each reviewer."""
    confidences: list[str]
    has_lists: bool
    """Some cells are unambiguous lists, so a cell such as `4,5` is read as a list too."""


@dataclass(frozen=True)
class Layout:
    """A `Layout` says which columns hold each role (title, decision, ...), scores and reviews."""

    roles: dict[str, str]
    lists: list[ScoreColumns]
    reviews: list[dict[str, str]]
    """For each review in a row, this maps the review's fields to their columns."""
    has_review_rows: bool
    """Each row is one review, and not one paper."""

    @property
    def has_ids(self) -> bool:
        return bool(self.roles.keys() & {"paper_id", "url"})

    @cached_property
    def is_usable(self) -> bool:
        """Return whether a row identifies its paper and gives some fact about it."""
        facts = self.roles.keys() - _UNINFORMATIVE - {"title"}
        return any(role in self.roles for role in ID_ROLES) and bool(
            self.lists or self.reviews or facts or {"paper_id", "title"} <= self.roles.keys()
        )

    @cached_property
    def used(self) -> set[str]:
        """Return the columns that are read, except `modified`, which is also stored as it is."""
        return {
            *(column for role, column in self.roles.items() if role != "modified"),
            *(column for scores in self.lists for column in scores.ratings + scores.confidences),
            *(column for fields in self.reviews for column in fields.values()),
        }


def find_layout(columns: Sequence[str], types: ColumnTypes, source: Source) -> Layout:
    """Return the layout that the source states, inferring the rest from column names and cells."""
    roles = assign_roles(columns, source.columns)
    is_bare = roles == {"paper_id": "id", "title": "title"} and not source.columns
    if is_bare and not _PERSON_COLUMNS.isdisjoint(columns):
        roles = {}
    unmapped = sorted(set(columns).difference(mapped_columns(source)), key=_natural_sort_key)
    ratings = [roles["ratings"]] if "ratings" in roles else []
    confidences = [roles["confidences"]] if "confidences" in roles else []
    if "ratings" not in source.columns:
        ratings = _rating_columns(unmapped, types)
        roles |= {"ratings": ratings[0]} if len(ratings) == 1 else {}
    if len(ratings) > 1:
        confidences = list(filter(_CONFIDENCE_COLUMN.fullmatch, unmapped))
        confidences = confidences if len(confidences) == len(ratings) else []
    texts = [name for name in map(column_key, source.reviews) if name in columns]
    is_single = len(ratings) < 2 and not types.has_lists(*ratings) and len(texts) < 2
    reviews = _review_row_fields(columns, roles, texts, types) if is_single else []
    has_review_rows = bool(reviews) or "review_id" in roles
    if not reviews:
        texts = texts or [n for n in unmapped if _REVIEW_COLUMN.fullmatch(n) and types.has_text(n)]
        reviews = [{"review": name, **_privacy_columns(name, columns)} for name in texts]
    if len(reviews) < len(ratings) and any(_privacy_columns(name, columns) for name in ratings):
        # A score list can't store who may read a rating, so each becomes a separate review.
        by_number = {_first_number(name): {"review": name} for name in texts}
        reviews = [
            by_number.get(_first_number(n), {}) | _privacy_columns(n, columns) for n in ratings
        ]
    are_rated = bool(reviews) and len(reviews) == len(ratings) and not source.scores
    if are_rated := are_rated and not types.has_lists(*ratings):
        for field, names in (("rating", ratings), ("confidence", confidences)):
            for fields, name in zip(reviews, names, strict=False):
                fields[field] = name
    lists = []
    for spec in source.scores or ([] if are_rated else [ScoreList()]):
        if rated := [column_key(name) for name in spec.ratings] or ratings:
            paired = [column_key(name) for name in spec.confidences]
            paired = paired or (confidences if rated == ratings else [])
            lists.append(ScoreColumns(spec, rated, paired, types.count(rated, CellType.LIST) > 0))
    return Layout(roles, lists, reviews, has_review_rows)


def _natural_sort_key(column: str) -> str:
    """Return a sort key that puts `R2` before `R10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(2), column)


def _first_number(column: str) -> str:
    return "".join(re.findall(r"\d+", column)[:1])


def _privacy_columns(review: str, columns: Sequence[str]) -> dict[str, str]:
    """Return the columns that say who may read `review_2`, such as `visibility_2`."""
    if not (number := _first_number(review)):
        return {}
    reviewer = rf"(?:(?:reviewer|review|referee|rev|r)_?)?{number}"
    return {
        field: name
        for field in (*PRIVACY_FIELDS, *PRIVACY_FLAGS)
        for name in columns
        if re.fullmatch(rf"(?:review_)?{field}_?{reviewer}|{reviewer}_{field}", name)
    }


def _rating_columns(columns: Sequence[str], types: ColumnTypes) -> list[str]:
    """Pick the ratings: lists, else a column per reviewer, else single numbers (maybe means)."""
    usual = [name for name in ALIASES["ratings"] if name in columns]
    if lists := [name for name in usual if types.has_lists(name)]:
        return lists[:1]
    named = list(filter(_RATING_COLUMN.fullmatch, columns))
    if named and not types.has_lists(*named):
        return named
    bare = list(filter(REVIEWER_COLUMN.fullmatch, columns))
    bare = [name for name in bare if not types.is_mostly([name], CellType.PROSE)]
    if len(bare) >= (2 if usual else 1) and types.is_mostly(bare, CellType.NUMBER, CellType.PAIR):
        return [] if types.has_lists(*bare) else bare
    return ([name for name in usual if types.has_scores(name)] or usual)[:1]


def _review_row_fields(
    columns: Sequence[str], roles: dict[str, str], texts: list[str], types: ColumnTypes
) -> list[dict[str, str]]:
    """Return the review's columns, if each row is one review that must be stored as a note.

    This changes `roles` in place, since the `id` and the `text` of such a row are the review's.
    """
    paper = roles.get("paper_id")
    if paper == "id":
        paper = next((name for name in _PAPER_REFERENCES if name in columns), paper)
    has_review_id = "id" in columns and paper not in ("id", None)
    text_columns = [name for name in columns if name in TEXT_FIELDS or PART_FIELD.search(name)]
    text_columns = [name for name in text_columns if name not in texts and types.has_text(name)]
    privacy = {
        field: name
        for field in (*PRIVACY_FIELDS, *PRIVACY_FLAGS)
        for name in (field, f"review_{field}")
        if name in columns
    }
    is_signed = any(name in columns for name in REVIEWER_FIELDS)
    is_bare_rating = "ratings" in roles and roles.keys() <= {*_UNINFORMATIVE, "ratings", "venue"}
    is_review = (
        texts
        or "review_id" in roles
        or is_signed
        or any(map(_REVIEW_ONLY.fullmatch, text_columns))
        or (is_bare_rating and paper)
    )
    # A score list can keep a review's rating only under a `review_id`, and never its readers.
    is_identified = is_signed or (has_review_id and is_bare_rating)
    needs_note = "review_id" not in roles and "ratings" in roles and is_identified
    if not is_review or not (texts or text_columns or privacy or needs_note):
        return []
    metadata = (*REVIEWER_FIELDS, *_REVIEW_METADATA, *REVIEW_SCORES.keys() - {"rating"})
    fields = {name: name for name in (*text_columns, *metadata) if name in columns} | privacy
    for field, column in (
        ("review", next(iter(texts), None)),
        ("id", roles.get("review_id") or ("id" if has_review_id else None)),
        ("tmdate", roles.get("modified")),
    ):
        fields |= {field: column} if column else {}
    roles |= {"paper_id": paper} if paper else {}
    if roles.get("text") in fields:
        del roles["text"]
    return [fields]
