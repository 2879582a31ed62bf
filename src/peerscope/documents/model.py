"""A paper as typed blocks, whatever parsed it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.citations import Citation, find_citations
from peerscope.documents.formats import Format
from peerscope.documents.outline import Section, section_tree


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
    def sections(self) -> list[Section]:
        """The tree of sections, from the abstract to the appendix."""
        return section_tree(self.blocks)

    @property
    def citations(self) -> list[Citation]:
        """Each mention of a work, with its entry in the references where that is found."""
        return find_citations(self.blocks)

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
