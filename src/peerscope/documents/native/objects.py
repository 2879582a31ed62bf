"""List the objects drawn on a PDF page, in painting order and in the PDF's coordinates.

A form is a PDF form XObject: a nested group of objects, such as an embedded figure.
"""

import ctypes
from dataclasses import dataclass, field
from itertools import repeat

from pypdfium2 import raw

from peerscope.documents.native.pdfium import BatchCall, Handle, c_api, repeat_handle

Bounds = tuple[float, float, float, float]  # The order is left, bottom, right and top.
Matrix = tuple[float, ...]

BOUNDS = BatchCall("FPDFPageObj_GetBounds", ctypes.c_float, 4)
MATRICES = BatchCall("FPDFPageObj_GetMatrix", ctypes.c_float, 6, one_pointer=True)
_POINTS = BatchCall("FPDFPathSegment_GetPoint", ctypes.c_float, 2)
_NO_TEXT = -1
_MAX_DEPTH = 6
_MIN_FIGURE_HEIGHT = 24


@dataclass(slots=True)
class Objects:
    """`Objects` holds parallel lists with one entry for each object on a page."""

    handles: list[Handle] = field(default_factory=list)
    bounds: list[Bounds] = field(default_factory=list)
    modes: list[int] = field(
        default_factory=list
    )  # Each is a text render mode, or -1 for non-text.
    forms: list[Handle | None] = field(default_factory=list)  # Each is the enclosing form, if any.
    kinds: dict[int, int] = field(default_factory=dict)  # It maps non-text indices to PDFium types.

    def figures(self) -> list[int]:
        """Return the indices of embedded drawings, whose labels are not running text."""
        return [i for i, kind in self.kinds.items() if kind == raw.FPDF_PAGEOBJ_FORM]


def list_objects(page: Handle, unwrap_above: float | None = None) -> Objects:
    """List a page's objects, expanding text-only forms and those taller than `unwrap_above`."""
    objects = Objects()
    places = range(c_api("FPDFPage_CountObjects")(page))
    handles = list(map(c_api("FPDFPage_GetObject", Handle), repeat_handle(page), places))
    _add_objects(objects, handles, [], unwrap_above)
    return objects


def switch_off(handles: list[Handle], *, off: bool = True) -> None:
    """Exclude objects from the page's text, or include them again. The file is not changed."""
    for handle in handles:
        c_api("FPDFPageObj_SetIsActive")(handle, not off)


def _add_objects(
    objects: Objects, handles: list[Handle], outer: list[Handle], unwrap_above: float | None
) -> None:
    modes = list(map(c_api("FPDFTextObj_GetTextRenderMode"), handles))
    bounds: list[Bounds] = BOUNDS.run(handles)
    for matrix in MATRICES.run(outer):
        bounds = [_transform(box, matrix) for box in bounds]
    non_text = [i for i, mode in enumerate(modes) if mode == _NO_TEXT]
    kinds = map(c_api("FPDFPageObj_GetType"), [handles[i] for i in non_text])
    done = 0

    def keep(until: int) -> None:
        objects.handles += handles[done:until]
        objects.bounds += bounds[done:until]
        objects.modes += modes[done:until]
        objects.forms += [outer[0] if outer else None] * (until - done)

    for i, kind in zip(non_text, kinds, strict=True):
        if kind == raw.FPDF_PAGEOBJ_FORM and len(outer) < _MAX_DEPTH:
            height = bounds[i][3] - bounds[i][1]
            unwrap = height < _MIN_FIGURE_HEIGHT or (
                unwrap_above is not None and height > unwrap_above
            )
            if children := _children(handles[i], only_of_text=not unwrap):
                keep(i)
                done = i + 1
                _add_objects(objects, children, [handles[i], *outer], unwrap_above)
                continue
        if kind != raw.FPDF_PAGEOBJ_PATH and not outer:
            bounds[i] = _visible_bounds(handles[i], bounds[i], 0)
        objects.kinds[len(objects.handles) + i - done] = kind
    keep(len(handles))


def _visible_bounds(handle: Handle, box: Bounds, depth: int) -> Bounds:
    """Return an object's visible bounds. PDFium's bounds include what a crop has cut off."""
    count = c_api("FPDFFormObj_CountObjects")(handle)
    is_huge = box[2] - box[0] + box[3] - box[1] > 2000
    if 0 < count <= (5000 if is_huge else 3) and depth < 3:
        children = _children(handle, only_of_text=False)
        shown = map(_visible_bounds, children, BOUNDS.run(children), repeat(depth + 1))
        left, bottom, right, top = zip(*shown, strict=True)
        box = _transform((min(left), min(bottom), max(right), max(top)), MATRICES.run([handle])[0])
    return crop(handle, box) or box


def crop(handle: Handle, box: Bounds) -> Bounds | None:
    """Return the part of `box` within the object's clipping paths, or None if nothing is left."""
    clip, segment = c_api("FPDFPageObj_GetClipPath", Handle)(handle), "FPDFClipPath_GetPathSegment"
    left, bottom, right, top = box
    for path in range(c_api("FPDFClipPath_CountPaths")(clip)):
        corners = range(c_api("FPDFClipPath_CountPathSegments")(clip, path))
        if 0 < len(corners) <= 5:
            points = _POINTS.run([c_api(segment, Handle)(clip, path, i) for i in corners])
            xs, ys = zip(*points, strict=True)
            left, right = max(left, min(xs)), min(right, max(xs))
            bottom, top = max(bottom, min(ys)), min(top, max(ys))
    return (left, bottom, right, top) if right - left > 1 and top - bottom > 1 else None


def _children(form: Handle, *, only_of_text: bool) -> list[Handle]:
    children = []
    for i in range(c_api("FPDFFormObj_CountObjects")(form)):
        child = c_api("FPDFFormObj_GetObject", Handle)(form, ctypes.c_ulong(i))
        if only_of_text and c_api("FPDFPageObj_GetType")(child) != raw.FPDF_PAGEOBJ_TEXT:
            return []
        children.append(child)
    return children


def _transform(box: Bounds, matrix: Matrix) -> Bounds:
    a, b, c, d, e, f = matrix
    corners = [(x, y) for x in (box[0], box[2]) for y in (box[1], box[3])]
    xs, ys = [a * x + c * y + e for x, y in corners], [b * x + d * y + f for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)
