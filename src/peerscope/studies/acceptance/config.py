"""What can be asked of the acceptance study."""

import shlex
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from peerscope.core.config import Config
from peerscope.corpus.venues import Venues
from peerscope.models.methods import CANDIDATES

CHOOSING = ("auto", "best")


class AcceptanceConfig(Config):
    train: Venues = ()
    """Alone, it means folds by paper."""
    test: Venues = ()
    """With no `train` either, the latest years that have both classes."""
    model: str = "auto"
    """`auto`, `best`, a method, or the folder of a trained model."""
    input: Literal["features"] = "features"
    phase: Literal["submission", "review", "discussion", "decision", "latest"] | None = None
    """By default `submission`, or `latest` where the venues lack a class in that phase."""
    source: str | None = None
    folds: int = Field(default=5, ge=2, le=20)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _sides_apart(self) -> Self:
        if both := set(self.train) & set(self.test):
            raise ValueError(
                f"{min(both)} is on both sides; name it for training alone to get folds"
            )
        return self

    @model_validator(mode="after")
    def _model_exists(self) -> Self:
        if not (self.methods or self.names_model_uri or Path(self.model).is_dir()):
            raise ValueError(
                f"the model '{self.model}' is neither a trained one's folder or URI, nor one of "
                + ", ".join((*CHOOSING, *CANDIDATES))
            )
        return self

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods to fit and choose between; none for a model that is already trained."""
        name = self.model.lower().replace("-", "_")
        return tuple(method for method in CANDIDATES if name in (method, *CHOOSING))

    @property
    def names_model_uri(self) -> bool:
        """MLflow's `runs:/...` or `models:/...`, which the command fetches first."""
        return self.model.startswith(("runs:/", "models:/"))

    def command(self) -> str:
        words = ["peerscope", "study", "acceptance"]
        for name, value in self.model_dump(exclude_defaults=True).items():
            words += [f"--{name}", ",".join(value) if isinstance(value, tuple) else str(value)]
        return shlex.join(words)
