"""The TOML files that ship in this package. Reading them imports nothing heavy."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def shipped_toml(name: str) -> dict[str, Any]:
    """Return the content of `NAME.toml`. The caller must not change it."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
