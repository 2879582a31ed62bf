"""A document's tree of sections, and the counts that describe its structure."""

from dataclasses import dataclass, field
from typing import Any

from peerscope.corpus.documents.labels import CAPTION, SECTION_NUMBER, is_statement
from peerscope.corpus.documents.model import Block, BlockKind, Document, Part


@dataclass(frozen=True)
class Section:
    number: str | None
    """As printed: `3.1`, `IV` or `B`."""
    title: str
    level: int
    part: Part
    page: int | None
    blocks: list[Block] = field(default_factory=list)
    """What stands between its heading and the next."""
    children: list["Section"] = field(default_factory=list)


def section_tree(document: Document) -> list[Section]:
    top: list[Section] = []
    path: list[Section] = []
    for block in document.blocks:
        if block.part == Part.FRONT:
            continue
        if block.kind == BlockKind.HEADING:
            section = _section(block)
            path = [s for s in path if s.level < section.level and s.part == section.part]
            (path[-1].children if path else top).append(section)
            path.append(section)
        elif path:
            path[-1].blocks.append(block)
    return top


def main_sections(document: Document) -> list[Section]:
    """The numbered top-level sections of the main text; all of them where none has a number."""
    body = [s for s in section_tree(document) if s.part == Part.BODY and s.level == 1]
    return [s for s in body if s.number] or [s for s in body if not is_statement(s.title)]


def structure_of(document: Document) -> dict[str, Any]:
    """Figures, tables and equations count by their distinct numbers, the appendix included."""
    titles = [section.title for section in main_sections(document)]
    references = list(document.select(BlockKind.REFERENCE))
    equations = document.select(BlockKind.EQUATION)
    return {
        "pages": document.pages,
        "section_count": len(titles),
        "section_titles": titles,
        "figures": _count_captioned(document, BlockKind.FIGURE),
        "tables": _count_captioned(document, BlockKind.TABLE),
        "numbered_equations": len({number for block in equations for number in block.numbers}),
        "references": len(references),
        "references_start_page": next(
            (block.page for block in document.select(part=Part.REFERENCES)), None
        ),
        "appendix_present": any(block.part == Part.APPENDIX for block in document.blocks),
    }


def _section(heading: Block) -> Section:
    number = SECTION_NUMBER.match(heading.text)
    title = heading.text[number.end() :] if number else heading.text
    printed = number and number[1] + number[2]
    return Section(printed, title, heading.level or 1, heading.part, heading.page)


def _count_captioned(document: Document, kind: BlockKind) -> int:
    return len({m[2] for block in document.select(kind) if (m := CAPTION.match(block.text))})
