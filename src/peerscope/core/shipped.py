"""The built-in venue families (conference series), readable without any heavy import."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def read_families() -> dict[str, Any]:
    """Return the content of `families.toml`. The caller must not change it."""
    return tomllib.loads(Path(__file__).with_name("families.toml").read_text(encoding="utf-8"))
