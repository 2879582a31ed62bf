"""Read one paper's reviews from a file: pasted text, or a table with a row for each review."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from peerscope.core.errors import InputError
from peerscope.core.settings import Settings
from peerscope.core.text import NotTextError, decode
from peerscope.core.venue_facts import Form
from peerscope.corpus.review_fields import REVIEW_PARTS, review_parts
from peerscope.readers import streams
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import Row, read_table
from peerscope.tools.advise.forms import LINE_START, Forms, known_forms, strip_form_fields

MAX_REVIEWS = 30
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl"}
_RATING_COLUMNS = (
    "rating",
    "score",
    "recommendation",
    "overall_score",
    "overall_rating",
    "overall_recommendation",
    "overall_assessment",
)
_TEXT_COLUMNS = ("text", "review", "review_text", "main_review", "comments", "content", "notes")
_NOT_PROSE = re.compile(r"rating|score|reviewer|confidence|title|paper$|abstract|rebuttal|response")
_MIN_PROSE_WORDS = 5
MAX_CHARACTERS = 1_000_000
_NUMBER = r"(\d+(?:[.,]\d)?)(?!\d)(?:[ \t]*(?:/|out of)[ \t]*(\d+))?"
_OPENING_END = (
    r"[ \t*_=-]*(?::[ \t*_]*)?(?:$|(?=[(,|\u2013\u2014]?[ \t]*(?:rating|score)\b)"
    r"|\([^()\n]{1,60}\)[ \t*_:]*$)"
)
_OPENINGS = [
    re.compile(rf"{LINE_START}(?:{form})", re.I | re.M)
    for form in (
        r"official (?:blind )?review(?: #(\d+)|.*?by (?:anon)?(?:reviewer[ _]?)?(\w{1,4}))?.*"
        r"|ICLR \d{4} Conference Paper\d+ AnonReviewer(\d+).*",
        rf"(?:review by )?(?:anon)?reviewer[ _]?#?(\d{{1,2}}[a-z]?|\b[a-z]|\b\w{{4}}|(?<=_)\w{{4}})"
        rf"(?:{_OPENING_END}| [\u2013\u2014-] .{{1,60}}$)",
        rf"(?:review[ _]?#?(\d{{1,2}}[a-z]?)|review ([a-z]|(?=\w*\d)\w{{4}})){_OPENING_END}",
        rf"r(\d{{1,2}}){_OPENING_END}",
    )
]
"""Patterns for a review's first line, the most reliable first. Later ones may match its prose."""
_OTHER_NOTE = re.compile(
    r"^(?!.*\brating\b).+\n(?:official comment|public comment|rebuttal)by "  # With its title.
    rf"|{LINE_START}(?:(?:official|public) comment|meta[- ]?review|paper decision"
    r"|(?:author )?rebuttal)(?: ?by | of submission|[ \t*_:]*$)"
    r"|^ICLR \d{4} Conference (?:Paper\d+ Authors|Program Chairs)",
    re.I | re.M,
)
_RATING_LINE = re.compile(
    r"^[ \t#*_>(,|\u2022\u2013\u2014-]*(?:(?:overall|final) )?"
    r"(?:rating|score|recommendation|(?<=overall )assessment)(?: \([^()\n]{1,20}\))?[ \t*_]*"
    r"(?:[:=][ \t*_]*(?:\n[\s*_]*(?!\d+[.)] ))?|\s*(?=\d+[ \t]*(?:[:/)]|$)))"
    rf"{_NUMBER}.*",
    re.I | re.M,
)
_MAX_PREAMBLE_WORDS = 25
_REMEDY = "Open each review with a line like 'Reviewer 1'."


@dataclass(frozen=True)
class Review:
    reviewer: str
    rating: float
    text: str
    out_of: float | None = None
    label: str = ""
    """The words that follow the rating, such as `Weak acceptance`."""
    page: str = field(default="", repr=False)
    """The whole pasted text, whose bylines and review form fields may identify the venue."""


def read_reviews(
    path: Path, notes: list[str] | None = None, forms: Forms | None = None
) -> list[Review]:
    """Read the reviews, and add to `notes` what had to be guessed.

    `forms` are the venues' review forms to recognise, by default those that ship with peerscope.
    """
    notes, forms = [] if notes is None else notes, forms or known_forms(Settings())
    is_table = _TABLE_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:])
    reviews = _read_table_reviews(path) if is_table else _read_pasted_reviews(path, notes, forms)
    if len(reviews) > MAX_REVIEWS:
        raise InputError(f"{path} has {len(reviews):,} reviews; give one paper's alone.")
    [((reviewer, _), times)] = Counter((r.reviewer, r.text) for r in reviews).most_common(1)
    if times > 1:
        raise InputError(f"{path} has the review by {reviewer} {times} times; keep one.")
    if len(tops := {review.out_of for review in reviews if review.out_of}) > 1:
        raise InputError(f"Ratings are out of {min(tops):g} and of {max(tops):g}: use one scale.")
    return reviews


def read_text(path: Path) -> str:
    """Return a plain text file's content with its whitespace normalised. Refuse other files."""
    try:
        data = streams.read_whole(path)
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
    try:
        text = decode(data)
    except NotTextError:
        text = None
    is_document = data.startswith((b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"))
    if is_document or text is None or text[:2000].count("\0") > 20:
        raise InputError(f"{path} is not plain text. Paste its text into a .txt or .md file.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} has over {MAX_CHARACTERS:,} characters; give one paper's alone.")
    text = re.sub("\r\n?|[\u2028\u2029\x85]", "\n", text).replace("\uff1a", ":")
    text = re.sub("[\ufeff\u200b\x00\x1a]", "", re.sub("[\xa0\u202f]", " ", text))
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" (?: |\t)*\n|[ \t]{4,}\n?", _collapse_space, text))


def _collapse_space(space: re.Match[str]) -> str:
    return "\n" if space[0].endswith("\n") else " "


def _read_pasted_reviews(path: Path, notes: list[str], forms: Forms) -> list[Review]:
    """Split pasted text into reviews at the reviewers' names, or else at the ratings."""
    text, reviews, pending_name = read_text(path), list[Review](), ""
    parts = _split_at_names(path, text) or _split_at_ratings(path, text, notes)
    for index, (name, part) in enumerate(parts):
        body, *comments = _OTHER_NOTE.split(part)
        pending_name, lines = name or pending_name, _find_rating_lines(body)
        is_repeated = index + 1 < len(parts) and parts[index + 1][0] in ("", pending_name)
        if not lines and is_repeated and len(body.split()) < _MAX_PREAMBLE_WORDS:
            continue  # OpenReview gives a review a title and a byline.
        reviewer, pending_name = pending_name or str(len(reviews) + 1), ""
        if not lines:
            raise InputError(f"{path}: the review by {reviewer} has no line like 'Rating: 6'.")
        n_lines = sum(line.start() > 0 for line in lines)  # The opening line may repeat the rating.
        n_lines += sum(_says_rating(line) for c in comments for line in _RATING_LINE.finditer(c))
        if n_lines > 1 or len({_parse_rating(line)[0] for line in lines}) > 1:
            raise InputError(f"{path}: the review by {reviewer} has several ratings. {_REMEDY}")
        for line in reversed(lines):
            body = body[: line.start()] + body[line.end() :]
        rating, out_of = max(map(_parse_rating, lines), key=lambda parsed: parsed[1] or 0)
        body = strip_form_fields(body, forms)
        reviews.append(Review(reviewer, rating, body, out_of, _parse_label(lines[-1]), text))
    if any(_OTHER_NOTE.search(part) for _, part in parts):
        notes.append("Comments below the reviews are left out, with any new concern or rating.")
    return reviews


def _parse_rating(match: re.Match[str]) -> tuple[float, float | None]:
    """Return the rating, and the maximum that it is out of if one is given."""
    return float(match[1].replace(",", ".")), float(match[2]) if match[2] else None


def _parse_label(match: re.Match[str]) -> str:
    return match.string[match.end(match.lastindex or 0) :].partition("\n")[0]


def _find_rating_lines(text: str) -> list[re.Match[str]]:
    """Return the lines with a rating. If any says `Rating`, those that say `Score` are ignored."""
    lines = list(_RATING_LINE.finditer(text))
    return list(filter(_says_rating, lines)) or lines


def _says_rating(line: re.Match[str]) -> bool:
    return "rating" in line[0][:24].lower()


def _split_at_names(path: Path, text: str) -> list[tuple[str, str]]:
    """Return each reviewer's name with the text under it."""
    openings = next(filter(None, (list(pattern.finditer(text)) for pattern in _OPENINGS)), [])
    if openings and _find_rating_lines(text[: openings[0].start()]):
        raise InputError(f"{path}: a rating comes before any reviewer's name. {_REMEDY}")
    ends = [*(opening.start() for opening in openings[1:]), len(text)]
    return [
        (next(filter(None, opening.groups()), ""), text[opening.end() : end])
        for opening, end in zip(openings, ends, strict=False)
    ]


def _split_at_ratings(path: Path, text: str, notes: list[str]) -> list[tuple[str, str]]:
    """Return each review's text under an empty name. A rating either opens or ends a review."""
    if not (lines := _find_rating_lines(text)):
        raise InputError(
            f"{path} has no rating. Give each review a line like 'Reviewer 1' and one like "
            "'Rating: 6'."
        )
    if len(lines) == 1:
        return [("", text)]
    before, after = len(text[: lines[0].start()].split()), len(text[lines[-1].end() :].split())
    if min(before, after) > _MAX_PREAMBLE_WORDS * 4:
        raise InputError(f"{path}: it is not clear where one review ends. {_REMEDY}")
    opens = before <= after
    notes.append(f"No reviewer is named, so each rating {'opens' if opens else 'ends'} a review.")
    cuts = [line.start() for line in lines[1:]] if opens else [line.end() for line in lines[:-1]]
    return [("", text[start:end]) for start, end in pairwise([0, *cuts, len(text)])]


def _read_table_reviews(path: Path) -> list[Review]:
    def refuse(place: str, message: str) -> NoReturn:
        raise InputError(f"{path}, {place}: {message}")

    reviews: list[Review] = []
    columns = (*_RATING_COLUMNS, "reviewer", *_TEXT_COLUMNS, *REVIEW_PARTS)
    try:
        for row in read_table(path, columns, refuse):
            name = row.cells.get("reviewer") or str(len(reviews) + 1)
            if re.match(r"(?:average|avg|mean|total)\b", name, re.I):
                continue
            if not row.cells.keys() & _RATING_COLUMNS:
                raise UnreadableError(_explain_missing_rating(row))
            cell = next(filter(None, map(row.cells.get, _RATING_COLUMNS)), "")
            if not (match := re.match(_NUMBER, cell)):
                refuse(row.place, f"each review needs a number under `rating`, not '{cell[:40]}'")
            (rating, out_of), label = _parse_rating(match), _parse_label(match)
            page = "\n".join(f"{column}: {value[:20]}" for column, value in row.cells.items())
            reviews.append(Review(name, rating, _join_prose(row), out_of, label, page))
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
    if not reviews:
        raise InputError(f"{path} has no review.")
    return reviews


def _explain_missing_rating(row: Row) -> str:
    if row.cells.keys() & {"content", "notes"} and row.cells.keys() & {"id", "forum", "count"}:
        return "it holds OpenReview's notes; import it, and name the forum"
    columns = ", ".join(list(row.cells)[:8])
    return f"each row, or item of a JSON list, must be a review with a `rating`; found {columns}"


def _join_prose(row: Row) -> str:
    """Join the row's columns of prose. Those that are a part of a review get its heading."""
    parts = []
    for name, cell in row.cells.items():
        is_prose = len(cell.split()) >= _MIN_PROSE_WORDS and not re.match(r"\d+ ?[: ]", cell)
        if cell and name in _TEXT_COLUMNS:
            parts.append(f"Review:\n{cell}")
        elif cell and (name in REVIEW_PARTS or (is_prose and not _NOT_PROSE.search(name))):
            usual = [part for part, text in review_parts({name: cell}, Form()).items() if text]
            heading = usual[0] if len(usual) == 1 else f"Review:\n{name}"
            parts.append(f"{heading.replace('_', ' ')}:\n{cell}")
    return "\n\n".join(parts)
