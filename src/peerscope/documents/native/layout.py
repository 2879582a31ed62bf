"""The body's font size, the distance of its lines, and each page's columns."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from peerscope.documents.native.page import Line, Page, around

Column = tuple[float, float]

_LONG = 35


@dataclass(frozen=True)
class Layout:
    size: float
    leading: float
    columns: dict[int, list[Column]]
    """By page number, from the left."""


def measure(pages: list[Page]) -> Layout:
    long = {page.number: [x for x in page.lines if len(x.text) > _LONG] for page in pages}
    # The first pages decide: references and appendices are often longer, and set smaller.
    sample = [line for page in pages[:6] for line in long[page.number]]
    sample = sample or [line for page in pages for line in page.lines]
    size = _commonest([round(line.size, 1) for line in sample], 10.0) or 10.0
    body = {n: [x for x in lines if abs(x.size - size) < 0.4] for n, lines in long.items()}
    steps = [round(b.y - a.y) for n in list(body)[:8] for a, b in pairwise(body[n])]
    leading = _commonest([step for step in steps if 0.9 * size < step < 2.6 * size], 1.2 * size)
    width = pages[0].width
    usual = _columns([x for lines in body.values() for x in lines], width, body) or [
        (min((x.x0 for x in sample), default=0), max((x.x1 for x in sample), default=width))
    ]
    columns = {page.number: _on_page(page, long[page.number], usual, width) for page in pages}
    return Layout(size, leading, columns)


def place(line: Line, columns: list[Column]) -> None:
    """Give a line the edges of its column, or of all where it crosses the gutter."""
    line.left, line.right = columns[0][0], columns[-1][1]
    if len(columns) > 1:
        if line.x1 < columns[1][0]:
            line.right = columns[0][1]
        elif line.x0 > columns[0][1]:
            line.left = columns[1][0]


def _commonest(values: list[float], default: float) -> float:
    return Counter(values).most_common(1)[0][0] if values else default


def _columns(lines: list[Line], width: float, by_page: dict[int, list[Line]]) -> list[Column]:
    early = [line for number in list(by_page)[:6] for line in by_page[number]] or lines
    if not early:
        return []
    first = _column(early)
    if first[1] - first[0] > 0.48 * width:
        return [first]
    beside = [x for x in early if x.x0 > first[1] or x.x1 < first[0]]
    return sorted([first, _column(beside)]) if len(beside) > 0.1 * len(early) else [first]


def _column(lines: list[Line]) -> Column:
    """The commonest left edge, and the right edge of justified text or of the longest lines."""
    left = _commonest([round(line.x0) for line in lines], 0)
    ends = sorted(line.x1 for line in lines if abs(line.x0 - left) < 1)
    right = _commonest([round(end) for end in ends], 0)
    justified = sum(abs(end - right) < 2 for end in ends) > 0.3 * len(ends)
    return left, right if justified else ends[int(0.95 * (len(ends) - 1))]


def _on_page(page: Page, long: list[Line], usual: list[Column], width: float) -> list[Column]:
    """A page may differ: a one-column appendix, mirrored margins, a page on its side."""
    left, right = usual[0][0], usual[-1][1]
    if abs(page.width - width) > 50 and page.lines:
        extent = around([*(line.rect for line in page.lines), *page.graphics])
        return [(max(extent.x0, 0), min(extent.x1, page.width))]
    edges = Counter((round(line.x0), round(line.x1 / 3)) for line in long)
    if len(usual) == 1:
        for (x0, x1), times in edges.most_common(1):
            if times >= 6 and (x0 < left - 3 or 3 * x1 > right + 5) and 3 * x1 - x0 > width / 2:
                return [_column([x for x in long if round(x.x0) == x0])]
        return usual
    crossing = [x for x in long if x.x0 < usual[0][1] and x.x1 > usual[1][0]]
    if len(crossing) > 0.8 * len(long) > 0:
        return [(left, right)]
    return usual
