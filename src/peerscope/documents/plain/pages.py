"""From a text to its lines, without running heads, page numbers and margin line numbers."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from peerscope.documents.labels import CAPTION, RUNNING_HEAD
from peerscope.documents.line_numbers import counts_lines

_MARGIN_NUMBER = re.compile(r"^ *\d{3,4}(?: *\n| {2,})", re.MULTILINE)
_PAGE_NUMBER = re.compile(r"(page )?-? ?\d{1,4}( ?-| of \d+)?", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_VENUE_NOTICE = re.compile(
    r"preprint|review|published|accepted|submitted|conference|journal|workshop|proceedings", re.I
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_SOFT_BREAK = re.compile("\xad(?<=[a-z]\xad)\n(?=[a-z])")


class Line(NamedTuple):
    text: str
    page: int | None
    after_gap: bool
    """An empty line or a page break comes before it."""


@dataclass(frozen=True)
class Pages:
    lines: list[Line]
    count: int | None
    """It is None for a text without form feeds."""
    heads: list[str]


def read_pages(text: str) -> Pages:
    text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    # Writing Latin-1, pdftotext puts a soft hyphen for an en dash.
    text = _SOFT_BREAK.sub("-\n", text).replace("\xad", "\u2013")
    sheets = text.split("\f")
    has_pages = len(sheets) > 1
    if has_pages and not sheets[-1].strip():
        sheets.pop()
    if counts_lines(text):
        sheets = [_MARGIN_NUMBER.sub("", sheet) for sheet in sheets]
    pages = [_lines(sheet, page if has_pages else None) for page, sheet in enumerate(sheets, 1)]
    repeated = _repeated_at_edges(pages)
    heads: list[str] = []
    lines = [line for page in pages for line in _without_margins(page, repeated, heads)]
    return Pages(lines, len(pages) if has_pages else None, heads)


def _lines(sheet: str, page: int | None) -> list[Line]:
    lines, after_gap = [], True
    for row in sheet.split("\n"):
        if text := " ".join(row.split()):
            lines.append(Line(text, page, after_gap))
        after_gap = not text
    return lines


def _masked(line: Line) -> str:
    return _DIGITS.sub("#", line.text)


def _repeated_at_edges(pages: list[list[Line]]) -> set[str]:
    """Finds the lines that open or close many pages, whatever numbers are in them."""
    times = Counter(
        text
        for page in pages
        for text in {_masked(x) for x in page[:1] + page[-2:] if not CAPTION.match(x.text)}
    )
    often = max(3, 0.3 * len(pages))
    return {text for text, count in times.items() if count >= often and len(text) > 7}


def _without_margins(page: list[Line], repeated: set[str], heads: list[str]) -> list[Line]:
    """Returns a page's own lines, and adds its running heads to `heads`."""
    kept: list[Line] = []
    for at, line in enumerate(page):
        is_running = (at == 0 or at >= len(page) - 2) and _masked(line) in repeated
        if is_running and at == 0 and line.page == 1:
            # The later pages may repeat the title.
            is_running = bool(_VENUE_NOTICE.search(line.text))
        if is_running or (line.after_gap and RUNNING_HEAD.match(line.text)):
            heads.append(line.text)
            if line.page is None and kept and _PAGE_NUMBER.fullmatch(kept[-1].text):
                kept.pop()
        else:
            kept.append(line)
    return _without_page_number(kept) if kept else kept


def _without_page_number(page: list[Line]) -> list[Line]:
    *others, last = page
    if _PAGE_NUMBER.fullmatch(last.text):
        return others
    if last.text.endswith(f". {last.page}"):
        return [*others, last._replace(text=last.text.rpartition(" ")[0])]
    return page
