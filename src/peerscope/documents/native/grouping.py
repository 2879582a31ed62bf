"""Group a PDF's lines into paragraphs, bibliography entries and displayed equations."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, Line

_ENDS = frozenset(".?!:\u25a1\u220e\u201d")
_ITEM = re.compile("[\u2022\u25e6\u25aa] |\\d{1,2}\\. [A-Z]")
_LABELS = (re.compile(r"\[[^\]]{1,12}\] "), re.compile(r"\d{1,3}\. "))
_ENDS_ENTRY = re.compile(r"((19|20)\d\d[a-z]?\)?|\d|https?://\S+)\.$")
_PROSE = re.compile(r"(?:^| )(?:[A-Za-z][a-z]{2,}|[A-Z]{4,})(?=[ ,.:]|$)")
_SYMBOL = re.compile("[=<>+\u00d7\u0391-\u03c9\u2190-\u22ff\u2a7d\u2a7e]")
_LIST_LABEL = re.compile("[\u2022\u2013] |\\(?(\\d{1,2}|[a-z]|[ivx]+)[.):] ")
_DEEP_INDENT = 45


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
    """Split a bibliography into entries by labels, hanging indent, spacing or line endings."""
    if not lines:
        return []
    starts = (
        _starts_by_label(lines) or _starts_by_indent(lines) or _starts_by_spacing(lines, layout)
    )
    entries: list[list[Line]] = []
    for line in lines:
        if line in starts or not entries:
            entries.append([])
        entries[-1].append(line)
    return entries


def unheaded_references(lines: list[Line]) -> Line | None:
    """Return the first line of a numbered bibliography that has no heading over it."""
    for i, line in enumerate(lines):
        if line.text.startswith("[1] "):
            labels = [x.text[:4] for x in lines[i : i + 25] if abs(x.x0 - line.x0) < 3]
            if labels[1:3] == ["[2] ", "[3] "]:
                return line
    return None


def _changes_font(last: Line, line: Line) -> bool:
    return last.has_word and line.has_word and not 0.68 < line.size / max(last.size, 1) < 1.45


def _starts_by_label(lines: list[Line]) -> set[Line]:
    for label in _LABELS:
        if label.match(lines[0].text):
            reach = lines[0].x0 - lines[0].left + 3
            return {x for x in lines if x.x0 - x.left < reach and label.match(x.text)}
    return set()


def _starts_by_indent(lines: list[Line]) -> set[Line]:
    edge = lines[0].x0 - lines[0].left
    hanging = sum(4 < line.x0 - line.left - edge < 40 for line in lines)
    if hanging < max(1, 0.1 * len(lines)):
        return set()
    return {line for line in lines if abs(line.x0 - line.left - edge) < 3}


def _starts_by_spacing(lines: list[Line], layout: Layout) -> set[Line]:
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


def find_equations(lines: list[Line], layout: Layout) -> dict[Line, list[Line]]:
    """Map the first line of each displayed equation to all its lines."""
    equations = {}
    run: list[Line] = []
    for i, line in enumerate(lines):
        flush = line.x0 < line.left + 3 and not line.number
        if flush and len(line.text) > 30 and not (i + 1 < len(lines) and lines[i + 1].number):
            if not run:
                continue
            belongs = False
        else:
            belongs = _may_be_equation_line(lines, i, layout)
        if run and (not belongs or line.page != run[-1].page or abs(line.y - run[-1].y) > 90):
            if _is_displayed_equation(run):
                equations[run[0]] = run
            run = []
        if belongs:
            run.append(line)
    if run and _is_displayed_equation(run):
        equations[run[0]] = run
    return equations


def split_off_equation_numbers(lines: list[Line]) -> list[Line]:
    """Split "(1)", "(2)"... off the ends of equations, if no equation number was found yet."""
    if any(line.number for line in lines):
        return lines
    split, count = [], 0
    for line in lines:
        split.append(line)
        if (
            line.text.endswith(label := f" ({count + 1})")
            and "=" in line.text
            and _word_share(line) < 0.5
        ):
            count += 1
            line.text = line.text.removesuffix(label)
            split.append(replace(line, text=label, number=str(count), has_word=False))
    return split


def _word_share(line: Line) -> float:
    """Return the fraction of a line's characters that are in plain words."""
    return sum(map(len, _PROSE.findall(line.text))) / len(line.text) if line.has_word else 0


def _may_be_equation_line(lines: list[Line], i: int, layout: Layout) -> bool:
    line = lines[i]
    if line.number:
        return True
    beside = (x for x in lines[max(i - 1, 0) : i + 2] if x.number and x.left == line.left)
    if any(abs(number.y - line.y) < layout.size / 2 for number in beside):
        return True
    indent = line.x0 - line.left
    if indent < 3:
        before = lines[i - 1] if i else line
        return not 0.5 < (line.y - before.y) / layout.leading < 1.5 and not _word_share(line)
    if _LIST_LABEL.match(line.text):
        return False
    if indent > _DEEP_INDENT:
        return _word_share(line) < 0.5 or (len(line.text) < 50 and abs(line.x1 - line.right) > 2)
    return _word_share(line) < 0.3


def _is_displayed_equation(run: list[Line]) -> bool:
    if any(line.number for line in run):
        return True
    if not any(_SYMBOL.search(line.text) and _word_share(line) < 0.5 for line in run):
        return False
    before = min(line.x0 for line in run) - run[0].left
    after = run[0].right - max(line.x1 for line in run)
    return before > _DEEP_INDENT or (abs(before - after) < 40 and before > 3)
