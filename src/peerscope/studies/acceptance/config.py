"""The options of the acceptance study."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from peerscope.core.errors import InputError
from peerscope.core.names import StudyName, is_model_uri
from peerscope.documents.input_names import EXCERPTS, PICTURES
from peerscope.features import catalogue, extra_features
from peerscope.features.embeddings import can_embed
from peerscope.models import neural
from peerscope.models.predictor import MEAN_RATING, Card
from peerscope.models.specs import (
    RIDGE,
    STACK,
    TEXTS,
    WHITE_BOX,
    WORDS,
    ModelSpec,
    embedding_column,
    model_specs,
)
from peerscope.studies.config import ModelConfig, PredictionConfig
from peerscope.studies.splitting import SplitConfig

SPECS = model_specs("acceptance")
_MODEL_NAMES = ("auto", "best", *(name for name, spec in SPECS.items() if spec.inputs))
Input = Literal[
    "features",
    "abstract",
    "body",
    "title_abstract_intro",
    "abstract_intro",
    "first_figures",
    "first_pages",
]
PhaseName = Literal["submission", "review", "discussion", "decision", "latest"]
Balance = Annotated[
    Literal["natural", "balanced", "balanced_test"],
    BeforeValidator(lambda value: value.replace("-", "_") if isinstance(value, str) else value),
]
_TARGET_ALIASES = {"acceptance": "decision", "rating": MEAN_RATING, "score": MEAN_RATING}


class PaperModelConfig(ModelConfig):
    """The options that say which model reads which part and version of a paper."""

    study: ClassVar[StudyName] = "acceptance"

    model: str = Field(
        "auto",
        description=f"One of {', '.join(_MODEL_NAMES)}; or a trained model's folder or MLflow URI. "
        "auto is ridge, compared with the models of the 29 features; best is stack.",
    )
    input: Input = Field(
        "features", description="What the model reads: features, abstract or body."
    )
    """A trained model sets its own input. Only a neural model reads the other four values."""
    phase: PhaseName | None = Field(
        None,
        description="The version to read: submission, review, discussion, decision or latest. By "
        "default submission, or latest if a class has no papers in that phase.",
    )
    source: str | None = Field(None, description="Read only the inputs of this named import.")
    seed: int = Field(0, ge=0, lt=2**32, description="The random seed.")

    @model_validator(mode="after")
    def _require_model_for_input(self) -> Self:
        if not self.trains:
            self._require_trained_model(_MODEL_NAMES)
        elif not self.specs:
            remedy = "auto, words or best" if self.input in TEXTS else "--input abstract or body"
            if self.input in (*EXCERPTS, *PICTURES):
                remedy = "a model from `peerscope train`"
            raise ValueError(f"{self.model} can't read the input '{self.input}'; use {remedy}")
        return self

    @property
    def trains(self) -> bool:
        return self.model_name in _MODEL_NAMES

    @property
    def predicts_rating(self) -> bool:
        return False

    @property
    def card(self) -> Card | None:
        """Return the trained model's card, which must be of the same target as this config."""
        if (card := super().card) and not self.predicts_rating:
            card.require_probabilities(self.model)
        elif card and not card.predicts_rating:
            raise InputError(f"The model in {self.model} predicts decisions. Leave --target out.")
        return card

    @property
    def specs(self) -> tuple[ModelSpec, ...]:
        white_boxes = [name for name, spec in SPECS.items() if spec.kind == WHITE_BOX]
        names = {
            "auto": [RIDGE, *([] if self.predicts_rating else white_boxes)],
            "best": [STACK],
            "logistic_regression": ["logistic_regression", WORDS],  # Only one fits the input.
        }.get(self.model_name, [self.model_name])
        return tuple(SPECS[n] for n in names if n in SPECS and self.input in SPECS[n].inputs)

    @property
    def columns(self) -> tuple[str, ...]:
        """Return the columns that the main model reads, which include those of the others."""
        card = self.card
        return card.inputs if card else self.input_columns(self.specs[0])

    def input_columns(self, spec: ModelSpec) -> tuple[str, ...]:
        """Return one model's input columns. A model with embeddings reads all other inputs too."""
        if not set(spec.inputs) & set(TEXTS):
            return catalogue.NAMES
        if self.input in TEXTS and not spec.uses_embeddings:
            return (self.input,)
        text = "abstract" if self.input == "abstract" else "body"
        numbers = () if self.input == "abstract" else (*catalogue.NAMES, *extra_features.NAMES)
        embeddings = [embedding_column(text)] if spec.uses_embeddings and can_embed() else []
        return (*numbers, text, *embeddings)

    @property
    def lacks_embeddings(self) -> bool:
        """Return whether the model would use embeddings, but their extra is not installed."""
        return any(spec.uses_embeddings for spec in self.specs) and not can_embed()

    def with_models_input(self) -> Self:
        """Return the config with `input` set to what its trained model reads, if it has one."""
        if not (card := self.card):
            return self
        trained_input = main_input(card.inputs)
        if self.input not in ("features", trained_input):
            raise InputError(
                f"The model reads the {trained_input}, not the {self.input}. Leave --input out."
            )
        return self.model_copy(update={"input": trained_input})


def main_input(columns: Collection[str]) -> str:
    """Return the value of `input` that stands for a model's columns."""
    inputs = ("body", "abstract", *EXCERPTS, *PICTURES)
    return next((name for name in inputs if name in columns), "features")


class PaperSplitConfig(SplitConfig):
    """The options that say which papers are studied, for the study and for recipes."""

    balance: Balance = Field(
        "natural",
        description="Whether to undersample the larger class: natural (no), balanced (in both "
        "sets), or balanced-test (in the test set).",
    )
    domain: str | None = Field(None, description="Use only this domain's papers, such as LLM.")
    by_domain: bool = Field(False, description="Also fit and test in each domain on its own.")
    include_private: bool = Field(
        False, description="Also use non-public OpenReview data, and mark the result private."
    )


class AcceptanceConfig(PaperModelConfig, PaperSplitConfig, PredictionConfig):
    """The options of `study_acceptance`, which are the flags of `peerscope study acceptance`.

    Example:
        >>> AcceptanceConfig(train="iclr2020,iclr2021", test="iclr2022", model="svm")
    """

    target: Literal["decision", "mean_rating"] = Field(
        "decision", description="What to predict: decision, or mean_rating for a regression."
    )
    member: str | None = Field(
        None,
        description="The folder or MLflow URI of a model from `peerscope train`, which joins "
        "--model best if it helps in validation.",
    )

    @field_validator("target", mode="before")
    @classmethod
    def _spell_target(cls, target: object) -> object:
        name = str(target).lower().replace("-", "_")
        return _TARGET_ALIASES.get(name, name)

    @model_validator(mode="after")
    def _require_regression(self) -> Self:
        if self.predicts_rating and self.trains and self.specs[0].name not in (RIDGE, STACK):
            raise ValueError(f"{self.model} is a classifier; for the mean rating use auto or best")
        if self.predicts_rating and (self.balance != "natural" or self.by_domain):
            raise ValueError("--balance and --by-domain go with the decision, not the mean rating")
        return self

    @model_validator(mode="after")
    def _require_stack_for_member(self) -> Self:
        if self.member is None:
            return self
        if self.model_name not in ("best", STACK) or self.predicts_rating:
            raise ValueError("--member goes with --model best, to predict the decision")
        if not (is_model_uri(self.member) or (self.member and Path(self.member).is_dir())):
            raise ValueError(f"the member '{self.member}' is not a trained model's folder or URI")
        return self

    @property
    def predicts_rating(self) -> bool:
        return self.target == MEAN_RATING

    @property
    def member_card(self) -> Card | None:
        """Return the member's card, if there is one. It must be neural, and suit the input."""
        if not self.member:
            return None
        card = Card.read(Path(self.member))
        if card.kind != neural.KIND:
            raise InputError(f"The member {self.member} is not a model from `peerscope train`.")
        if self.input == "abstract" and card.inputs != ("abstract",):
            raise InputError("The member reads more than the abstract. Leave --input out.")
        return card

    @property
    def columns(self) -> tuple[str, ...]:
        member = self.member_card
        return tuple(dict.fromkeys([*super().columns, *(member.inputs if member else ())]))
