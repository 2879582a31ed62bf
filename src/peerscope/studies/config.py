"""What can be asked of every study."""

import shlex
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from peerscope.core.config import Config
from peerscope.core.errors import InputError
from peerscope.core.names import StudyName, is_model_uri
from peerscope.models import reviews, rise
from peerscope.models.predictor import Card
from peerscope.studies.splitting import TwoSides

_STUDY_OF_KIND = {reviews.KIND: "reviews", rise.KIND: "rebuttals"}


class NamedModel(Config):
    study: ClassVar[StudyName]

    model: str = "auto"
    """`auto`, `best`, one of the study's methods, or a trained model's folder or URI."""

    @property
    @abstractmethod
    def trains(self) -> bool:
        """Whether `model` names something to fit."""

    @property
    def names_model_uri(self) -> bool:
        """MLflow's `runs:/...` or `models:/...`, which the command fetches first."""
        return is_model_uri(self.model)

    @property
    def card(self) -> Card | None:
        """Of a trained model."""
        card = None if self.trains else Card.read(Path(self.model))
        if card and (own := _STUDY_OF_KIND.get(card.kind, "acceptance")) != self.study:
            raise InputError(
                f"The model in {self.model} is one of `study {own}`, not of `study {self.study}`."
            )
        return card

    def _require_trained(self, methods: tuple[str, ...]) -> None:
        """For a `model` that is none of `methods`."""
        if not (self.names_model_uri or Path(self.model).is_dir()):
            raise ValueError(
                f"the model '{self.model}' is neither a trained one's folder or URI, nor one of "
                + ", ".join(methods)
            )

    @property
    def _name(self) -> str:
        return self.model.lower().replace("-", "_")


class StudyConfig(NamedModel, TwoSides):
    def command(self) -> str:
        """The one that repeats the study."""
        words = ["peerscope", "study", self.study]
        for name, value in self.model_dump(exclude_defaults=True).items():
            flag = name.replace("_", "-")
            listed = ",".join(value) if isinstance(value, tuple) else str(value)
            is_switch = isinstance(value, bool)
            words += [f"--{'no-' * (value is False)}{flag}", *[listed] * (not is_switch)]
        return shlex.join(words)
