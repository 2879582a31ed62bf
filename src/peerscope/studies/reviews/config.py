"""What can be asked of the review study."""

from typing import Literal, Self

from pydantic import model_validator

from peerscope.models.reviews.settings import (
    BEST,
    ENCODERS,
    METHODS,
    NETWORKS,
    WORDS,
    ReviewSettings,
)
from peerscope.studies.config import StudyConfig
from peerscope.studies.reviews import NAME

_TAKEN_BY = {
    "encoder": (*ENCODERS,),
    "ranks": (*ENCODERS,),
    "zero": (*ENCODERS,),
    "word_vectors": NETWORKS,
    "padding": (*ENCODERS, "c_lstm", "cnn_gru"),
    **dict.fromkeys(("epochs", "learning_rate", "max_tokens"), (*ENCODERS, *NETWORKS)),
}


class ReviewsConfig(ReviewSettings, StudyConfig):
    study = NAME

    phase: Literal["review", "discussion", "decision", "latest"] | None = None
    """By default the first versions where a venue has them all, and elsewhere the last, masked."""
    stored: bool = False
    """Read the last versions unmasked, as the thesis does. They leak."""
    source: str | None = None
    hard_instances: bool | None = None
    """Train again for each scenario. By default only with the default model."""

    @model_validator(mode="after")
    def _model_fits(self) -> Self:
        if not self.trains:
            self._require_trained(("auto", *METHODS))
        if self.stored and self.masked:
            raise ValueError("give --stored or --masked, not both")
        for key, methods in _TAKEN_BY.items():
            if (
                getattr(self, key) != ReviewSettings.model_fields[key].default
                and self.method not in methods
            ):
                raise ValueError(f"--{key.replace('_', '-')} is only for {', '.join(methods)}")
        if not self.trains and (self.train or self.hard_instances):
            raise ValueError("a trained model is only tested: name its venues with --test alone")
        return self

    @property
    def method(self) -> str | None:
        """None for a model that is already trained."""
        return WORDS if self._name == "auto" else self._name if self._name in METHODS else None

    @property
    def trains(self) -> bool:
        return self.method is not None

    @property
    def retrains(self) -> bool:
        return self.method == WORDS if self.hard_instances is None else self.hard_instances

    @property
    def is_cheap(self) -> bool:
        return self.method in (WORDS, BEST)

    def settings(self, **changes: bool) -> ReviewSettings:
        return ReviewSettings(**self.model_dump(include=set(ReviewSettings.model_fields)) | changes)
