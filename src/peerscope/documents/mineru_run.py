"""The MinerU back end: MinerU 4 reads a copy of the PDF without line numbers or hidden text."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from peerscope.core.errors import ServiceError
from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.converted import from_converter
from peerscope.documents.formats import Format
from peerscope.documents.mineru import listed_blocks
from peerscope.documents.model import Document
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.page import Page
from peerscope.documents.native.reader import clean_pages, margins_of, require_text
from peerscope.documents.native.strip import without_margins
from peerscope.documents.spelling import Speller
from peerscope.readers.streams import UnreadableError


def run_mineru(content: bytes, tier: str) -> Document:
    pages, layout = clean_pages(content)
    if tier == "flash":  # It has no OCR, and gives a scan as one picture.
        require_text(pages)
    blocks, heads = listed_blocks(_content_list(content, pages, layout, tier))
    margins = margins_of(pages)
    if not any(page.lines for page in pages):
        margins = replace(margins, line_numbers=None)
    margins = replace(margins, heads=[*margins.heads, *heads])
    return from_converter(Format.PDF, _with_formulas(blocks, pages), len(pages), margins)


def _content_list(
    content: bytes, pages: list[Page], layout: Layout, tier: str
) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="peerscope-") as folder:
        os.environ.setdefault("MINERU_LOG_LEVEL", "error")
        from mineru.parser import parse
        from mineru.render import render_content_list

        copy = Path(folder, "paper.pdf")
        copy.write_bytes(without_margins(content, pages, layout))
        try:
            parsed = parse(copy, tier=tier, ocr_mode="txt" if tier == "flash" else "auto")
        except (ImportError, OSError) as error:
            raise ServiceError(
                f"MinerU's {tier} tier can't run: {error}. Every tier but flash needs MinerU's "
                "models; `mineru-kit models --help` tells how to fetch them."
            ) from None
        except Exception as error:
            raise UnreadableError(f"MinerU failed on it ({error!r:.200})") from None
        return list(render_content_list(parsed.middle_json))


def _with_formulas(blocks: list[Block], pages: list[Page]) -> Iterator[Block]:
    """The flash tier gives only an equation's place, so the PDF gives its text and numbers."""
    speller = Speller([])
    for block in blocks:
        if block.kind == BlockKind.EQUATION and not block.text and block.box and block.page:
            page, (left, top, right, bottom) = pages[block.page - 1], block.box
            inside = [
                line
                for line in page.lines
                if top <= (line.y - line.size / 4) / page.height <= bottom
                and left <= (line.x0 + line.x1) / 2 / page.width <= right
            ]
            text = speller.join(line.text for line in inside if not line.number)
            block = replace(block, text=text, numbers=tuple(x.number for x in inside if x.number))
        yield block
