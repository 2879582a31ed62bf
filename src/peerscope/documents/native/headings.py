"""Find a PDF's title and headings by their fonts, spacing and numbering."""

import re
from collections import defaultdict

from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, CAPITALS, ITALIC, MATH, Line
from peerscope.documents.patterns import (
    ABSTRACT,
    APPENDIX,
    REFERENCES,
    is_statement,
    roman_value,
)

_TOP = re.compile(r"(\d{1,2}|[IVX]{1,5}(?=\.))\.? +\S*[A-Za-z]")
_SUB = re.compile(r"(?:\d{1,2}|[A-Z])((?:\.\d{1,2}){1,3})\.? +\S*[A-Za-z]")
_PLAIN = re.compile(r"(?:(\d{1,2})((?:\.\d{1,2})*)\.? +)?[A-Z][A-Za-z ]")
_LETTERED = re.compile(r"[A-Z]\.? +[A-Z]")
_FIRST = re.compile(r"[\dI. ]*introduction", re.IGNORECASE)
_NO_TITLE = re.compile(r"highlights|graphical abstract|preprint|draft", re.IGNORECASE)
_LEADERS = re.compile(r"\. ?\. ?\. ?\.")

Font = tuple[int, int]  # A font is its rounded size and its BOLD flag.


def find_title(lines: list[Line], layout: Layout) -> list[Line]:
    """Return the title's lines: the largest before the abstract, or else the first line."""
    front = []
    for line in lines[:40]:
        if line.page != lines[0].page or ABSTRACT.match(line.text) or _FIRST.match(line.text):
            break
        front.append(line)
    worded = [line for line in front if line.has_word and not _NO_TITLE.fullmatch(line.text)]
    if not worded:
        return []
    first = max(worded, key=lambda line: round(line.size))
    title = [first]
    for line in front[front.index(first) + 1 :]:
        small_capitals = line.style & first.style & CAPITALS and line.size > 0.78 * first.size
        same = abs(line.size - first.size) < 0.6 or small_capitals
        if first.size < 1.1 * layout.size and not (same and line.style == first.style != 0):
            break
        if (line.has_word and not same) or line.y - title[-1].y > 1.7 * first.size:
            break
        title.append(_restore_case(line, first))
    return title


def find_headings(lines: list[Line], layout: Layout) -> dict[Line, tuple[int, list[Line]]]:
    """Map the first line of each heading to its level and all its lines."""
    candidates = [
        i
        for i, line in enumerate(lines)
        if (line.style or line.size > 1.04 * layout.size or len(line.text) < 30)
        and _may_be_heading(lines, i, layout)
    ]
    font, chain = _find_sections([lines[i] for i in candidates], layout)
    roman = any(line.text[0] in "IVX" for line in chain)
    headings: dict[Line, tuple[int, list[Line]]] = {}
    inside: set[Line] = set()
    for i in candidates:
        line = lines[i]
        if line not in inside and (level := _level(line, font, chain, roman, layout)):
            headings[line] = level, _heading_lines(lines, i, layout)
            inside.update(headings[line][1])
    if len(chain) < 2 and len(plain := _headings_by_wording(lines)) > len(headings):
        return plain
    return headings


def _headings_by_wording(lines: list[Line]) -> dict[Line, tuple[int, list[Line]]]:
    """Find headings by their words, for a paper in which no font or space sets them off."""
    headings = {}
    section = 0
    for line in lines:
        text = line.text
        if len(text) > 70 or text[-1] in ".,;" or not (plain := _PLAIN.match(text)):
            continue
        number, below = int(plain[1] or 0), plain[2] or ""
        if number == section + 1 and not below:
            section = number
        elif not (number == section > 0 and below) and not _is_standard(text):
            continue
        headings[line] = 1 + below.count("."), [line]
    return headings


def _font(line: Line) -> Font:
    return round(line.size), line.style & BOLD


def _is_standard(text: str) -> bool:
    short = len(text.split()) <= 4
    named = REFERENCES.match(text) or ABSTRACT.fullmatch(text)
    return bool(named or (short and (is_statement(text) or APPENDIX.match(text))))


def _is_set_off(line: Line, layout: Layout) -> bool:
    if line.size > 1.04 * layout.size or line.style & CAPITALS:
        return True
    emphasis = line.style & (BOLD | ITALIC)
    return bool(emphasis and line.end_style & (emphasis | MATH))


def _may_be_heading(lines: list[Line], i: int, layout: Layout) -> bool:
    line = lines[i]
    if line.number or line.size < 0.76 * layout.size or not line.has_word:
        return False
    if (line.is_entry and line.x1 > line.right - 30) or _LEADERS.search(line.text):
        return False
    standard = _is_standard(line.text) and line.text[0].isupper() and line.text[-1] != "."
    if not standard and not _is_set_off(line, layout):
        return False
    if not (-40 < line.x0 - line.left < 4 or line.is_centred or line.size > 1.15 * layout.size):
        return standard and _is_set_off(line, layout)
    if standard and line.style & BOLD and line.is_centred:
        return True
    before = lines[i - 1] if i else None
    if before is None or before.page != line.page or not line.y - before.y > 0:
        return _is_set_off(line, layout) or bool(REFERENCES.match(line.text))
    return line.y - before.y > 1.2 * layout.leading or line.size > 1.15 * layout.size


def _find_sections(candidates: list[Line], layout: Layout) -> tuple[Font | None, set[Line]]:
    """Return the section headings' font, and the best run of lines numbered 1, 2, 3 in it."""
    chains: dict[Font, list[tuple[int, Line]]] = defaultdict(list)
    for line in candidates:
        if (top := _TOP.match(line.text)) and not line.style & MATH:
            chain = chains[_font(line)]
            value = int(top[1]) if top[1].isdecimal() else roman_value(top[1])
            if _FIRST.match(line.text) and not any(_FIRST.match(x.text) for _, x in chain):
                chain.clear()  # What came before were numbered affiliations.
            if 0 < value - (chain[-1][0] if chain else 0) <= 2:
                chain.append((value, line))

    def rank(font: Font) -> tuple[bool, bool, int, int]:
        opens = any(_FIRST.match(line.text) for _, line in chains[font][:2])
        return opens, len(chains[font]) > 2, font[0], len(chains[font])

    named = [line for line in candidates if _FIRST.match(line.text)]
    named += [line for line in candidates if REFERENCES.match(line.text)]
    best = max((font for font in chains if chains[font]), key=rank, default=None)
    if best and (rank(best)[0] or not named or best[0] >= _font(named[0])[0]):
        return best, {line for _, line in chains[best]}
    larger = [line for line in candidates if line.size > 1.04 * layout.size]
    return next(map(_font, named + larger), None), set()


def _level(line: Line, font: Font | None, chain: set[Line], roman: bool, layout: Layout) -> int:
    """Return a line's heading level, or 0 if it is no heading."""
    text = line.text
    if line in chain or _is_standard(text):
        return 1
    if sub := _SUB.match(text):
        return 1 + sub[1].count(".") if _is_set_off(line, layout) else 0
    if line.style & MATH or not _is_set_off(line, layout):
        return 0
    lettered = _LETTERED.match(text)
    if roman and lettered and not line.style & CAPITALS:
        return 2
    is_larger = line.size > 1.08 * layout.size
    if font and _font(line) == font:
        plain = not is_larger and not line.style & CAPITALS
        if not plain or lettered or (not chain and len(text) < 60 and text[-1] not in ".:"):
            return 1 if is_larger or lettered or not chain else 2
    if is_larger and (line.style & (BOLD | CAPITALS) or line.size > 1.3 * layout.size):
        return 1 if font is None or line.size > font[0] + 0.5 else 2
    small_capitals = line.style & CAPITALS and not text.isupper() and not line.style & BOLD
    return 2 if small_capitals and abs(line.x0 - line.left) < 2 else 0


def _heading_lines(lines: list[Line], i: int, layout: Layout) -> list[Line]:
    """Return a heading's first line and the lines that it wraps onto."""
    heading = [first := lines[i]]
    spacing = max(1.45, 1.15 * layout.leading / layout.size)
    for line in lines[i + 1 : i + 4]:
        last = heading[-1]
        capitals = first.style & CAPITALS and (line.style & CAPITALS or line.text.isupper())
        same = capitals or (
            abs(line.size - first.size) < 0.3
            and (line.style == first.style or line.size > 1.1 * layout.size)
        )
        next_word = (line.x1 - line.x0) * (len(line.text.split()[0]) + 2) / len(line.text)
        was_full = last.x1 + next_word > last.right - 20 or last.text[-1] in "-\ufffe"
        close = line.page == last.page and 0 < (line.y - last.y) / first.size < spacing
        if not (same and close and was_full) or _SUB.match(line.text):
            break
        heading.append(_restore_case(line, first))
    return heading


def _restore_case(line: Line, first: Line) -> Line:
    """Lower-case a line set wholly in small capitals, detected by its smaller size than `first`."""
    if first.style & CAPITALS and line.text.isupper() and line.size < 0.86 * first.size:
        line.text = line.text.lower()
    return line
