"""Plan and run the jobs that train a model from base weights on a train set.

A job's folder is named by a hash of all that affects its result, so finished jobs are reused.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
from filelock import FileLock, Timeout

from peerscope.core import progress
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError, NotEnoughDataError, WorkspaceError
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.examples import Example, ExampleFile
from peerscope.models.neural.flags import Flags
from peerscope.models.neural.hardware import gpu_count, resolve_precision
from peerscope.models.neural.job import (
    TRAINING_METADATA,
    DistributedJob,
    StageName,
    deepspeed_config,
    read_deepspeed_overrides,
)
from peerscope.models.neural.launch import OnSteps, run_ranks
from peerscope.models.neural.lora import check_lora
from peerscope.models.neural.memory import Sizes
from peerscope.models.neural.preflight import Preflight
from peerscope.models.neural.scoring import predict_shard, read_predictions
from peerscope.models.neural.settings import LaunchSettings, ModelSettings
from peerscope.models.neural.stage import TrainingStage
from peerscope.models.neural.tiny import random_weights
from peerscope.models.neural.validation import (
    MIN_VALIDATION_SIZE,
    Validation,
    is_validation,
    log_odds,
)
from peerscope.models.neural.weights import RANDOM_PREFIX, Weights, download_bytes, find_weights
from peerscope.models.targets import rating_target

VERSION = 2
"""Increment this when a change to the code gives the same job a different output."""
_LABELS = {"pretrain": "Pre-training", "finetune": "Fine-tuning", "predict": "Predicting"}
_NOT_IN_KEY = {"batch_size", "accumulation", "examples_per_step", "checkpoint_steps"}
_INFERENCE_FIELDS = {"max_tokens", "image_size", "head", "classes", "prompt", "precision"}
_IN_PROCESS_LIMIT = 1e11
"""Up to this product of parameters and tokens, one core predicts in a few seconds."""


class TrainingPlan:
    """A `TrainingPlan` checks the settings and tokenises the train set. `train` runs a stage."""

    def __init__(
        self,
        settings: ModelSettings,
        launch: LaunchSettings,
        training: pd.DataFrame,
        root: Path,
        *,
        dry: bool = False,
        flags: Flags | None = None,
    ) -> None:
        """With `dry`, the plan won't run, so no weights are fetched and no hardware is checked.

        A loss on ratings learns the papers' mean ratings, or the column `target` if there is one.
        """
        launch = launch.model_copy(update={"ranks": launch.ranks or gpu_count() or 1})
        self.launch, self.root, self.flags = launch, root, flags or Flags()
        fields = {key: getattr(settings, key) for key in ModelSettings.model_fields}
        fields["precision"] = resolve_precision(settings.precision)
        self.settings = settings = ModelSettings(**fields)
        held_out = is_validation(training, settings) & bool(settings.finetune.epochs)
        self.validation_rows = training[held_out]
        if settings.finetune.epochs:
            _check_loss(settings, launch, training, bool(held_out.any()))
        if settings.model.startswith(RANDOM_PREFIX):
            texts = () if settings.text == "none" else training[settings.text]
            self.base = random_weights(settings, texts, root)
        else:
            self.base = find_weights(settings.model, config_only=True)
        self.collator = Collator(self.base.folder, settings)
        prompter = self.collator.prompter
        if prompter and settings.head == "verbalizer":
            prompter.verbalizer()  # It raises if a word is not one token.
        check_lora(self.base.folder, settings.lora)
        self._last_weights = self.base
        self.stages: dict[StageName, TrainingStage] = {}
        self.pretrained_on = training.iloc[:0]
        if prompter and settings.pretrain.epochs:
            shuffled = training.sample(frac=1, random_state=settings.seed)
            self.pretrained_on = shuffled.iloc[: settings.pretrain.papers or None]
            blocks = prompter.blocks(list(self.pretrained_on[settings.pretraining_text]))
            self._add_stage("pretrain", [Example(block) for block in blocks])
        if settings.finetune.epochs:
            examples = self._examples_with_targets(training)
            parts = (list(compress(examples, rows)) for rows in (~held_out, held_out))
            self._add_stage("finetune", *parts)
            _check_pictures(examples, settings, launch)
        if not dry and (self.unfinished_stages or self.download_bytes):
            Preflight(self).check()
        if not dry and self._needs_base:
            name = settings.model if self.base.on_hub else str(self.base.folder)
            find_weights(name, revision=self.base.key)
            self.download_bytes = 0

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self)

    @cached_property
    def parameters(self) -> int:
        return int(self.collator.architecture.meta_model().num_parameters())

    @cached_property
    def download_bytes(self) -> int:
        """Return the size of the base weights that are still to be downloaded."""
        return download_bytes(self.settings.model, self.base) if self._needs_base else 0

    @property
    def unfinished_stages(self) -> list[StageName]:
        return [name for name, stage in self.stages.items() if not stage.job.output.exists()]

    @property
    def _needs_base(self) -> bool:
        return not self.stages or next(iter(self.stages)) in self.unfinished_stages

    @property
    def weights(self) -> Weights:
        """Return the weights from the last training stage, which must have finished."""
        if not self.stages:
            return self.base
        metadata = orjson.loads((self._last_weights.folder / TRAINING_METADATA).read_bytes())
        return Weights(self._last_weights.folder, metadata["id"])

    @property
    def validation(self) -> Validation | None:
        """Return how the kept checkpoint did on `validation_rows`. Fine-tuning must be done."""
        if self.validation_rows.empty:
            return None
        return Validation.model_validate_json(self.stages["finetune"].job.validation.read_bytes())

    def examples(self, papers: pd.DataFrame) -> list[Example]:
        return self.collator.make_examples(papers)

    def train(self, name: StageName, on_steps: OnSteps = lambda steps: None) -> None:
        """Run a stage. If it has already finished, only replay its steps to `on_steps`."""
        stage = self.stages[name]
        job = stage.job
        with _lock(job):
            if job.output.exists():
                progress.say(f"{_LABELS[name]} is done already")
                on_steps([orjson.loads(line) for line in job.metrics.read_bytes().splitlines()])
            else:
                Preflight(self).check()
                if stage.validation_examples:
                    ExampleFile.write(job.validation_examples, stage.validation_examples)
                _run(job, stage.examples, stage.steps, on_steps)
            job.clean_up()

    def predict_scores(self, examples: Sequence[Example]) -> Floats:
        """Return the raw scores: log-odds of class 1, or predictions of the `target`."""
        return log_odds(self.predict_proba(examples))

    def predict_proba(self, examples: Sequence[Example]) -> Floats:
        """Return (examples, classes) probabilities from the saved weights, cached by example."""
        settings = self.settings.model_dump(mode="json", include=_INFERENCE_FIELDS)
        job = self._make_job("predict", self.weights, [settings])
        keys = [example.key() for example in examples]
        with _lock(job):
            scores = read_predictions(job)
            new = {key: e for key, e in zip(keys, examples, strict=True) if key not in scores}
            if new:
                if self._is_small_job(len(new)):
                    ExampleFile.write(job.examples, list(new.values()))
                    predict_shard(job, rank=0)
                else:
                    Preflight(self).check()
                    _run(job, list(new.values()), len(new), lambda steps: None)
                job.clean_up()
                scores = read_predictions(job)
        return np.array([scores[key] for key in keys])

    def _is_small_job(self, examples: int) -> bool:
        """Return whether this process would finish before a rank on the CPU had even started."""
        operations = self.parameters * examples * self.settings.max_tokens
        return self.launch.devices == 1 and not gpu_count() and operations <= _IN_PROCESS_LIMIT

    def _examples_with_targets(self, training: pd.DataFrame) -> list[Example]:
        targets = training["label"].to_numpy(float)
        if self.settings.loss != "label":
            given = training.get("target")
            targets = rating_target(training) if given is None else given.to_numpy(float)
        where = training.reindex(columns=["venue", "domain"]).astype(str)
        pools = where.groupby(["venue", "domain"], dropna=False).ngroup()
        return [
            replace(example, target=float(target), pool=int(pool))
            for example, target, pool in zip(self.examples(training), targets, pools, strict=True)
        ]

    def _add_stage(
        self, name: StageName, examples: Sequence[Example], validation: Sequence[Example] = ()
    ) -> None:
        settings = self.settings
        stage_settings = settings.pretrain if name == "pretrain" else settings.finetune
        fields = {"seed", "lora", "precision"}
        if name == "finetune":
            fields |= _INFERENCE_FIELDS | {"train_vision", "loss"}
        identity: list[Any] = [
            settings.model_dump(mode="json", include=fields)
            | settings.model_dump(include={"dropout", "frozen_layers"}, exclude_defaults=True),
            stage_settings.model_dump(exclude=_NOT_IN_KEY),
            stage_settings.global_batch_size(self.launch.devices),
            read_deepspeed_overrides(self.launch),
            [(example.key(), example.label) for example in examples],
        ]
        if name == "finetune":  # A new rank layout repeats fine-tuning, but reuses pre-training.
            identity += [self.launch.devices, self.launch.zero, self.launch.offload]
            identity += [(e.target, e.pool) for e in examples]
            identity += [
                (e.key(), e.label, e.target, settings.validation.checks) for e in validation
            ]
        job = self._make_job(name, self._last_weights, identity)
        self.stages[name] = TrainingStage(job, examples, validation)
        self._last_weights = Weights(job.output, job.folder.name)

    def _make_job(self, name: StageName, start: Weights, identity: list[Any]) -> DistributedJob:
        return DistributedJob(
            stage=name,
            folder=self.root / f"{name}-{fingerprint([VERSION, start.key, *identity])}",
            weights=start.folder,
            settings=self.settings,
            launch=self.launch,
            deepspeed=deepspeed_config(self.launch, self.parameters),
        )


def _check_loss(
    settings: ModelSettings, launch: LaunchSettings, training: pd.DataFrame, validates: bool
) -> None:
    if settings.loss == "ranking" and settings.finetune.global_batch_size(launch.devices) < 2:
        raise InputError(
            "The loss 'ranking' compares the papers of a step, and here a step has only one. Set "
            "finetune.examples_per_step to 2 or more."
        )
    if settings.loss != "label" and not validates and "target" not in training:
        raise NotEnoughDataError(
            f"The loss '{settings.loss}' needs {MIN_VALIDATION_SIZE} validation papers, of both "
            f"classes, to turn its scores into probabilities. The train set has {len(training):,} "
            f"papers, and validation.share is {settings.validation.share:g}. Raise either, or set "
            "loss = label."
        )


def _check_pictures(
    examples: Sequence[Example], settings: ModelSettings, launch: LaunchSettings
) -> None:
    """Refuse a run in which one rank would skip the image encoder while another waits in it."""
    without = sum(not example.pictures for example in examples)
    if launch.devices > 1 and 0 < without < len(examples):
        raise InputError(
            f"Several ranks need {settings.images} for every paper, and {without:,} of the "
            f"{len(examples):,} have none. Leave those out, or train on one rank."
        )


def _run(job: DistributedJob, examples: Sequence[Example], steps: int, on_steps: OnSteps) -> None:
    ExampleFile.write(job.examples, examples)
    unit = "papers" if job.stage == "predict" else "steps"
    last_step = 0
    with progress.bar(f"{_LABELS[job.stage]}, in {unit}", steps) as advance:

        def report(new_steps: list[dict[str, float]]) -> None:
            nonlocal last_step
            on_steps(new_steps)
            advance(int(new_steps[-1]["step"]) - last_step)
            last_step = int(new_steps[-1]["step"])

        run_ranks(job, report)


def _lock(job: DistributedJob) -> Any:
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(job.folder / "lock").acquire(timeout=0)
    except Timeout:
        raise WorkspaceError(f"Another process is running the same job, in {job.folder}.") from None
