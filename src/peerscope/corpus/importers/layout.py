"""Where a table has its papers, its ratings and its reviews."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from peerscope.corpus.importers.columns import ALIASES, IDENTIFYING, assign_roles, usual_names
from peerscope.corpus.importers.manifest import ScoreList, Source
from peerscope.corpus.importers.plain_reviews import FLAGS, PART, PRIVACY, REVIEWER, TEXT
from peerscope.corpus.importers.shapes import Shape, Shapes
from peerscope.corpus.review_fields import REVIEW_SCORES
from peerscope.readers.table import column_key

_WHO = r"(?:(?:reviewer|review|referee|rev|r)s?_?(?:\d{1,2}|(?<=_)[a-h]))"
_RATING, _CONFIDENCE = "(?:rating|score|recommendation)s?", "conf(?:idence)?s?"
_NAMED_RATING = re.compile(rf"{_RATING}_?(?:\d{{1,2}}|{_WHO})|{_WHO}_{_RATING}")
_ONE_CONFIDENCE = re.compile(rf"{_CONFIDENCE}_?(?:\d{{1,2}}|{_WHO})|{_WHO}_{_CONFIDENCE}")
_ONE_REVIEW = re.compile(
    rf"(?:review|report)s?(?:_text)?_?\d{{1,2}}|{_WHO}_(?:text|review|comments?)"
)
ONE_REVIEWER = re.compile(rf"{_WHO}|\d")
"""A column such as `R1` or `0`, whose cells alone can show that it holds ratings."""
_ONLY_OF_A_REVIEW = re.compile(r"review(_text|_body|_content)?|main_review|.*(strength|weakness).*")
_PAPER_OF_A_REVIEW = ("paper", "submission", "paper_number", "submission_number", "replyto")
_BESIDE_A_REVIEW = ("signatures", "invitation", "invitations", "tcdate", "cdate", "mdate", "type")
_OF_A_PERSON = {"name", "first_name", "last_name", "email", "affiliation", "institution"}
"""Beside one of these, a bare `id` and `title` are a person's."""
_SAY_NOTHING = {"paper_id", "url", "year", "review_id", "modified", "confidences"}


def mapped_columns(source: Source) -> list[str]:
    lists = (name for s in source.scores for name in (*s.ratings, *s.confidences))
    return [column_key(name) for name in (*source.columns.values(), *lists) if name]


def known_columns(source: Source) -> list[str]:
    return [*mapped_columns(source), *map(column_key, source.reviews), *usual_names()]


@dataclass(frozen=True)
class ScoreColumns:
    spec: ScoreList
    ratings: list[str]
    """One column of lists, or one column for each reviewer."""
    confidences: list[str]
    has_lists: bool
    """Some cells are lists beyond doubt, so that `4,5` is one too."""


@dataclass(frozen=True)
class Layout:
    roles: dict[str, str]
    lists: list[ScoreColumns]
    reviews: list[dict[str, str]]
    """For each review that a row holds, the column of each of its fields."""
    is_of_reviews: bool
    """Each row is one review, and not one paper."""

    @property
    def has_ids(self) -> bool:
        return bool(self.roles.keys() & {"paper_id", "url"})

    @cached_property
    def usable(self) -> bool:
        """It says which paper a row is about, and something about that paper."""
        told = self.roles.keys() - _SAY_NOTHING - {"title"}
        return any(role in self.roles for role in IDENTIFYING) and bool(
            self.lists or self.reviews or told or {"paper_id", "title"} <= self.roles.keys()
        )

    @cached_property
    def used(self) -> set[str]:
        """The columns that are read. `modified` may date the scores, but is kept in any case."""
        return {
            *(column for role, column in self.roles.items() if role != "modified"),
            *(column for own in self.lists for column in (*own.ratings, *own.confidences)),
            *(column for fields in self.reviews for column in fields.values()),
        }


def find_layout(columns: Sequence[str], shapes: Shapes, source: Source) -> Layout:
    """Return the layout that the source states, completed by the columns' names and cells."""
    roles = assign_roles(columns, source.columns)
    is_bare = roles == {"paper_id": "id", "title": "title"} and not source.columns
    if is_bare and not _OF_A_PERSON.isdisjoint(columns):
        roles = {}
    free = sorted(set(columns).difference(mapped_columns(source)), key=_by_reviewer)
    ratings = [roles["ratings"]] if "ratings" in roles else []
    confidences = [roles["confidences"]] if "confidences" in roles else []
    if "ratings" not in source.columns:
        ratings = _rating_columns(free, shapes)
        roles |= {"ratings": ratings[0]} if len(ratings) == 1 else {}
    if len(ratings) > 1:
        confidences = list(filter(_ONE_CONFIDENCE.fullmatch, free))
        confidences = confidences if len(confidences) == len(ratings) else []
    texts = [name for name in map(column_key, source.reviews) if name in columns]
    is_single = len(ratings) < 2 and not shapes.has_lists(*ratings) and len(texts) < 2
    reviews = _one_review(columns, roles, texts, shapes) if is_single else []
    is_of_reviews = bool(reviews) or "review_id" in roles
    if not reviews:
        texts = texts or [n for n in free if _ONE_REVIEW.fullmatch(n) and shapes.has_writing(n)]
        reviews = [{"review": name, **_privacy_of(name, columns)} for name in texts]
    if len(reviews) < len(ratings) and any(_privacy_of(name, columns) for name in ratings):
        # A list of scores keeps no readers, so each such rating becomes a review of its own.
        text_of = {_number_in(name): {"review": name} for name in texts}
        reviews = [text_of.get(_number_in(n), {}) | _privacy_of(n, columns) for n in ratings]
    are_rated = bool(reviews) and len(reviews) == len(ratings) and not source.scores
    if are_rated := are_rated and not shapes.has_lists(*ratings):
        for field, names in (("rating", ratings), ("confidence", confidences)):
            for fields, name in zip(reviews, names, strict=False):
                fields[field] = name
    lists = []
    for spec in source.scores or ([] if are_rated else [ScoreList()]):
        if own := [column_key(name) for name in spec.ratings] or ratings:
            sure = [column_key(name) for name in spec.confidences]
            sure = sure or (confidences if own == ratings else [])
            lists.append(ScoreColumns(spec, own, sure, shapes.count(own, Shape.LIST) > 0))
    return Layout(roles, lists, reviews, is_of_reviews)


def _by_reviewer(column: str) -> str:
    """Sort `R2` before `R10`, wherever they stand in the table."""
    return re.sub(r"\d+", lambda number: number[0].zfill(2), column)


def _number_in(column: str) -> str:
    return "".join(re.findall(r"\d+", column)[:1])


def _privacy_of(review: str, columns: Sequence[str]) -> dict[str, str]:
    """Return the columns that say who may read `review_2`, such as `visibility_2`."""
    if not (number := _number_in(review)):
        return {}
    who = rf"(?:(?:reviewer|review|referee|rev|r)_?)?{number}"
    return {
        field: name
        for field in (*PRIVACY, *FLAGS)
        for name in columns
        if re.fullmatch(rf"(?:review_)?{field}_?{who}|{who}_{field}", name)
    }


def _rating_columns(columns: Sequence[str], shapes: Shapes) -> list[str]:
    """Prefer lists, then a column for each reviewer, to single numbers, which may be means."""
    usual = [name for name in ALIASES["ratings"] if name in columns]
    if lists := [name for name in usual if shapes.has_lists(name)]:
        return lists[:1]
    named = list(filter(_NAMED_RATING.fullmatch, columns))
    if named and not shapes.has_lists(*named):
        return named
    bare = [n for n in columns if ONE_REVIEWER.fullmatch(n) and not shapes.mostly([n], Shape.PROSE)]
    if len(bare) > bool(usual) and shapes.mostly(bare, Shape.NUMBER, Shape.PAIR):
        return [] if shapes.has_lists(*bare) else bare
    return ([name for name in usual if shapes.has_scores(name)] or usual)[:1]


def _one_review(
    columns: Sequence[str], roles: dict[str, str], texts: list[str], shapes: Shapes
) -> list[dict[str, str]]:
    """Return the fields of the review that each row is, if it has a text or states its readers.

    It corrects `roles`, since the `id` and the `text` of such a row are the review's.
    """
    paper = roles.get("paper_id")
    if paper == "id":
        paper = next((name for name in _PAPER_OF_A_REVIEW if name in columns), paper)
    has_own_id = "id" in columns and paper not in ("id", None)
    written = [
        name
        for name in columns
        if (name in TEXT or PART.search(name)) and name not in texts and shapes.has_writing(name)
    ]
    privacy = {
        field: name
        for field in (*PRIVACY, *FLAGS)
        for name in (field, f"review_{field}")
        if name in columns
    }
    is_signed = any(name in columns for name in REVIEWER)
    is_bare_rating = "ratings" in roles and roles.keys() <= {*_SAY_NOTHING, "ratings", "venue"}
    is_review = (
        texts
        or "review_id" in roles
        or is_signed
        or any(map(_ONLY_OF_A_REVIEW.fullmatch, written))
        or (is_bare_rating and paper)
    )
    # A score list can keep a review's rating only under a `review_id`, and never its readers.
    is_told_apart = (
        "review_id" not in roles
        and "ratings" in roles
        and (is_signed or (has_own_id and is_bare_rating))
    )
    if not is_review or not (texts or written or privacy or is_told_apart):
        return []
    beside = (*REVIEWER, *_BESIDE_A_REVIEW, *REVIEW_SCORES.keys() - {"rating"})
    fields = {name: name for name in (*written, *beside) if name in columns} | privacy
    for field, column in (
        ("review", next(iter(texts), None)),
        ("id", roles.get("review_id") or ("id" if has_own_id else None)),
        ("tmdate", roles.get("modified")),
    ):
        fields |= {field: column} if column else {}
    roles |= {"paper_id": paper} if paper else {}
    if roles.get("text") in fields:
        del roles["text"]
    return [fields]
