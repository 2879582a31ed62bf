"""Keep many byte strings in memory while they are few, and in a temporary file beyond that."""

import os
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_MEMORY = 2**26


class Spill:
    """A `Spill` is a list of byte strings that only grows.

    Its file in `folder` has no name, so nothing is left behind. With no folder it stays in memory.
    """

    def __init__(self, folder: Path | None = None) -> None:
        writable = str(folder) if folder and os.access(folder, os.W_OK) else None
        self._file = tempfile.SpooledTemporaryFile(MAX_MEMORY if folder else 0, dir=writable)  # noqa: SIM115
        self._offsets, self._lock = array("q", [0]), threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def extend(self, items: Iterable[bytes]) -> None:
        with self._lock:
            self._file.seek(self._offsets[-1])
            for item in items:
                self._offsets.append(self._offsets[-1] + self._file.write(item))

    def read(self, positions: ArrayLike) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Return the items' bytes, joined, and the bounds between them, from 0 to the length."""
        positions = np.asarray(positions, np.int64)
        with self._lock:
            starts, ends = np.frombuffer(self._offsets, np.int64)[[positions, positions + 1],]
            bounds = np.append(0, np.cumsum(ends - starts))
            joined = np.empty(bounds[-1], np.uint8)
            firsts = np.flatnonzero(starts != np.append(-1, ends[:-1]))  # Neighbours take one read.
            spans = pairwise([*bounds[firsts].tolist(), len(joined)])
            for start, (low, high) in zip(starts[firsts].tolist(), spans, strict=True):
                self._file.seek(start)
                self._file.readinto(joined.data[low:high])
        return joined, bounds
