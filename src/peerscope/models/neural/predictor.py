"""A language, vision-language or image model as a `Predictor`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import InputError, require_extra
from peerscope.core.workspace import Workspace
from peerscope.corpus.phases import Phase
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural import KIND, require_training
from peerscope.models.neural.examples import Example, examples_of
from peerscope.models.neural.settings import Launch, ModelSettings
from peerscope.models.neural.weights import RANDOM, Weights, find_weights, share_files
from peerscope.models.predictor import CARD_FILE, Card, Predictor
from peerscope.models.training import card_for, latest_phase, require_inputs

if TYPE_CHECKING:
    from peerscope.models.neural.batches import Batcher
    from peerscope.models.neural.plan import Course
    from peerscope.models.neural.scoring import Scorer


class NeuralModel(Predictor):
    """Its folder is also a plain model of transformers."""

    can_refit = False

    def __init__(
        self, settings: ModelSettings, launch: Launch | None = None, root: Path | None = None
    ) -> None:
        """`root` holds the training jobs; by default it is in the workspace."""
        self.settings, self._launch, self._root = settings, launch or Launch(), root
        self._weights: Weights

    @classmethod
    def taught_by(cls, course: "Course", training: pd.DataFrame) -> Self:
        """The model that a course gives once its lessons are over."""
        model = cls(course.settings, course.launch)
        model._take(course, training)
        return model

    def fit(self, training: pd.DataFrame) -> Self:
        require_training("Training a neural model")
        from peerscope.models.neural.plan import Course

        course = Course(self.settings, self._launch, training, self._root or Workspace().training)
        for work in course.lessons:
            course.learn(work)
        self._take(course, training)
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        examples, scores = self._examples(inputs), []
        with progress.bar("Predicting, in papers", len(examples) * (len(examples) > 1)) as advance:
            for _, score in self._scorer.chances(examples):
                scores.append(score)
                advance(1)
        return np.array(scores)

    def truncated(self, inputs: pd.DataFrame) -> list[int]:
        return [example.cut for example in self._examples(inputs)]

    def save(self, folder: str | Path) -> None:
        """A model of Hugging Face that has learnt nothing here is named, not copied."""
        files = () if self._weights.on_hub else self._weights.folder.iterdir()
        share_files((f for f in files if f.is_file() and f.name != CARD_FILE), Path(folder))
        self.card.write(Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        for module in ("torch", "transformers"):
            require_extra("train", module, f"The model in {folder}")
        card = Card.read(Path(folder))
        if not {"settings", "weights", "on_hub"} <= set(card.details):
            raise InputError(f"The card in {folder} lacks the model's settings.")
        model = cls(ModelSettings.parse(card.details["settings"], str(Path(folder) / CARD_FILE)))
        model.card = card
        if card.details["on_hub"]:
            model._weights = find_weights(model.settings.model, card.details["weights"])
        else:
            model._weights = find_weights(str(Path(folder).resolve()))
        return model

    def _examples(self, inputs: pd.DataFrame) -> list[Example]:
        return examples_of(inputs, self.settings, self._batcher.prompter)

    @cached_property
    def _batcher(self) -> "Batcher":
        from peerscope.models.neural.batches import Batcher

        return Batcher(self._weights.folder, self.settings)

    @cached_property
    def _scorer(self) -> "Scorer":
        from peerscope.models.neural.scoring import Scorer

        return Scorer(self._batcher, self.settings)

    def _take(self, course: "Course", training: pd.DataFrame) -> None:
        self.__dict__.pop("_scorer", None)
        self.__dict__.pop("_batcher", None)
        self.settings, self._weights = course.settings, course.weights
        card = card_for(
            KIND,
            method_of(course.settings),
            course.settings.inputs,
            training,
            settings=course.settings.model_dump(mode="json"),
            weights=course.weights.key,
            on_hub=course.weights.on_hub,
        )
        read = set(course.pretrained_on["paper_id"])
        phases = [card.phase if course.lessons else Phase.SUBMISSION]
        if (course.base.folder / CARD_FILE).exists():  # It goes on from a model trained here.
            earlier = Card.read(course.base.folder)
            read |= {*earlier.training_ids, *earlier.pretraining_ids}
            phases.append(earlier.phase)
            marks = {"training_keys", "training_sketches", "synthetic", "private"}
            kept = earlier.model_dump(include=marks)
            card = card.model_copy(update=kept)
        changes: dict[str, object] = {
            "pretraining_ids": tuple(sorted(read)),
            "phase": latest_phase(phases),
        }
        if "finetune" not in course.lessons:
            changes |= {"training_ids": (), "base_rate": 0.5}
        self.card = card.model_copy(update=changes)


def method_of(settings: ModelSettings) -> str:
    """Such as `SmolLM2-135M, pre-trained and fine-tuned`."""
    name = Path(settings.model).name.replace(RANDOM, "a random ")
    tuned = "fine-tuned" if settings.head == "verbalizer" else "with a classification head"
    steps = ["pre-trained"] * bool(settings.pretrain.epochs)
    steps += [tuned if settings.finetune.epochs else "zero-shot"]
    lora = settings.lora.rank and (settings.pretrain.epochs or settings.finetune.epochs)
    beside = f", also reading {settings.images}" * (len(settings.inputs) > 1)
    return f"{name}, {' and '.join(steps)}" + " (LoRA)" * bool(lora) + beside
