"""The strict base of every config, and the reader of TOML files."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from peerscope.core.errors import InputError
from peerscope.core.text import decode


class Config(BaseModel):
    """Immutable, and rejects keys that it doesn't know."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], origin: str) -> Self:
        """Validate what a user wrote. `origin` opens the error message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors())
            raise InputError(f"{origin}: {faults}") from None

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        try:
            values = tomllib.loads(re.sub("\r\n?", "\n", decode(path.read_bytes())))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from None
        return cls.parse(values, str(path))


def _describe(fault: Mapping[str, Any]) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in fault["loc"]).lstrip(".")
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key '{key}'"
    message = str(fault["msg"]).removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
