"""The opening of a paper, which neural models read in place of the whole."""

from collections.abc import Sequence

from peerscope.documents.blocks import Block, BlockKind, Box, Part
from peerscope.documents.labels import SECTION_NUMBER
from peerscope.documents.model import Document
from peerscope.documents.readings import (
    ABSTRACT_INTRO,
    BODY,
    PICTURES_A_PAPER,
    TITLE_ABSTRACT_INTRO,
)

Place = tuple[int, Box]
"""A page, counted from 1, and a part of it."""


def excerpts(anonymised: Sequence[Block]) -> dict[str, str]:
    """The introduction is the first section that has prose, whatever it is called."""
    end, has_prose = len(anonymised), False
    for at, block in enumerate(anonymised):
        if block.part == Part.BODY and has_prose and _opens_section(block):
            end = at
            break
        has_prose |= block.part == Part.BODY and block.kind == BlockKind.PARAGRAPH
    chosen = {
        BODY: anonymised,
        TITLE_ABSTRACT_INTRO: anonymised[:end],
        ABSTRACT_INTRO: [block for block in anonymised[:end] if block.level != 0],
    }
    return {name: "\n\n".join(block.text for block in blocks) for name, blocks in chosen.items()}


def figure_places(document: Document) -> list[Place]:
    """Of the main text's first figures. One whose place is not known is passed over."""
    figures = (block for block in document.select(BlockKind.FIGURE) if block.part != Part.APPENDIX)
    places = [(block.page, block.box) for block in figures if block.page and block.box]
    return places[:PICTURES_A_PAPER]


def _opens_section(block: Block) -> bool:
    """A converter may give a run-in heading, such as "Contributions", the top level."""
    if block.kind != BlockKind.HEADING or block.level != 1:
        return False
    return bool(SECTION_NUMBER.match(block.text)) or "contribution" not in block.text.lower()
