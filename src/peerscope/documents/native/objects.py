"""What is drawn on a page, in the order of painting and in the PDF's own coordinates."""

import ctypes
from dataclasses import dataclass, field
from itertools import repeat

from pypdfium2 import raw

from peerscope.documents.native.pdfium import Answers, Handle, again, bare

Bounds = tuple[float, float, float, float]
"""Left, bottom, right and top."""
Matrix = tuple[float, ...]

BOUNDS = Answers("FPDFPageObj_GetBounds", ctypes.c_float, 4)
MATRICES = Answers("FPDFPageObj_GetMatrix", ctypes.c_float, 6, one_pointer=True)
_POINTS = Answers("FPDFPathSegment_GetPoint", ctypes.c_float, 2)
_NO_TEXT = -1
_DEEPEST = 6
_LOWEST_FIGURE = 24


@dataclass(slots=True)
class Objects:
    handles: list[Handle] = field(default_factory=list)
    bounds: list[Bounds] = field(default_factory=list)
    modes: list[int] = field(default_factory=list)
    """How text is painted; -1 for anything else."""
    forms: list[Handle | None] = field(default_factory=list)
    """The form that holds each, if it isn't the page."""
    kinds: dict[int, int] = field(default_factory=dict)
    """PDFium's type of each object that is no text, by its place."""

    def figures(self) -> list[int]:
        """The included drawings. Their labels are no part of the running text."""
        return [at for at, kind in self.kinds.items() if kind == raw.FPDF_PAGEOBJ_FORM]


def list_objects(page: Handle, unwrap_above: float | None = None) -> Objects:
    """Forms stay whole, but for those of text alone and those taller than `unwrap_above`."""
    objects = Objects()
    places = range(bare("FPDFPage_CountObjects")(page))
    handles = list(map(bare("FPDFPage_GetObject", Handle), again(page), places))
    _add(objects, handles, [], unwrap_above)
    return objects


def switch_off(handles: list[Handle], *, off: bool = True) -> None:
    """Leave these out of the text of the page. The file is not changed."""
    for handle in handles:
        bare("FPDFPageObj_SetIsActive")(handle, not off)


def _add(
    objects: Objects, handles: list[Handle], outer: list[Handle], unwrap_above: float | None
) -> None:
    modes = list(map(bare("FPDFTextObj_GetTextRenderMode"), handles))
    bounds: list[Bounds] = BOUNDS.ask(handles)
    for matrix in MATRICES.ask(outer):
        bounds = [_moved(box, matrix) for box in bounds]
    others = [at for at, mode in enumerate(modes) if mode == _NO_TEXT]
    kinds = map(bare("FPDFPageObj_GetType"), [handles[at] for at in others])
    done = 0

    def keep(until: int) -> None:
        objects.handles += handles[done:until]
        objects.bounds += bounds[done:until]
        objects.modes += modes[done:until]
        objects.forms += [outer[0] if outer else None] * (until - done)

    for at, kind in zip(others, kinds, strict=True):
        if kind == raw.FPDF_PAGEOBJ_FORM and len(outer) < _DEEPEST:
            height = bounds[at][3] - bounds[at][1]
            whole = height < _LOWEST_FIGURE or (unwrap_above is not None and height > unwrap_above)
            if children := _children(handles[at], only_of_text=not whole):
                keep(at)
                done = at + 1
                _add(objects, children, [handles[at], *outer], unwrap_above)
                continue
        if kind != raw.FPDF_PAGEOBJ_PATH and not outer:
            bounds[at] = _shown(handles[at], bounds[at], 0)
        objects.kinds[len(objects.handles) + at - done] = kind
    keep(len(handles))


def _shown(handle: Handle, box: Bounds, depth: int) -> Bounds:
    """PDFium's bounds include whatever a crop has cut off."""
    count = bare("FPDFFormObj_CountObjects")(handle)
    is_huge = box[2] - box[0] + box[3] - box[1] > 2000
    if 0 < count <= (5000 if is_huge else 3) and depth < 3:
        children = _children(handle, only_of_text=False)
        shown = map(_shown, children, BOUNDS.ask(children), repeat(depth + 1))
        left, bottom, right, top = zip(*shown, strict=True)
        box = _moved((min(left), min(bottom), max(right), max(top)), MATRICES.ask([handle])[0])
    return clipped(handle, box) or box


def clipped(handle: Handle, box: Bounds) -> Bounds | None:
    """The part of `box` within the object's clipping paths, if there is any."""
    clip, segment = bare("FPDFPageObj_GetClipPath", Handle)(handle), "FPDFClipPath_GetPathSegment"
    left, bottom, right, top = box
    for path in range(bare("FPDFClipPath_CountPaths")(clip)):
        corners = range(bare("FPDFClipPath_CountPathSegments")(clip, path))
        if 0 < len(corners) <= 5:
            points = _POINTS.ask([bare(segment, Handle)(clip, path, at) for at in corners])
            xs, ys = zip(*points, strict=True)
            left, right = max(left, min(xs)), min(right, max(xs))
            bottom, top = max(bottom, min(ys)), min(top, max(ys))
    return (left, bottom, right, top) if right - left > 1 and top - bottom > 1 else None


def _children(form: Handle, *, only_of_text: bool) -> list[Handle]:
    children = []
    for at in range(bare("FPDFFormObj_CountObjects")(form)):
        child = bare("FPDFFormObj_GetObject", Handle)(form, ctypes.c_ulong(at))
        if only_of_text and bare("FPDFPageObj_GetType")(child) != raw.FPDF_PAGEOBJ_TEXT:
            return []
        children.append(child)
    return children


def _moved(box: Bounds, matrix: Matrix) -> Bounds:
    a, b, c, d, e, f = matrix
    corners = [(x, y) for x in (box[0], box[2]) for y in (box[1], box[3])]
    xs, ys = [a * x + c * y + e for x, y in corners], [b * x + d * y + f for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)
