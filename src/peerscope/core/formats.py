"""The check of the format's number that a stored JSON file begins with."""

from pathlib import Path
from typing import Any

from peerscope.core.errors import InputError


def require_known_format(content: Any, newest: int, path: Path) -> None:
    """Accept every format from 1 to `newest`.

    Call it before reading other keys, since a newer format may have changed any of them.
    """
    found = content.get("format") if isinstance(content, dict) else None
    if type(found) is not int or found < 1:
        raise InputError(f"{path} has no valid format number, so peerscope did not write it.")
    if found > newest:
        raise InputError(
            f"{path} has format {found}, and this peerscope reads formats up to {newest}. "
            "Upgrade peerscope."
        )
