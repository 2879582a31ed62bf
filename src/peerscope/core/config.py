"""The base class of every config, the TOML reader, and helpers for nested dictionaries."""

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
    """A `Config` is an immutable pydantic model that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], origin: str) -> Self:
        """Validate a user's values, or raise an `InputError` whose message starts with `origin`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            message = "; ".join(map(_format_error, error.errors()))
            raise InputError(f"{origin}: {message}") from None

    @classmethod
    def from_options(cls, values: Mapping[str, Any]) -> Self:
        """Validate a command's options, or raise an `InputError` that names the wrong flag."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            flagged = (
                {**detail, "loc": [f"--{key}".replace("_", "-") for key in detail["loc"][:1]]}
                for detail in error.errors()
            )
            raise InputError("; ".join(map(_format_error, flagged))) from None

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
        raise InputError(f"{path} is not valid TOML: {error}{_paste_hint(text, error)}") from None


def _paste_hint(text: str, error: Exception) -> str:
    """Return a hint if the failing line has a pasted curly quote or no-break space, or else ""."""
    position = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(position[1]) - 1] if position else ""
    character = re.search("[\xa0\u2018\u2019\u201c\u201d]", line)
    return (
        f". That line has a {unicodedata.name(character[0]).lower()}; retype it."
        if character
        else ""
    )


def deep_merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` updated with `overrides`. Nested mappings are merged key by key."""
    merged = dict(base)
    for key, value in overrides.items():
        is_nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = deep_merge(merged[key], value) if is_nested else value
    return merged


def flatten_dict(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a nested mapping as a flat one, with dotted keys such as `finetune.epochs`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix + key
        flat |= flatten_dict(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _format_error(detail: Mapping[str, Any]) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
    key = "".join(parts).lstrip(".")
    if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key '{key}'"
    message = str(detail["msg"]).removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
