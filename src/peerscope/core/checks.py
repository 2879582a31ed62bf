"""The outcome of one of `peerscope doctor`'s checks."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """A `Check` says what was found, and what to do unless it is `ok` or `skipped`.

    A `problem` would stop the cycle or give wrong data. A `warning` would not.
    """

    name: str
    status: Literal["ok", "warning", "problem", "skipped"]
    message: str
    remedy: str = ""
