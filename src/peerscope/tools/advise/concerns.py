"""A review's concerns: its faults, requests and questions, one for each point that it makes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from peerscope.features.phrases import Phrases
from peerscope.features.review_mask import sentences

_MARK = re.compile(r"\s*(?:[-+*\u2022]\s|[*_]*[(\[]?([A-Z]?\d{1,2})(?:[):\]]|\.(?!\d)))", re.I)
_HEADING = re.compile(
    r"[\W\d_]*"
    r"(?:(?:main|major|minor|other|some|additional|detailed|specific|paper|critical|key) ){0,2}"
    r"(?:(?P<against>weak\w*|cons|concerns?|questions?|issues?|limitations?|negatives?|typos?"
    r"|suggestions?)|(?P<for>strengths?|strong points?|pros|positives?|references?)"
    r"|(?P<summary>summary)|comments?|conclusions?|overall|review|recommendation)\b"
    r"(?P<more>[^:.?\n]{0,30})(?::[*_]*|$)",
    re.I,
)
_CUES = Phrases(
    fault="not clear, unclear, lack*, missing, is limited, are limited, limited novelty, weak*, "
    "incremental, insufficient*, not convinc*, unconvincing, confus*, concern*, hard to, "
    "difficult to follow, difficult to understand, difficult to read, not enough, no comparison, "
    "not novel, marginal*, poor*, questionable, flaw*, wrong, incorrect, misleading, typo*, "
    "not sure, i don t, i do not, i did not, i didn t, i cannot, i can t, i could not, i wonder, "
    "wondering, curious, unfortunately, not well, not very, not compar*, not discuss*, "
    "not explain*, not defined, not provide*, not support*, not justif*, not surprising, "
    "authors do not, paper does not, needed, not fair, unfair, vague*, doubt*, worr*, too",
    request="should, please, suggest, would be, it would, would have, could you, authors could, "
    "could be, can you, recommend, would like, d like, would help, encourage*, needs to, "
    "authors need, would benefit, expect*, better to, must be",
    doubt="however, but, not, no, only, seem*, although, rather",
    mine="i, my, me, authors, paper, experiment*, result*",
)
_NEXT_POINT = re.compile(
    r"(?:also|moreover|second\w*|third\w*|finally|lastly|in addition|further\w*|another|besides"
    r"|additionally)\b",
    re.I,
)
_NO_POINT = re.compile(
    r"\W*(?:please )?(?:see|refer to|check|as|n/?a|none)\b.{0,50}(?:weak|above|below|question).*"
    r"|\s*\[\w+\] .*\b(?:19|20)\d\d\b.*|.*:\W*",
    re.I | re.S,
)
_LEAST_WORDS = 3


@dataclass(frozen=True)
class Concern:
    text: str
    start: int
    end: int
    """With `start`, its place in the review."""
    number: str | None
    """As the reviewer numbered it."""


def concerns_in(review: str) -> list[Concern]:
    """Under a heading such as Weaknesses each point is one. Elsewhere the wording must show it."""
    found, section = [], None
    for start, end in paragraphs(review):
        heading = _HEADING.match(review[start:end])
        if heading and _heads(heading, section):
            kinds = [kind for kind in ("against", "for", "summary") if heading[kind]]
            section = kinds[0] if kinds and "weak" not in heading["more"].lower() else None
            start += heading.end()
        if len(review[start:end].split()) < _LEAST_WORDS:
            continue
        mark = _MARK.match(review, start, end)
        for low, high in _points(review, mark.end() if mark else start, end, section):
            text = " ".join(review[low:high].split()).lstrip("*_ ")
            if len(text.split()) >= _LEAST_WORDS and not _NO_POINT.fullmatch(text):
                found.append(Concern(text, low, high, mark and mark[1]))
        section = None if section == "summary" else section
    return found


def paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. A line that was only wrapped stays with the one before."""
    for found in re.finditer(
        r"[^\n]+(?:(?<![.?!:])\n(?=(?:> ?)?[a-z]{2})[^\n]+)*", _unwrapped(text)
    ):
        yield found.span()


def _unwrapped(text: str) -> str:
    """In a text set to a fixed width, a break before a word that wouldn't have fitted is none."""
    lines = text.split("\n")
    width = max(map(len, lines))
    if not 60 <= width <= 120 or sum(len(line) > width - 12 for line in lines) < 4:
        return text
    ends = [
        " " if len(f"{line} {below.partition(' ')[0]}") > width and _goes_on(below) else "\n"
        for line, below in pairwise(lines)
    ]
    return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))


def _goes_on(line: str) -> bool:
    return bool(line.strip()) and not (
        line[0] in "#>|" or _MARK.match(line) or _HEADING.match(line)
    )


def _heads(heading: re.Match[str], section: str | None) -> bool:
    """In a list of faults, "2. References are missing" is a fault."""
    words, line = heading["more"].split(), heading.string
    is_alone = not words and (heading.end() == len(line) or not heading[0].lower().count("refer"))
    if section == "against" and _MARK.match(line) and not (heading["against"] or is_alone):
        return False
    return heading[0].rstrip("*_").endswith(":") or len(words) < 3


def _points(review: str, start: int, end: int, section: str | None) -> Iterator[tuple[int, int]]:
    """A point runs from its first critical sentence, or from the paragraph's start in a list."""
    opened: int | None = start if section == "against" else None
    for sentence in sentences(review[start:end]):
        if opened is not None and opened < start and _NEXT_POINT.match(sentence):
            yield opened, start
            opened = start if section == "against" else None
        if opened is None and _is_critical(sentence, section):
            opened = start
        start += len(sentence)
    if opened is not None:
        yield opened, end


def _is_critical(sentence: str, section: str | None) -> bool:
    cues = _CUES.counts(sentence)
    if section:
        return bool(cues["fault"] and cues["doubt"] and cues["mine"])
    return bool("?" in sentence or cues["fault"] or cues["request"] or cues["doubt"] * cues["mine"])
