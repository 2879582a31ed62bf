"""What can be asked of the acceptance study, and of triage."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from peerscope.core.errors import InputError
from peerscope.documents.readings import EXCERPTS, PICTURES
from peerscope.features import catalogue, traits
from peerscope.features.embeddings import can_embed
from peerscope.models.methods import CANDIDATES, RIDGE, STACK, TEXTS, WORDS, embedding_of
from peerscope.studies.acceptance import NAME
from peerscope.studies.config import NamedModel, StudyConfig
from peerscope.studies.splitting import TwoSides

NAMED = ("auto", "best", RIDGE, *CANDIDATES, WORDS, STACK)
Input = Literal[
    "features",
    "abstract",
    "body",
    "title_abstract_intro",
    "abstract_intro",
    "first_figures",
    "first_pages",
]
AskedPhase = Literal["submission", "review", "discussion", "decision", "latest"]
Balance = Annotated[
    Literal["natural", "balanced", "balanced_test"],
    BeforeValidator(lambda value: value.replace("-", "_") if isinstance(value, str) else value),
]


class ModelChoice(NamedModel):
    """Which model reads what."""

    study = NAME

    input: Input = "features"
    """A trained model brings its own, and only a neural one reads the last four."""
    phase: AskedPhase | None = None
    """By default `submission`, or `latest` where the venues lack a class in that phase."""
    source: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        if not self.trains:
            self._require_trained(NAMED)
        elif not self.methods:
            fitting = "auto, words or best" if self.input in TEXTS else "--input abstract or body"
            if self.input in (*EXCERPTS, *PICTURES):
                fitting = "a model from `peerscope train`"
            raise ValueError(f"{self.model} can't read the input '{self.input}'; use {fitting}")
        return self

    @property
    def trains(self) -> bool:
        return self._name in NAMED

    @property
    def methods(self) -> tuple[str, ...]:
        """The method asked for, then any that stand beside it. A trained model has none."""
        if self.input in (*EXCERPTS, *PICTURES):
            return ()
        method = {"auto": RIDGE, "best": STACK}.get(self._name, self._name)
        if self._name == "auto" and self.input == "features":
            return (RIDGE, *CANDIDATES)
        if method in (RIDGE, STACK):
            return (method,)
        if self.input in TEXTS:
            return (WORDS,) if method in ("logistic_regression", WORDS) else ()
        return (method,) if method in CANDIDATES else ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the model reads, which include those of the methods beside it."""
        card = self.card
        return card.inputs if card else self.columns_of(self.methods[0])

    def columns_of(self, method: str) -> tuple[str, ...]:
        if self.input in TEXTS and method != STACK:
            return (self.input,)
        if method in CANDIDATES:
            return catalogue.NAMES
        text = "abstract" if self.input == "abstract" else "body"
        numbers = () if self.input == "abstract" else (*catalogue.NAMES, *traits.NAMES)
        vectors = [embedding_of(text)] if method == STACK and can_embed() else []
        return (*numbers, text, *vectors)

    @property
    def lacks_embeddings(self) -> bool:
        return self.methods == (STACK,) and not can_embed()

    def with_models_input(self) -> Self:
        if not (card := self.card):
            return self
        own = main_input(card.inputs)
        if self.input not in ("features", own):
            raise InputError(f"The model reads the {own}, not the {self.input}. Leave --input out.")
        return self.model_copy(update={"input": own})


def main_input(columns: Collection[str]) -> str:
    return next((name for name in (*TEXTS, *EXCERPTS, *PICTURES) if name in columns), "features")


class Sides(TwoSides):
    """Which papers train and which test."""

    balance: Balance = "natural"
    """Thin the commoner class on neither side, on both, or on the test side alone."""
    domain: str | None = None
    """Keep to this one."""
    by_domain: bool = False
    """Also fit and test in each domain on its own."""


class AcceptanceConfig(ModelChoice, Sides, StudyConfig):
    """What `study acceptance` takes."""
