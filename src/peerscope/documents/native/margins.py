"""Remove line numbers, watermarks, headers, footers and page numbers from a PDF's pages."""

import re
from collections import Counter
from itertools import pairwise

from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import Line, Page
from peerscope.documents.patterns import CAPTION, RUNNING_HEAD

_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"(page )?\W*\d{1,5}\W*((of|/) ?\d+)?", re.IGNORECASE)
_ZONE = 0.16
"""Headers and footers are sought in this fraction of the page's height, at the top and bottom."""


def remove_line_numbers(pages: list[Page], layout: Layout) -> None:
    """Remove the numbers beside the columns, if such numbers mostly count upwards."""
    beside: dict[int, list[Line]] = {}
    for page in pages:
        columns = layout.columns[page.number]
        beside[page.number] = [
            line
            for line in page.lines
            if not line.has_word
            and line.text.replace(" ", "").isdecimal()
            and all(line.x1 < left - 1 or line.x0 > right + 1 for left, right in columns)
        ]
    values = sorted({int(line.text.split()[0][:6]) for lines in beside.values() for line in lines})
    steps = sum(b - a in (1, 5) for a, b in pairwise(values))
    if steps < max(6, 2 * len(pages)) and not any(page.line_numbers for page in pages):
        return
    for page in pages:
        if numbers := set(beside[page.number]):
            page.line_numbers += len(numbers)
            page.lines = [line for line in page.lines if line not in numbers]


def remove_watermarks(pages: list[Page], layout: Layout) -> None:
    """Remove large text that appears on several pages."""
    large = {line for page in pages for line in page.lines if line.size > 2.4 * layout.size}
    counts = Counter(text for text, _ in {(line.text, line.page) for line in large})
    if watermarks := {line for line in large if line.has_word and counts[line.text] > 1}:
        for page in pages:
            page.lines = [line for line in page.lines if line not in watermarks]


def remove_running_lines(pages: list[Page], layout: Layout) -> None:
    """Remove repeated page headers and footers, and other lines equally near the page's edge."""
    outermost = {page.number: _outermost(page, layout) for page in pages}
    counts = Counter(key for lines in outermost.values() for key in set(map(_key, lines)))
    threshold = max(2, 0.3 * len(pages))
    height = pages[0].height
    repeated = [y for (y, _), count in counts.items() if count >= threshold]
    top = max((y for y in repeated if y < height / 2), default=-height) + 3
    bottom = min((y for y in repeated if y > height / 2), default=2 * height) - 3
    for page in pages:
        running = {
            line
            for line in outermost[page.number]
            if counts[_key(line)] >= threshold
            or _PAGE_NUMBER.fullmatch(line.text)
            or RUNNING_HEAD.match(line.text)
        }
        if abs(page.height - height) < 1:
            running.update(
                line
                for line in page.lines
                if not top < line.y < bottom
                and line.size < 1.15 * layout.size
                and not CAPTION.match(line.text)
            )
        page.margins += [line.text for line in page.lines if line in running]
        page.lines = [line for line in page.lines if line not in running]
        page.graphics = [g for g in page.graphics if not (g.is_rule and g.bottom < top + 8)]


def _key(line: Line) -> tuple[int, str]:
    return 2 * round(line.y / 2), _DIGITS.sub("#", line.text)


def _outermost(page: Page, layout: Layout) -> list[Line]:
    """Return a page's top and bottom rows, where a gap separates them from the rest."""
    rows = []
    for sign, edge in ((1, 0.0), (-1, page.height)):
        inwards = sorted(page.lines, key=lambda line: sign * line.y)[:8]
        for i, line in enumerate(inwards):
            if abs(line.y - edge) > _ZONE * page.height or i > 3:
                break
            if i + 1 == len(inwards) or abs(inwards[i + 1].y - line.y) > 1.6 * layout.size:
                rows += inwards[: i + 1]
                break
    return rows
