"""From a PDF to its pages: the visible text in fragments, and the places of the graphics."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pypdfium2 import raw

from peerscope.documents.native.fragments import PageText
from peerscope.documents.native.objects import Bounds, Objects, list_objects, switch_off
from peerscope.documents.native.page import Line, Page
from peerscope.documents.native.pdfium import Handle, bare, damage, opened
from peerscope.documents.native.unseen import find_unseen, passages

_CAPTION = re.compile(r"^(Fig|Table)", re.MULTILINE | re.IGNORECASE)
_LITTLE_TEXT = 300


def load_pages(content: bytes) -> list[Page]:
    with opened(content) as pdf:
        document = ctypes.cast(pdf.raw, Handle)
        pages = []
        for at in range(len(pdf)):
            if not (page := bare("FPDF_LoadPage", Handle)(document, at)):
                raise damage(content)
            try:
                pages.append(_read(page, at + 1))
            finally:
                bare("FPDF_ClosePage", None)(page)
        return pages


def paper_of(page: Handle) -> Bounds:
    """The part of the page that is shown."""
    box = raw.FS_RECTF()
    bare("FPDF_GetPageBoundingBox")(page, ctypes.byref(box))
    if box.right - box.left < 1 or box.top - box.bottom < 1:
        return 0, 0, 612, 792
    return box.left, box.bottom, box.right, box.top


@contextmanager
def text_of(page: Handle) -> Iterator[Any]:
    text = bare("FPDFText_LoadPage", Handle)(page)
    try:
        yield text
    finally:
        bare("FPDFText_ClosePage", None)(text)


def _read(page: Handle, number: int) -> Page:
    paper = paper_of(page)
    objects = list_objects(page)
    read, text = _read_objects(page, number, paper, objects)
    # Tools that stamp or merge PDFs wrap each page in a form, as if it were one large figure.
    tall = 0.3 * (paper[3] - paper[1])
    if (
        len(text.replace("\n", "")) < _LITTLE_TEXT
        and not _CAPTION.search(text)
        and any(objects.bounds[at][3] - objects.bounds[at][1] > tall for at in objects.figures())
    ):
        switch_off(objects.handles, off=False)
        read, _ = _read_objects(page, number, paper, list_objects(page, 2 * tall))
    return read


def _read_objects(page: Handle, number: int, paper: Bounds, objects: Objects) -> tuple[Page, str]:
    hidden, unseen = [], find_unseen(page, objects, paper)
    switch_off([objects.handles[at] for at in objects.figures()])
    if unseen:
        with text_of(page) as handle:
            hidden = list(passages(objects, unseen, handle))
        switch_off([objects.handles[at] for at in unseen])
    with text_of(page) as handle:
        text = PageText(handle)
        frame, lines, askew = text.fragments(number, paper)
    if right := _interleaved_column(objects, unseen, paper, lines):
        rest = set(range(len(objects.handles))) - {*right, *unseen, *objects.figures()}
        lines = []
        for shown, others in ((rest, right), (right, rest)):
            switch_off([objects.handles[at] for at in shown], off=False)
            switch_off([objects.handles[at] for at in others])
            with text_of(page) as handle:
                lines += PageText(handle).fragments(number, paper)[1]
    hidden += [("tiny", words) for words in text.squashed]
    read = Page(
        number,
        frame.width,
        frame.height,
        (bare("FPDFPage_GetRotation")(page) - frame.turns) % 4,
        lines,
        [frame.rect(objects.bounds[at]) for at in objects.kinds],
        askew,
        hidden,
        text.line_numbers,
    )
    return read, text.text


def _interleaved_column(
    objects: Objects, unseen: dict[int, str], paper: Bounds, lines: list[Line]
) -> set[int]:
    """The right column's objects, where a page was written across both columns, row by row."""
    width = paper[2] - paper[0]
    middle = paper[0] + width / 2
    wide = 0.25 * width
    if len([b for b in objects.bounds[::3] if b[0] > middle and b[2] - b[0] > wide]) < 3:
        return set()
    crossing = sum(line.x0 < 0.3 * width and line.x1 > 0.7 * width for line in lines)
    texts = [at for at, mode in enumerate(objects.modes) if mode >= 0 and at not in unseen]
    whole = sum(objects.bounds[at][0] < middle < objects.bounds[at][2] for at in texts)
    if crossing - whole < max(8, whole):
        return set()
    return {at for at in texts if objects.bounds[at][0] > middle}
