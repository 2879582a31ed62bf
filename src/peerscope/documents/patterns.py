"""Patterns that match captions, page headers, section numbers and standard headings."""

import re
from collections.abc import Iterable

CAPTION = re.compile(
    r"[*_]*(fig(?:ure|\.)|table) ?([A-Z]?[.-]?\d+(?:\.\d+)?|(?-i:[IVX]+))[*_ ]*"
    r"(?:[:.|](?!\d)|[\u2013\u2014-] (?-i:(?=[A-Z])))",
    re.I,
)
RUNNING_HEAD = re.compile(
    r"(under review|published|accepted) (as|at) an? .{0,40}paper (at|in) .{0,40}$", re.I
)
ABSTRACT = re.compile("[*_]*abstract[*_]*(?:$|\\s*[:.\u2013\u2014-][*_]*\\s*)", re.I)
REFERENCES = re.compile(r"[\d. ]*(references?|bibliography|literature cited)[:.]?$", re.I)
APPENDIX = re.compile(r"([A-Z\d][. ]*)?(technical )?(appendi(x|ces)|supplementa(ry|l))\b", re.I)
SECTION_NUMBER = re.compile(
    r"(\d{1,2}|[IVX]{2,5}(?=\.)|[A-Z](?=\.\d|\.? +[A-Z]))((?:\.\d{1,2})*)(?!\d)"
    r"\.?(?: +|$|(?=[A-Z]{3}))"
)
_STATEMENT = re.compile(
    r"[\d. ]*(acknowledg|ethic|reproducib|author contrib|(broader )?impacts? statement)", re.I
)


def is_statement(heading: str) -> bool:
    """Return whether a heading opens acknowledgements, an ethics statement or the like."""
    return bool(_STATEMENT.match(heading))


def uses_roman_numerals(headings: Iterable[str]) -> bool:
    """Return whether sections have Roman numerals, so that "I" and "V" are not letters."""
    return any(heading.startswith(("II.", "III.", "IV.")) for heading in headings)


def roman_value(numeral: str) -> int:
    values = [{"I": 1, "V": 5, "X": 10}[letter] for letter in numeral]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))
