"""Separate floats (LaTeX's figures, tables and algorithms) and footnotes from the body text."""

import re
from dataclasses import dataclass

from peerscope.documents.blocks import BlockKind
from peerscope.documents.native.float_content import find_content, is_running_text, same_span
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, Line, Page, Rect, enclose
from peerscope.documents.patterns import CAPTION

_BARE_LABEL = re.compile(
    r"(Fig(?:ure|\.)|Table|TABLE|FIG\.|FIGURE) ([A-Z]?\d+|[IVX]+)(?= [A-Z(]|$)"
)
_ALGORITHM = re.compile(r"Algorithm [A-Z]?\.?\d+\b")
_FOOTNOTE_SYMBOL = re.compile("\\d{1,2} ?(?=[A-Zh])|[*\u2217\u2020\u2021\u00a7\u00b6\u22c6]")


@dataclass(frozen=True)
class Aside:
    """An `Aside` is a float or a footnote. A figure's or table's `lines` are only its caption."""

    kind: BlockKind
    lines: list[Line]
    rect: Rect | None = None


def take_floats(page: Page, layout: Layout) -> list[Aside]:
    """Remove and return a page's floats. Each one's first line stays, to mark the reading order."""
    captions = [
        _caption_lines(page.lines, i, layout)
        for i, line in enumerate(page.lines)
        if line.text[0] in "FT" and _opens_caption(page.lines, i, layout)
    ]
    rules = [graphic for graphic in page.graphics if graphic.is_rule]
    if not captions and len(rules) < 2:
        return []
    taken: set[Line | Rect] = {line for caption in captions for line in caption}
    floats = _find_algorithms(page, rules, taken)
    for caption in sorted(captions, key=lambda lines: lines[0].y):
        kind = BlockKind.TABLE if caption[0].text[0] == "T" else BlockKind.FIGURE
        content = find_content(page, layout, kind, caption, taken)
        taken.update(item for item, _ in content)
        floats.append(Aside(kind, caption, enclose([r for _, r in content]) if content else None))
    floats += _captionless_tables(
        page, layout, [rule for rule in rules if rule not in taken], taken
    )
    firsts = {aside.lines[0] for aside in floats}
    page.lines = [line for line in page.lines if line not in taken or line in firsts or line.number]
    page.graphics = [graphic for graphic in page.graphics if graphic not in taken]
    return floats


def table_left_open(page: Page, floats: list[Aside], earlier: Rect | None) -> Rect | None:
    """Return the table at the page's bottom, which may continue overleaf without a caption."""
    if not page.lines:
        return earlier
    tables = (aside.rect for aside in floats if aside.kind == BlockKind.TABLE and aside.rect)
    lowest = max(line.y for line in page.lines)
    return next((r for r in tables if r.bottom > 0.75 * page.height and r.bottom > lowest), None)


def take_rest_of_table(page: Page, layout: Layout, table: Rect) -> None:
    """Remove a page's first lines if they continue `table`: within its width, and not prose."""
    for i, line in enumerate([*page.lines, None]):
        if (
            line is None
            or not table.x0 - 3 < line.x0 < line.x1 < table.x1 + 3
            or is_running_text(line, layout, framed=False)
            or line.size > 1.04 * layout.size
            or (CAPTION.match(line.text) and "ontinued" not in line.text)
            or (i and not 0 <= line.y - page.lines[i - 1].y < 2 * layout.leading)
        ):
            break
    # If a caption follows, these lines are a separate figure or table.
    if i > 2 and not (line and line.text[0] in "FT" and CAPTION.match(line.text)):
        page.lines = page.lines[i:]


def _opens_caption(lines: list[Line], i: int, layout: Layout) -> bool:
    """Return whether a line opens a caption, and isn't a sentence's wrapped "Table 2."."""
    line = lines[i]
    label = CAPTION.match(line.text)
    if not label and not (bare := _BARE_LABEL.match(line.text)):
        return False
    if i and _follows(lines[i - 1], line, layout) and lines[i - 1].has_word:
        before = lines[i - 1]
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


def _caption_lines(lines: list[Line], i: int, layout: Layout) -> list[Line]:
    caption = [lines[i]]
    alone = bool(_BARE_LABEL.fullmatch(lines[i].text))
    if alone:
        lines[i].text += ":"
    for line in lines[i + 1 :]:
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


def _lines_between(page: Page, first: Rect, last: Rect) -> list[Line]:
    return [
        line
        for line in page.lines
        if first.top < line.y < last.bottom and first.x0 - 5 < line.x0 < first.x1
    ]


def _find_algorithms(page: Page, rules: list[Rect], taken: set[Line | Rect]) -> list[Aside]:
    """Find algorithms, each from the rule over "Algorithm 1" to the second rule under it."""
    algorithms = []
    for line in page.lines:
        if line.text[0] != "A" or not _ALGORITHM.match(line.text):
            continue
        over = (r for r in rules if 0 < line.y - r.top < 16 and r.x0 - 3 < line.x0 < r.x0 + 20)
        if (first := next(over, None)) is None:
            continue
        under = sorted(
            (r for r in rules if r.top > line.y and same_span(r, first)), key=lambda r: r.top
        )[:2]
        lines = (
            [x for x in _lines_between(page, first, under[-1]) if x not in taken] if under else []
        )
        if lines := [line for line in lines if not line.number]:
            taken.update([first, *under, *lines])
            algorithms.append(Aside(BlockKind.PARAGRAPH, lines, enclose([first, *under])))
    return algorithms


def _captionless_tables(
    page: Page, layout: Layout, rules: list[Rect], taken: set[Line | Rect]
) -> list[Aside]:
    """Find tables without a caption: three or more equal rules with no prose between them."""
    tables = []
    wide = sorted((rule for rule in rules if rule.x1 - rule.x0 > 100), key=lambda rule: rule.top)
    while wide:
        stack = [rule for rule in wide if same_span(rule, wide[0])]
        wide = [rule for rule in wide if not same_span(rule, wide[0])]
        if len(stack) < 3 or stack[1].top - stack[0].top > 4 * layout.leading:
            continue
        lines = _lines_between(page, stack[0], stack[-1])
        if len(lines) > 1 and not any(
            line in taken or is_running_text(line, layout, framed=False) for line in lines
        ):
            taken.update([*stack, *lines])
            tables.append(Aside(BlockKind.TABLE, lines[:1], enclose(stack)))
    return tables


def take_footnotes(page: Page, layout: Layout, floats: list[Aside]) -> list[Aside]:
    """Remove and return footnotes: small text under a short rule.

    A gap can replace the rule on page 1, or if the text starts with a footnote symbol.
    """
    captions = {aside.lines[0] for aside in floats}
    notes: list[list[Line]] = []
    for left, right in layout.columns[page.number]:
        column = [x for x in page.lines if left - 15 < x.x0 < right and x not in captions]
        large = 0.94 * layout.size
        floor = max((line.y for line in column if line.size > large and line.has_word), default=0)
        rules = [
            g.top
            for g in page.graphics
            if g.top > max(floor, page.height / 3)
            and g.is_rule
            and abs(g.x0 - left) < 3
            and g.x1 - g.x0 < 0.7 * (right - left)
        ]
        small = [line for line in column if line.y > min(rules, default=floor)]
        if not small or not (rules or _needs_no_rule(small[0], floor, page, layout)):
            continue
        for line in small:
            if line is small[0] or _FOOTNOTE_SYMBOL.match(line.text):
                notes.append([])
            notes[-1].append(line)
    taken = {line for note in notes for line in note[1:]}
    page.lines = [line for line in page.lines if line not in taken]
    return [Aside(BlockKind.FOOTNOTE, note) for note in notes]


def _needs_no_rule(first: Line, floor: float, page: Page, layout: Layout) -> bool:
    apart = floor > page.height / 2 and first.y - floor > 1.3 * layout.leading
    return (
        apart and first.has_word and (page.number == 1 or bool(_FOOTNOTE_SYMBOL.match(first.text)))
    )
