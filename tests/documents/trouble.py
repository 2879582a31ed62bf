"""Functions for workers, which misbehave on request."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

from peerscope.core.errors import InputError


def act(how, note=None):
    if note:
        child = subprocess.Popen(["sleep", "600"])
        Path(note).write_text(f"{os.getpid()} {child.pid}")
    if how == "hang":
        ctypes.PyDLL(None).sleep(600)  # Like PDFium, it keeps the interpreter's lock.
    elif how == "crash":
        ctypes.string_at(0)
    elif how == "grow":
        allocated = b"x" * 400_000_000
        time.sleep(600 * bool(allocated))
    elif how == "raise":
        raise KeyError("odd")
    elif how == "refuse":
        raise InputError("A part is not installed.")
    print("noise")
    return [how, os.getpid()]
