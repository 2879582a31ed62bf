"""Render a PDF's pages and figures as images, and crop the inputs of vision models."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image
from pypdfium2 import raw

from peerscope.core import atomic
from peerscope.core.errors import InputError
from peerscope.documents.blocks import Block, Box
from peerscope.documents.excerpts import Place
from peerscope.documents.formats import Format
from peerscope.documents.input_names import FIGURES, PAGES, PICTURES_PER_PAPER
from peerscope.documents.native.pdfium import open_pdf
from peerscope.documents.patterns import RUNNING_HEAD
from peerscope.documents.read import errors_with_path, file_content
from peerscope.readers.streams import UnreadableError

DPI = 144
WHOLE_PAGE: Box = (0, 0, 1, 1)
_MAX_PIXELS = 40_000_000
_PADDING = 2
# The crop, in fractions of the page, is the same for all papers so that its size leaks nothing.
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.168, 0.832, 0.09, 0.93
_FIRST_PAGE_HEIGHT = 0.45
_ABSTRACT = re.compile(r"^[\d ]*(a ?bstract)(?:[\d \r]*$| ?[.:\u2013\u2014])", re.I | re.M)
"""This matches "Abstract" as a heading, but not as the first word of a title's line."""


def render_page(
    path: str | Path, page: int, *, box: Box = WHOLE_PAGE, dpi: float = DPI
) -> Image.Image:
    """Render a page of a PDF, or a part of it, as a PIL image.

    Args:
        path: The PDF file.
        page: The page number, counted from 1.
        box: Left, top, right and bottom of the part to render, as fractions of the page.
        dpi: The resolution in dots per inch.

    Example:
        >>> render_page("paper.pdf", 1).save("page.png")
    """
    with errors_with_path(path):
        [image] = render(_read_pdf(Path(path)), [(page, box)], dpi)
    return image


def render_block(path: str | Path, block: Block, *, dpi: float = DPI) -> Image.Image:
    """Render a figure, table or equation of a PDF as a PIL image.

    Args:
        path: The PDF file.
        block: A block of the document that was read from `path`.
        dpi: The resolution in dots per inch.

    Example:
        >>> figure = next(read_document("paper.pdf").select("figure"))
        >>> render_block("paper.pdf", figure).save("figure.png")
    """
    if block.page is None or block.box is None:
        raise InputError(f"{path}: the place of this {block.kind} is not known.")
    return render_page(path, block.page, box=block.box, dpi=dpi)


def _read_pdf(path: Path) -> bytes:
    content, file_format = file_content(path)
    if file_format != Format.PDF:
        raise UnreadableError("only a PDF can be rendered")
    return content


def render(content: bytes, places: Iterable[tuple[int, Box]], dpi: float) -> Iterator[Image.Image]:
    """Yield an image for each (page, box). A huge page is rendered at a lower resolution."""
    if not dpi > 0:
        raise InputError(f"The resolution must be above 0, not {dpi}.")
    with open_pdf(content) as pdf:
        for number, (left, top, right, bottom) in places:
            if not 1 <= number <= len(pdf):
                raise UnreadableError(f"it has no page {number}, only 1 to {len(pdf)}")
            if not (0 <= left <= right <= 1 and 0 <= top <= bottom <= 1):
                raise InputError("A box is left, top, right and bottom, each from 0 to 1.")
            with closing(pdf[number - 1]) as page:
                width, height = page.get_size()
                margins = (left * width, (1 - bottom) * height, (1 - right) * width, top * height)
                crop = [max(margin - _PADDING, 0) for margin in margins]
                area = (width - crop[0] - crop[2]) * (height - crop[1] - crop[3])
                scale = min(dpi / 72, math.sqrt(_MAX_PIXELS / area))
                with closing(page.render(scale=scale, crop=crop)) as bitmap:
                    image = bitmap.to_pil().copy()
            yield image


def page_places(content: bytes) -> list[Place]:
    """Return the crops of page 1 from the abstract on, and of page 2 below its header.

    The crops leave out the page header, title, authors, line numbers and page 1's footnotes.
    """
    with open_pdf(content) as pdf:
        tops = []
        for number in range(min(len(pdf), PICTURES_PER_PAPER)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                tops.append(_crop_top(text, page.get_height(), is_first=not number))
    bottoms = [min(tops[0] + _FIRST_PAGE_HEIGHT, _BOTTOM), _BOTTOM]
    return [(i + 1, (_LEFT, top, _RIGHT, bottoms[i])) for i, top in enumerate(tops)]


def save_pictures(file: str, folder: str, places: Sequence[Place] | None) -> dict[str, Any]:
    """Save PNGs of `places`, or of the first pages if None. Return their `names` or an `error`."""
    kind, names = PAGES if places is None else FIGURES, []
    try:
        content = _read_pdf(Path(file))
        for i, image in enumerate(render(content, places or page_places(content), DPI), 1):
            if places is None and i == 1:
                image = _pad_to_full_height(image)
            image.save(encoded := io.BytesIO(), "png", compress_level=3)
            names.append(f"{kind}-{i}.png")
            atomic.write_bytes(Path(folder) / names[-1], encoded.getvalue())
    except UnreadableError as error:
        return {"error": str(error)}
    return {"names": names}


def _crop_top(text: Any, height: float, *, is_first: bool) -> float:
    """Return where a page's crop starts, as a fraction of the page's height."""
    characters = text.get_text_range()

    def y_fraction(index: int, edge: int) -> float:
        char_index = max(int(raw.FPDFText_GetCharIndexFromTextIndex(text, index)), 0)
        return float(1 - text.get_charbox(char_index)[edge] / height)

    if is_first:
        if not (abstract := _ABSTRACT.search(characters)):
            raise UnreadableError("its first page has no heading 'Abstract' to crop at")
        return min(max(y_fraction(abstract.start(1), 3) - 0.005, 0), _BOTTOM - 0.05)
    lines = re.finditer(r"[^\r\n\d][^\r\n]*", characters)
    heads = [y_fraction(line.start(), 1) for line in lines if RUNNING_HEAD.match(line[0])]
    return max([_TOP, *(head + 0.015 for head in heads if head < 0.25)])


def _pad_to_full_height(image: Image.Image) -> Image.Image:
    """Pad the first page's crop, so that its shape doesn't reveal a long list of authors."""
    aspect = _FIRST_PAGE_HEIGHT * 11 / ((_RIGHT - _LEFT) * 8.5)
    padded = Image.new("RGB", (image.width, round(image.width * aspect)), "white")
    padded.paste(image)
    return padded
