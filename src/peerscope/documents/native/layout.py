"""Measure a paper's font size, line spacing and columns, and join text fragments into lines."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise

from peerscope.documents.native.page import Line, Page, enclose
from peerscope.documents.patterns import CAPTION

Column = tuple[float, float]  # A column is its left and right edge. Lists run from the left.

_LONG_LINE_CHARS = 35
_NUMBER = re.compile(r"\(([A-Z]{0,2}[.-]?\d{1,3}(?:\.\d{1,3}){0,2}[a-z]?)\)")
_WORD = re.compile(r"[A-Za-z][a-z]+(?:[ ,.:;]|$)")
_RUNS_ON = re.compile(r"[a-z]{2}[.,:;]?$|\bEq\.$")


@dataclass(frozen=True)
class Layout:
    """A `Layout` holds the body's font size, its line spacing, and the columns by page number."""

    size: float
    leading: float
    columns: dict[int, list[Column]]


def measure_layout(pages: list[Page]) -> Layout:
    long = {
        page.number: [x for x in page.lines if len(x.text) > _LONG_LINE_CHARS] for page in pages
    }
    # The first pages decide: references and appendices are often longer, and set smaller.
    sample = [line for page in pages[:6] for line in long[page.number]]
    sample = sample or [line for page in pages for line in page.lines]
    size = _mode([round(line.size, 1) for line in sample], 10.0) or 10.0
    body = {n: [line for line in lines if abs(line.size - size) < 0.4] for n, lines in long.items()}
    steps = [round(b.y - a.y) for n in list(body)[:8] for a, b in pairwise(body[n])]
    leading = _mode([step for step in steps if 0.9 * size < step < 2.6 * size], 1.2 * size)
    width = pages[0].width
    usual = _columns([line for lines in body.values() for line in lines], width, body) or [
        (min((x.x0 for x in sample), default=0), max((x.x1 for x in sample), default=width))
    ]
    columns = {page.number: _page_columns(page, long[page.number], usual, width) for page in pages}
    return Layout(size, leading, columns)


def _assign_column(line: Line, columns: list[Column]) -> None:
    """Give a line the edges of its column, or of all columns if it crosses the gutter."""
    line.left, line.right = columns[0][0], columns[-1][1]
    if len(columns) > 1:
        if line.x1 < columns[1][0]:
            line.right = columns[0][1]
        elif line.x0 > columns[0][1]:
            line.left = columns[1][0]


def _mode(values: list[float], default: float) -> float:
    return Counter(values).most_common(1)[0][0] if values else default


def _columns(lines: list[Line], width: float, by_page: dict[int, list[Line]]) -> list[Column]:
    early = [line for number in list(by_page)[:6] for line in by_page[number]] or lines
    if not early:
        return []
    first = _column(early)
    if first[1] - first[0] > 0.48 * width:
        return [first]
    beside = [line for line in early if line.x0 > first[1] or line.x1 < first[0]]
    return sorted([first, _column(beside)]) if len(beside) > 0.1 * len(early) else [first]


def _column(lines: list[Line]) -> Column:
    """Return the commonest left edge, and the right edge of justified or the longest lines."""
    left = _mode([round(line.x0) for line in lines], 0)
    ends = sorted(line.x1 for line in lines if abs(line.x0 - left) < 1)
    right = _mode([round(end) for end in ends], 0)
    justified = sum(abs(end - right) < 2 for end in ends) > 0.3 * len(ends)
    return left, right if justified else ends[int(0.95 * (len(ends) - 1))]


def _page_columns(page: Page, long: list[Line], usual: list[Column], width: float) -> list[Column]:
    """Return one page's columns, which differ in a wide appendix or a mirrored or turned page."""
    left, right = usual[0][0], usual[-1][1]
    if abs(page.width - width) > 50 and page.lines:
        extent = enclose([*(line.rect for line in page.lines), *page.graphics])
        return [(max(extent.x0, 0), min(extent.x1, page.width))]
    edges = Counter((round(line.x0), round(line.x1 / 3)) for line in long)
    if len(usual) == 1:
        for (x0, x1), count in edges.most_common(1):
            if count >= 6 and (x0 < left - 3 or 3 * x1 > right + 5) and 3 * x1 - x0 > width / 2:
                return [_column([line for line in long if round(line.x0) == x0])]
        return usual
    crossing = [line for line in long if line.x0 < usual[0][1] and line.x1 > usual[1][0]]
    if len(crossing) > 0.8 * len(long) > 0:
        return [(left, right)]
    return usual


def join_fragments(page: Page, layout: Layout) -> None:
    """Replace a page's fragments with the lines that a reader sees, in reading order."""
    columns = layout.columns[page.number]
    gutter = (columns[0][1] + columns[1][0]) / 2 if len(columns) > 1 else -1
    lines: list[Line] = []
    line = None
    for i, piece in enumerate(page.lines):
        beside = line if line is not None and _continues(line, piece, gutter) else None
        if piece.text[0] == "(" and (number := _NUMBER.fullmatch(piece.text)):
            following = page.lines[i + 1 : i + 2]
            if _is_equation_number(piece, beside, following, columns):
                piece.number = number[1]
                lines.append(piece)
                line = None
                continue
        if beside is None:
            lines.append(line := piece)
            continue
        gap = piece.x0 - beside.x1
        if piece.has_word and (not beside.has_word or piece.size > 1.25 * beside.size):
            beside.y, beside.size, beside.style = piece.y, piece.size, piece.style
            beside.has_word = True
        beside.is_entry = gap > 8 and piece.text.isdecimal()
        beside.text += " " + piece.text if gap > 0.15 * beside.size else piece.text
        beside.end_style = piece.end_style
        if piece.x1 > beside.x1:
            beside.x1 = piece.x1
    for line in lines:
        _assign_column(line, columns)
    page.lines = _sort_by_column(lines, gutter) if gutter > 0 else lines


def _sort_by_column(lines: list[Line], gutter: float) -> list[Line]:
    """Keep the file's order, unless it gives the right column first or hops between the two."""
    ordered = []
    for _, group in groupby(lines, lambda line: line.left < gutter < line.right):
        run = list(group)
        in_right = [is_right for is_right, _ in groupby(line.left > gutter for line in run)]
        is_backwards = in_right == [True, False] and run[-1].y > run[0].y
        if is_backwards or len(in_right) > 8:
            run.sort(key=lambda line: line.left > gutter)
        ordered += run
    return ordered


def _continues(line: Line, piece: Line, gutter: float) -> bool:
    size = min(max(line.size, piece.size), 17)
    # Without a word, the baseline may be that of an index or of a large operator.
    alike = line.has_word and piece.has_word and (abs(line.size - piece.size) < 1 or size > 13)
    further = piece.x0 > line.x0 + 2 * size or not line.has_word
    slack = 0.5 if alike else 1.05 if further else 0.85
    if abs(piece.y - line.y) > slack * size or piece.x0 < line.x0 - 1:
        return False
    if piece.x0 < line.x1 - 9 * size:
        return False
    if piece.x0 - line.x1 > 0.7 * size:
        return not (line.x1 < gutter < piece.x0 or CAPTION.match(piece.text))
    return True


def _is_equation_number(
    piece: Line, before: Line | None, following: list[Line], columns: list[Column]
) -> bool:
    """Return whether "(3)" is an equation's number: at the column's edge, and in no sentence."""
    after = next(
        (x for x in following if abs(x.y - piece.y) < piece.size / 2 and x.x0 > piece.x0), None
    )
    if any(abs(piece.x0 - left) < 1.5 for left, _ in columns):
        is_alone = after is None and before is None
        return is_alone or (after is not None and after.x0 - piece.x1 > 2.5 * piece.size)
    if not any(-20 < piece.x1 - right < 40 for _, right in columns):
        return False
    if after is not None and after.x0 - piece.x1 < piece.size:
        return False
    if before is None:
        return True
    gap = piece.x0 - before.x1
    is_prose = len(_WORD.findall(before.text[-40:])) > 2 and _RUNS_ON.search(before.text)
    return gap > (1.5 if is_prose else 0.4) * piece.size
