"""A file of one paper's reviews: pasted text, or a table with a row for each."""

import re
from collections import Counter
from pathlib import Path
from typing import NoReturn

from peerscope.core.errors import InputError
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import Form
from peerscope.corpus.review_fields import review_parts
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import Row, read_table
from peerscope.tools.advise.known_forms import Forms, known_forms
from peerscope.tools.advise.pasted import NUMBER, Review, label_of, pasted_reviews, rating_of

MOST_REVIEWS = 30
_TABLES = {".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl"}
_RATINGS = (
    "rating",
    "score",
    "recommendation",
    "overall_score",
    "overall_rating",
    "overall_recommendation",
    "overall_assessment",
)
_WHOLE_TEXTS = ("text", "review", "review_text", "main_review", "comments", "content", "notes")
_PARTS = ("summary", "strengths", "weaknesses", "questions")
_NO_TEXT = re.compile(r"rating|score|reviewer|confidence|title|paper$|abstract|rebuttal|response")
_WORDS_OF_A_TEXT = 5


def read_reviews(
    path: Path, notes: list[str] | None = None, forms: Forms | None = None
) -> list[Review]:
    """Read the reviews, and add to `notes` what had to be guessed.

    `forms` are those whose fields are recognised, by default the ones that ship with peerscope.
    """
    notes, forms = [] if notes is None else notes, forms or known_forms(Settings())
    is_table = _TABLES.intersection(suffix.lower() for suffix in path.suffixes[-2:])
    reviews = _from_table(path) if is_table else pasted_reviews(path, notes, forms)
    if len(reviews) > MOST_REVIEWS:
        raise InputError(f"{path} has {len(reviews):,} reviews; give one paper's alone.")
    [((reviewer, _), times)] = Counter((r.reviewer, r.text) for r in reviews).most_common(1)
    if times > 1:
        raise InputError(f"{path} has the review by {reviewer} {times} times; keep one.")
    return reviews


def _from_table(path: Path) -> list[Review]:
    def refuse(place: str, message: str) -> NoReturn:
        raise InputError(f"{path}, {place}: {message}")

    reviews: list[Review] = []
    try:
        for row in read_table(path, (*_RATINGS, "reviewer", *_WHOLE_TEXTS, *_PARTS), refuse):
            name = row.cells.get("reviewer") or str(len(reviews) + 1)
            if re.match(r"(?:average|avg|mean|total)\b", name, re.I):
                continue
            if not row.cells.keys() & _RATINGS:
                raise UnreadableError(_why_no_rating(row))
            cell = next(filter(None, map(row.cells.get, _RATINGS)), "")
            if not (found := re.match(NUMBER, cell)):
                refuse(row.place, f"each review needs a number under `rating`, not '{cell[:40]}'")
            rating, out_of = rating_of(found)
            page = "\n".join(f"{column}: {value[:20]}" for column, value in row.cells.items())
            reviews.append(Review(name, rating, _text(row), out_of, label_of(found), page))
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
    if not reviews:
        raise InputError(f"{path} has no review.")
    return reviews


def _why_no_rating(row: Row) -> str:
    if row.cells.keys() & {"content", "notes"} and row.cells.keys() & {"id", "forum", "count"}:
        return "it holds OpenReview's notes; import it, and name the forum"
    found = ", ".join(list(row.cells)[:8])
    return f"each row, or item of a JSON list, must be a review with a `rating`; found {found}"


def _text(row: Row) -> str:
    """Every column of prose. Those that are a part of the review stand under their name."""
    parts = []
    for name, cell in row.cells.items():
        is_prose = len(cell.split()) >= _WORDS_OF_A_TEXT and not re.match(r"\d+ ?[: ]", cell)
        if cell and name in _WHOLE_TEXTS:
            parts.append(f"Review:\n{cell}")
        elif cell and (name in _PARTS or (is_prose and not _NO_TEXT.search(name))):
            usual = [part for part, text in review_parts({name: cell}, Form()).items() if text]
            heading = usual[0] if len(usual) == 1 else f"Review:\n{name}"
            parts.append(f"{heading.replace('_', ' ')}:\n{cell}")
    return "\n\n".join(parts)
