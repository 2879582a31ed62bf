"""Whether some text leaves any ink on its page, by rendering the page with and without it."""

import ctypes
import math
from typing import TYPE_CHECKING

from pypdfium2 import raw

from peerscope.documents.native.fragments import Frame
from peerscope.documents.native.objects import Bounds, Objects, switch_off
from peerscope.documents.native.page import Rect, around
from peerscope.documents.native.pdfium import Handle, bare

if TYPE_CHECKING:
    from PIL.Image import Image

_LEAST_CHANGE = 12
"""Of 255, in any pixel. At one pixel a point, thin strokes come out paler than their colour."""
_MOST_PIXELS = 4_000_000


def leave_no_ink(page: Handle, objects: Objects, places: list[int], paper: Bounds) -> list[int]:
    from PIL import ImageChops

    frame = Frame(paper, bare("FPDFPage_GetRotation")(page))
    rects = [frame.rect(objects.bounds[at]) for at in places]
    x0, top, x1, bottom = around(rects)
    if not (x1 - x0 + 3) * (bottom - top + 3) < _MOST_PIXELS:
        return []
    area = Rect(math.floor(x0), math.floor(top), math.ceil(x1) + 1, math.ceil(bottom) + 1)
    handles = [objects.handles[at] for at in places]
    with_text = _rendered(page, area)
    switch_off(handles)
    change = ImageChops.difference(with_text, _rendered(page, area))
    switch_off(handles, off=False)
    blank = []
    for at, (left, upper, right, lower) in zip(places, rects, strict=True):
        start = (int(left - area.x0), int(upper - area.top))
        own = change.crop((*start, int(right - area.x0) + 1, int(lower - area.top) + 1))
        if max(own.tobytes()) < _LEAST_CHANGE:
            blank.append(at)
    return blank


def _rendered(page: Handle, area: Rect) -> "Image":
    from PIL import Image

    size = width, height = int(area.x1 - area.x0), int(area.bottom - area.top)
    pixels = bytearray(b"\xff" * (4 * width * height))
    start = ctypes.byref(ctypes.c_char.from_buffer(pixels))
    bitmap = bare("FPDFBitmap_CreateEx", Handle)(*size, raw.FPDFBitmap_BGRx, start, 4 * width)
    matrix, clip = raw.FS_MATRIX(1, 0, 0, 1, -area.x0, -area.top), raw.FS_RECTF(0, 0, *size)
    render = bare("FPDF_RenderPageBitmapWithMatrix", None)
    render(bitmap, page, ctypes.byref(matrix), ctypes.byref(clip), 0)
    bare("FPDFBitmap_Destroy", None)(bitmap)
    return Image.frombytes("RGB", size, bytes(pixels), "raw", "BGRX")
