"""Wrap a language, vision-language or image model in the `Predictor` interface."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from peerscope.core import progress
from peerscope.core.errors import InputError, require_extra
from peerscope.core.workspace import Workspace
from peerscope.corpus.phases import Phase
from peerscope.evaluation.metrics import Floats, plain_auc
from peerscope.models.neural import KIND, require_training
from peerscope.models.neural.settings import LaunchSettings, ModelSettings
from peerscope.models.neural.validation import log_odds
from peerscope.models.neural.weights import (
    ADAPTER_FOLDER,
    LEGACY_LORA_FILE,
    RANDOM_PREFIX,
    Weights,
    find_weights,
    link_files,
)
from peerscope.models.predictor import CARD_FILE, Card, Predictor
from peerscope.models.targets import fit_calibration
from peerscope.models.training import build_card, latest_phase, require_inputs

if TYPE_CHECKING:
    from peerscope.models.neural.batches import Collator
    from peerscope.models.neural.plan import TrainingPlan
    from peerscope.models.neural.scoring import InferenceEngine


class NeuralModel(Predictor):
    """A `NeuralModel` is a fine-tuned network. Its saved folder also loads in transformers."""

    can_refit = False

    def __init__(
        self,
        settings: ModelSettings,
        launch: LaunchSettings | None = None,
        root: Path | None = None,
    ) -> None:
        """`root` holds the training jobs; by default it is in the workspace."""
        self.settings, self._launch, self._root = settings, launch or LaunchSettings(), root
        self._weights: Weights

    @classmethod
    def from_plan(cls, plan: "TrainingPlan", training: pd.DataFrame) -> Self:
        """Return the model that a plan has trained. All its stages must have finished."""
        return cls(plan.settings, plan.launch)._adopt_weights(plan, training)

    def fit(self, training: pd.DataFrame) -> Self:
        require_training("Training a neural model")
        from peerscope.models.neural.plan import TrainingPlan

        root = self._root or Workspace().training
        plan = TrainingPlan(self.settings, self._launch, training, root)
        for stage in plan.stages:
            plan.train(stage)
        return self._adopt_weights(plan, training)

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        examples, rows = self._collator.make_examples(inputs), []
        total = len(examples) if len(examples) > 1 else 0
        with progress.bar("Predicting, in papers", total) as advance:
            for row in self._engine.predict_proba(examples):
                rows.append(row)
                advance(1)
        return self.calibrate(np.array(rows).reshape(-1, 2))

    def calibrate(self, outputs: Floats) -> Floats:
        """Turn the network's (papers, 2) softmax outputs into probabilities of acceptance.

        A model that learned the decisions gives them itself. One that learned ratings gives scores,
        which go through a logistic regression that was fitted on its validation set.
        """
        if not (calibration := self.card.details.get("calibration")):
            return outputs[:, 1]
        intercept, slope = calibration
        return np.asarray(expit(intercept + slope * log_odds(outputs)))

    def count_truncated_tokens(self, inputs: pd.DataFrame) -> list[int]:
        return [example.truncated_tokens for example in self._collator.make_examples(inputs)]

    def save(self, folder: str | Path) -> None:
        """Save the model. Untrained weights from Hugging Face are named in the card, not copied."""
        if Path(folder).resolve() != self._weights.folder.resolve():
            # The LoRA of a model that was saved here before would be loaded with this one.
            shutil.rmtree(Path(folder) / ADAPTER_FOLDER, ignore_errors=True)
            (Path(folder) / LEGACY_LORA_FILE).unlink(missing_ok=True)
        files = () if self._weights.on_hub else self._weights.folder.iterdir()
        link_files((f for f in files if f.is_file() and f.name != CARD_FILE), Path(folder))
        if not self._weights.on_hub and (adapter := self._weights.folder / ADAPTER_FOLDER).exists():
            link_files(adapter.iterdir(), Path(folder) / ADAPTER_FOLDER)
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

    @cached_property
    def _collator(self) -> "Collator":
        from peerscope.models.neural.batches import Collator

        return Collator(self._weights.folder, self.settings)

    @cached_property
    def _engine(self) -> "InferenceEngine":
        from peerscope.models.neural.scoring import InferenceEngine

        return InferenceEngine(self._collator, self.settings)

    def _adopt_weights(self, plan: "TrainingPlan", training: pd.DataFrame) -> Self:
        """Take the plan's trained weights, and make the card that describes them."""
        self.__dict__.pop("_engine", None)
        self.__dict__.pop("_collator", None)
        self.settings, self._weights = plan.settings, plan.weights
        card = build_card(
            KIND,
            describe_method(plan.settings),
            plan.settings.inputs,
            training,
            settings=plan.settings.model_dump(mode="json"),
            weights=plan.weights.key,
            on_hub=plan.weights.on_hub,
            **_validation_details(plan),
        )
        pretraining_ids = set(plan.pretrained_on["paper_id"])
        phases = [card.phase if plan.stages else Phase.SUBMISSION]
        if (plan.base.folder / CARD_FILE).exists():  # The base model was trained by peerscope.
            base_card = Card.read(plan.base.folder)
            pretraining_ids |= {*base_card.training_ids, *base_card.pretraining_ids}
            phases.append(base_card.phase)
            inherited = {"training_keys", "training_sketches", "synthetic", "private"}
            card = card.model_copy(update=base_card.model_dump(include=inherited))
        changes: dict[str, object] = {
            "pretraining_ids": tuple(sorted(pretraining_ids)),
            "phase": latest_phase(phases),
        }
        if "finetune" not in plan.stages:
            changes |= {"training_ids": (), "base_rate": 0.5}
        self.card = card.model_copy(update=changes)
        return self


def _validation_details(plan: "TrainingPlan") -> dict[str, Any]:
    """Return what the card records of validation, and the calibration of a model of ratings."""
    if not (validation := plan.validation):
        return {}
    papers, scores = plan.validation_rows, np.array(validation.scores)
    details = {
        "validation_ids": sorted(papers["paper_id"]),
        "validation_auc": plain_auc(papers["label"].to_numpy(float), scores),
        "best_step": validation.step,
    }
    if plan.settings.loss != "label":
        details["calibration"] = fit_calibration(scores, papers)
    return details


def describe_method(settings: ModelSettings) -> str:
    """Return a description such as `SmolLM2-135M, pre-trained and fine-tuned`."""
    name = Path(settings.model).name.replace(RANDOM_PREFIX, "a random ")
    head = "with a classification head" if settings.loss == "label" else "fine-tuned with a head"
    tuned = "fine-tuned" if settings.head == "verbalizer" else head
    tuned += {"label": "", "regression": " on ratings", "ranking": " to rank pairs"}[settings.loss]
    pretrained = "pre-trained and " if settings.pretrain.epochs else ""
    method = f"{name}, {pretrained}{tuned if settings.finetune.epochs else 'zero-shot'}"
    if settings.lora.rank and (settings.pretrain.epochs or settings.finetune.epochs):
        method += " (LoRA)"
    return f"{method}, also reading {settings.images}" if len(settings.inputs) > 1 else method
