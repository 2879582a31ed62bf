"""The interface of every model, and the card that travels with a fitted one."""

import copy
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

import orjson
import pandas as pd
from pydantic import Field

from peerscope.core.config import Config
from peerscope.core.errors import InputError, require_known_format
from peerscope.evaluation.metrics import Floats

CARD_FILE = "card.json"
CARD_FORMAT = 1


class Card(Config):
    format: int = CARD_FORMAT
    kind: str
    """Which class loads the model."""
    method: str
    inputs: tuple[str, ...]
    phase: str
    """The latest phase among its training inputs; `unknown` if any was and none was `decision`."""
    training_ids: tuple[str, ...]
    base_rate: float
    """The share of class 1 in training."""
    training_keys: tuple[str, ...] = ()
    """Hashes of the training papers' titles and files, to know a resubmission when testing."""
    training_sketches: tuple[str, ...] = ()
    """For each training text, some hashes of its runs of words, in hexadecimal."""
    pretraining_ids: tuple[str, ...] = ()
    synthetic: bool = False
    private: bool = False
    """It says whether the model has learnt from notes that the public can't read."""
    details: dict[str, Any] = Field(default_factory=dict)

    def write(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CARD_FILE
        try:
            values = dict(orjson.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"{folder} is not a saved model: it has no valid {CARD_FILE}."
            ) from None
        require_known_format(values, CARD_FORMAT, path)
        return cls.parse(values, str(path))


class Predictor(ABC):
    """A model from rows of inputs to probabilities. Nothing that it saves is pickled."""

    card: Card
    """Set by `fit` and `load`."""
    can_refit = True
    """Whether fitting is cheap enough for the audit to do it again."""

    @abstractmethod
    def fit(self, training: pd.DataFrame) -> Self:
        """Learn from the inputs' columns and `label`, with `paper_id` and `phase` for the card.

        Rows that share a value of `group`, if there is one, are never split in validation.
        """

    @abstractmethod
    def predict(self, inputs: pd.DataFrame) -> Floats:
        """For each row, the probability of class 1."""

    def refitted(self, training: pd.DataFrame) -> Self:
        """A copy that has learnt from other rows, and may keep the settings that this one chose."""
        return copy.deepcopy(self).fit(training)

    def truncated(self, inputs: pd.DataFrame) -> list[int]:
        """For each row, how many tokens of its text the model has no room for."""
        return [0] * len(inputs)

    def explanation(self) -> dict[str, pd.DataFrame]:
        """Tables of what the model has learnt, by name."""
        return {}

    @abstractmethod
    def save(self, folder: str | Path) -> None:
        """Write `card.json` and the model's own files."""

    @classmethod
    @abstractmethod
    def load(cls, folder: str | Path) -> Self: ...
