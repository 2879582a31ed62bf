"""Summarise a paper's structure for `peerscope extract`, and save its text and images."""

from pathlib import Path
from typing import Any

import orjson

from peerscope.core.errors import InputError
from peerscope.documents.anonymise import anonymise
from peerscope.documents.blocks import BlockKind, Part
from peerscope.documents.document import Document, main_sections
from peerscope.documents.formats import Format
from peerscope.documents.patterns import CAPTION


def describe(
    document: Document,
    path: Path,
    *,
    appendix: bool,
    save_as: str | None,
    figures: bool,
    pages: bool,
) -> dict[str, Any]:
    """Return the output row for a paper. Save files too if `save_as` gives a path stem."""
    text = anonymise(document, appendix=appendix)
    if save_as:
        try:
            Path(f"{save_as}.txt").write_text(text + "\n", encoding="utf-8")
            Path(f"{save_as}.json").write_bytes(orjson.dumps(document))
            if (figures or pages) and document.pages:
                _save_pictures(document, path, save_as, figures=figures, pages=pages)
        except OSError as error:
            raise InputError(f"{error.filename or save_as}: {error.strerror}") from None
    return {
        "title": document.title,
        "phase": "decision" if document.cues else "unknown",
        "cues": document.cues,
        **count_structure(document),
        "hidden_text": document.hidden if document.can_show_hidden else None,
        "text": text,
    }


def _save_pictures(
    document: Document, path: Path, save_as: str, *, figures: bool, pages: bool
) -> None:
    from peerscope.documents.read import file_content
    from peerscope.documents.render import DPI, WHOLE_PAGE, render

    content, file_format = file_content(path)
    if file_format != Format.PDF:
        return
    places = {
        f"figure-{number}": (block.page, block.box)
        for number, block in enumerate(document.select(BlockKind.FIGURE), 1)
        if figures and block.page and block.box
    }
    for number in range(1, (document.pages or 0) + 1) if pages else ():
        places[f"page-{number}"] = number, WHOLE_PAGE
    for name, image in zip(places, render(content, places.values(), DPI), strict=True):
        image.save(f"{save_as}-{name}.png")


def count_structure(document: Document) -> dict[str, Any]:
    """Count main sections, references, and distinct figure, table and equation numbers.

    The counts of figures, tables and equations include the appendix.
    """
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
