"""Figures, tables and algorithms: finding their captions, and taking their content off the page."""

import re
from dataclasses import dataclass

from peerscope.documents.blocks import BlockKind
from peerscope.documents.labels import CAPTION
from peerscope.documents.native.extent import content_of, is_running_text, same_span
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, Line, Page, Rect, around

_BARE_LABEL = re.compile(
    r"(Fig(?:ure|\.)|Table|TABLE|FIG\.|FIGURE) ([A-Z]?\d+|[IVX]+)(?= [A-Z(]|$)"
)
_ALGORITHM = re.compile(r"Algorithm [A-Z]?\.?\d+\b")


@dataclass(frozen=True)
class Aside:
    """What stands outside the flow of the text."""

    kind: BlockKind
    lines: list[Line]
    """A float's caption, or the text of an algorithm or a footnote."""
    rect: Rect | None = None


def take_floats(page: Page, layout: Layout) -> list[Aside]:
    """Leaves each float's first line on the page, to keep its place in the order of reading."""
    captions = [
        _caption(page.lines, at, layout)
        for at, line in enumerate(page.lines)
        if line.text[0] in "FT" and _opens_caption(page.lines, at, layout)
    ]
    rules = [graphic for graphic in page.graphics if graphic.is_rule]
    if not captions and len(rules) < 2:
        return []
    taken: set[Line | Rect] = {line for caption in captions for line in caption}
    floats = _algorithms(page, rules, taken)
    for caption in sorted(captions, key=lambda lines: lines[0].y):
        kind = BlockKind.TABLE if caption[0].text[0] == "T" else BlockKind.FIGURE
        content = content_of(page, layout, kind, caption, taken)
        taken.update(item for item, _ in content)
        floats.append(Aside(kind, caption, around([r for _, r in content]) if content else None))
    floats += _bare_tables(page, layout, [rule for rule in rules if rule not in taken], taken)
    firsts = {aside.lines[0] for aside in floats}
    page.lines = [x for x in page.lines if x not in taken or x in firsts or x.number]
    page.graphics = [graphic for graphic in page.graphics if graphic not in taken]
    return floats


def table_left_open(page: Page, floats: list[Aside], earlier: Rect | None) -> Rect | None:
    """A table that fills the page to its foot may go on without a caption."""
    if not page.lines:
        return earlier
    tables = (aside.rect for aside in floats if aside.kind == BlockKind.TABLE and aside.rect)
    lowest = max(line.y for line in page.lines)
    return next((r for r in tables if r.bottom > 0.75 * page.height and r.bottom > lowest), None)


def take_rest_of_table(page: Page, layout: Layout, table: Rect) -> None:
    """The lines that open a page, keep within the table's width, and are no running text."""
    for at, line in enumerate([*page.lines, None]):
        if (
            line is None
            or not table.x0 - 3 < line.x0 < line.x1 < table.x1 + 3
            or is_running_text(line, layout, framed=False)
            or line.size > 1.04 * layout.size
            or (CAPTION.match(line.text) and "ontinued" not in line.text)
            or (at and not 0 <= line.y - page.lines[at - 1].y < 2 * layout.leading)
        ):
            break
    # Under a caption, these lines would be a float of their own.
    if at > 2 and not (line and line.text[0] in "FT" and CAPTION.match(line.text)):
        page.lines = page.lines[at:]


def _opens_caption(lines: list[Line], at: int, layout: Layout) -> bool:
    """A sentence that ends in "Table 2." may wrap just before it."""
    line = lines[at]
    label = CAPTION.match(line.text)
    if not label and not (bare := _BARE_LABEL.match(line.text)):
        return False
    if at and _follows(lines[at - 1], line, layout) and lines[at - 1].has_word:
        before = lines[at - 1]
        is_full = before.x1 > line.x1 - 5 and len(before.text) > 25
        if is_full and abs(before.x0 - line.x0) < 30 and not CAPTION.match(before.text):
            return False
    if label:
        return True
    assert bare is not None
    alone = bare.end() == len(line.text)
    if alone and line.is_centred:
        return True
    line.text = f"{bare[0]}:{line.text[bare.end() :]}" if line.style & BOLD else line.text
    return bool(line.style & BOLD)


def _follows(above: Line, line: Line, layout: Layout) -> bool:
    step = max(1.38 * line.size, 1.12 * layout.leading * line.size / layout.size)
    return (
        0 < line.y - above.y < step
        and abs(line.size - above.size) < 0.6
        and line.x0 < above.x1
        and above.x0 < line.x1
    )


def _caption(lines: list[Line], at: int, layout: Layout) -> list[Line]:
    caption = [lines[at]]
    alone = bool(_BARE_LABEL.fullmatch(lines[at].text))
    if alone:
        lines[at].text += ":"
    for line in lines[at + 1 :]:
        last = caption[-1]
        if not line.has_word and abs(line.y - last.y) < 1.4 * last.size and len(line.text) < 9:
            if last.x1 < caption[0].x1 - 5 or (last is caption[0] and last.text.endswith(".")):
                break
            caption.append(line)
            continue
        centred = abs(line.x0 + line.x1 - last.x0 - last.x1) < 4
        wraps = last.x1 > max(line.x1, caption[0].x1) - 2 * last.size
        flush = abs(line.x0 - caption[0].x0) < 3 or abs(line.x0 - last.x0) < 3
        ended = last is caption[0] and last.text.endswith(".") and last.x1 < last.right - 5
        fits = (wraps and (flush or (centred and not ended))) or (alone and centred)
        if not fits or not _follows(last, line, layout) or CAPTION.match(line.text):
            break
        caption.append(line)
    return caption


def _between(page: Page, first: Rect, last: Rect) -> list[Line]:
    return [
        line
        for line in page.lines
        if first.top < line.y < last.bottom and first.x0 - 5 < line.x0 < first.x1
    ]


def _algorithms(page: Page, rules: list[Rect], taken: set[Line | Rect]) -> list[Aside]:
    """From the rule over "Algorithm 1" to the second one under it."""
    found = []
    for line in page.lines:
        if line.text[0] != "A" or not _ALGORITHM.match(line.text):
            continue
        over = (r for r in rules if 0 < line.y - r.top < 16 and r.x0 - 3 < line.x0 < r.x0 + 20)
        if (first := next(over, None)) is None:
            continue
        under = sorted(
            (r for r in rules if r.top > line.y and same_span(r, first)), key=lambda r: r.top
        )[:2]
        lines = [x for x in _between(page, first, under[-1]) if x not in taken] if under else []
        if lines := [x for x in lines if not x.number]:
            taken.update([first, *under, *lines])
            found.append(Aside(BlockKind.PARAGRAPH, lines, around([first, *under])))
    return found


def _bare_tables(
    page: Page, layout: Layout, rules: list[Rect], taken: set[Line | Rect]
) -> list[Aside]:
    """Three rules or more of one width with no running text between them, and no caption."""
    found = []
    wide = sorted((rule for rule in rules if rule.x1 - rule.x0 > 100), key=lambda rule: rule.top)
    while wide:
        stack = [rule for rule in wide if same_span(rule, wide[0])]
        wide = [rule for rule in wide if not same_span(rule, wide[0])]
        if len(stack) < 3 or stack[1].top - stack[0].top > 4 * layout.leading:
            continue
        lines = _between(page, stack[0], stack[-1])
        if len(lines) > 1 and not any(
            x in taken or is_running_text(x, layout, framed=False) for x in lines
        ):
            taken.update([*stack, *lines])
            found.append(Aside(BlockKind.TABLE, lines[:1], around(stack)))
    return found
