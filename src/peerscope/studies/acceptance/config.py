"""What can be asked of the acceptance study, and of triage."""

import shlex
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from peerscope.core.config import Config
from peerscope.core.errors import InputError
from peerscope.corpus.venues import Venue, Venues
from peerscope.features import catalogue, traits
from peerscope.features.embeddings import can_embed
from peerscope.models.methods import CANDIDATES, STACK, TEXTS, WORDS, embedding_of
from peerscope.models.predictor import Card

NAMED = ("auto", "best", *CANDIDATES, WORDS, STACK)


class ModelChoice(Config):
    """Which model reads what."""

    model: str = "auto"
    """`auto`, `best`, a method, or the folder of a trained model."""
    input: Literal["features", "abstract", "body"] = "features"
    """A trained model brings its own."""
    phase: Literal["submission", "review", "discussion", "decision", "latest"] | None = None
    """By default `submission`, or `latest` where the venues lack a class in that phase."""
    source: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        if self._name not in NAMED and not (self.names_model_uri or Path(self.model).is_dir()):
            raise ValueError(
                f"the model '{self.model}' is neither a trained one's folder or URI, nor one of "
                + ", ".join(NAMED)
            )
        if self._name in NAMED and not self.methods:
            fitting = "auto, words or best" if self.input in TEXTS else "--input abstract or body"
            raise ValueError(f"{self.model} can't read the input '{self.input}'; use {fitting}")
        return self

    @property
    def _name(self) -> str:
        return self.model.lower().replace("-", "_")

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods to fit and choose between; none for a model that is already trained."""
        if self._name in ("best", STACK):
            return (STACK,)
        if self.input in TEXTS:
            return (WORDS,) * (self._name in ("auto", "logistic_regression", WORDS))
        return tuple(method for method in CANDIDATES if self._name in (method, "auto"))

    @property
    def names_model_uri(self) -> bool:
        """MLflow's `runs:/...` or `models:/...`, which the command fetches first."""
        return self.model.startswith(("runs:/", "models:/"))

    @property
    def card(self) -> Card | None:
        return None if self.methods else Card.read(Path(self.model))

    @property
    def columns(self) -> tuple[str, ...]:
        """What the model reads. The stack takes all that its input allows."""
        if card := self.card:
            return card.inputs
        if self.methods != (STACK,):
            return (self.input,) if self.input in TEXTS else catalogue.NAMES
        text = "abstract" if self.input == "abstract" else "body"
        numbers = () if self.input == "abstract" else (*catalogue.NAMES, *traits.NAMES)
        return (*numbers, text, *[embedding_of(text)] * can_embed())

    @property
    def lacks_embeddings(self) -> bool:
        return self.methods == (STACK,) and not can_embed()

    def with_models_input(self) -> Self:
        if not (card := self.card):
            return self
        own = next((text for text in TEXTS if text in card.inputs), "features")
        if self.input not in ("features", own):
            raise InputError(f"The model reads the {own}, not the {self.input}. Leave --input out.")
        return self.model_copy(update={"input": own})


class _Sides(Config):
    train: Venues = ()
    """Alone, it means folds by paper."""
    test: Venues = ()
    """With no `train` either, the latest years that have both classes."""

    @model_validator(mode="after")
    def _sides_apart(self) -> Self:
        if both := set(self.train) & set(self.test):
            raise ValueError(
                f"{min(both)} is on both sides; name it for training alone to get folds"
            )
        return self


class AcceptanceConfig(ModelChoice, _Sides):
    folds: int = Field(default=5, ge=2, le=20)
    balance: Literal["natural", "balanced", "balanced_test"] = "natural"
    """Thin the commoner class on neither side, on both, or on the test side alone."""
    domain: str | None = None
    """Keep to this one."""
    by_domain: bool = False
    """Also fit and test in each domain on its own."""

    @field_validator("balance", mode="before")
    @classmethod
    def _either_spelling(cls, value: object) -> object:
        return value.replace("-", "_") if isinstance(value, str) else value

    def command(self) -> str:
        words = ["peerscope", "study", "acceptance"]
        for name, value in self.model_dump(exclude_defaults=True).items():
            listed = ",".join(value) if isinstance(value, tuple) else str(value)
            words += [f"--{name.replace('_', '-')}", *[listed] * (value is not True)]
        return shlex.join(words)


class TriageConfig(ModelChoice):
    venue: Venue
    max_error: float = Field(default=0.05, gt=0, lt=0.5)
    """Among the papers called for acceptance, and among those called for rejection."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    acceptance_rate: float | None = Field(default=None, gt=0, lt=1)
    """By default, that of the years whose papers set the thresholds."""
