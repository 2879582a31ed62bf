"""Mending small capitals, which Poppler parts from the large one before: "I NTRODUCTION"."""

import re
from collections import Counter

from peerscope.core.text import ascii_words
from peerscope.documents.plain.pages import Line
from peerscope.documents.plain.prose import is_in_capitals

_SPLIT_HEADING = re.compile(r"\b(?:A BSTRACT|I NTRODUCTION|R EFERENCES)\b")
_SPLIT_WORD = re.compile(r"\b[B-Z] [A-Z]+")
_SPACE_BY_MARK = re.compile(r" (?=[:,?!)\u2019-])|(?<=[(\u2019-]) ")
_PLURAL = re.compile(r"(?<=[A-Z]{2}) S\b")
_CAPITALS = re.compile(r"[A-Z]+")
_LAST_CAPITALS = re.compile(r"(?<![A-Z\u2019])[A-Z]+$")


def with_whole_words(lines: list[Line]) -> list[Line]:
    """The words of the paper's prose tell "A DEEP MODEL" from "A DDITIONAL RESULTS"."""
    if not any(line.text.isupper() and _SPLIT_HEADING.search(line.text) for line in lines):
        return lines
    prose = " ".join(line.text for line in lines if not is_in_capitals(line.text))
    uses = Counter(word.decode().upper() for word in ascii_words(_SPLIT_WORD.sub("", prose)))
    return [
        line._replace(text=_mended(line.text, uses)) if is_in_capitals(line.text) else line
        for line in lines
    ]


def _mended(text: str, uses: Counter[str]) -> str:
    """Works from the right, so that the "B" of "B E XPERIMENTS" stays a section's number."""
    words: list[str] = []
    has_initial = False
    for piece in reversed(_SPACE_BY_MARK.sub("", text).split()):
        start = _CAPITALS.match(words[-1]) if words else None
        end = _LAST_CAPITALS.search(piece)
        if start and end and not has_initial and _are_one_word(end[0], start[0], uses):
            words[-1] = piece + words[-1]
            has_initial = len(piece) == 1
        else:
            words.append(piece)
            has_initial = False
    return _PLURAL.sub("S", " ".join(reversed(words)))


def _are_one_word(head: str, tail: str, uses: Counter[str]) -> bool:
    whole = uses[head + tail]
    if len(head) > 1:
        return whole > min(uses[head], uses[tail])
    if len(tail) == 1:
        return whole > 0
    # "A" is also a word, and "S" may be the plural of the acronym before it.
    return whole >= uses[tail] or (whole > 0 and head not in "AS")
