"""Keep many byte strings in memory while they are few, and in a temporary file beyond that."""

import os
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable
from pathlib import Path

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

    def read(self, positions: Iterable[int]) -> list[bytes]:
        offsets, seek, read, items = self._offsets, self._file.seek, self._file.read, []
        with self._lock:
            for at in positions:
                seek(offsets[at])
                items.append(read(offsets[at + 1] - offsets[at]))
        return items
