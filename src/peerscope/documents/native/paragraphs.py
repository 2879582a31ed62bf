"""Where paragraphs and the entries of a bibliography begin."""

import re
from collections import Counter
from itertools import pairwise

from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, Line

_ENDS = frozenset(".?!:\u25a1\u220e\u201d")
_ITEM = re.compile("[\u2022\u25e6\u25aa] |\\d{1,2}\\. [A-Z]")
_LABELS = (re.compile(r"\[[^\]]{1,12}\] "), re.compile(r"\d{1,3}\. "))
_ENDS_ENTRY = re.compile(r"((19|20)\d\d[a-z]?\)?|\d|https?://\S+)\.$")


def starts_paragraph(last: Line, line: Line, layout: Layout) -> bool:
    ended = last.text[-1] in _ENDS
    step = line.y - last.y
    if last.page != line.page or last.left != line.left or not -line.size < step < 60:
        if line.text[0].islower():
            return False
        is_full = last.x1 > last.right - 3
        runs_on = is_full and line.x0 < line.left + 3 and not line.style & BOLD
        return (ended or not is_full) and not runs_on
    if not ended and step < 1.3 * layout.leading:
        return line.text[0] == "\u2022" or (step > 4 and _changes_font(last, line))
    is_short = last.x1 < max(line.x1, min(last.right, line.x1 + 100)) - 2.5 * line.size
    if step > 1.3 * layout.leading:
        return ended or is_short or step > 1.9 * layout.leading or bool(_ITEM.match(line.text))
    if step < 4 or line.text[0].islower():
        return False
    indented = 5 < line.x0 - last.x0 < 30 and not _ITEM.match(last.text)
    next_word = (line.x1 - line.x0) * (len(line.text.partition(" ")[0]) + 2) / len(line.text)
    had_room = last.x1 + next_word < min(last.right, line.x1)
    return indented or had_room or step > 1.12 * layout.leading or bool(_ITEM.match(line.text))


def split_references(lines: list[Line], layout: Layout) -> list[list[Line]]:
    """By their labels, by a hanging indent, by the space between them, or by how they end."""
    if not lines:
        return []
    starts = _labelled(lines) or _hanging(lines) or _spaced(lines, layout)
    entries: list[list[Line]] = []
    for line in lines:
        if line in starts or not entries:
            entries.append([])
        entries[-1].append(line)
    return entries


def unheaded_references(lines: list[Line]) -> Line | None:
    """The first entry of a numbered bibliography, in templates that print no heading over it."""
    for at, line in enumerate(lines):
        if line.text.startswith("[1] "):
            labels = [x.text[:4] for x in lines[at : at + 25] if abs(x.x0 - line.x0) < 3]
            if labels[1:3] == ["[2] ", "[3] "]:
                return line
    return None


def _changes_font(last: Line, line: Line) -> bool:
    return last.has_word and line.has_word and not 0.68 < line.size / max(last.size, 1) < 1.45


def _labelled(lines: list[Line]) -> set[Line]:
    for label in _LABELS:
        if label.match(lines[0].text):
            reach = lines[0].x0 - lines[0].left + 3
            return {x for x in lines if x.x0 - x.left < reach and label.match(x.text)}
    return set()


def _hanging(lines: list[Line]) -> set[Line]:
    edge = lines[0].x0 - lines[0].left
    hanging = sum(4 < line.x0 - line.left - edge < 40 for line in lines)
    if hanging < max(1, 0.1 * len(lines)):
        return set()
    return {line for line in lines if abs(line.x0 - line.left - edge) < 3}


def _spaced(lines: list[Line], layout: Layout) -> set[Line]:
    steps = Counter(round(b.y - a.y) for a, b in pairwise(lines) if 4 < b.y - a.y < 60)
    usual = min(min(steps, default=layout.leading), layout.leading)
    spaced = any(step > usual + 1.5 for step in steps)
    return {
        line
        for last, line in pairwise(lines)
        if (
            line.y - last.y > usual + 1.5
            if spaced and 0 <= line.y - last.y < 60
            else _ENDS_ENTRY.search(last.text)
        )
    }
