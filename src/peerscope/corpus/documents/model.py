"""A paper as typed blocks, whatever parsed it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from peerscope.corpus.documents.formats import Format


class BlockKind(StrEnum):
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    FIGURE = "figure"
    TABLE = "table"
    EQUATION = "equation"
    REFERENCE = "reference"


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


@dataclass(frozen=True)
class Document:
    format: Format
    title: str | None
    blocks: tuple[Block, ...]
    pages: int | None = None
    cues: tuple[str, ...] = ()
    """Signs that this version was made after the decision. They are not in the blocks."""

    def select(self, kind: BlockKind | None = None, part: Part | None = None) -> Iterator[Block]:
        return (b for b in self.blocks if kind in (None, b.kind) and part in (None, b.part))

    @property
    def abstract(self) -> str | None:
        return " ".join(b.text for b in self.select(BlockKind.PARAGRAPH, Part.ABSTRACT)) or None

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """The inverse of serialising the dataclass."""
        blocks = tuple(
            Block(BlockKind(b["kind"]), b["text"], b["page"], b["level"], Part(b["part"]))
            for b in data["blocks"]
        )
        return cls(
            Format(data["format"]), data["title"], blocks, data["pages"], tuple(data["cues"])
        )
