"""What the reader knows of a page. Lengths are points, from the top left as the text runs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from peerscope.documents.blocks import Box

BOLD, ITALIC, MATH, CAPITALS = 1, 2, 4, 8
"""The bits of a style. An enum's operators would be slow here."""


class Rect(NamedTuple):
    x0: float
    top: float
    x1: float
    bottom: float

    @property
    def is_rule(self) -> bool:
        return self.bottom - self.top < 3 and self.x1 - self.x0 > 25


@dataclass(slots=True, eq=False)
class Line:
    """A line of text, or a fragment of one: PDFium ends its lines at every subscript."""

    text: str
    x0: float
    x1: float
    y: float
    """The baseline of its first word, whose `size` and `style` follow."""
    size: float
    style: int
    end_style: int
    has_word: bool
    page: int
    left: float = 0
    """With `right`, the edges of the column in which it stands."""
    right: float = 0
    number: str | None = None
    """The number of an equation, set apart in the margin of the column."""
    is_entry: bool = False
    """It ends in a page number, as in a table of contents."""

    @property
    def rect(self) -> Rect:
        return Rect(self.x0, self.y - 0.75 * self.size, self.x1, self.y + 0.25 * self.size)

    @property
    def is_centred(self) -> bool:
        return abs(self.x0 - self.left - (self.right - self.x1)) < 8


@dataclass(slots=True)
class Page:
    number: int
    width: float
    height: float
    turns: int
    """Clockwise quarter turns from the way the text runs to the way the page is shown."""
    lines: list[Line]
    graphics: list[Rect]
    margins: list[str] = field(default_factory=list)
    hidden: list[tuple[str, str]] = field(default_factory=list)
    """Why a reader can't see it, and the text."""
    line_numbers: int = 0

    def box(self, rect: Rect) -> Box:
        left, right = (min(max(x / self.width, 0), 1) for x in (rect.x0, rect.x1))
        top, bottom = (min(max(y / self.height, 0), 1) for y in (rect.top, rect.bottom))
        for _ in range(self.turns):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return round(left, 4), round(top, 4), round(right, 4), round(bottom, 4)


def around(rects: list[Rect]) -> Rect:
    x0, top, x1, bottom = zip(*rects, strict=True)
    return Rect(min(x0), min(top), max(x1), max(bottom))
