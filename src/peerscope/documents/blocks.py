"""The typed blocks that a paper is parsed into: headings, paragraphs, figures and so on."""

from dataclasses import dataclass
from enum import StrEnum

Box = tuple[float, float, float, float]
"""A box is (left, top, right, bottom), as fractions of the displayed page."""


class BlockKind(StrEnum):
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    FIGURE = "figure"
    TABLE = "table"
    EQUATION = "equation"
    REFERENCE = "reference"
    FOOTNOTE = "footnote"


class Part(StrEnum):
    """A `Part` is the region of a paper that a block belongs to."""

    FRONT = "front"  # The title and the author block.
    ABSTRACT = "abstract"
    BODY = "body"
    REFERENCES = "references"
    APPENDIX = "appendix"


@dataclass(frozen=True, slots=True)
class Block:
    """A `Block` is one heading, paragraph, figure, table, equation, reference or footnote."""

    kind: BlockKind
    text: str
    """A figure's or table's text is its caption. Known inline formulas stand between `$`."""
    page: int | None = None  # Pages count from 1. It is None if the source has no pages.
    level: int | None = None  # A heading's level is 0 for the title, 1 for a section, and so on.
    part: Part = Part.BODY
    box: Box | None = None  # It bounds a figure, table or equation, without the caption.
    numbers: tuple[str, ...] = ()  # These are an equation's printed numbers; it may have several.
