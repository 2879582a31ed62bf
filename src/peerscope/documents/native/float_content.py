"""Find what a caption describes: the graphics and lines next to it, up to the running text."""

import re

from peerscope.documents.blocks import BlockKind
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, CAPITALS, Line, Page, Rect, enclose

Item = tuple[Line | Rect, Rect]  # An item is a line or a graphic, with its rectangle.

_SECTION = re.compile(r"([A-Z]|\d+)(\.\d+)*\.? [A-Za-z]{2}")
_PANEL = re.compile(r"\([a-z]\)")
_REACH = 40  # A caption is at most this many points from what it describes.
_UP, _DOWN = -1, 1


def find_content(
    page: Page, layout: Layout, kind: BlockKind, caption: list[Line], taken: set[Line | Rect]
) -> list[Item]:
    """Return the items above a caption, or below if clearly nearer, or else those beside it."""
    anchor = enclose([line.rect for line in caption])
    left, right = _horizontal_extent(anchor, caption, page)
    items: list[Item] = [(g, g) for g in page.graphics if g not in taken]
    items += [(line, line.rect) for line in page.lines if line not in caption]
    in_lane = [
        (item, r)
        for item, r in items
        if min(r.x1, right) - max(r.x0, left) >= 0.5 * min(r.x1 - r.x0, right - left)
    ]
    above, below = (
        _grow(in_lane, anchor, direction, kind, layout, taken) for direction in (_UP, _DOWN)
    )
    gap_above, gap_below = _gap(above, anchor), _gap(below, anchor)
    if gap_above is not None and (kind == BlockKind.FIGURE or gap_below is None):
        chosen = above
    elif gap_below is not None:
        chosen = above if gap_above is not None and gap_above <= gap_below + 6 else below
    else:
        return _items_beside(items, anchor, layout, taken) or max(above, below, key=len)
    left, right = min(left, caption[0].left) - 40, max(right, caption[0].right) + 40
    return [(item, Rect(max(r.x0, left), r.top, min(r.x1, right), r.bottom)) for item, r in chosen]


def is_running_text(line: Line, layout: Layout, framed: bool) -> bool:
    """Return whether a line is body text. `framed` means a figure or table extends past it."""
    if line.number:
        return not framed
    if not line.has_word or line.size < layout.size - 0.3 or line.is_entry:
        return False
    if abs(line.x0 - line.left) < 1.5:
        return True
    heading = line.style & (BOLD | CAPITALS) and _SECTION.match(line.text) and line.is_centred
    return bool(heading) or (abs(line.x1 - line.right) < 1.5 and len(line.text) > 40 and not framed)


def same_span(a: Rect, b: Rect) -> bool:
    """Return whether two rectangles have nearly the same left and right edges."""
    return abs(a.x0 - b.x0) < 3 and abs(a.x1 - b.x1) < 3


def _gap(items: list[Item], anchor: Rect) -> float | None:
    """Return the distance from the caption's rectangle, `anchor`, to the nearest graphic."""
    gaps = (
        max(anchor.top - r.bottom, r.top - anchor.bottom, 0)
        for item, r in items
        if isinstance(item, Rect)
    )
    return min(gaps, default=None)


def _horizontal_extent(anchor: Rect, caption: list[Line], page: Page) -> tuple[float, float]:
    """Return a figure's or table's left and right edge. Its caption is full-width or centred."""
    left, right = min(line.left for line in caption), max(line.right for line in caption)
    middle = (anchor.x0 + anchor.x1) / 2
    if len(caption) > 1 and anchor.x1 - anchor.x0 < 0.7 * (right - left):
        has_neighbour = any(
            len(x.text) > 12 and anchor.top - 30 < x.y < anchor.bottom + 30
            for x in page.lines
            if left - 3 < x.x0 and x.x1 < right + 3 and (x.x0 > anchor.x1 or x.x1 < anchor.x0)
        )
        if has_neighbour or abs(2 * middle - left - right) > 20:
            return anchor.x0 - 4, anchor.x1 + 4
    if anchor.x0 < left + 2 and len(caption) == 1:
        return left, right
    half = max(min(middle - left, right - middle), middle - anchor.x0)
    return middle - half, middle + half


def _grow(
    items: list[Item],
    anchor: Rect,
    direction: int,
    kind: BlockKind,
    layout: Layout,
    taken: set[Line | Rect],
) -> list[Item]:
    """Collect the items that follow each other closely, going up or down from the caption."""
    start = anchor.bottom if direction == _DOWN else -anchor.top
    spans = [
        (r.top, r.bottom, item, r) if direction == _DOWN else (-r.bottom, -r.top, item, r)
        for item, r in items
    ]
    is_table = kind == BlockKind.TABLE
    # The bounds of a cropped drawing may reach far past its caption.
    ahead = start + 60 if direction == _UP and not is_table else float("inf")
    spans = [s for s in spans if s[0] + s[1] > 2 * start or ahead < s[1] < s[0] + 500]
    spans.sort(key=lambda span: span[0])
    content: list[Item] = []
    rules, span = 0, None
    reached = drawn = ruled = start  # The far ends of all items, graphics and same-width rules.
    end = float("inf")
    for near, far, item, rect in spans:
        gap, in_rules = near - reached, far < ruled
        after_panel = bool(content) and _is_panel_label(content[-1][0])
        if isinstance(item, Line):
            is_text = is_running_text(item, layout, framed=far <= drawn)
            if item in taken or (is_text and not (in_rules and gap < 8)):
                end = near
                break
            is_row = (
                is_table and gap < 7 and span is not None and span.x0 < rect.x0 < rect.x1 < span.x1
            )
            is_open = drawn == start or in_rules or is_row or (is_table and rules == 1)
            if gap > (_REACH if not content else 16 if is_open or _is_panel_label(item) else 8):
                break
            is_body_size = abs(item.size - layout.size) < 0.3
            after_rule = is_table and content and isinstance(content[-1][0], Rect)
            if is_body_size and not is_open and gap > 2 and (after_rule or len(item.text) > 60):
                break
        else:
            is_picture = far - near > 30 and rect.x1 - rect.x0 > 30
            if is_table and is_picture and rules > 1 and not in_rules and gap > 2:
                break
            is_loose = after_panel or not (is_table or rect.is_rule)
            reach = 4 * _REACH if is_picture and not is_table and direction == _UP else _REACH
            if gap > (reach if not content else 30 if is_loose else 14):
                break
            if rect.is_rule:
                rules, span = rules + 1, span or rect
                if not in_rules and rules < 50:
                    alike = (s[1] for s in spans if s[3].is_rule and same_span(s[3], rect))
                    ruled = max(alike)
            drawn = max(drawn, far)
        reached = max(reached, far)
        content.append((item, rect))
    # A drawing's bounds may still include blank margins.
    top, bottom = (start, end) if direction == _DOWN else (-end, -start)
    clipped = [Rect(r.x0, max(r.top, top), r.x1, min(r.bottom, bottom)) for _, r in content]
    return [(item, r) for (item, _), r in zip(content, clipped, strict=True)]


def _is_panel_label(item: Line | Rect) -> bool:
    return isinstance(item, Line) and bool(_PANEL.match(item.text))


def _items_beside(
    items: list[Item], anchor: Rect, layout: Layout, taken: set[Line | Rect]
) -> list[Item]:
    graphics = [
        rect
        for item, rect in items
        if item is rect and rect.top < anchor.bottom and rect.bottom > anchor.top
    ]
    if not graphics:
        return []
    _, top, _, bottom = enclose([*graphics, anchor])
    return [
        (item, rect)
        for item, rect in items
        if item not in taken
        and top - 12 < (rect.top + rect.bottom) / 2 < bottom + 12
        and not (isinstance(item, Line) and is_running_text(item, layout, framed=False))
    ]
