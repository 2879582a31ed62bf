"""Find text that is in a PDF, but that a reader of the page can't see.

Colours and positions settle most cases. Text that overlaps a picture, or that something may cover,
is tested by rendering the page with and without it.
"""

import ctypes
import math
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from pypdfium2 import raw

from peerscope.documents.native.fragments import Frame
from peerscope.documents.native.objects import BOUNDS, MATRICES, Bounds, Objects, crop, switch_off
from peerscope.documents.native.page import Rect, enclose
from peerscope.documents.native.pdfium import BatchCall, Handle, c_api

if TYPE_CHECKING:
    from PIL.Image import Image

Colour = tuple[int, int, int, int]
Background = tuple[int, Bounds, Colour | None]
"""A background is a graphic's index in painting order, its bounds, and its fill if uniform."""

_MAX_TINY_SIZE = 3
_FILLS = BatchCall("FPDFPageObj_GetFillColor", ctypes.c_uint, 4)
_SIZES = BatchCall("FPDFTextObj_GetFontSize", ctypes.c_float, 1)
_WHITE = (255, 255, 255, 255)
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_MIN_CONTRAST = 24  # Contrast is the largest channel difference from the background, of 255.
_MIN_HEIGHT = 3.3  # Words in a tiny font have glyph bounds lower than this.
_WORD_WIDTH = 25  # Only text wider than this is worth the costly checks.
_MAX_BACKGROUNDS = 400
_MIN_CHANGE = 12
"""Visible text changes a pixel by at least this much of 255. At 72 dpi, thin strokes are pale."""
_MAX_PIXELS = 4_000_000


def find_hidden(page: Handle, objects: Objects, page_box: Bounds) -> dict[int, str]:
    """Map the index of each text object that can't be seen to the reason."""
    bounds, modes = objects.bounds, objects.modes
    texts = [i for i, mode in enumerate(modes) if mode >= 0]
    colours = _FILLS.run([objects.handles[i] for i in texts])
    pale = {colour for colour in set(colours) if _blend_reason(colour, _WHITE)}
    backgrounds = _backgrounds(objects)
    floor = min((box[1] for _, box, _ in backgrounds), default=math.inf) - 1
    ceiling = max((box[3] for _, box, _ in backgrounds), default=-math.inf) + 1
    left, bottom, right, top = page_box
    hidden: dict[int, str] = {}
    doubtful: dict[int, str] = {}
    low, wide = [], []
    for i, colour in zip(texts, colours, strict=True):
        x0, y0, x1, y1 = bounds[i]
        if not (2 * left < x0 + x1 < 2 * right and y1 > bottom and y0 < top):
            hidden[i] = "off the page"
            continue
        if y1 - y0 < _MIN_HEIGHT:
            low.append(i)
        elif x1 - x0 > _WORD_WIDTH:
            wide.append(i)
        if modes[i] or (floor <= y0 and y1 <= ceiling) or (pale and colour in pale):
            reason, is_certain = _hidden_reason(objects, i, colour, backgrounds)
            if reason:
                (hidden if is_certain else doubtful)[i] = reason
    doubtful = dict.fromkeys(_clipped_or_faded(objects, wide), "invisible") | doubtful
    if texts and _is_scan_with_text(objects, texts, page_box):
        hidden, doubtful = (
            {i: reason for i, reason in hidden.items() if reason == "off the page"},
            {},
        )
    if doubtful:
        hidden |= {i: doubtful[i] for i in _without_ink(page, objects, list(doubtful), page_box)}
    return dict(sorted((hidden | dict.fromkeys(_tiny_text(objects, low), "tiny")).items()))


def hidden_passages(
    objects: Objects, hidden: dict[int, str], text: Handle
) -> Iterator[tuple[str, str]]:
    """Yield (reason, text) for hidden runs of 8 letters or more. Formulas hide single letters."""
    read = c_api("FPDFTextObj_GetText", ctypes.c_ulong)
    room = ctypes.create_string_buffer(1 << 17)
    size = ctypes.c_ulong(len(room))
    for (_, reason), run in groupby(enumerate(hidden), lambda p: (p[1] - p[0], hidden[p[1]])):
        pieces = []
        for _, i in run:
            used = read(objects.handles[i], text, room, size)
            if 2 < used <= len(room):
                pieces.append(ctypes.string_at(room, used - 2).decode("utf-16-le", "replace"))
        joined = "".join(pieces) if max(map(len, pieces), default=0) < 3 else " ".join(pieces)
        if sum(map(str.isalpha, joined)) >= 8:
            yield reason, " ".join(joined.split())


def _tiny_text(objects: Objects, indices: list[int]) -> Iterator[int]:
    """Yield the objects in a tiny font. Height won't do: dots and dashes are low at any size."""
    handles = [objects.handles[i] for i in indices]
    for i, (size,), matrix in zip(indices, _SIZES.run(handles), MATRICES.run(handles), strict=True):
        size *= math.hypot(matrix[2], matrix[3])
        if objects.forms[i]:
            [local], shown = BOUNDS.run([objects.handles[i]]), objects.bounds[i]
            size *= math.dist(shown[:2], shown[2:]) / (math.dist(local[:2], local[2:]) or 1)
        if abs(size) <= _MAX_TINY_SIZE:
            yield i


def _clipped_or_faded(objects: Objects, indices: list[int]) -> Iterator[int]:
    handles = [objects.handles[i] for i in indices]
    clips = map(
        c_api("FPDFClipPath_CountPaths"), map(c_api("FPDFPageObj_GetClipPath", Handle), handles)
    )
    for i, paths in zip(indices, clips, strict=True):
        if form := objects.forms[i]:
            if paths > 0 or c_api("FPDFPageObj_HasTransparency")(form):
                yield i
        elif paths > 0 and crop(objects.handles[i], objects.bounds[i]) is None:
            yield i


def _backgrounds(objects: Objects) -> list[Background]:
    """Return the graphics that can lie behind or over text, the topmost first."""
    large = [
        (i, kind, box)
        for i, kind in objects.kinds.items()
        if (box := objects.bounds[i])[3] - box[1] > 4 and box[2] - box[0] > 4
    ]
    backgrounds: list[Background] = []
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    for i, kind, box in large[-_MAX_BACKGROUNDS:]:
        if kind != raw.FPDF_PAGEOBJ_PATH:
            backgrounds.append((i, box, None))
            continue
        handle = objects.handles[i]
        c_api("FPDFPath_GetDrawMode")(handle, ctypes.byref(filled), ctypes.byref(stroked))
        if filled.value:
            backgrounds.append((i, box, _FILLS.run([handle])[0]))
    return backgrounds[::-1]


def _hidden_reason(
    objects: Objects, i: int, colour: Colour, backgrounds: list[Background]
) -> tuple[str | None, bool]:
    """Return why a text object may be invisible (None if visible), and whether that is certain."""
    if objects.modes[i] in _UNPAINTED:
        return "invisible", True
    if objects.modes[i] == raw.FPDF_TEXTRENDERMODE_STROKE:
        return "invisible", False
    x0, y0, x1, y1 = objects.bounds[i]
    for order, (left, bottom, right, top), fill in backgrounds:
        if bottom <= y0 + 1 and y1 - 1 <= top and left <= x0 + 1 and x1 - 1 <= right:
            if order > i:
                if x1 - x0 > _WORD_WIDTH and (fill is None or fill[3] > 200):
                    return "covered", False
            elif fill is None:
                return _blend_reason(colour, _WHITE), False
            elif fill[3] > 127:
                return _blend_reason(colour, fill), False
    reason = _blend_reason(colour, _WHITE)
    drawn = (objects.bounds[order] for order in objects.kinds)
    overlaps = reason and any(b[0] < x1 and x0 < b[2] and b[1] < y1 and y0 < b[3] for b in drawn)
    return reason, not overlaps


def _blend_reason(colour: Colour, behind: Colour) -> str | None:
    """Return the reason if text of this colour vanishes on the colour behind it, else None."""
    contrast = max(
        abs(colour[0] - behind[0]), abs(colour[1] - behind[1]), abs(colour[2] - behind[2])
    )
    if contrast < _MIN_CONTRAST:
        return "white" if min(colour[:3]) > 200 else "in the colour of its background"
    return "invisible" if contrast * colour[3] / 255 < _MIN_CONTRAST else None


def _is_scan_with_text(objects: Objects, texts: list[int], page_box: Bounds) -> bool:
    """Return whether the page is a scan, over which OCR has laid invisible text."""
    if any(objects.modes[i] not in _UNPAINTED for i in texts):
        return False
    area = (page_box[2] - page_box[0]) * (page_box[3] - page_box[1])
    pictures = (
        objects.bounds[i] for i, kind in objects.kinds.items() if kind != raw.FPDF_PAGEOBJ_PATH
    )
    return any((x1 - x0) * (y1 - y0) > 0.7 * area for x0, y0, x1, y1 in pictures)


def _without_ink(page: Handle, objects: Objects, indices: list[int], page_box: Bounds) -> list[int]:
    """Return the indices of the text objects whose removal doesn't change the rendered page."""
    from PIL import ImageChops

    frame = Frame(page_box, c_api("FPDFPage_GetRotation")(page))
    rects = [frame.rect(objects.bounds[i]) for i in indices]
    x0, top, x1, bottom = enclose(rects)
    if not (x1 - x0 + 3) * (bottom - top + 3) < _MAX_PIXELS:
        return []
    area = Rect(math.floor(x0), math.floor(top), math.ceil(x1) + 1, math.ceil(bottom) + 1)
    handles = [objects.handles[i] for i in indices]
    with_text = _render_area(page, area)
    switch_off(handles)
    change = ImageChops.difference(with_text, _render_area(page, area))
    switch_off(handles, off=False)
    blank = []
    for i, (left, upper, right, lower) in zip(indices, rects, strict=True):
        start = (int(left - area.x0), int(upper - area.top))
        patch = change.crop((*start, int(right - area.x0) + 1, int(lower - area.top) + 1))
        if max(patch.tobytes()) < _MIN_CHANGE:
            blank.append(i)
    return blank


def _render_area(page: Handle, area: Rect) -> "Image":
    from PIL import Image

    size = width, height = int(area.x1 - area.x0), int(area.bottom - area.top)
    pixels = bytearray(b"\xff" * (4 * width * height))
    start = ctypes.byref(ctypes.c_char.from_buffer(pixels))
    bitmap = c_api("FPDFBitmap_CreateEx", Handle)(*size, raw.FPDFBitmap_BGRx, start, 4 * width)
    matrix, clip = raw.FS_MATRIX(1, 0, 0, 1, -area.x0, -area.top), raw.FS_RECTF(0, 0, *size)
    render = c_api("FPDF_RenderPageBitmapWithMatrix", None)
    render(bitmap, page, ctypes.byref(matrix), ctypes.byref(clip), 0)
    c_api("FPDFBitmap_Destroy", None)(bitmap)
    return Image.frombytes("RGB", size, bytes(pixels), "raw", "BGRX")
