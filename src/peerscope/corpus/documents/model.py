"""A paper as typed blocks, whatever parsed it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

from peerscope.corpus.documents.formats import Format

if TYPE_CHECKING:
    from peerscope.corpus.documents.citations import Citation
    from peerscope.corpus.documents.outline import Section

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


@dataclass(frozen=True, slots=True)
class Hidden:
    """Text that is in the file, but that a reader can't see."""

    page: int | None
    reason: str
    text: str


@dataclass(frozen=True)
class Document:
    format: Format
    title: str | None
    blocks: tuple[Block, ...]
    pages: int | None = None
    cues: tuple[str, ...] = ()
    """Signs that this version was made after the decision."""
    hidden: tuple[Hidden, ...] = ()
    """It is in none of the blocks."""

    def select(self, kind: BlockKind | None = None, part: Part | None = None) -> Iterator[Block]:
        return (b for b in self.blocks if kind in (None, b.kind) and part in (None, b.part))

    @property
    def can_show_hidden(self) -> bool:
        """In plain text, what a reader of the PDF could not see looks like the rest."""
        return self.format != Format.TEXT

    @property
    def abstract(self) -> str | None:
        return " ".join(b.text for b in self.select(BlockKind.PARAGRAPH, Part.ABSTRACT)) or None

    @property
    def sections(self) -> "list[Section]":
        """The tree of sections, from the abstract to the appendix."""
        from peerscope.corpus.documents.outline import section_tree

        return section_tree(self)

    @property
    def citations(self) -> "list[Citation]":
        """Each mention of a work, with its entry in the references where that is found."""
        from peerscope.corpus.documents.citations import find_citations

        return find_citations(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """The inverse of serialising the dataclass."""
        blocks = tuple(
            Block(
                BlockKind(b["kind"]),
                b["text"],
                b["page"],
                b["level"],
                Part(b["part"]),
                b["box"] and tuple(b["box"]),
                tuple(b["numbers"]),
            )
            for b in data["blocks"]
        )
        hidden = tuple(Hidden(**passage) for passage in data["hidden"])
        cues = tuple(data["cues"])
        return cls(Format(data["format"]), data["title"], blocks, data["pages"], cues, hidden)
