"""Parse a PDF with MinerU 4, which is given a copy without line numbers or hidden text."""

import ctypes
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from peerscope.core.errors import ServiceError
from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.cleanup import build_document
from peerscope.documents.document import Document
from peerscope.documents.formats import Format
from peerscope.documents.mineru import content_list_blocks
from peerscope.documents.native.fragments import Frame
from peerscope.documents.native.hidden_text import find_hidden
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.load import page_bounds
from peerscope.documents.native.objects import list_objects
from peerscope.documents.native.page import Page
from peerscope.documents.native.pdfium import Handle, c_api, open_pdf
from peerscope.documents.native.reader import clean_pages, collect_margins, require_text
from peerscope.documents.spelling import LineJoiner
from peerscope.readers.streams import UnreadableError

_MAX_NUMBER_WIDTH = 28


def run_mineru(content: bytes, tier: str) -> Document:
    pages, layout = clean_pages(content)
    if tier == "flash":  # This tier has no OCR, and returns a scan as one picture.
        require_text(pages)
    blocks, heads = content_list_blocks(_content_list(content, pages, layout, tier))
    margins = collect_margins(pages)
    if not any(page.lines for page in pages):
        margins = replace(margins, line_numbers=None)
    margins = replace(margins, heads=[*margins.heads, *heads])
    return build_document(Format.PDF, _fill_equations(blocks, pages), len(pages), margins)


def _content_list(
    content: bytes, pages: list[Page], layout: Layout, tier: str
) -> list[dict[str, Any]]:
    """Run MinerU on a cleaned copy of the PDF, and return its content list."""
    with tempfile.TemporaryDirectory(prefix="peerscope-") as folder:
        os.environ.setdefault("MINERU_LOG_LEVEL", "error")
        from mineru.parser import parse
        from mineru.render import render_content_list

        copy = Path(folder, "paper.pdf")
        copy.write_bytes(_clean_copy(content, pages, layout))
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


def _fill_equations(blocks: list[Block], pages: list[Page]) -> Iterator[Block]:
    """Fill in equations' text and numbers from the PDF: the flash tier gives only their boxes."""
    joiner = LineJoiner([])
    for block in blocks:
        if block.kind == BlockKind.EQUATION and not block.text and block.box and block.page:
            page, (left, top, right, bottom) = pages[block.page - 1], block.box
            inside = [
                line
                for line in page.lines
                if top <= (line.y - line.size / 4) / page.height <= bottom
                and left <= (line.x0 + line.x1) / 2 / page.width <= right
            ]
            text = joiner.join(line.text for line in inside if not line.number)
            block = replace(block, text=text, numbers=tuple(x.number for x in inside if x.number))
        yield block


def _clean_copy(content: bytes, pages: list[Page], layout: Layout) -> bytes:
    """Return a copy of a PDF without its margin line numbers and hidden text."""
    dirty_pages = [page for page in pages if page.line_numbers or page.hidden]
    if not dirty_pages:
        return content
    with open_pdf(content) as pdf:
        for page in dirty_pages:
            with closing(pdf[page.number - 1]) as loaded:
                _strip_page(ctypes.cast(loaded.raw, Handle), page, layout)
        pdf.save(copy := io.BytesIO())
    return copy.getvalue()


def _strip_page(handle: Handle, page: Page, layout: Layout) -> None:
    page_box = page_bounds(handle)
    objects = list_objects(handle, unwrap_above=0.6 * page.height)
    unwanted = set(find_hidden(handle, objects, page_box))
    frame, columns = Frame(page_box, 0), layout.columns[page.number]
    texts = [i for i, mode in enumerate(objects.modes) if mode >= 0] if page.line_numbers else []
    for i in texts:
        x0, top, x1, bottom = frame.rect(objects.bounds[i])
        outside = all(x1 < left - 1 or x0 > right + 1 for left, right in columns)
        if outside and x1 - x0 < _MAX_NUMBER_WIDTH:
            in_line = (x.x0 - 1 < x0 < x.x1 and top < x.y < bottom + 3 for x in page.lines)
            if not any(in_line):
                unwanted.add(i)
    for i in unwanted:
        form = objects.forms[i]
        remove = c_api("FPDFFormObj_RemoveObject" if form else "FPDFPage_RemoveObject")
        if remove(form or handle, objects.handles[i]):
            c_api("FPDFPageObj_Destroy", None)(objects.handles[i])
    c_api("FPDFPage_GenerateContent")(handle)
