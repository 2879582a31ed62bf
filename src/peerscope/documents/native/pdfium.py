"""Open PDFs, and call PDFium's C functions quickly in batches.

A call through pypdfium2's declared argument types costs twice as much as one with ready-made C
arguments, and a page takes over a thousand. So these calls are mapped over prepared pointers.
"""

import ctypes
import struct
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import repeat
from typing import Any

import pypdfium2
from pypdfium2 import raw

from peerscope.documents.formats import MAX_PAGES
from peerscope.readers.streams import UnreadableError

_LOCK = threading.RLock()  # PDFium is not thread-safe.
_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)


class Handle(ctypes.c_void_p):
    """A `Handle` is a `c_void_p` subclass, so ctypes doesn't convert a returned one to an int."""


@contextmanager
def open_pdf(content: bytes) -> Iterator[Any]:
    """Open a `pypdfium2.PdfDocument` under a lock, or raise an error that gives the cause."""
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise UnreadableError(f"it has {len(pdf):,} pages; the limit is {MAX_PAGES:,}")
            yield pdf
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise UnreadableError("it is encrypted, and needs a password") from None
        if error.err_code == raw.FPDF_ERR_SUCCESS:
            raise UnreadableError("it is an empty PDF, without pages") from None
        raise damage_error(content) from None


def damage_error(content: bytes) -> UnreadableError:
    """Return the error for a PDF that can't be loaded, saying whether it is truncated."""
    if is_truncated(content):
        return UnreadableError("it is truncated: the end of the PDF is missing")
    return UnreadableError("it is a damaged PDF")


def is_truncated(content: bytes) -> bool:
    return b"%%EOF" not in content[-65_536:]


@cache
def c_api(name: str, returns: Any = ctypes.c_int) -> Any:
    """Return a PDFium function that checks no argument. Pass it only integers and pointers."""
    address = ctypes.cast(getattr(raw, name), ctypes.c_void_p).value
    assert address is not None
    function: Any = ctypes.PYFUNCTYPE(returns)(address)
    function.argtypes = None
    return function


def repeat_handle(handle: Handle) -> Iterator[Any]:
    """Repeat a handle endlessly as an argument for `map`, in a form that needs no conversion."""
    return repeat(ctypes.byref(ctypes.c_char.from_address(handle.value or 0)))


class BatchCall:
    """A `BatchCall` maps a PDFium getter over items. A call writes `width` output arguments."""

    _BATCH_SIZE = 512

    def __init__(self, name: str, kind: Any, width: int, *, one_pointer: bool = False) -> None:
        self._function, self._row = c_api(name, None), struct.Struct(f"{width}{kind._type_}")
        self._buffer = (kind * (width * self._BATCH_SIZE))()
        self._bytes = memoryview(self._buffer).cast("B")
        size = ctypes.sizeof(kind)
        self._pointers = [
            [
                ctypes.byref(self._buffer, (call * width + i) * size)
                for call in range(self._BATCH_SIZE)
            ]
            for i in range(1 if one_pointer else width)
        ]

    def run(self, items: list[Any], *leading_args: Iterable[Any]) -> list[tuple[Any, ...]]:
        """Return a tuple of outputs for each item, with zeros where PDFium wrote nothing."""
        rows: list[tuple[Any, ...]] = []
        for start in range(0, len(items), self._BATCH_SIZE):
            batch = items[start : start + self._BATCH_SIZE]
            used = self._bytes[: len(batch) * self._row.size]
            used[:] = bytes(len(used))
            deque(map(self._function, *leading_args, batch, *self._pointers), 0)
            rows += self._row.iter_unpack(used)
        return rows
