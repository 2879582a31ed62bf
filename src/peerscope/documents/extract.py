"""What `peerscope extract` says of a paper, and what it saves."""

from pathlib import Path
from typing import Any

import orjson

from peerscope.core.errors import InputError
from peerscope.documents.anonymise import anonymise
from peerscope.documents.blocks import BlockKind
from peerscope.documents.counts import structure_of
from peerscope.documents.formats import Format
from peerscope.documents.model import Document


def describe(
    document: Document,
    path: Path,
    *,
    appendix: bool,
    save_as: str | None,
    figures: bool,
    pages: bool,
) -> dict[str, Any]:
    """`save_as` is a path without its suffix."""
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
        **structure_of(document),
        "hidden_text": document.hidden if document.can_show_hidden else None,
        "text": text,
    }


def _save_pictures(
    document: Document, path: Path, save_as: str, *, figures: bool, pages: bool
) -> None:
    from peerscope.documents.read import file_content
    from peerscope.documents.render import DPI, WHOLE_PAGE, render

    content, found = file_content(path)
    if found != Format.PDF:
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
