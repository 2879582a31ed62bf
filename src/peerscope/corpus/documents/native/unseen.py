"""Text that is in the file, but that a reader of the page can't see."""

import ctypes
import math
from collections.abc import Iterator
from itertools import groupby

from pypdfium2 import raw

from peerscope.corpus.documents.native.objects import BOUNDS, MATRICES, Bounds, Objects
from peerscope.corpus.documents.native.pdfium import Answers, Handle, bare

Colour = tuple[int, int, int, int]

_FILLS = Answers("FPDFPageObj_GetFillColor", ctypes.c_uint, 4)
_STROKES = Answers("FPDFPageObj_GetStrokeColor", ctypes.c_uint, 4)
_SIZES = Answers("FPDFTextObj_GetFontSize", ctypes.c_float, 1)
_WHITE = (255, 255, 255, 255)
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_LEAST_CONTRAST = 24
"""Of 255, in the colour that differs most from the ground."""
_LARGEST_TINY = 3
_LEAST_HEIGHT = 3.3
"""Of the ink. Words in a tiny font stay under it."""
_MOST_GROUNDS = 400


def find_unseen(objects: Objects, paper: Bounds) -> dict[int, str]:
    """The reason for each text object that can't be seen, by its place."""
    bounds, modes = objects.bounds, objects.modes
    texts = [at for at, mode in enumerate(modes) if mode >= 0]
    colours = _FILLS.ask([objects.handles[at] for at in texts])
    pale = {colour for colour in set(colours) if _blends(colour, _WHITE)}
    grounds = _grounds(objects)
    floor = min((box[1] for _, box, fill in grounds if fill), default=math.inf) - 1
    ceiling = max((box[3] for _, box, fill in grounds if fill), default=-math.inf) + 1
    left, bottom, right, top = paper
    unseen, low = {}, []
    for at, colour in zip(texts, colours, strict=True):
        x0, y0, x1, y1 = bounds[at]
        if x1 < left or x0 > right or y1 < bottom or y0 > top:
            unseen[at] = "off the page"
            continue
        if y1 - y0 < _LEAST_HEIGHT:
            low.append(at)
        suspect = modes[at] or (floor <= y0 and y1 <= ceiling) or (pale and colour in pale)
        if suspect and (reason := _unpainted(objects, at, colour, grounds)):
            unseen[at] = reason
    unseen = dict(sorted((unseen | dict.fromkeys(_tiny(objects, low), "tiny")).items()))
    if texts and _is_scan_with_text(objects, texts, paper):
        return {at: reason for at, reason in unseen.items() if reason in ("tiny", "off the page")}
    return unseen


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


def _grounds(objects: Objects) -> list[tuple[int, Bounds, Colour | None]]:
    """What can lie behind or over text, the topmost first. A picture has no one colour."""
    large = [
        (at, kind, box)
        for at, kind in objects.kinds.items()
        if (box := objects.bounds[at])[3] - box[1] > 4 and box[2] - box[0] > 4
    ]
    grounds: list[tuple[int, Bounds, Colour | None]] = []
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
    objects: Objects, at: int, colour: Colour, grounds: list[tuple[int, Bounds, Colour | None]]
) -> str | None:
    if objects.modes[at] in _UNPAINTED:
        return "invisible"
    if objects.modes[at] == raw.FPDF_TEXTRENDERMODE_STROKE:
        colour = _STROKES.ask([objects.handles[at]])[0]
    x0, y0, x1, y1 = objects.bounds[at]
    behind: Colour = _WHITE
    for place, (left, bottom, right, top), fill in grounds:
        if bottom <= y0 + 1 and y1 - 1 <= top and left <= x0 + 1 and x1 - 1 <= right:
            if place > at:
                if fill and fill[3] == 255 and _is_rectangle(objects.handles[place]):
                    return "covered"
            elif fill is None:
                return "invisible" if colour[3] < _LEAST_CONTRAST else None
            elif fill[3] > 127:
                behind = fill
                break
    return _blends(colour, behind)


def _blends(colour: Colour, behind: Colour) -> str | None:
    contrast = max(abs(a - b) for a, b in zip(colour[:3], behind, strict=False))
    if contrast < _LEAST_CONTRAST:
        return "white" if min(colour[:3]) > 200 else "in the colour of its ground"
    return "invisible" if contrast * colour[3] / 255 < _LEAST_CONTRAST else None


def _is_rectangle(path: Handle) -> bool:
    return bool(bare("FPDFPath_CountSegments")(path) <= 5)


def _is_scan_with_text(objects: Objects, texts: list[int], paper: Bounds) -> bool:
    """OCR lays unpainted text over the picture of the page."""
    if any(objects.modes[at] not in _UNPAINTED for at in texts):
        return False
    area = (paper[2] - paper[0]) * (paper[3] - paper[1])
    pictures = (
        objects.bounds[at] for at, kind in objects.kinds.items() if kind != raw.FPDF_PAGEOBJ_PATH
    )
    return any((x1 - x0) * (y1 - y0) > 0.7 * area for x0, y0, x1, y1 in pictures)
