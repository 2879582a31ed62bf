"""A PDF page's lines and graphics. Lengths are in points from the top left, with text upright."""

from dataclasses import dataclass, field
from typing import NamedTuple

from peerscope.documents.blocks import Box

BOLD, ITALIC, MATH, CAPITALS = 1, 2, 4, 8
"""These are the bit flags of a font style. An enum's operators would be slow here."""


class Rect(NamedTuple):
    """A `Rect` is a rectangle in points. A thin, wide one is a horizontal rule."""

    x0: float
    top: float
    x1: float
    bottom: float

    @property
    def is_rule(self) -> bool:
        return self.bottom - self.top < 3 and self.x1 - self.x0 > 25


@dataclass(slots=True, eq=False)
class Line:
    """A `Line` is a line of text, or a fragment of one: PDFium ends a line at every subscript."""

    text: str
    x0: float
    x1: float
    y: float  # The baseline, like `size` and `style`, is that of the first word.
    size: float
    style: int
    end_style: int
    has_word: bool
    page: int
    left: float = 0  # `left` and `right` are the edges of the line's column.
    right: float = 0
    number: str | None = None  # The equation number, if the line is one.
    is_entry: bool = False  # The line ends in a page number, as in a table of contents.

    @property
    def rect(self) -> Rect:
        return Rect(self.x0, self.y - 0.75 * self.size, self.x1, self.y + 0.25 * self.size)

    @property
    def is_centred(self) -> bool:
        return abs(self.x0 - self.left - (self.right - self.x1)) < 8


@dataclass(slots=True)
class Page:
    """A `Page` holds the text lines and graphics of a page, and what was removed from it."""

    number: int
    width: float
    height: float
    turns: int  # This many clockwise quarter turns lead from upright text to the displayed page.
    lines: list[Line]
    graphics: list[Rect]
    margins: list[str] = field(default_factory=list)
    hidden: list[tuple[str, str]] = field(default_factory=list)  # Each is a reason and a text.
    line_numbers: int = 0

    def box(self, rect: Rect) -> Box:
        """Convert a rectangle in points to a box in fractions of the displayed page."""
        left, right = (min(max(x / self.width, 0), 1) for x in (rect.x0, rect.x1))
        top, bottom = (min(max(y / self.height, 0), 1) for y in (rect.top, rect.bottom))
        for _ in range(self.turns):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return round(left, 4), round(top, 4), round(right, 4), round(bottom, 4)


def enclose(rects: list[Rect]) -> Rect:
    """Return the smallest rectangle that contains all of `rects`."""
    x0, top, x1, bottom = zip(*rects, strict=True)
    return Rect(min(x0), min(top), max(x1), max(bottom))
