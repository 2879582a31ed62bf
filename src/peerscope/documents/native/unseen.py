"""Text that is in the file, but that a reader of the page can't see.

Colours and places settle most cases. Text that meets a picture, or that something may cover, is
settled by rendering the page with and without it.
"""

import ctypes
import math
from collections.abc import Iterator
from itertools import groupby

from pypdfium2 import raw

from peerscope.documents.native.ink import leave_no_ink
from peerscope.documents.native.objects import BOUNDS, MATRICES, Bounds, Objects, clipped
from peerscope.documents.native.pdfium import Answers, Handle, bare

Colour = tuple[int, int, int, int]
Ground = tuple[int, Bounds, Colour | None]
"""A graphic's place in the order of painting, its bounds, and its fill if it has just one."""

_LARGEST_TINY = 3
_FILLS = Answers("FPDFPageObj_GetFillColor", ctypes.c_uint, 4)
_SIZES = Answers("FPDFTextObj_GetFontSize", ctypes.c_float, 1)
_WHITE = (255, 255, 255, 255)
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_LEAST_CONTRAST = 24
"""Of 255, in the colour that differs most from the ground."""
_LEAST_HEIGHT = 3.3
"""Of the ink. Words in a tiny font stay under it."""
_WORD = 25
"""The width from which text is worth a costly look."""
_MOST_GROUNDS = 400


def find_unseen(page: Handle, objects: Objects, paper: Bounds) -> dict[int, str]:
    """The reason for each text object that can't be seen, by its place."""
    bounds, modes = objects.bounds, objects.modes
    texts = [at for at, mode in enumerate(modes) if mode >= 0]
    colours = _FILLS.ask([objects.handles[at] for at in texts])
    pale = {colour for colour in set(colours) if _blends(colour, _WHITE)}
    grounds = _grounds(objects)
    floor = min((box[1] for _, box, _ in grounds), default=math.inf) - 1
    ceiling = max((box[3] for _, box, _ in grounds), default=-math.inf) + 1
    left, bottom, right, top = paper
    unseen: dict[int, str] = {}
    doubtful: dict[int, str] = {}
    low, wide = [], []
    for at, colour in zip(texts, colours, strict=True):
        x0, y0, x1, y1 = bounds[at]
        if not (2 * left < x0 + x1 < 2 * right and y1 > bottom and y0 < top):
            unseen[at] = "off the page"
            continue
        if y1 - y0 < _LEAST_HEIGHT:
            low.append(at)
        elif x1 - x0 > _WORD:
            wide.append(at)
        if modes[at] or (floor <= y0 and y1 <= ceiling) or (pale and colour in pale):
            reason, is_certain = _unpainted(objects, at, colour, grounds)
            if reason:
                (unseen if is_certain else doubtful)[at] = reason
    doubtful = dict.fromkeys(_clipped_or_faded(objects, wide), "invisible") | doubtful
    if texts and _is_scan_with_text(objects, texts, paper):
        unseen, doubtful = {at: why for at, why in unseen.items() if why == "off the page"}, {}
    if doubtful:
        unseen |= {at: doubtful[at] for at in leave_no_ink(page, objects, list(doubtful), paper)}
    return dict(sorted((unseen | dict.fromkeys(_tiny(objects, low), "tiny")).items()))


def passages(objects: Objects, unseen: dict[int, str], text: Handle) -> Iterator[tuple[str, str]]:
    """Reason and text of each stretch that has a word. Formulas hide letters to align others."""
    read = bare("FPDFTextObj_GetText", ctypes.c_ulong)
    room = ctypes.create_string_buffer(1 << 17)
    size = ctypes.c_ulong(len(room))
    for (_, reason), run in groupby(enumerate(unseen), lambda p: (p[1] - p[0], unseen[p[1]])):
        pieces = []
        for _, at in run:
            used = read(objects.handles[at], text, room, size)
            if 2 < used <= len(room):
                pieces.append(ctypes.string_at(room, used - 2).decode("utf-16-le", "replace"))
        joined = "".join(pieces) if max(map(len, pieces), default=0) < 3 else " ".join(pieces)
        if sum(map(str.isalpha, joined)) >= 8:
            yield reason, " ".join(joined.split())


def _tiny(objects: Objects, places: list[int]) -> Iterator[int]:
    """Dots and dashes have little ink at any size, so the font settles it."""
    handles = [objects.handles[at] for at in places]
    for at, (size,), matrix in zip(places, _SIZES.ask(handles), MATRICES.ask(handles), strict=True):
        size *= math.hypot(matrix[2], matrix[3])
        if objects.forms[at]:
            [own], shown = BOUNDS.ask([objects.handles[at]]), objects.bounds[at]
            size *= math.dist(shown[:2], shown[2:]) / (math.dist(own[:2], own[2:]) or 1)
        if abs(size) <= _LARGEST_TINY:
            yield at


def _clipped_or_faded(objects: Objects, places: list[int]) -> Iterator[int]:
    handles = [objects.handles[at] for at in places]
    clips = map(
        bare("FPDFClipPath_CountPaths"), map(bare("FPDFPageObj_GetClipPath", Handle), handles)
    )
    for at, paths in zip(places, clips, strict=True):
        if form := objects.forms[at]:
            if paths > 0 or bare("FPDFPageObj_HasTransparency")(form):
                yield at
        elif paths > 0 and clipped(objects.handles[at], objects.bounds[at]) is None:
            yield at


def _grounds(objects: Objects) -> list[Ground]:
    """What can lie behind or over text, the topmost first."""
    large = [
        (at, kind, box)
        for at, kind in objects.kinds.items()
        if (box := objects.bounds[at])[3] - box[1] > 4 and box[2] - box[0] > 4
    ]
    grounds: list[Ground] = []
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    for at, kind, box in large[-_MOST_GROUNDS:]:
        if kind != raw.FPDF_PAGEOBJ_PATH:
            grounds.append((at, box, None))
            continue
        handle = objects.handles[at]
        bare("FPDFPath_GetDrawMode")(handle, ctypes.byref(filled), ctypes.byref(stroked))
        if filled.value:
            grounds.append((at, box, _FILLS.ask([handle])[0]))
    return grounds[::-1]


def _unpainted(
    objects: Objects, at: int, colour: Colour, grounds: list[Ground]
) -> tuple[str | None, bool]:
    """Why the text may not show, and whether that is certain."""
    if objects.modes[at] in _UNPAINTED:
        return "invisible", True
    if objects.modes[at] == raw.FPDF_TEXTRENDERMODE_STROKE:
        return "invisible", False
    x0, y0, x1, y1 = objects.bounds[at]
    for place, (left, bottom, right, top), fill in grounds:
        if bottom <= y0 + 1 and y1 - 1 <= top and left <= x0 + 1 and x1 - 1 <= right:
            if place > at:
                if x1 - x0 > _WORD and (fill is None or fill[3] > 200):
                    return "covered", False
            elif fill is None:
                return _blends(colour, _WHITE), False
            elif fill[3] > 127:
                return _blends(colour, fill), False
    reason = _blends(colour, _WHITE)
    drawn = (objects.bounds[place] for place in objects.kinds)
    meets = reason and any(b[0] < x1 and x0 < b[2] and b[1] < y1 and y0 < b[3] for b in drawn)
    return reason, not meets


def _blends(colour: Colour, behind: Colour) -> str | None:
    contrast = max(
        abs(colour[0] - behind[0]), abs(colour[1] - behind[1]), abs(colour[2] - behind[2])
    )
    if contrast < _LEAST_CONTRAST:
        return "white" if min(colour[:3]) > 200 else "in the colour of its ground"
    return "invisible" if contrast * colour[3] / 255 < _LEAST_CONTRAST else None


def _is_scan_with_text(objects: Objects, texts: list[int], paper: Bounds) -> bool:
    """OCR lays unpainted text over the picture of the page."""
    if any(objects.modes[at] not in _UNPAINTED for at in texts):
        return False
    area = (paper[2] - paper[0]) * (paper[3] - paper[1])
    pictures = (
        objects.bounds[at] for at, kind in objects.kinds.items() if kind != raw.FPDF_PAGEOBJ_PATH
    )
    return any((x1 - x0) * (y1 - y0) > 0.7 * area for x0, y0, x1, y1 in pictures)
