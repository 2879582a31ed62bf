"""The passages of a review that a word model reads apart from the whole."""

import re
from collections.abc import Callable

from peerscope.models.reviews.settings import ENDING

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n+")
_VERDICT = re.compile("overall|recommend|vote|accept|reject|summary|conclu|publi|incline|lean")
_OPINION = re.compile(r"\b(?:i|my|me|overall|paper|work)\b")
_FIRST_WORDS = 4
_AFTER_THE_SUMMARY = slice(400, 1200)


def _sentences_with(pattern: re.Pattern[str]) -> Callable[[str], str]:
    return lambda text: " ".join(filter(pattern.search, _SENTENCE_END.split(text.lower())))


def _sentence_openings(text: str) -> str:
    openings = (sentence.split()[:_FIRST_WORDS] for sentence in _SENTENCE_END.split(text))
    return " ! ".join(map(" ".join, openings))


EXCERPTS: dict[str, Callable[[str], str]] = {
    "ending": lambda text: text[-ENDING:],
    "verdict": _sentences_with(_VERDICT),
    "opinion": _sentences_with(_OPINION),
    "openings": _sentence_openings,
    "middle": lambda text: text[_AFTER_THE_SUMMARY],
}
