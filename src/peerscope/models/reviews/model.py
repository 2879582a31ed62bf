"""Every method for reviews behind one interface."""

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
from peerscope.models.ngrams import Bags
from peerscope.models.predictor import CARD_FILE, Card, Predictor
from peerscope.models.reviews import KIND
from peerscope.models.reviews.panel import Form, Panel
from peerscope.models.reviews.scorer import Scorer
from peerscope.models.reviews.settings import EMBEDDING, ENCODERS, ReviewSettings
from peerscope.models.reviews.words import WordScorer
from peerscope.models.specs import BEST, WORDS
from peerscope.models.training import card_for, latest_phase, require_inputs

_FROM_TEXTS = ("deepsentipeer", "habnet")
"""They predict the decision straight from the texts."""


class ReviewModel(Predictor):
    """Its rows are reviews, with `paper_id` and `text`, and in training `score_class` and `label`.

    `predict` gives each review its paper's chance of acceptance, and `score_chances` those of its
    own classes. The word models also read the columns `summary`, `strengths`, `weaknesses` and
    `questions` where a review has them. Texts are read as given: masking is the caller's part.
    """

    def __init__(
        self,
        method: str,
        settings: ReviewSettings,
        classes: int = len(NAMES),
        bags: Bags | None = None,
        root: Path | None = None,
    ) -> None:
        """`root` holds an encoder's training jobs; by default it is in the workspace."""
        self.method, self.settings, self.classes = method, settings, classes
        self.can_refit = method in (WORDS, BEST)
        self._bags, self._root = bags or Bags(), root
        self._panel: Panel | None = None

    def fit(self, training: pd.DataFrame, *, decides: bool = True) -> Self:
        """`label` is null for an undecided paper. Without `decides`, only scores are learnt."""
        training = training.assign(group=training.get("group", training["paper_id"]))
        decided = training.dropna(subset="label").groupby("label")["group"].nunique()
        if training["group"].nunique() < 4 or (decides and (len(decided) < 2 or decided.min() < 2)):
            raise NotEnoughDataError(
                "Fitting needs reviews of two accepted and two rejected papers."
            )
        embeds = self.method == BEST and EMBEDDING in training
        self._scorer = self._new_scorer(embeds)
        self._held_out = self._scorer.fit(training)
        if decides and self.method in _FROM_TEXTS:
            self._texts_decide().fit_decisions(training)
        elif decides:
            form = "pooled" if self.can_refit else self.settings.padding
            self._panel = Panel.fit(training, self._held_out, form, self.settings.seed)
        inputs = ["paper_id", "text", *["title"] * self.settings.titles, *[EMBEDDING] * embeds]
        papers = training.drop_duplicates("paper_id").assign(
            phase=latest_phase(training.get("phase", [Phase.UNKNOWN]))
        )
        papers["label"] = papers["label"].fillna(papers["label"].mean()).fillna(0)
        details = {"settings": self.settings.model_dump(), "classes": self.classes}
        self.card = card_for(KIND, self.method, inputs, papers, **details)
        return self

    def score_chances(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        return self._scorer.chances(inputs)

    def predict(self, inputs: pd.DataFrame, chances: Floats | None = None) -> Floats:
        """`chances` spares scoring the reviews again."""
        require_inputs(self.card, inputs)
        if self._panel is None:
            return self._texts_decide().decide(inputs)  # type: ignore[no-any-return]
        return self._panel.decide(
            inputs, self.score_chances(inputs) if chances is None else chances
        )

    @property
    def has_panel(self) -> bool:
        return self._panel is not None

    def with_panel(self, training: pd.DataFrame, form: Form) -> Self:
        """The same scorer under another decision model. `training` is what it was fitted on."""
        other = copy.copy(self)
        other._panel = Panel.fit(training, self._held_out, form, self.settings.seed)
        return other

    def truncated(self, inputs: pd.DataFrame) -> list[int]:
        return self._scorer.truncated(inputs)

    def save(self, folder: str | Path) -> None:
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        self._scorer.save(folder)
        if self._panel:
            (folder / "panel.json").write_text(self._panel.model_dump_json())
        self.card.write(folder)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        card = Card.read(folder := Path(folder))
        try:
            settings = ReviewSettings.parse(card.details["settings"], str(folder / CARD_FILE))
            model = cls(card.method, settings, card.details["classes"])
            model.card, model._scorer = card, model._new_scorer(EMBEDDING in card.inputs)
            model._scorer.load(folder)
            if card.method not in _FROM_TEXTS:
                model._panel = Panel.model_validate_json((folder / "panel.json").read_bytes())
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"The model in {folder} is damaged: {error}") from None
        return model

    def _texts_decide(self) -> Any:
        if self.method not in _FROM_TEXTS:
            raise InputError("This model has learnt scores alone, and no decisions.")
        return self._scorer

    def _new_scorer(self, embeds: bool) -> Scorer:
        if self.can_refit:
            return WordScorer(self.method, self.settings, self.classes, self._bags, embeds)
        require_training(f"The model {self.method}")
        if self.method in ENCODERS:
            from peerscope.models.reviews.encoder import EncoderScorer

            root = self._root or Workspace().training
            return EncoderScorer(self.method, self.settings, self.classes, root)
        from peerscope.models.reviews.sequences import SequenceScorer

        return SequenceScorer(self.method, self.settings, self.classes)
