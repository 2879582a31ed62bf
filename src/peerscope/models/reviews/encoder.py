"""Predict a review's score class with a pretrained encoder, fine-tuned by `models.neural`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.models.neural import require_training
from peerscope.models.neural.settings import FinetuneSettings, LaunchSettings, ModelSettings
from peerscope.models.neural.weights import RANDOM_PREFIX, find_weights, link_files
from peerscope.models.reviews.scorer import ReviewScorer
from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.specs import model_specs

if TYPE_CHECKING:
    from peerscope.models.neural.batches import Collator
    from peerscope.models.neural.examples import Example
    from peerscope.models.neural.plan import TrainingPlan


class EncoderScorer(ReviewScorer):
    """An `EncoderScorer` holds a quarter of the papers out, to train the decision model on."""

    def __init__(self, method: str, settings: ReviewSettings, classes: int, root: Path) -> None:
        super().__init__(method, settings, classes)
        model = settings.encoder or str(model_specs("reviews")[method].estimator)
        batch = 8 if method == "xlnet" else 16
        rate = settings.learning_rate or (2e-3 if model.startswith(RANDOM_PREFIX) else 3e-5)
        self._model_settings = ModelSettings(
            model=model,
            text="review",
            head="linear",
            classes=classes,
            max_tokens=settings.max_tokens or 256,
            seed=settings.seed,
            finetune=FinetuneSettings(
                epochs=settings.epochs or 3,
                batch_size=batch,
                examples_per_step=batch,
                learning_rate=rate,
                weight_decay=0.01,
                checkpoint_steps=200,
            ),
        )
        self._root = root
        self._plan: TrainingPlan | None = None

    def fit(self, reviews: pd.DataFrame) -> Floats:
        require_training(f"The model {self.method}")
        from peerscope.models.neural.plan import TrainingPlan

        train_idx, validation_idx = self.inner_folds(reviews)[0]
        ranks, zero = self.settings.ranks, self.settings.zero
        launch = LaunchSettings(ranks=ranks, zero=zero, gradient_checkpointing=False)
        training = self._rows(reviews.iloc[train_idx])
        self._plan = TrainingPlan(self._model_settings, launch, training, self._root)
        self._plan.train("finetune")
        self._folder = self._plan.weights.folder
        probabilities = self.predict_proba(reviews.iloc[validation_idx])
        return self.pad_with_nan(validation_idx, probabilities, len(reviews))

    def predict_proba(self, reviews: pd.DataFrame) -> Floats:
        """Predict on the ranks that trained the encoder, or in this process if it was loaded."""
        if self._plan:
            return self._plan.predict_proba(self._examples(reviews))
        from peerscope.models.neural.scoring import InferenceEngine

        engine = InferenceEngine(self._collator, self._model_settings)
        return np.array(list(engine.predict_proba(self._examples(reviews))))

    def count_truncated_tokens(self, reviews: pd.DataFrame) -> list[int]:
        return [example.truncated_tokens for example in self._examples(reviews)]

    def save(self, folder: Path) -> None:
        link_files(self._folder.iterdir(), folder / "encoder")

    def load(self, folder: Path) -> None:
        require_training(f"The model in {folder}")
        self._folder = find_weights(str((folder / "encoder").resolve())).folder

    @cached_property
    def _collator(self) -> "Collator":
        from peerscope.models.neural.batches import Collator

        return Collator(self._folder, self._model_settings)

    def _examples(self, reviews: pd.DataFrame) -> "list[Example]":
        return self._collator.make_examples(self._rows(reviews).assign(label=0))

    def _rows(self, reviews: pd.DataFrame) -> pd.DataFrame:
        rows = {"review": self.texts(reviews), "label": reviews.get("score_class", 0)}
        return pd.DataFrame(rows, reviews.index)
