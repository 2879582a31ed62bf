"""Joining a page's fragments into the lines that a reader sees."""

import re
from itertools import groupby

from peerscope.documents.labels import CAPTION
from peerscope.documents.native.layout import Column, Layout, place
from peerscope.documents.native.page import Line, Page

_NUMBER = re.compile(r"\(([A-Z]{0,2}[.-]?\d{1,3}(?:\.\d{1,3}){0,2}[a-z]?)\)")
_WORD = re.compile(r"[A-Za-z][a-z]+(?:[ ,.:;]|$)")
_RUNS_ON = re.compile(r"[a-z]{2}[.,:;]?$|\bEq\.$")


def join_fragments(page: Page, layout: Layout) -> None:
    columns = layout.columns[page.number]
    gutter = (columns[0][1] + columns[1][0]) / 2 if len(columns) > 1 else -1
    lines: list[Line] = []
    line = None
    for at, piece in enumerate(page.lines):
        beside = line if line is not None and _continues(line, piece, gutter) else None
        if piece.text[0] == "(" and (number := _NUMBER.fullmatch(piece.text)):
            following = page.lines[at + 1 : at + 2]
            if _stands_apart(piece, beside, following, columns):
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
        place(line, columns)
    page.lines = _by_column(lines, gutter) if gutter > 0 else lines


def _by_column(lines: list[Line], gutter: float) -> list[Line]:
    """The file's order, unless it gives the right column first or hops between the two."""
    ordered = []
    for _, group in groupby(lines, lambda line: line.left < gutter < line.right):
        run = list(group)
        sides = [side for side, _ in groupby(line.left > gutter for line in run)]
        is_backwards = sides == [True, False] and run[-1].y > run[0].y
        if is_backwards or len(sides) > 8:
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


def _stands_apart(
    piece: Line, before: Line | None, following: list[Line], columns: list[Column]
) -> bool:
    """An equation's number is flush with an edge of the column, and no part of a sentence."""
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
