"""What belongs to a caption: the graphics and lines next to it, up to the running text."""

import re

from peerscope.documents.blocks import BlockKind
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import BOLD, CAPITALS, Line, Page, Rect, around

Item = tuple[Line | Rect, Rect]
"""A line or a graphic, and its place."""

_SECTION = re.compile(r"([A-Z]|\d+)(\.\d+)*\.? [A-Za-z]{2}")
_PANEL = re.compile(r"\([a-z]\)")
_REACH = 40
"""The most space between a caption and what it describes."""
_UP, _DOWN = -1, 1


def content_of(
    page: Page, layout: Layout, kind: BlockKind, caption: list[Line], taken: set[Line | Rect]
) -> list[Item]:
    """What is above the caption, unless the graphics below are clearly nearer; else beside it."""
    own = around([line.rect for line in caption])
    left, right = _lane(own, caption, page)
    items: list[Item] = [(g, g) for g in page.graphics if g not in taken]
    items += [(line, line.rect) for line in page.lines if line not in caption]
    in_lane = [
        (item, r)
        for item, r in items
        if min(r.x1, right) - max(r.x0, left) >= 0.5 * min(r.x1 - r.x0, right - left)
    ]
    above, below = (_grow(in_lane, own, way, kind, layout, taken) for way in (_UP, _DOWN))
    gap_above, gap_below = _gap(above, own), _gap(below, own)
    if gap_above is not None and (kind == BlockKind.FIGURE or gap_below is None):
        chosen = above
    elif gap_below is not None:
        chosen = above if gap_above is not None and gap_above <= gap_below + 6 else below
    else:
        return _beside(items, own, layout, taken) or max(above, below, key=len)
    left, right = min(left, caption[0].left) - 40, max(right, caption[0].right) + 40
    return [(item, Rect(max(r.x0, left), r.top, min(r.x1, right), r.bottom)) for item, r in chosen]


def is_running_text(line: Line, layout: Layout, framed: bool) -> bool:
    """`framed`: a graphic that belongs to the float reaches past the line."""
    if line.number:
        return not framed
    if not line.has_word or line.size < layout.size - 0.3 or line.is_entry:
        return False
    if abs(line.x0 - line.left) < 1.5:
        return True
    heading = line.style & (BOLD | CAPITALS) and _SECTION.match(line.text) and line.is_centred
    return bool(heading) or (abs(line.x1 - line.right) < 1.5 and len(line.text) > 40 and not framed)


def same_span(one: Rect, other: Rect) -> bool:
    return abs(one.x0 - other.x0) < 3 and abs(one.x1 - other.x1) < 3


def _gap(side: list[Item], own: Rect) -> float | None:
    gaps = (
        max(own.top - r.bottom, r.top - own.bottom, 0) for item, r in side if isinstance(item, Rect)
    )
    return min(gaps, default=None)


def _lane(own: Rect, caption: list[Line], page: Page) -> tuple[float, float]:
    """A caption fills the width of its float, or is centred in it."""
    left, right = min(x.left for x in caption), max(x.right for x in caption)
    middle = (own.x0 + own.x1) / 2
    if len(caption) > 1 and own.x1 - own.x0 < 0.7 * (right - left):
        has_neighbour = any(
            len(x.text) > 12 and own.top - 30 < x.y < own.bottom + 30
            for x in page.lines
            if left - 3 < x.x0 and x.x1 < right + 3 and (x.x0 > own.x1 or x.x1 < own.x0)
        )
        if has_neighbour or abs(2 * middle - left - right) > 20:
            return own.x0 - 4, own.x1 + 4
    if own.x0 < left + 2 and len(caption) == 1:
        return left, right
    half = max(min(middle - left, right - middle), middle - own.x0)
    return middle - half, middle + half


def _grow(
    items: list[Item], own: Rect, way: int, kind: BlockKind, layout: Layout, taken: set[Line | Rect]
) -> list[Item]:
    """The items that follow each other closely. Distances count away from the caption."""
    start = own.bottom if way == _DOWN else -own.top
    spans = [
        (r.top, r.bottom, item, r) if way == _DOWN else (-r.bottom, -r.top, item, r)
        for item, r in items
    ]
    is_table = kind == BlockKind.TABLE
    # The bounds of a cropped drawing may reach far past its caption.
    ahead = start + 60 if way == _UP and not is_table else float("inf")
    spans = [s for s in spans if s[0] + s[1] > 2 * start or ahead < s[1] < s[0] + 500]
    spans.sort(key=lambda span: span[0])
    found: list[Item] = []
    rules, span = 0, None
    reached = drawn = ruled = start
    """How far anything, the graphics, and the rules of one width are known to go."""
    end = float("inf")
    for near, far, item, rect in spans:
        gap, in_rules = near - reached, far < ruled
        after_panel = bool(found) and _is_panel_label(found[-1][0])
        if isinstance(item, Line):
            is_text = is_running_text(item, layout, framed=far <= drawn)
            if item in taken or (is_text and not (in_rules and gap < 8)):
                end = near
                break
            is_row = (
                is_table and gap < 7 and span is not None and span.x0 < rect.x0 < rect.x1 < span.x1
            )
            is_open = drawn == start or in_rules or is_row or (is_table and rules == 1)
            if gap > (_REACH if not found else 16 if is_open or _is_panel_label(item) else 8):
                break
            is_body_size = abs(item.size - layout.size) < 0.3
            after_rule = is_table and found and isinstance(found[-1][0], Rect)
            if is_body_size and not is_open and gap > 2 and (after_rule or len(item.text) > 60):
                break
        else:
            is_picture = far - near > 30 and rect.x1 - rect.x0 > 30
            if is_table and is_picture and rules > 1 and not in_rules and gap > 2:
                break
            is_loose = after_panel or not (is_table or rect.is_rule)
            reach = 4 * _REACH if is_picture and not is_table and way == _UP else _REACH
            if gap > (reach if not found else 30 if is_loose else 14):
                break
            if rect.is_rule:
                rules, span = rules + 1, span or rect
                if not in_rules and rules < 50:
                    alike = (s[1] for s in spans if s[3].is_rule and same_span(s[3], rect))
                    ruled = max(alike)
            drawn = max(drawn, far)
        reached = max(reached, far)
        found.append((item, rect))
    # A drawing's bounds may still include blank margins.
    top, bottom = (start, end) if way == _DOWN else (-end, -start)
    clipped = [Rect(r.x0, max(r.top, top), r.x1, min(r.bottom, bottom)) for _, r in found]
    return [(item, r) for (item, _), r in zip(found, clipped, strict=True)]


def _is_panel_label(item: Line | Rect) -> bool:
    return isinstance(item, Line) and bool(_PANEL.match(item.text))


def _beside(items: list[Item], own: Rect, layout: Layout, taken: set[Line | Rect]) -> list[Item]:
    graphics = [
        rect
        for item, rect in items
        if item is rect and rect.top < own.bottom and rect.bottom > own.top
    ]
    if not graphics:
        return []
    _, top, _, bottom = around([*graphics, own])
    return [
        (item, rect)
        for item, rect in items
        if item not in taken
        and top - 12 < (rect.top + rect.bottom) / 2 < bottom + 12
        and not (isinstance(item, Line) and is_running_text(item, layout, framed=False))
    ]
