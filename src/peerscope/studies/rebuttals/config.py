"""The options of the rebuttal study."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from peerscope.features.subscores import PROXIES, parse_endpoint
from peerscope.models.rise import INPUTS
from peerscope.models.specs import ModelSpec, model_specs
from peerscope.studies.config import PredictionConfig

_MODEL_NAMES = ("auto", "best")
"""Both name the study's one model."""


class RebuttalsConfig(PredictionConfig):
    """The options of `study_rebuttals`, which are the flags of `peerscope study rebuttals`.

    Example:
        >>> RebuttalsConfig(train="iclr2024", representation=False)
    """

    study = "rebuttals"

    model: str = Field(
        "auto",
        description="The model of rating increases: auto, or a trained one's folder or MLflow URI.",
    )
    input: str | None = Field(
        None,
        description="Comma-separated inputs besides the ratings: rebuttal, first_text, "
        "initial_confidence. These leak: stored_text, stored_subscores, reviewer_replied, "
        "edited, others_changes. The default is every complete input that doesn't leak.",
    )
    threads: Literal["answered", "replied", "unedited"] = Field(
        "answered",
        description="The threads to study: answered, replied or unedited. The last two leak.",
    )
    phase: Literal["discussion", "decision", "latest"] = Field(
        "latest", description="The phase of the final ratings: latest, discussion or decision."
    )
    source: str | None = Field(None, description="Read only the inputs of this named import.")
    labeller: str = Field(
        PROXIES,
        min_length=1,
        description="What gives the subscores: proxies, MODEL@URL for an OpenAI-compatible "
        "endpoint, or a Hugging Face model.",
    )
    share: float = Field(
        0.1, gt=0, le=1, description="The proportion of each area's threads that a model labels."
    )
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = Field(
        None,
        exclude=True,
        description="An endpoint's dollars per million input and output tokens; by default 1,4.",
    )
    yes: bool = Field(
        False, exclude=True, description="Agree to send threads to a labeller on another machine."
    )
    representation: bool = Field(True, description="Learn the causal representation.")
    concepts: Literal["subscores", "review_form"] = Field(
        "subscores",
        description="What supervises the representation: subscores, or review_form for soundness, "
        "presentation and contribution.",
    )
    restarts: int = Field(
        5, ge=2, le=50, description="How often to refit the representation, to find stable edges."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The random seed.")

    @field_validator("input")
    @classmethod
    def _known_inputs(cls, listed: str | None) -> str | None:
        names = {name.strip().lower().replace("-", "_") for name in (listed or "").split(",")}
        if unknown := names - {"", *INPUTS}:
            raise ValueError(f"'{min(unknown)}' is not one of {', '.join(INPUTS)}")
        return ",".join(n for n in INPUTS if n in {*names, "ratings"}) if listed else None

    @field_validator("labeller")
    @classmethod
    def _no_secret(cls, labeller: str) -> str:
        """Refuse an address that holds a secret, before a flow's parameters are stored."""
        parse_endpoint(labeller)
        return labeller

    @field_validator("price", mode="before")
    @classmethod
    def _two_prices(cls, price: object) -> object:
        if isinstance(price, str) and price.count(",") != 1:
            raise ValueError("give two prices, for tokens read and written, like 0.5,2")
        return price.split(",") if isinstance(price, str) else price

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        if not self.trains:
            self._require_trained_model(_MODEL_NAMES)
        if not self.trains and (self.train or self.input):
            raise ValueError("a trained model is only tested: leave --train and --input out")
        return self

    @property
    def specs(self) -> tuple[ModelSpec, ...]:
        return tuple(model_specs(self.study).values()) if self.model_name in _MODEL_NAMES else ()
