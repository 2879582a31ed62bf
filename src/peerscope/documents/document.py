"""`Document`, the parsed form of a paper in any format, and its tree of sections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.citations import Citation, find_citations
from peerscope.documents.formats import Format
from peerscope.documents.patterns import SECTION_NUMBER, is_statement


@dataclass(frozen=True)
class Section:
    """A `Section` holds a heading, the blocks up to the next heading, and its subsections."""

    number: str | None  # The section number as printed: `3.1`, `IV` or `B`.
    title: str
    level: int
    part: Part
    page: int | None
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)


def section_tree(blocks: Sequence[Block]) -> list[Section]:
    """Return the top-level sections with their subsections, leaving out the front matter."""
    top: list[Section] = []
    path: list[Section] = []
    for block in blocks:
        if block.part == Part.FRONT:
            continue
        if block.kind == BlockKind.HEADING:
            section = _new_section(block)
            path = [s for s in path if s.level < section.level and s.part == section.part]
            (path[-1].children if path else top).append(section)
            path.append(section)
        elif path:
            path[-1].blocks.append(block)
    return top


def main_sections(blocks: Sequence[Block]) -> list[Section]:
    """Return the main text's numbered top-level sections, or all of them if none is numbered."""
    body = [s for s in section_tree(blocks) if s.part == Part.BODY and s.level == 1]
    return [s for s in body if s.number] or [s for s in body if not is_statement(s.title)]


def _new_section(heading: Block) -> Section:
    number = SECTION_NUMBER.match(heading.text)
    title = heading.text[number.end() :] if number else heading.text
    printed = number and number[1] + number[2]
    return Section(printed, title, heading.level or 1, heading.part, heading.page)


@dataclass(frozen=True, slots=True)
class HiddenText:
    """A `HiddenText` is a passage that is in the file, but that a reader can't see."""

    page: int | None
    reason: str
    text: str


@dataclass(frozen=True)
class Document:
    """A `Document` holds a parsed paper as typed blocks in reading order.

    Args:
        format: The format that the paper was read from.
        title: The title, or None if none was found.
        blocks: The headings, paragraphs, figures and other blocks.
        pages: The number of pages, or None if the source has no pages.
        cues: Signs that this version was made after the decision.
        hidden: Passages that a reader can't see. They are in none of the blocks.

    Example:
        >>> captions = [block.text for block in read_document("paper.pdf").select("figure")]
    """

    format: Format
    title: str | None
    blocks: tuple[Block, ...]
    pages: int | None = None
    cues: tuple[str, ...] = ()
    hidden: tuple[HiddenText, ...] = ()

    def select(self, kind: BlockKind | None = None, part: Part | None = None) -> Iterator[Block]:
        """Iterate over the blocks of a `kind` and in a `part`. None matches any."""
        return (b for b in self.blocks if kind in (None, b.kind) and part in (None, b.part))

    @property
    def can_show_hidden(self) -> bool:
        """Return whether hidden text is detectable. In plain text it looks like the rest."""
        return self.format != Format.TEXT

    @property
    def abstract(self) -> str | None:
        return " ".join(b.text for b in self.select(BlockKind.PARAGRAPH, Part.ABSTRACT)) or None

    @property
    def sections(self) -> list[Section]:
        """Return the tree of sections, from the abstract to the appendix."""
        return section_tree(self.blocks)

    @property
    def citations(self) -> list[Citation]:
        """Return each mention of a work, with its entry in the references if one is found."""
        return find_citations(self.blocks)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Rebuild a document from its JSON form."""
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
        hidden = tuple(HiddenText(**passage) for passage in data["hidden"])
        cues = tuple(data["cues"])
        return cls(Format(data["format"]), data["title"], blocks, data["pages"], cues, hidden)
