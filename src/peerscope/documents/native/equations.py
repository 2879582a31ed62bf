"""Displayed equations: lines of symbols that are set apart, and the numbers beside them."""

import re
from dataclasses import replace

from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import Line

_PROSE = re.compile(r"(?:^| )(?:[A-Za-z][a-z]{2,}|[A-Z]{4,})(?=[ ,.:]|$)")
_SYMBOL = re.compile("[=<>+\u00d7\u0391-\u03c9\u2190-\u22ff\u2a7d\u2a7e]")
_ITEM = re.compile("[\u2022\u2013] |\\(?(\\d{1,2}|[a-z]|[ivx]+)[.):] ")
_FAR_IN = 45


def find_equations(lines: list[Line], layout: Layout) -> dict[Line, list[Line]]:
    """For the first line of each display, all its lines."""
    found = {}
    run: list[Line] = []
    for at, line in enumerate(lines):
        flush = line.x0 < line.left + 3 and not line.number
        if flush and len(line.text) > 30 and not (at + 1 < len(lines) and lines[at + 1].number):
            if not run:
                continue
            belongs = False
        else:
            belongs = _may_be_display(lines, at, layout)
        if run and (not belongs or line.page != run[-1].page or abs(line.y - run[-1].y) > 90):
            if _is_display(run):
                found[run[0]] = run
            run = []
        if belongs:
            run.append(line)
    if run and _is_display(run):
        found[run[0]] = run
    return found


def split_off_loose_numbers(lines: list[Line]) -> list[Line]:
    """In a paper that has no number in the margin, they may follow their equations closely."""
    if any(line.number for line in lines):
        return lines
    split, count = [], 0
    for line in lines:
        split.append(line)
        if (
            line.text.endswith(mark := f" ({count + 1})")
            and "=" in line.text
            and _words(line) < 0.5
        ):
            count += 1
            line.text = line.text.removesuffix(mark)
            split.append(replace(line, text=mark, number=str(count), has_word=False))
    return split


def _words(line: Line) -> float:
    """The share of a line that is plain words."""
    return sum(map(len, _PROSE.findall(line.text))) / len(line.text) if line.has_word else 0


def _may_be_display(lines: list[Line], at: int, layout: Layout) -> bool:
    line = lines[at]
    if line.number:
        return True
    beside = (x for x in lines[max(at - 1, 0) : at + 2] if x.number and x.left == line.left)
    if any(abs(number.y - line.y) < layout.size / 2 for number in beside):
        return True
    indent = line.x0 - line.left
    if indent < 3:
        before = lines[at - 1] if at else line
        return not 0.5 < (line.y - before.y) / layout.leading < 1.5 and not _words(line)
    if _ITEM.match(line.text):
        return False
    if indent > _FAR_IN:
        return _words(line) < 0.5 or (len(line.text) < 50 and abs(line.x1 - line.right) > 2)
    return _words(line) < 0.3


def _is_display(run: list[Line]) -> bool:
    if any(line.number for line in run):
        return True
    if not any(_SYMBOL.search(line.text) and _words(line) < 0.5 for line in run):
        return False
    before = min(line.x0 for line in run) - run[0].left
    after = run[0].right - max(line.x1 for line in run)
    return before > _FAR_IN or (abs(before - after) < 40 and before > 3)
