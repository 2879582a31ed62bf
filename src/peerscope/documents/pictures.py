"""What vision models see of a PDF: its first figures, or its first pages without the giveaways."""

import io
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image
from pypdfium2 import raw

from peerscope.core import atomic
from peerscope.documents.excerpts import Place
from peerscope.documents.labels import RUNNING_HEAD
from peerscope.documents.native.pdfium import opened
from peerscope.documents.readings import FIGURES, PAGES, PICTURES_A_PAPER
from peerscope.documents.render import DPI, pdf_content, render
from peerscope.readers.streams import UnreadableError

# As shares of the page. The frame is the same for all papers, so that its size tells nothing.
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.168, 0.832, 0.09, 0.93
_FIRST_PAGE_HEIGHT = 0.45
_ABSTRACT = re.compile(r"^[\d ]*(a ?bstract)(?:[\d \r]*$| ?[.:\u2013\u2014])", re.I | re.M)
"""As a heading, and not as the first word of a title's line."""


def page_places(content: bytes) -> list[Place]:
    """Page 1 from the abstract on, and page 2 below its running head; both without the margins.

    That leaves out the head, the title and the authors, line numbers, and page 1's footnotes.
    """
    with opened(content) as pdf:
        tops = []
        for number in range(min(len(pdf), PICTURES_A_PAPER)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                tops.append(_top_of_the_text(text, page.get_height(), is_first=not number))
    bottoms = [min(tops[0] + _FIRST_PAGE_HEIGHT, _BOTTOM), _BOTTOM]
    return [(at + 1, (_LEFT, top, _RIGHT, bottoms[at])) for at, top in enumerate(tops)]


def save_pictures(file: str, folder: str, places: Sequence[Place] | None) -> dict[str, Any]:
    """For a worker: the files' `names` in `folder`, or an `error`. No `places` means the pages."""
    kind, names = PAGES if places is None else FIGURES, []
    try:
        content = pdf_content(Path(file))
        for at, image in enumerate(render(content, places or page_places(content), DPI), 1):
            if places is None and at == 1:
                image = _at_full_height(image)
            image.save(encoded := io.BytesIO(), "png", compress_level=3)
            names.append(f"{kind}-{at}.png")
            atomic.write_bytes(Path(folder) / names[-1], encoded.getvalue())
    except UnreadableError as error:
        return {"error": str(error)}
    return {"names": names}


def _top_of_the_text(text: Any, height: float, *, is_first: bool) -> float:
    characters = text.get_text_range()

    def share(index: int, side: int) -> float:
        return float(1 - text.get_charbox(_char_index(text, index))[side] / height)

    if is_first:
        if not (found := _ABSTRACT.search(characters)):
            raise UnreadableError("its first page has no heading 'Abstract' to crop at")
        return min(max(share(found.start(1), 3) - 0.005, 0), _BOTTOM - 0.05)
    lines = re.finditer(r"[^\r\n\d][^\r\n]*", characters)
    heads = [share(line.start(), 1) for line in lines if RUNNING_HEAD.match(line[0])]
    return max([_TOP, *(head + 0.015 for head in heads if head < 0.25)])


def _char_index(text: Any, index: int) -> int:
    return max(int(raw.FPDFText_GetCharIndexFromTextIndex(text, index)), 0)


def _at_full_height(image: Image.Image) -> Image.Image:
    """A long list of authors pushes the abstract down, which must not show in the shape."""
    shape = _FIRST_PAGE_HEIGHT * 11 / ((_RIGHT - _LEFT) * 8.5)
    whole = Image.new("RGB", (image.width, round(image.width * shape)), "white")
    whole.paste(image)
    return whole
