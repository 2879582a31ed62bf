"""The strict base of every config, and the reader of TOML files."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from peerscope.core.errors import InputError
from peerscope.core.text import NotTextError, decode

MAX_TOML_BYTES = 1 << 20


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
    def from_options(cls, values: Mapping[str, Any]) -> Self:
        """As `parse`, but an error names a command's flag."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            flagged = (
                {**fault, "loc": [f"--{key}".replace("_", "-") for key in fault["loc"][:1]]}
                for fault in error.errors()
            )
            raise InputError("; ".join(map(_describe, flagged))) from None

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        return cls.parse(read_toml(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
        if len(content) > MAX_TOML_BYTES:
            raise InputError(f"{path} is larger than 1 MiB, the limit for a TOML file.")
        return tomllib.loads(text := re.sub("\r\n?", "\n", decode(content)))
    except RecursionError:
        raise InputError(f"{path} is not valid TOML: it is nested too deeply") from None
    except NotTextError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_pasted(text, error)}") from None


def _pasted(text: str, error: Exception) -> str:
    """What a web page or a word processor puts in a line, and is hard to see."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    odd = re.search("[\xa0\u2018\u2019\u201c\u201d]", line)
    return f". That line has a {unicodedata.name(odd[0]).lower()}; retype it." if odd else ""


def overlaid(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key; any other value above replaces the one below."""
    merged = dict(below)
    for key, value in above.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = overlaid(merged[key], value) if both else value
    return merged


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With keys such as `finetune.epochs`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix + key
        flat |= flattened(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _describe(fault: Mapping[str, Any]) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in fault["loc"]).lstrip(".")
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key '{key}'"
    message = str(fault["msg"]).removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
