"""The counts that describe a document's structure."""

from typing import Any

from peerscope.documents.blocks import BlockKind, Part
from peerscope.documents.labels import CAPTION
from peerscope.documents.model import Document
from peerscope.documents.outline import main_sections


def structure_of(document: Document) -> dict[str, Any]:
    """Figures, tables and equations count by their distinct numbers, the appendix included."""
    titles = [section.title for section in main_sections(document.blocks)]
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


def _count_captioned(document: Document, kind: BlockKind) -> int:
    return len({m[2] for block in document.select(kind) if (m := CAPTION.match(block.text))})
