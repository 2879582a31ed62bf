"""A document's tree of sections."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.labels import SECTION_NUMBER, is_statement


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


def section_tree(blocks: Sequence[Block]) -> list[Section]:
    top: list[Section] = []
    path: list[Section] = []
    for block in blocks:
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


def main_sections(blocks: Sequence[Block]) -> list[Section]:
    """The numbered top-level sections of the main text; all of them where none has a number."""
    body = [s for s in section_tree(blocks) if s.part == Part.BODY and s.level == 1]
    return [s for s in body if s.number] or [s for s in body if not is_statement(s.title)]


def _section(heading: Block) -> Section:
    number = SECTION_NUMBER.match(heading.text)
    title = heading.text[number.end() :] if number else heading.text
    printed = number and number[1] + number[2]
    return Section(printed, title, heading.level or 1, heading.part, heading.page)
