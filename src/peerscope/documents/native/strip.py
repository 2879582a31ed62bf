"""A copy of a PDF without its margin line numbers and hidden text, for another parser to read."""

import ctypes
import io
from contextlib import closing

from peerscope.documents.native.fragments import Frame
from peerscope.documents.native.layout import Layout
from peerscope.documents.native.load import paper_of
from peerscope.documents.native.objects import list_objects
from peerscope.documents.native.page import Page
from peerscope.documents.native.pdfium import Handle, bare, opened
from peerscope.documents.native.unseen import find_unseen

_WIDEST_NUMBER = 28


def without_margins(content: bytes, pages: list[Page], layout: Layout) -> bytes:
    marked = [page for page in pages if page.line_numbers or page.hidden]
    if not marked:
        return content
    with opened(content) as pdf:
        for page in marked:
            with closing(pdf[page.number - 1]) as loaded:
                _strip(ctypes.cast(loaded.raw, Handle), page, layout)
        pdf.save(copy := io.BytesIO())
    return copy.getvalue()


def _strip(handle: Handle, page: Page, layout: Layout) -> None:
    paper = paper_of(handle)
    objects = list_objects(handle, unwrap_above=0.6 * page.height)
    unwanted = set(find_unseen(handle, objects, paper))
    frame, columns = Frame(paper, 0), layout.columns[page.number]
    texts = [at for at, mode in enumerate(objects.modes) if mode >= 0] if page.line_numbers else []
    for at in texts:
        x0, top, x1, bottom = frame.rect(objects.bounds[at])
        outside = all(x1 < left - 1 or x0 > right + 1 for left, right in columns)
        if outside and x1 - x0 < _WIDEST_NUMBER:
            in_line = (x.x0 - 1 < x0 < x.x1 and top < x.y < bottom + 3 for x in page.lines)
            if not any(in_line):
                unwanted.add(at)
    for at in unwanted:
        form = objects.forms[at]
        remove = bare("FPDFFormObj_RemoveObject" if form else "FPDFPage_RemoveObject")
        if remove(form or handle, objects.handles[at]):
            bare("FPDFPageObj_Destroy", None)(objects.handles[at])
    bare("FPDFPage_GenerateContent")(handle)
