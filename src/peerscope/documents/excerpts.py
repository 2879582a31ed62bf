"""Select the text excerpts and the figures that neural models read instead of a whole paper."""

from collections.abc import Sequence

from peerscope.documents.blocks import Block, BlockKind, Box, Part
from peerscope.documents.document import Document
from peerscope.documents.input_names import (
    ABSTRACT_INTRO,
    BODY,
    PICTURES_PER_PAPER,
    TITLE_ABSTRACT_INTRO,
)
from peerscope.documents.patterns import SECTION_NUMBER

Place = tuple[int, Box]
"""A place is a page number, counted from 1, and a box on that page."""


def excerpts(anonymised: Sequence[Block]) -> dict[str, str]:
    """Return each excerpt's text by name. The first section with prose is the introduction."""
    end, has_prose = len(anonymised), False
    for i, block in enumerate(anonymised):
        if block.part == Part.BODY and has_prose and _opens_section(block):
            end = i
            break
        has_prose |= block.part == Part.BODY and block.kind == BlockKind.PARAGRAPH
    by_name = {
        BODY: anonymised,
        TITLE_ABSTRACT_INTRO: anonymised[:end],
        ABSTRACT_INTRO: [block for block in anonymised[:end] if block.level != 0],
    }
    return {name: "\n\n".join(block.text for block in blocks) for name, blocks in by_name.items()}


def figure_places(document: Document) -> list[Place]:
    """Return the page and box of the main text's first figures, skipping those without a box."""
    figures = (block for block in document.select(BlockKind.FIGURE) if block.part != Part.APPENDIX)
    places = [(block.page, block.box) for block in figures if block.page and block.box]
    return places[:PICTURES_PER_PAPER]


def _opens_section(block: Block) -> bool:
    """Return whether a block is a top-level heading, other than an unnumbered "Contributions"."""
    if block.kind != BlockKind.HEADING or block.level != 1:
        return False
    return bool(SECTION_NUMBER.match(block.text)) or "contribution" not in block.text.lower()
