"""This module defines the interface of every model, and the model card that is saved with it."""

import copy
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import orjson
import pandas as pd
from pydantic import Field

from peerscope.core.config import Config
from peerscope.core.errors import InputError, require_known_format
from peerscope.evaluation.metrics import Floats

CARD_FILE = "card.json"
CARD_FORMAT = 1
MEAN_RATING = "mean_rating"


class Card(Config):
    """A model card records what a fitted model reads, and what it was trained on."""

    format: int = CARD_FORMAT
    kind: str
    """The kind selects the class that loads the model."""
    method: str
    inputs: tuple[str, ...]
    phase: str
    """This is the train set's latest review phase. `unknown` outranks all phases but `decision`."""
    training_ids: tuple[str, ...]
    base_rate: float
    """The base rate is the proportion of class 1 in the train set."""
    training_keys: tuple[str, ...] = ()
    """These hashes of the training papers' titles and files reveal resubmissions in a test set."""
    training_sketches: tuple[str, ...] = ()
    """A sketch is some hashes of one training text's word n-grams, in hexadecimal."""
    pretraining_ids: tuple[str, ...] = ()
    synthetic: bool = False
    private: bool = False
    """This is true if the model was trained on non-public submissions, reviews or comments."""
    details: dict[str, Any] = Field(default_factory=dict)

    @property
    def predicts_rating(self) -> bool:
        """Return whether the model gives a standardised mean rating, and no probability."""
        return bool(self.details.get("target") == MEAN_RATING)

    def require_probabilities(self, folder: str | Path) -> None:
        if self.predicts_rating:
            raise InputError(
                f"The model in {folder} predicts the mean rating, not the probability of "
                "acceptance. Only `study acceptance --target mean_rating` takes it."
            )

    def write(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CARD_FILE
        try:
            values = dict(orjson.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            message = f"{folder} is not a saved model: it has no valid {CARD_FILE}."
            raise InputError(message) from None
        require_known_format(values, CARD_FORMAT, path)
        return cls.parse(values, str(path))


class Predictor(ABC):
    """A predictor is a binary classifier of a table's rows. Nothing that it saves is pickled.

    Example:
        >>> model = load_predictor("my-model")
        >>> model.predict(test[list(model.card.inputs)])
        >>> model.fit(train).save("my-new-model")
    """

    card: Card
    """`fit` and `load` set the card."""
    can_refit = True
    """This is true if fitting is cheap enough for the leakage audit to repeat it."""

    @abstractmethod
    def fit(self, training: pd.DataFrame) -> Self:
        """Fit the model in place, and return it.

        Args:
            training: The input columns and `label`, with `paper_id` and `phase` for the card.
                Validation never separates rows that share a value of the optional `group`.
        """

    @abstractmethod
    def predict(self, inputs: pd.DataFrame) -> Floats:
        """Return each row's probability of class 1, or a rating if `card.predicts_rating`.

        Args:
            inputs: A table with the columns that `card.inputs` names.
        """

    def save(self, folder: str | Path) -> None:
        """Write `card.json` and the model's files.

        Args:
            folder: The folder to write to. It is created if it is missing.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._write_params(Path(folder))
        self.card.write(Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Return a saved model of this class. `load_predictor` opens a model of any class.

        Args:
            folder: A folder that `save` wrote.
        """
        card = Card.read(Path(folder))
        try:
            model = cls._read_params(Path(folder), card)
        except (OSError, ValueError, KeyError, TypeError, BadZipFile) as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"The model in {folder} can't be loaded: {reason}") from None
        model.card = card
        return model

    def fit_copy(self, training: pd.DataFrame) -> Self:
        """Return a copy fitted on other rows. It may reuse this model's tuned hyperparameters."""
        return copy.deepcopy(self).fit(training)

    def count_truncated_tokens(self, inputs: pd.DataFrame) -> list[int]:
        """Return how many tokens of each row's text lie beyond the model's maximum length."""
        return [0] * len(inputs)

    def explanation(self) -> dict[str, pd.DataFrame]:
        """Return named tables that describe the fitted parameters."""
        return {}

    def _write_params(self, folder: Path) -> None:
        raise NotImplementedError

    @classmethod
    def _read_params(cls, folder: Path, card: Card) -> Self:
        raise NotImplementedError
