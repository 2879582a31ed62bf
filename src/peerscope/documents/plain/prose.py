"""Heuristics that tell prose from a converter's leftovers of formulas, tables and figures."""

import re
import statistics
from collections.abc import Iterable

_WORD = re.compile(r"(?<!\S)[(\"\u201c]?[A-Za-z][a-z][a-z'\u2019-]*[.,:;)\"\u201d?]{0,3}(?!\S)")
_LOWERCASE_WORD = re.compile(r" [a-z]{3}")
_CAPITALS = re.compile(r"[A-Z]{4}")
_COMMONEST = (
    "the of and to in is are we that for with as by this on be an it where which from our can let "
    "then if et"
)
_FUNCTION_WORDS = frozenset(_COMMONEST.split())
_SENTENCE_END = re.compile(r"[.?!:](?<!\bal\.)(?<!e\.g\.)(?<!i\.e\.)[)\"\u201d]?\d{0,2}$")
_MAX_WRAPPED_CHARS = 250


def is_prose(text: str) -> bool:
    """Return whether a line is mostly words and, unless long, has a function word like "the"."""
    if len(text) < 12 or text.count(" ") < 2:
        return False
    opening = text[:400]
    tokens = opening.lower().split()
    function_words = sum(token in _FUNCTION_WORDS for token in tokens)
    if function_words >= 8:
        return True
    words = len(_WORD.findall(opening))
    if function_words >= 3:
        return words >= 0.25 * len(tokens)
    if function_words and (words >= 5 or text[-1] in ".:,"):
        return words >= max(3, 0.4 * len(tokens))
    is_sentence = text[-1] == "." and text[0].isupper()
    min_words = 3 if is_sentence else 7
    return len(_LOWERCASE_WORD.findall(opening)) >= min_words and words >= 0.7 * len(tokens)


def is_in_capitals(text: str) -> bool:
    """Return whether a line is in capitals, allowing for a name or a symbol in lower case."""
    if text.isupper():
        return True
    if len(text) > 150 or not _CAPITALS.search(text):
        return False
    return sum(map(str.isupper, text)) >= 4 * sum(map(str.islower, text))


def has_word(text: str) -> bool:
    return bool(_WORD.search(text))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-12:]))


def wrapping_width(texts: Iterable[str]) -> int | None:
    """Return the length of a full line, or None where the converter joined a paragraph's lines."""
    lengths = [len(text) for text in texts if len(text) > 30]
    if len(lengths) < 2 or sum(n > _MAX_WRAPPED_CHARS for n in lengths) > len(lengths) / 20:
        return None
    return round(statistics.quantiles(lengths, n=3)[1])
