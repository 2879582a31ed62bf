"""Score classes from a pretrained encoder, trained by the language models' launcher."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.models.neural import require_training
from peerscope.models.neural.examples import Example, examples_of
from peerscope.models.neural.settings import Launch, ModelSettings, Stage
from peerscope.models.neural.weights import RANDOM, find_weights, share_files
from peerscope.models.reviews.scorer import Scorer
from peerscope.models.reviews.settings import ENCODERS, ReviewSettings

if TYPE_CHECKING:
    from peerscope.models.neural.batches import Batcher
    from peerscope.models.neural.plan import Course


class EncoderScorer(Scorer):
    """It holds a quarter of the papers out, for the decision model to learn from."""

    def __init__(self, method: str, settings: ReviewSettings, classes: int, root: Path) -> None:
        super().__init__(method, settings, classes)
        model, batch = settings.encoder or ENCODERS[method], 8 if method == "xlnet" else 16
        rate = settings.learning_rate or (2e-3 if model.startswith(RANDOM) else 3e-5)
        self._model = ModelSettings(
            model=model,
            text="review",
            head="linear",
            classes=classes,
            max_tokens=settings.max_tokens or 256,
            seed=settings.seed,
            finetune=Stage(
                epochs=settings.epochs or 3,
                batch_size=batch,
                examples_per_step=batch,
                learning_rate=rate,
                weight_decay=0.01,
                checkpoint_steps=200,
            ),
        )
        self._root = root
        self._course: Course | None = None

    def fit(self, reviews: pd.DataFrame) -> Floats:
        require_training(f"The model {self.method}")
        from peerscope.models.neural.plan import Course

        known, held = self.inner_folds(reviews)[0]
        settings = self.settings
        launch = Launch(ranks=settings.ranks, zero=settings.zero, gradient_checkpointing=False)
        self._course = Course(self._model, launch, self._rows(reviews.iloc[known]), self._root)
        self._course.learn("finetune")
        self._folder = self._course.weights.folder
        return self.only_for(held, self.chances(reviews.iloc[held]), len(reviews))

    def chances(self, reviews: pd.DataFrame) -> Floats:
        """On the ranks that trained it; a loaded model scores in this process."""
        if self._course:
            return self._course.chances(self._examples(reviews))
        from peerscope.models.neural.scoring import Scorer as Network

        return np.array(list(Network(self._batcher, self._model).chances(self._examples(reviews))))

    def truncated(self, reviews: pd.DataFrame) -> list[int]:
        return [example.cut for example in self._examples(reviews)]

    def save(self, folder: Path) -> None:
        share_files(self._folder.iterdir(), folder / "encoder")

    def load(self, folder: Path) -> None:
        require_training(f"The model in {folder}")
        self._folder = find_weights(str((folder / "encoder").resolve())).folder

    @cached_property
    def _batcher(self) -> "Batcher":
        from peerscope.models.neural.batches import Batcher

        return Batcher(self._folder, self._model)

    def _examples(self, reviews: pd.DataFrame) -> list[Example]:
        return examples_of(self._rows(reviews).assign(label=0), self._model, self._batcher.prompter)

    def _rows(self, reviews: pd.DataFrame) -> pd.DataFrame:
        rows = {"review": self.texts(reviews), "label": reviews.get("score_class", 0)}
        return pd.DataFrame(rows, reviews.index)
