"""The options that studies share. Each field of a study's config is a flag of its command."""

import shlex
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import pandas as pd
from pydantic import Field

from peerscope.core.config import Config
from peerscope.core.errors import InputError
from peerscope.core.names import StudyName, is_model_uri
from peerscope.evaluation.cross_validation import Splits, fold_indices
from peerscope.models.predictor import Card
from peerscope.models.specs import ModelSpec, saved_model_spec
from peerscope.studies.splitting import SplitConfig


class StudyConfig(Config):
    """The base of every study's config. A field's `description` is the help of its flag."""

    study: ClassVar[StudyName]

    seed: int = Field(0, ge=0, lt=2**32, description="The random seed.")
    include_private: bool = Field(
        False, description="Also use non-public OpenReview data, and mark the result private."
    )

    @property
    def named_venues(self) -> list[str]:
        """Return the venues that the user has named, which the workspace must hold."""
        return []

    def command(self) -> str:
        """Return the shell command that repeats the study."""
        words = ["peerscope", "study", self.study]
        for name, value in self.model_dump(exclude_defaults=True).items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += [f"--{flag}", ",".join(value) if isinstance(value, tuple) else str(value)]
        return shlex.join(words)


class ModelConfig(Config):
    """The choice of a model: one to fit, by its name, or a trained one, by its folder or URI."""

    study: ClassVar[StudyName]

    model: str = "auto"

    @property
    @abstractmethod
    def specs(self) -> tuple[ModelSpec, ...]:
        """Return the models to fit, with the main one first. A trained model has none."""

    @property
    def model_name(self) -> str:
        """Return `model` in the spelling of a `ModelSpec`'s name."""
        return self.model.lower().replace("-", "_")

    @property
    def trains(self) -> bool:
        """Return whether the study fits a model, and doesn't just test a trained one."""
        return bool(self.specs)

    @property
    def card(self) -> Card | None:
        """Return the card of the trained model, or None if the study fits its own."""
        if self.trains:
            return None
        card = Card.read(Path(self.model))
        if (study := saved_model_spec(card, self.model).study) != self.study:
            raise InputError(
                f"The model in {self.model} is one of `study {study}`, not of `study {self.study}`."
            )
        return card

    def _require_trained_model(self, model_names: tuple[str, ...]) -> None:
        if not (is_model_uri(self.model) or Path(self.model).is_dir()):
            raise ValueError(
                f"the model '{self.model}' is neither a trained one's folder or URI, nor one of "
                + ", ".join(model_names)
            )


class PredictionConfig(ModelConfig, SplitConfig, StudyConfig):
    """The config of a study that fits a model on a train set and measures it on a test set."""

    def splits(self, rows: pd.DataFrame, max_folds: int | None = None) -> Splits:
        """Return the one train-test split, or else stratified folds, grouped by paper (`group`)."""
        if self.has_test_set:
            return [self.train_test_split(rows)]
        folds = min(self.folds, max_folds or self.folds)
        return list(
            fold_indices(list(rows["label"].fillna(-1)), list(rows["group"]), folds, self.seed)
        )
