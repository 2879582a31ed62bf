"""`ReviewModel` is the `Predictor` of score classes (binned ratings) and decisions from reviews."""

import copy
from pathlib import Path
from typing import Any, Self

import pandas as pd

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.core.workspace import Workspace
from peerscope.corpus.phases import Phase
from peerscope.evaluation.metrics import Floats
from peerscope.features.score_classes import NAMES
from peerscope.models.neural import require_training
from peerscope.models.ngrams import NgramCache
from peerscope.models.predictor import CARD_FILE, Card, Predictor
from peerscope.models.reviews import KIND
from peerscope.models.reviews.classifiers import Aggregation, DecisionModel
from peerscope.models.reviews.scorer import ReviewScorer, TrainingHistory
from peerscope.models.reviews.settings import EMBEDDING, ReviewSettings
from peerscope.models.reviews.words import WordScorer
from peerscope.models.specs import model_specs
from peerscope.models.training import build_card, latest_phase, require_inputs

_END_TO_END = ("deepsentipeer", "habnet")
"""These methods predict the decision straight from the texts."""
_DECISION_FILE = "panel.json"


class ReviewModel(Predictor):
    """A scorer predicts each review's score class, and a decision model combines a paper's scores.

    Rows are reviews, with `paper_id` and `text`, and in training `score_class` and `label`. The
    models also read the columns `summary`, `strengths`, `weaknesses` and `questions` where a
    review has them, and the neural ones learn from `rating` if it is given. Texts are read as
    given, so the caller must mask any stated scores. `root` holds an encoder's training jobs, and
    is in the workspace by default.
    """

    def __init__(
        self,
        method: str,
        settings: ReviewSettings,
        classes: int = len(NAMES),
        ngrams: NgramCache | None = None,
        root: Path | None = None,
    ) -> None:
        self.method, self.settings, self.classes = method, settings, classes
        self._spec = model_specs("reviews")[method]
        self.can_refit = self._spec.is_cheap
        self._ngrams, self._root = ngrams or NgramCache(), root
        self._decision: DecisionModel | None = None

    def fit(self, training: pd.DataFrame, *, fit_decisions: bool = True) -> Self:
        """Fit the scorer, and if asked the decision model. An undecided paper's `label` is null."""
        training = training.assign(group=training.get("group", training["paper_id"]))
        per_class = training.dropna(subset="label").groupby("label")["group"].nunique()
        lacks_a_class = len(per_class) < 2 or per_class.min() < 2
        if training["group"].nunique() < 4 or (fit_decisions and lacks_a_class):
            raise NotEnoughDataError(
                "Fitting needs reviews of two accepted and two rejected papers."
            )
        use_embedding = self._spec.uses_embeddings and EMBEDDING in training
        self._scorer = self._build_scorer(use_embedding)
        self.out_of_fold = self._scorer.fit(training)
        if fit_decisions and self.method in _END_TO_END:
            self._end_to_end_scorer().fit_decisions(training)
        elif fit_decisions:
            self._fit_decision(training, "pooled" if self.can_refit else self.settings.padding)
        self.card = self._build_card(KIND, self.method, training, [EMBEDDING] * use_embedding)
        return self

    def score_chances(self, inputs: pd.DataFrame) -> Floats:
        """Return the probabilities of the score classes, with the shape (reviews, classes).

        Args:
            inputs: Reviews, with the columns that `card.inputs` names.

        Example:
            >>> load_predictor("my-review-model").score_chances(reviews).argmax(axis=1)
        """
        require_inputs(self.card, inputs)
        return self._scorer.predict_proba(inputs)

    def predict(self, inputs: pd.DataFrame, probabilities: Floats | None = None) -> Floats:
        """Return, for each review, the probability that its paper is accepted.

        Pass `probabilities` from `score_chances` to avoid scoring the reviews again.
        """
        require_inputs(self.card, inputs)
        if self._decision is None:
            return self._end_to_end_scorer().predict_decisions(inputs)  # type: ignore[no-any-return]
        probabilities = self.score_chances(inputs) if probabilities is None else probabilities
        return self._decision.predict_decisions(inputs, probabilities)

    @property
    def histories(self) -> dict[str, TrainingHistory]:
        """Return how each network was trained, by task. Only a neural model's `fit` gives any."""
        return self._scorer.histories if not self.can_refit else {}

    @property
    def has_decision_model(self) -> bool:
        return self._decision is not None

    def with_decision_model(self, training: pd.DataFrame, aggregation: Aggregation) -> Self:
        """Return a copy with a new decision model. `training` must be the scorer's train set."""
        clone = copy.copy(self)
        clone._fit_decision(training, aggregation)
        return clone

    def count_truncated_tokens(self, inputs: pd.DataFrame) -> list[int]:
        return self._scorer.count_truncated_tokens(inputs)

    def _write_params(self, folder: Path) -> None:
        self._scorer.save(folder)
        if self._decision:
            (folder / _DECISION_FILE).write_text(self._decision.model_dump_json())

    @classmethod
    def _read_params(cls, folder: Path, card: Card) -> Self:
        settings = ReviewSettings.parse(card.details["settings"], str(folder / CARD_FILE))
        model = cls(card.method, settings, card.details["classes"])
        model._scorer = model._build_scorer(EMBEDDING in card.inputs)
        model._scorer.load(folder)
        if card.method not in _END_TO_END:
            content = (folder / _DECISION_FILE).read_bytes()
            model._decision = DecisionModel.model_validate_json(content)
        return model

    def _build_card(self, kind: str, method: str, training: pd.DataFrame, more: list[str]) -> Card:
        """Return the card of a model that reads the texts, and `more` columns."""
        inputs = ["paper_id", "text", "title"] if self.settings.titles else ["paper_id", "text"]
        phase = latest_phase(training.get("phase", [Phase.UNKNOWN]))
        papers = training.drop_duplicates("paper_id").assign(phase=phase)
        papers["label"] = papers["label"].fillna(papers["label"].mean()).fillna(0)
        details = {"settings": self.settings.model_dump(), "classes": self.classes}
        return build_card(kind, method, inputs + more, papers, **details)

    def _fit_decision(self, training: pd.DataFrame, form: Aggregation) -> None:
        self._decision = DecisionModel.fit(training, self.out_of_fold, form, self.settings.seed)

    def _end_to_end_scorer(self) -> Any:
        if self.method not in _END_TO_END:
            raise InputError("This model was trained on scores alone, and predicts no decisions.")
        return self._scorer

    def _build_scorer(self, use_embedding: bool) -> ReviewScorer:
        if self.can_refit:
            return WordScorer(self.method, self.settings, self.classes, self._ngrams, use_embedding)
        require_training(f"The model {self.method}")
        if self._spec.estimator:
            from peerscope.models.reviews.encoder import EncoderScorer

            root = self._root or Workspace().training
            return EncoderScorer(self.method, self.settings, self.classes, root)
        from peerscope.models.reviews.sequences import SequenceScorer

        return SequenceScorer(self.method, self.settings, self.classes)
