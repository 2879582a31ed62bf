"""Spell a model's settings as the flags of the command that trains it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Changes = dict[str, Any]
"""These are new values of a recipe's keys, as `--set` takes them."""


@dataclass(frozen=True)
class Flags:
    """`Flags` are what a refusal may ask of the user. The defaults are those of `train`."""

    names: Mapping[str, str] | None = None
    """This has the flag of each key that the command can change. None means that it has `--set`."""
    small_model: str = "the preset small-encoder"

    def can_set(self, changes: Changes) -> bool:
        return self.names is None or changes.keys() <= self.names.keys()

    def format(self, changes: Changes) -> str:
        if self.names is None:
            return " ".join(f"--set {key}={str(value).lower()}" for key, value in changes.items())
        return " ".join(f"{self.names[key]} {value}" for key, value in changes.items())
