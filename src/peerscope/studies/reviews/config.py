"""The options of the review study."""

from typing import Literal, Self

from pydantic import Field, model_validator

from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.specs import WORDS, ModelSpec, model_specs
from peerscope.studies.config import PredictionConfig

_SPECS = model_specs("reviews")


class ReviewsConfig(ReviewSettings, PredictionConfig):
    """The options of `study_reviews`, which are the flags of `peerscope study reviews`.

    Example:
        >>> ReviewsConfig(train="iclr2021", test="iclr2024", model="best", titles=True)
    """

    study = "reviews"

    model: str = Field(
        "auto",
        description=f"One of auto, {', '.join(_SPECS)}; or a trained model's folder or MLflow URI. "
        "auto is words, which is fast and needs no torch.",
    )
    phase: Literal["review", "discussion", "decision", "latest"] | None = Field(
        None, description="Read every venue as of review, discussion, decision or latest."
    )
    stored: bool = Field(
        False, description="Read last versions unmasked, as the thesis does. They leak."
    )
    source: str | None = Field(None, description="Read only the inputs of this named import.")
    hard_instances: bool | None = Field(
        None, description="Retrain on subsets for error analysis; by default only with words."
    )

    @model_validator(mode="after")
    def _require_options_of_model(self) -> Self:
        if not self.trains:
            self._require_trained_model(("auto", *_SPECS))
        if self.stored and self.masked:
            raise ValueError("give --stored or --masked, not both")
        for option, field in ReviewSettings.model_fields.items():
            takers = [name for name, spec in _SPECS.items() if option in spec.options]
            if takers and getattr(self, option) != field.default and self.method not in takers:
                raise ValueError(f"--{option.replace('_', '-')} is only for {', '.join(takers)}")
        if not self.trains and (self.train or self.hard_instances):
            raise ValueError("a trained model is only tested: name its venues with --test alone")
        return self

    @property
    def specs(self) -> tuple[ModelSpec, ...]:
        spec = _SPECS.get(WORDS if self.model_name == "auto" else self.model_name)
        return (spec,) if spec else ()

    @property
    def method(self) -> str | None:
        """Return the name of the model to fit, or None for a model that is already trained."""
        return self.specs[0].name if self.specs else None

    @property
    def retrains(self) -> bool:
        """Return whether the error analysis retrains the model on subsets, such as easy reviews."""
        return self.method == WORDS if self.hard_instances is None else self.hard_instances

    @property
    def is_cheap(self) -> bool:
        """Return whether the study fits a model that it can afford to fit many times."""
        return any(spec.is_cheap for spec in self.specs)

    def settings(self, **changes: bool) -> ReviewSettings:
        """Return the model's part of the config, with these changes."""
        return ReviewSettings(**self.model_dump(include=set(ReviewSettings.model_fields)) | changes)
