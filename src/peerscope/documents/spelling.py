"""Join lines into text, repairing hyphens and links at line ends, ligatures and odd glyphs."""

import re
import string
import unicodedata
from collections.abc import Iterable

_BREAK = "\ufffe"
_BROKEN = re.compile("\ufffe ?([\\w-]*)")
_TO_SPACE = bytes.maketrans(
    string.punctuation.replace("-", "").encode(), b" " * (len(string.punctuation) - 1)
)
_ODD_GLYPH = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b-\u200f\ud800-\uf8ff\ufb00-\ufb06\ufffd\uffff"
    "\U000e0000-\U000e007f]"
)
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_PRINTED_BREAK = re.compile(r"-\n(?<=\w-\n)(?=\w)(?!(?:and|or|to) )")
_WRAPPED_LINK = re.compile(
    "(?:https?:|www\\.)(?:\\S*(?:[:_=?#\ufffe-]\n|//\n|[./]\n(?=\\S*[./_\\d]\\S|[a-z]+\\.?$))|\n)*\\S*"
)
# After these prefixes, a word keeps its hyphen unless the paper spells it otherwise.
_PREFIXES = frozenset(["self", "well", "cross", "fine", "high", "low", "multi", "non", "few"])


def needs_repair(text: str) -> bool:
    return "-\n" in text or (not text.isascii() and bool(_LIGATURE.search(text)))


class LineJoiner:
    """A `LineJoiner` uses a paper's words to tell "pre-trained" from "repre-sentation"."""

    def __init__(self, lines: Iterable[str]) -> None:
        text = " ".join(lines).replace(_BREAK + " ", "0")  # Keep word halves out of the vocabulary.
        self._words = set(text.encode("ascii", "replace").lower().translate(_TO_SPACE).split())

    def join(self, lines: Iterable[str]) -> str:
        """Join lines into one, removing the hyphens that only break a word."""
        text = "\n".join(lines)
        if "http" in text or "www." in text:
            text = _WRAPPED_LINK.sub(lambda m: m[0].replace(_BREAK, "-").replace("\n", ""), text)
        if "-\n" in text:
            text = _PRINTED_BREAK.sub(_BREAK, text)
        text = text.replace("\n", " ")
        if text.isascii() and text.isprintable():
            return text
        if _ODD_GLYPH.search(text):
            text = " ".join(_ODD_GLYPH.sub(_normalise_glyph, text).split())
        return _BROKEN.sub(self._rejoin, text) if _BREAK in text else text

    def repair(self, text: str) -> str:
        """Repair broken words and ligatures, but keep line breaks: they may separate entries."""
        text = _LIGATURE.sub(_normalise_glyph, _PRINTED_BREAK.sub(_BREAK, text))
        return _BROKEN.sub(self._rejoin, text)

    def _rejoin(self, match: re.Match[str]) -> str:
        before = match.string[max(match.start() - 30, 0) : match.start()].rpartition(" ")[2]
        head, tail = before.lstrip("([\u201c"), match[1]
        return "-" + tail if self._keeps_hyphen(head, tail) else tail

    def _keeps_hyphen(self, head: str, tail: str) -> bool:
        start, end = (part.lower().encode("ascii", "replace") for part in (head, tail))
        if start + end in self._words or start + end + b"s" in self._words:
            return False
        if not tail or start + b"-" + end in self._words or "-" in head + tail:
            return True
        if (
            not (tail[0].islower() or (head + tail).isupper())
            or not (head[-1:] + tail[0]).isalpha()
        ):
            return True
        if head.isupper() and len(head) > 1 and tail.islower():
            return True
        both_are_words = min(len(head), len(tail)) > 3 and {start, end} <= self._words
        return both_are_words or (head.lower() in _PREFIXES and end in self._words)


def _normalise_glyph(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0]) if "\ufb00" <= match[0] <= "\ufb06" else ""
