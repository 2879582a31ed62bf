"""Reviews with their ratings, from text that was pasted into a file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.core.text import NotTextError, decode
from peerscope.readers import streams
from peerscope.readers.streams import UnreadableError
from peerscope.tools.advise.form_fields import written_part
from peerscope.tools.advise.known_forms import Forms

MOST_CHARACTERS = 1_000_000
NUMBER = r"(\d+(?:[.,]\d)?)(?!\d)(?:[ \t]*(?:/|out of)[ \t]*(\d+))?"
_MARKUP = r"[ \t#*_>=-]*"
_ITS_END = (
    r"[ \t*_=-]*(?::[ \t*_]*)?(?:$|(?=[(,|\u2013\u2014]?[ \t]*(?:rating|score)\b)"
    r"|\([^()\n]{1,60}\)[ \t*_:]*$)"
)
_OPENINGS = [
    re.compile(rf"^{_MARKUP}(?:{form})", re.I | re.M)
    for form in (
        r"official (?:blind )?review(?: #(\d+)|.*?by (?:anon)?(?:reviewer[ _]?)?(\w{1,4}))?.*"
        r"|ICLR \d{4} Conference Paper\d+ AnonReviewer(\d+).*",
        rf"(?:review by )?(?:anon)?reviewer[ _]?#?(\d{{1,2}}[a-z]?|\b[a-z]|\b\w{{4}}|(?<=_)\w{{4}})"
        rf"(?:{_ITS_END}| [\u2013\u2014-] .{{1,60}}$)",
        rf"(?:review[ _]?#?(\d{{1,2}}[a-z]?)|review ([a-z]|(?=\w*\d)\w{{4}})){_ITS_END}",
        rf"r(\d{{1,2}}){_ITS_END}",
    )
]
"""The surest first. A review's own text may have lines like the later ones."""
_OTHER_NOTE = re.compile(
    r"^(?!.*\brating\b).+\n(?:official comment|public comment|rebuttal)by "  # With its title.
    rf"|^{_MARKUP}(?:(?:official|public) comment|meta[- ]?review|paper decision"
    r"|(?:author )?rebuttal)(?: ?by | of submission|[ \t*_:]*$)"
    r"|^ICLR \d{4} Conference (?:Paper\d+ Authors|Program Chairs)",
    re.I | re.M,
)
_RATING = re.compile(
    r"^[ \t#*_>(,|\u2022\u2013\u2014-]*(?:(?:overall|final) )?"
    r"(?:rating|score|recommendation|(?<=overall )assessment)(?: \([^()\n]{1,20}\))?[ \t*_]*"
    r"(?:[:=][ \t*_]*(?:\n[\s*_]*(?!\d+[.)] ))?|\s*(?=\d+[ \t]*(?:[:/)]|$)))"
    rf"{NUMBER}.*",
    re.I | re.M,
)
_WORDS_OF_A_PREAMBLE = 25
_REMEDY = "Open each review with a line like 'Reviewer 1'."


@dataclass(frozen=True)
class Review:
    reviewer: str
    rating: float
    text: str
    out_of: float | None = None
    label: str = ""
    """The words that follow the rating."""
    page: str = field(default="", repr=False)
    """All that was pasted with it, where bylines and the form's fields may show the venue."""


def read_text(path: Path) -> str:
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
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{path} has over {MOST_CHARACTERS:,} characters; give one paper's alone.")
    text = re.sub("\r\n?|[\u2028\u2029\x85]", "\n", text).replace("\uff1a", ":")
    text = re.sub("[\ufeff\u200b\x00\x1a]", "", re.sub("[\xa0\u202f]", " ", text))
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" (?: |\t)*\n|[ \t]{4,}\n?", _tidied, text))


def pasted_reviews(path: Path, notes: list[str], forms: Forms) -> list[Review]:
    """A review opens with its reviewer's name. Without any, each rating opens or closes one."""
    text, reviews, named = read_text(path), list[Review](), ""
    parts = _by_names(path, text) or _by_ratings(path, text, notes)
    for at, (name, whole) in enumerate(parts):
        (part, *rest), named = _OTHER_NOTE.split(whole), name or named
        found = _ratings(part)
        is_repeated = at + 1 < len(parts) and parts[at + 1][0] in ("", named)
        if not found and is_repeated and len(part.split()) < _WORDS_OF_A_PREAMBLE:
            continue  # OpenReview gives a review a title and a byline.
        reviewer, named = named or str(len(reviews) + 1), ""
        if not found:
            raise InputError(f"{path}: the review by {reviewer} has no line like 'Rating: 6'.")
        lines = sum(own.start() > 0 for own in found) + sum(map(_count_ratings, rest))
        if lines > 1 or len({rating_of(own)[0] for own in found}) > 1:
            raise InputError(f"{path}: the review by {reviewer} has several ratings. {_REMEDY}")
        body = part
        for own in reversed(found):
            body = body[: own.start()] + body[own.end() :]
        rating, out_of = max(map(rating_of, found), key=lambda given: given[1] or 0)
        label = label_of(found[-1])
        reviews.append(Review(reviewer, rating, written_part(body, forms), out_of, label, text))
    if any(_OTHER_NOTE.search(whole) for _, whole in parts):
        notes.append("Comments below the reviews are left out, with any new concern or rating.")
    return reviews


def rating_of(found: re.Match[str]) -> tuple[float, float | None]:
    """With what it is out of."""
    return float(found[1].replace(",", ".")), float(found[2]) if found[2] else None


def label_of(found: re.Match[str]) -> str:
    """Return the words that follow a rating on its line, such as `Weak acceptance`."""
    return found.string[found.end(found.lastindex or 0) :].partition("\n")[0]


def _tidied(space: re.Match[str]) -> str:
    return "\n" if space[0].endswith("\n") else " "


def _ratings(text: str) -> list[re.Match[str]]:
    """Beside a line that says `Rating`, one that says `Score` is about something else."""
    found = list(_RATING.finditer(text))
    return [own for own in found if "rating" in own[0][:24].lower()] or found


def _count_ratings(text: str) -> int:
    return sum("rating" in own[0][:24].lower() for own in _RATING.finditer(text))


def _by_names(path: Path, text: str) -> list[tuple[str, str]]:
    openings = next(filter(None, (list(form.finditer(text)) for form in _OPENINGS)), [])
    if openings and _ratings(text[: openings[0].start()]):
        raise InputError(f"{path}: a rating comes before any reviewer's name. {_REMEDY}")
    ends = [*(found.start() for found in openings[1:]), len(text)]
    return [
        (next(filter(None, opening.groups()), ""), text[opening.end() : end])
        for opening, end in zip(openings, ends, strict=False)
    ]


def _by_ratings(path: Path, text: str, notes: list[str]) -> list[tuple[str, str]]:
    if not (ratings := _ratings(text)):
        raise InputError(
            f"{path} has no rating. Give each review a line like 'Reviewer 1' and one like "
            "'Rating: 6'."
        )
    if len(ratings) == 1:
        return [("", text)]
    before, after = (
        len(own.split()) for own in (text[: ratings[0].start()], text[ratings[-1].end() :])
    )
    if min(before, after) > _WORDS_OF_A_PREAMBLE * 4:
        raise InputError(f"{path}: it is not clear where one review ends. {_REMEDY}")
    opens = before <= after
    notes.append(f"No reviewer is named, so each rating {'opens' if opens else 'ends'} a review.")
    cuts = [found.start() for found in ratings[1:]] if opens else [f.end() for f in ratings[:-1]]
    return [("", text[a:b]) for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
