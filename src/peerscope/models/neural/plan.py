"""The jobs that turn first weights and a training side into a model.

A job's folder is named by all that decides its result, so finished work is found again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
from filelock import FileLock, Timeout

from peerscope.core import progress
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError, WorkspaceError
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural.batches import Batcher
from peerscope.models.neural.examples import Example, ExampleFile, examples_of
from peerscope.models.neural.hardware import check_launch, gpus, precision_here, with_ranks
from peerscope.models.neural.job import RECEIPT, Job, Work
from peerscope.models.neural.launch import Follow, launch
from peerscope.models.neural.lora import check_lora
from peerscope.models.neural.scoring import score_share, stored_scores
from peerscope.models.neural.settings import Launch, ModelSettings
from peerscope.models.neural.tiny import random_weights
from peerscope.models.neural.weights import RANDOM, Weights, find_weights
from peerscope.models.neural.zero import deepspeed_config, own_keys

VERSION = 1
"""Raise it when the same job would learn something else."""
_LABELS = {"pretrain": "Pre-training", "finetune": "Fine-tuning", "predict": "Predicting"}
_NOT_LEARNT = {"batch_size", "accumulation", "examples_per_step", "checkpoint_steps"}
_READING = {"max_tokens", "image_size", "head", "classes", "prompt", "precision"}
_BRIEF = 1e11
"""Parameters times tokens that one core gets through in a few seconds."""


@dataclass(frozen=True, eq=False)
class Lesson:
    job: Job
    examples: Sequence[Example]

    @property
    def steps(self) -> int:
        return self.job.stage.steps(len(self.examples), self.job.launch.devices)


class Course:
    """Making one checks the settings against the model, and tokenises. Nothing is trained yet."""

    def __init__(
        self,
        settings: ModelSettings,
        machines: Launch,
        training: pd.DataFrame,
        root: Path,
        *,
        dry: bool = False,
    ) -> None:
        """`dry`: it won't be run, so no weights are fetched and the machine isn't checked."""
        self.launch, self._root = with_ranks(machines), root
        if not dry:
            check_launch(self.launch, settings.precision)
        precision = {"precision": precision_here(settings.precision)}
        own = {key: getattr(settings, key) for key in ModelSettings.model_fields}
        self.settings = settings = ModelSettings(**own | precision)
        if settings.model.startswith(RANDOM):
            texts = () if settings.text == "none" else training[settings.text]
            self.base = random_weights(settings, texts, root)
        else:
            self.base = find_weights(settings.model, described=dry)
        self.batcher = Batcher(self.base.folder, settings)
        prompter = self.batcher.prompter
        if prompter and settings.head == "verbalizer":
            prompter.verbalizer()
        check_lora(self.base.folder, settings.lora)
        if not dry and machines.attention != "sdpa" and not self._skeleton._supports_flash_attn:
            raise InputError(
                f"{settings.model} has no FlashAttention. Set launch.attention = sdpa."
            )
        self._last = self.base
        self.lessons: dict[Work, Lesson] = {}
        self.pretrained_on = training.iloc[:0]
        if prompter and settings.pretrain.epochs:
            shuffled = training.sample(frac=1, random_state=settings.seed)
            self.pretrained_on = shuffled.iloc[: settings.pretrain.papers or None]
            blocks = prompter.blocks(list(self.pretrained_on[settings.pretraining_text]))
            self._add("pretrain", [Example(block) for block in blocks])
        if settings.finetune.epochs:
            self._add("finetune", self.examples(training))

    @cached_property
    def _skeleton(self) -> Any:
        return self.batcher.architecture.skeleton()

    @property
    def parameters(self) -> int:
        return int(self._skeleton.num_parameters())

    @property
    def weights(self) -> Weights:
        """Those that the last lesson gave, once it is over."""
        if not self.lessons:
            return self.base
        receipt = orjson.loads((self._last.folder / RECEIPT).read_bytes())
        return Weights(self._last.folder, receipt["id"])

    def examples(self, papers: pd.DataFrame) -> list[Example]:
        return examples_of(papers, self.settings, self.batcher.prompter)

    def learn(self, work: Work, follow: Follow = lambda steps: None) -> None:
        """A lesson that is over is not repeated, but `follow` still hears of its steps."""
        lesson = self.lessons[work]
        job = lesson.job
        with _alone(job):
            if job.output.exists():
                progress.say(f"{_LABELS[work]} is done already")
                follow([orjson.loads(line) for line in job.metrics.read_bytes().splitlines()])
            else:
                _run(job, lesson.examples, lesson.steps, follow)
            job.clear_up()

    def predict(self, examples: Sequence[Example]) -> Floats:
        return self.chances(examples)[:, 1]

    def chances(self, examples: Sequence[Example]) -> Floats:
        """With the weights as they were saved, on all ranks unless the work is brief.

        No example is scored twice.
        """
        reading = self.settings.model_dump(mode="json", include=_READING)
        job = self._job("predict", self.weights, [reading])
        keys = [example.key() for example in examples]
        with _alone(job):
            known = stored_scores(job)
            new = {key: one for key, one in zip(keys, examples, strict=True) if key not in known}
            if new:
                if self._is_brief(len(new)):
                    ExampleFile.write(job.examples, list(new.values()))
                    score_share(job, rank=0)
                else:
                    _run(job, list(new.values()), len(new), lambda steps: None)
                job.clear_up()
                known = stored_scores(job)
        return np.array([known[key] for key in keys])

    def _is_brief(self, examples: int) -> bool:
        """Whether this process would score them before a rank on the CPU had even started."""
        work = self.parameters * examples * self.settings.max_tokens
        return self.launch.devices == 1 and not gpus() and work <= _BRIEF

    def _add(self, work: Work, examples: Sequence[Example]) -> None:
        settings = self.settings
        stage = settings.pretrain if work == "pretrain" else settings.finetune
        own = {"seed", "lora", "precision"}
        own |= _READING | {"train_vision"} if work == "finetune" else set()
        identity: list[Any] = [
            settings.model_dump(mode="json", include=own),
            stage.model_dump(exclude=_NOT_LEARNT),
            stage.per_step(self.launch.devices),
            own_keys(self.launch),
            [(example.key(), example.label) for example in examples],
        ]
        # Asking for other ranks runs a recipe again, but keeps its pre-training.
        identity += [self.launch.devices, self.launch.zero, self.launch.offload] * (
            work == "finetune"
        )
        self.lessons[work] = Lesson(job := self._job(work, self._last, identity), examples)
        self._last = Weights(job.output, job.folder.name)

    def _job(self, work: Work, start: Weights, identity: list[Any]) -> Job:
        return Job(
            work=work,
            folder=self._root / f"{work}-{fingerprint([VERSION, start.key, *identity])}",
            weights=start.folder,
            settings=self.settings,
            launch=self.launch,
            deepspeed=deepspeed_config(self.launch, self.parameters),
        )


def _run(job: Job, examples: Sequence[Example], steps: int, follow: Follow) -> None:
    ExampleFile.write(job.examples, examples)
    unit = "papers" if job.work == "predict" else "steps"
    with progress.bar(f"{_LABELS[job.work]}, in {unit}", steps) as advance:
        launch(job, _advancing(advance, follow))


def _advancing(advance: Callable[[int], None], follow: Follow) -> Follow:
    done = 0

    def both(steps: list[dict[str, float]]) -> None:
        nonlocal done
        follow(steps)
        advance(int(steps[-1]["step"]) - done)
        done = int(steps[-1]["step"])

    return both


def _alone(job: Job) -> Any:
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(job.folder / "lock").acquire(timeout=0)
    except Timeout:
        raise WorkspaceError(
            f"Another process is running this very job, in {job.folder}."
        ) from None
