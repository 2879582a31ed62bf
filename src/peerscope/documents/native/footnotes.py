"""Footnotes: small text at the foot of a column."""

import re

from peerscope.documents.blocks import BlockKind
from peerscope.documents.native.floats import Aside
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import Line, Page

_MARK = re.compile("\\d{1,2} ?(?=[A-Zh])|[*\u2217\u2020\u2021\u00a7\u00b6\u22c6]")


def take_footnotes(page: Page, layout: Layout, floats: list[Aside]) -> list[Aside]:
    """They stand under a short rule. On the first page, with its notices, space will do."""
    captions = {aside.lines[0] for aside in floats}
    notes: list[list[Line]] = []
    for left, right in layout.columns[page.number]:
        column = [x for x in page.lines if left - 15 < x.x0 < right and x not in captions]
        large = 0.94 * layout.size
        floor = max((x.y for x in column if x.size > large and x.has_word), default=0)
        rules = [
            g.top
            for g in page.graphics
            if g.top > max(floor, page.height / 3)
            and g.is_rule
            and abs(g.x0 - left) < 3
            and g.x1 - g.x0 < 0.7 * (right - left)
        ]
        small = [x for x in column if x.y > min(rules, default=floor)]
        if not small or not (rules or _needs_no_rule(small[0], floor, page, layout)):
            continue
        for line in small:
            if line is small[0] or _MARK.match(line.text):
                notes.append([])
            notes[-1].append(line)
    taken = {line for note in notes for line in note[1:]}
    page.lines = [line for line in page.lines if line not in taken]
    return [Aside(BlockKind.FOOTNOTE, note) for note in notes]


def _needs_no_rule(first: Line, floor: float, page: Page, layout: Layout) -> bool:
    apart = floor > page.height / 2 and first.y - floor > 1.3 * layout.leading
    return apart and first.has_word and (page.number == 1 or bool(_MARK.match(first.text)))
