"""The typed blocks of a paper: headings, paragraphs, figures and so on."""

from dataclasses import dataclass
from enum import StrEnum

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the page as it is shown."""


class BlockKind(StrEnum):
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    FIGURE = "figure"
    TABLE = "table"
    EQUATION = "equation"
    REFERENCE = "reference"
    FOOTNOTE = "footnote"


class Part(StrEnum):
    FRONT = "front"
    """The title and the author block."""
    ABSTRACT = "abstract"
    BODY = "body"
    REFERENCES = "references"
    APPENDIX = "appendix"


@dataclass(frozen=True, slots=True)
class Block:
    kind: BlockKind
    text: str
    """For a figure or a table, its caption. Inline formulas stand between `$` where known."""
    page: int | None = None
    """From 1; None where the source has no pages."""
    level: int | None = None
    """For a heading: 0 for the title, 1 for a section, 2 for a subsection."""
    part: Part = Part.BODY
    box: Box | None = None
    """Where a figure, a table or an equation stands, without its caption."""
    numbers: tuple[str, ...] = ()
    """An equation's printed numbers: one display may have several."""
