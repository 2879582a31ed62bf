"""The fixed words by which the parts of a paper are known."""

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
    """Acknowledgements and the like, which are no part of the paper's argument."""
    return bool(_STATEMENT.match(heading))


def numbers_in_roman(headings: Iterable[str]) -> bool:
    """In such a paper "I" and "V" are numerals, and the other letters mark subsections."""
    return any(heading.startswith(("II.", "III.", "IV.")) for heading in headings)


def roman_value(numeral: str) -> int:
    values = [{"I": 1, "V": 5, "X": 10}[letter] for letter in numeral]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))
