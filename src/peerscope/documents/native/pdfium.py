"""Opening a PDF, and asking PDFium one question about many things at once.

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
    """A pointer that ctypes passes on as it is; it would turn a plain one into an integer."""


@contextmanager
def opened(content: bytes) -> Iterator[Any]:
    """A `pypdfium2.PdfDocument`. Each way of failing has its own reason."""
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
        raise damage(content) from None


def damage(content: bytes) -> UnreadableError:
    if is_cut_short(content):
        return UnreadableError("it is truncated: the end of the PDF is missing")
    return UnreadableError("it is a damaged PDF")


def is_cut_short(content: bytes) -> bool:
    return b"%%EOF" not in content[-65_536:]


@cache
def bare(name: str, returns: Any = ctypes.c_int) -> Any:
    """A function of PDFium that checks no argument: give it only integers and pointers."""
    address = ctypes.cast(getattr(raw, name), ctypes.c_void_p).value
    assert address is not None
    function: Any = ctypes.PYFUNCTYPE(returns)(address)
    function.argtypes = None
    return function


def again(handle: Handle) -> Iterator[Any]:
    """One handle as the argument of many calls, in the form that ctypes need not convert."""
    return repeat(ctypes.byref(ctypes.c_char.from_address(handle.value or 0)))


class Answers:
    """Room for what a function writes through its last arguments, `width` values a call."""

    _CALLS = 512

    def __init__(self, name: str, kind: Any, width: int, *, one_pointer: bool = False) -> None:
        self._function, self._row = bare(name, None), struct.Struct(f"{width}{kind._type_}")
        self._buffer = (kind * (width * self._CALLS))()
        self._bytes = memoryview(self._buffer).cast("B")
        size = ctypes.sizeof(kind)
        self._pointers = [
            [ctypes.byref(self._buffer, (call * width + at) * size) for call in range(self._CALLS)]
            for at in range(1 if one_pointer else width)
        ]

    def ask(self, items: list[Any], *before: Iterable[Any]) -> list[tuple[Any, ...]]:
        """A tuple for each item, with zeros where PDFium has no answer."""
        rows: list[tuple[Any, ...]] = []
        for start in range(0, len(items), self._CALLS):
            some = items[start : start + self._CALLS]
            used = self._bytes[: len(some) * self._row.size]
            used[:] = bytes(len(used))
            deque(map(self._function, *before, some, *self._pointers), 0)
            rows += self._row.iter_unpack(used)
        return rows
