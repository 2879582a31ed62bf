"""What can be asked of the rebuttal study."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from peerscope.features.subscores import PROXIES
from peerscope.features.subscores.address import endpoint_in
from peerscope.models.rise import INPUTS
from peerscope.studies.config import StudyConfig
from peerscope.studies.rebuttals import NAME

_METHODS = ("auto", "best")
"""They are the same."""


class RebuttalsConfig(StudyConfig):
    study = NAME

    input: str | None = None
    """What the model reads beside the ratings, separated by commas. By default, all that is known
    of every thread before its reviewer answers."""
    threads: Literal["answered", "replied", "unedited"] = "answered"
    """Which it learns from and is tested on."""
    phase: Literal["discussion", "decision", "latest"] = "latest"
    source: str | None = None
    labeller: str = Field(default=PROXIES, min_length=1)
    """`proxies`, MODEL@URL, or a Hugging Face model."""
    share: float = Field(default=0.1, gt=0, le=1)
    """Of each area's threads, for a language model to label."""
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = Field(default=None, exclude=True)
    """Dollars for a million tokens read, and written."""
    yes: bool = Field(default=False, exclude=True)
    """Agrees to send threads to an endpoint on another machine."""
    representation: bool = True
    concepts: Literal["subscores", "review_form"] = "subscores"
    """What supervises the latents. The form has soundness, presentation and contribution."""
    restarts: int = Field(default=5, ge=2, le=50)
    """Of the representation, each with a seed of its own."""
    seed: int = Field(default=0, ge=0, lt=2**31)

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
        """Here, before a flow's parameters are stored."""
        endpoint_in(labeller)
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
            self._require_trained(_METHODS)
        if not self.trains and (self.train or self.input):
            raise ValueError("a trained model is only tested: leave --train and --input out")
        return self

    @property
    def trains(self) -> bool:
        return self._name in _METHODS
