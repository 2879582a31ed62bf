"""Split a text into lines, drop headers, page and line numbers, and repair small capitals."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from peerscope.core.text import ascii_words
from peerscope.documents.cleanup import has_line_numbers
from peerscope.documents.patterns import CAPTION, RUNNING_HEAD
from peerscope.documents.plain.prose import is_in_capitals

_MARGIN_NUMBER = re.compile(r"^ *\d{3,4}(?: *\n| {2,})", re.MULTILINE)
_PAGE_NUMBER = re.compile(r"(page )?-? ?\d{1,4}( ?-| of \d+)?", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_VENUE_NOTICE = re.compile(
    r"preprint|review|published|accepted|submitted|conference|journal|workshop|proceedings", re.I
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_SOFT_BREAK = re.compile("\xad(?<=[a-z]\xad)\n(?=[a-z])")
_SPLIT_HEADING = re.compile(r"\b(?:A BSTRACT|I NTRODUCTION|R EFERENCES)\b")
_SPLIT_WORD = re.compile(r"\b[B-Z] [A-Z]+")
_SPACE_BY_PUNCTUATION = re.compile(r" (?=[:,?!)\u2019-])|(?<=[(\u2019-]) ")
_PLURAL = re.compile(r"(?<=[A-Z]{2}) S\b")
_CAPITALS = re.compile(r"[A-Z]+")
_LAST_CAPITALS = re.compile(r"(?<![A-Z\u2019])[A-Z]+$")


class Line(NamedTuple):
    """A `Line` is a non-empty line. `after_gap` is set after a blank line or page break."""

    text: str
    page: int | None
    after_gap: bool


@dataclass(frozen=True)
class Pages:
    """`Pages` holds a text's lines, its page count (None without form feeds) and page headers."""

    lines: list[Line]
    count: int | None
    heads: list[str]


def read_pages(text: str) -> Pages:
    text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    # Writing Latin-1, pdftotext puts a soft hyphen for an en dash.
    text = _SOFT_BREAK.sub("-\n", text).replace("\xad", "\u2013")
    sheets = text.split("\f")
    has_pages = len(sheets) > 1
    if has_pages and not sheets[-1].strip():
        sheets.pop()
    if has_line_numbers(text):
        sheets = [_MARGIN_NUMBER.sub("", sheet) for sheet in sheets]
    pages = [
        _page_lines(sheet, page if has_pages else None) for page, sheet in enumerate(sheets, 1)
    ]
    repeated = _repeated_at_edges(pages)
    heads: list[str] = []
    lines = [line for page in pages for line in _strip_margins(page, repeated, heads)]
    return Pages(lines, len(pages) if has_pages else None, heads)


def _page_lines(sheet: str, page: int | None) -> list[Line]:
    lines, after_gap = [], True
    for row in sheet.split("\n"):
        if text := " ".join(row.split()):
            lines.append(Line(text, page, after_gap))
        after_gap = not text
    return lines


def _mask_digits(line: Line) -> str:
    return _DIGITS.sub("#", line.text)


def _repeated_at_edges(pages: list[list[Line]]) -> set[str]:
    """Find the lines that open or close many pages, whatever numbers are in them."""
    counts = Counter(
        text
        for page in pages
        for text in {_mask_digits(x) for x in page[:1] + page[-2:] if not CAPTION.match(x.text)}
    )
    threshold = max(3, 0.3 * len(pages))
    return {text for text, count in counts.items() if count >= threshold and len(text) > 7}


def _strip_margins(page: list[Line], repeated: set[str], heads: list[str]) -> list[Line]:
    """Return a page's lines without margins, and add its headers and footers to `heads`."""
    kept: list[Line] = []
    for i, line in enumerate(page):
        is_running = (i == 0 or i >= len(page) - 2) and _mask_digits(line) in repeated
        if is_running and i == 0 and line.page == 1:
            # The later pages may repeat the title.
            is_running = bool(_VENUE_NOTICE.search(line.text))
        if is_running or (line.after_gap and RUNNING_HEAD.match(line.text)):
            heads.append(line.text)
            if line.page is None and kept and _PAGE_NUMBER.fullmatch(kept[-1].text):
                kept.pop()
        else:
            kept.append(line)
    return _strip_page_number(kept) if kept else kept


def _strip_page_number(page: list[Line]) -> list[Line]:
    *preceding, last = page
    if _PAGE_NUMBER.fullmatch(last.text):
        return preceding
    if last.text.endswith(f". {last.page}"):
        return [*preceding, last._replace(text=last.text.rpartition(" ")[0])]
    return page


def join_small_capitals(lines: list[Line]) -> list[Line]:
    """Rejoin "I NTRODUCTION", as `pdftotext` splits it. Word frequencies protect "A DEEP MODEL"."""
    if not any(line.text.isupper() and _SPLIT_HEADING.search(line.text) for line in lines):
        return lines
    prose = " ".join(line.text for line in lines if not is_in_capitals(line.text))
    word_counts = Counter(word.decode().upper() for word in ascii_words(_SPLIT_WORD.sub("", prose)))
    return [
        line._replace(text=_rejoin_line(line.text, word_counts))
        if is_in_capitals(line.text)
        else line
        for line in lines
    ]


def _rejoin_line(text: str, word_counts: Counter[str]) -> str:
    """Rejoin one line from the right, so that "B E XPERIMENTS" keeps its section letter."""
    words: list[str] = []
    has_initial = False
    for piece in reversed(_SPACE_BY_PUNCTUATION.sub("", text).split()):
        start = _CAPITALS.match(words[-1]) if words else None
        end = _LAST_CAPITALS.search(piece)
        if start and end and not has_initial and _are_one_word(end[0], start[0], word_counts):
            words[-1] = piece + words[-1]
            has_initial = len(piece) == 1
        else:
            words.append(piece)
            has_initial = False
    return _PLURAL.sub("S", " ".join(reversed(words)))


def _are_one_word(head: str, tail: str, word_counts: Counter[str]) -> bool:
    n_joined = word_counts[head + tail]
    if len(head) > 1:
        return n_joined > min(word_counts[head], word_counts[tail])
    if len(tail) == 1:
        return n_joined > 0
    # "A" is also a word, and "S" may be the plural of the acronym before it.
    return n_joined >= word_counts[tail] or (n_joined > 0 and head not in "AS")
