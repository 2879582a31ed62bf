"""Which lines of a PDF are headings, judged by their wording and their numbers."""

import re

from peerscope.corpus.documents.structure import APPENDIX, REFERENCES, is_statement

_NUMBERED = re.compile(r"(\d{1,2}|[A-Z])((?:\.\d{1,2})*)\.? +(\S.*)")
_STANDARD = re.compile(
    r"abstract|introduction|related works?|background|experiments|discussion|conclusions?"
    r"|limitations",
    re.I,
)
_NOT_A_TITLE = re.compile(r"[=<>|{}]|\d\.\d|\d \d|[,;]$|\. [A-Z]|\. \.| \d+$")


class HeadingFinder:
    """Follows a paper's numbering: after 3.1 come 3.1.1, 3.2 or 4, and a table's "7" doesn't."""

    def __init__(self, lines: list[str]) -> None:
        self.in_references = False
        self._after_references = False
        self._number: tuple[int, ...] = (0,)
        self._lettered = False
        numbered = [m for line in lines if (m := _NUMBERED.fullmatch(line)) and m[1].isdigit()]
        self._has_numbers = any(_STANDARD.fullmatch(m[3]) for m in numbered)
        # ICLR's template sets headings in small capitals, which read as capitals.
        self._capitals = "ABSTRACT" in lines[:60]

    def is_heading(self, line: str) -> bool:
        """Ask about each line in turn."""
        if len(line) > 100 or not (self._is_standard(line) or self._is_next_numbered(line)):
            return False
        self.in_references = bool(REFERENCES.match(line))
        self._after_references |= self.in_references
        return True

    def _is_standard(self, line: str) -> bool:
        if not line[0].isupper() and not REFERENCES.match(line):
            return False
        if REFERENCES.match(line):
            plural = line.lower().rstrip(":") != "reference"
            return not self._after_references and plural and not line.endswith(".")
        if len(line.split()) > 4 or line.endswith((".", ",", ")")) or _NUMBERED.fullmatch(line):
            return False
        if _STANDARD.fullmatch(line):
            return self._number == (0,) if line.lower() == "abstract" else not self._has_numbers
        late = is_statement(line) or (APPENDIX.match(line) and self._after_references)
        return bool(late) and (line.isupper() or not self._capitals or self.in_references)

    def _is_next_numbered(self, line: str) -> bool:
        match = _NUMBERED.fullmatch(line)
        if not match or not self._reads_as_title(match[3]):
            return False
        lettered = match[1].isalpha()
        first = ord(match[1]) - ord("A") + 1 if lettered else int(match[1])
        number = (first, *map(int, match[2].split(".")[1:]))
        if lettered and not self._after_references:
            return False
        last = self._number if lettered == self._lettered else (0,)
        if (self._lettered and not lettered) or not _follows(number, last):
            return False
        self._number, self._lettered = number, lettered
        return True

    def _reads_as_title(self, words: str) -> bool:
        letters = re.sub(r"[^A-Za-z]", "", words)
        if len(letters) < 3 or _NOT_A_TITLE.search(words):
            return False
        if self._capitals:
            return sum(map(str.isupper, letters)) > 0.7 * len(letters)
        return words[0].isupper() and not words.endswith(".") and len(words.split()) <= 12


def _follows(number: tuple[int, ...], last: tuple[int, ...]) -> bool:
    """One heading may have been missed in between."""
    before = last + (0,) * len(number)
    for at, value in enumerate(number):
        if value != before[at]:
            return 0 < value - before[at] <= 2 and all(n <= 1 for n in number[at + 1 :])
    return False
