"""Predict a review's rating with a pretrained encoder, fine-tuned by `models.neural`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from peerscope.evaluation.cross_validation import Indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural.flags import Flags
from peerscope.models.neural.settings import FinetuneSettings, LaunchSettings, ModelSettings
from peerscope.models.neural.validation import log_odds
from peerscope.models.neural.weights import RANDOM_PREFIX, find_weights, link_files
from peerscope.models.reviews.neural import NeuralScorer
from peerscope.models.reviews.scorer import TrainingHistory
from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.specs import model_specs

if TYPE_CHECKING:
    from peerscope.models.neural.batches import Collator
    from peerscope.models.neural.examples import Example
    from peerscope.models.neural.plan import TrainingPlan

_FLAGS = Flags(
    {"launch.ranks": "--ranks", "launch.zero": "--zero", "max_tokens": "--max-tokens"},
    small_model="--model minilm",
)


class EncoderScorer(NeuralScorer):
    """An `EncoderScorer` trains in a job under `root`, which a later run resumes or reuses."""

    def __init__(self, method: str, settings: ReviewSettings, classes: int, root: Path) -> None:
        super().__init__(method, settings, classes)
        self._root = root
        self._plan: TrainingPlan | None = None

    @property
    def max_tokens(self) -> int:
        return self.settings.max_tokens or (128 if self.method == "minilm" else 256)

    def count_truncated_tokens(self, reviews: pd.DataFrame) -> list[int]:
        return [example.truncated_tokens for example in self._examples(reviews)]

    def save(self, folder: Path) -> None:
        super().save(folder)
        link_files(self._folder.iterdir(), folder / "encoder")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._folder = find_weights(str((folder / "encoder").resolve())).folder

    def _fit_network(
        self, reviews: pd.DataFrame, targets: Floats, validation_idx: Indices
    ) -> TrainingHistory:
        from peerscope.models.neural.plan import TrainingPlan

        ranks, zero = self.settings.ranks, self.settings.zero
        launch = LaunchSettings(ranks=ranks, zero=zero, gradient_checkpointing=False)
        is_validation = np.isin(np.arange(len(reviews)), validation_idx)
        training = self._rows(reviews).assign(target=targets, is_validation=is_validation)
        self._plan = TrainingPlan(self._model_settings, launch, training, self._root, flags=_FLAGS)
        steps: list[dict[str, float]] = []
        self._plan.train("finetune", steps.extend)
        self._folder, best = self._plan.weights.folder, self._plan.validation
        assert best is not None
        return TrainingHistory(steps, best)

    def _run_network(self, reviews: pd.DataFrame) -> Floats:
        """Predict on the ranks that trained the encoder, or in this process if it was loaded."""
        if self._plan:
            return self._plan.predict_scores(self._examples(reviews))
        from peerscope.models.neural.scoring import InferenceEngine

        engine = InferenceEngine(self._collator, self._model_settings)
        probabilities = np.array(list(engine.predict_proba(self._examples(reviews))))
        return probabilities if self._predicts_classes else log_odds(probabilities)

    @cached_property
    def _model_settings(self) -> ModelSettings:
        """MiniLM's defaults suit a CPU, and the larger encoders' are the usual ones for a GPU."""
        settings, is_small = self.settings, self.method == "minilm"
        model = settings.encoder or str(model_specs("reviews")[self.method].estimator)
        batch = 8 if self.method == "xlnet" else 16
        rate = 2e-3 if model.startswith(RANDOM_PREFIX) else 6e-5 if is_small else 3e-5
        return ModelSettings(
            model=model,
            text="review",
            head="linear",
            classes=self.classes if self._predicts_classes else 2,
            loss="label" if self._predicts_classes else "regression",
            dropout=not is_small,
            frozen_layers=2 if is_small and not settings.encoder else 0,
            max_tokens=self.max_tokens,
            seed=settings.seed,
            finetune=FinetuneSettings(
                epochs=settings.epochs or (1 if is_small else 3),
                batch_size=batch,
                examples_per_step=batch,
                learning_rate=settings.learning_rate or rate,
                head_learning_rate=1e-3,
                weight_decay=0.01,
                checkpoint_steps=200,
            ),
        )

    @cached_property
    def _collator(self) -> "Collator":
        from peerscope.models.neural.batches import Collator

        return Collator(self._folder, self._model_settings)

    def _examples(self, reviews: pd.DataFrame) -> "list[Example]":
        return self._collator.make_examples(self._rows(reviews))

    def _rows(self, reviews: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"review": self.texts(reviews), "label": 0}, reviews.index)
