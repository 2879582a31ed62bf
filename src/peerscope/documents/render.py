"""Pictures of a PDF's pages and figures, vector drawings included."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.core.errors import InputError
from peerscope.documents.blocks import Block, Box
from peerscope.documents.formats import Format
from peerscope.documents.native.pdfium import opened
from peerscope.documents.read import file_content, naming
from peerscope.readers.streams import UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image

DPI = 144
WHOLE_PAGE: Box = (0, 0, 1, 1)
_MOST_PIXELS = 40_000_000
_PADDING = 2


def render_page(path: str | Path, page: int, *, box: Box = WHOLE_PAGE, dpi: float = DPI) -> "Image":
    """A page, counted from 1, or the part of it in `box`."""
    with naming(path):
        [image] = render(pdf_content(Path(path)), [(page, box)], dpi)
    return image


def render_block(path: str | Path, block: Block, *, dpi: float = DPI) -> "Image":
    """A figure, table or equation of the document that was read from `path`."""
    if block.page is None or block.box is None:
        raise InputError(f"{path}: the place of this {block.kind} is not known.")
    return render_page(path, block.page, box=block.box, dpi=dpi)


def pdf_content(path: Path) -> bytes:
    content, found = file_content(path)
    if found != Format.PDF:
        raise UnreadableError("only a PDF can be rendered")
    return content


def render(content: bytes, places: Iterable[tuple[int, Box]], dpi: float) -> Iterator["Image"]:
    """A page of absurd size is rendered at a lower resolution."""
    if not dpi > 0:
        raise InputError(f"The resolution must be above 0, not {dpi}.")
    with opened(content) as pdf:
        for number, (left, top, right, bottom) in places:
            if not 1 <= number <= len(pdf):
                raise UnreadableError(f"it has no page {number}, only 1 to {len(pdf)}")
            if not (0 <= left <= right <= 1 and 0 <= top <= bottom <= 1):
                raise InputError("A box is left, top, right and bottom, each from 0 to 1.")
            with closing(pdf[number - 1]) as page:
                width, height = page.get_size()
                sides = (left * width, (1 - bottom) * height, (1 - right) * width, top * height)
                crop = [max(side - _PADDING, 0) for side in sides]
                area = (width - crop[0] - crop[2]) * (height - crop[1] - crop[3])
                scale = min(dpi / 72, math.sqrt(_MOST_PIXELS / area))
                with closing(page.render(scale=scale, crop=crop)) as bitmap:
                    image = bitmap.to_pil().copy()
            yield image
