"""One piece of work for the ranks, and its folder. The folder is all that they share with us."""

import shutil
from pathlib import Path
from typing import Any, Literal, Self

from peerscope.core import atomic
from peerscope.core.config import Config
from peerscope.core.digests import fingerprint
from peerscope.models.neural.settings import Launch, ModelSettings, Stage

Work = Literal["pretrain", "finetune", "predict"]
RECEIPT = "training.json"
"""Beside trained weights: an id of their own, and the ranks, ZeRO and device that made them."""
WHOLE = "whole"
"""A checkpoint gets a file of this name once every rank has written its part."""


class Job(Config):
    work: Work
    folder: Path
    weights: Path
    """What it starts from."""
    settings: ModelSettings
    launch: Launch
    deepspeed: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "job.json").read_bytes())

    def write(self) -> None:
        atomic.write_bytes(self.folder / "job.json", self.model_dump_json(indent=2).encode())

    @property
    def stage(self) -> Stage:
        return self.settings.pretrain if self.work == "pretrain" else self.settings.finetune

    @property
    def examples(self) -> Path:
        return self.folder / "examples.arrow"

    @property
    def metrics(self) -> Path:
        """A line of JSON for each step."""
        return self.folder / "metrics.jsonl"

    @property
    def log(self) -> Path:
        return self.folder / "ranks.log"

    @property
    def errors(self) -> Path:
        return self.folder / "errors"

    @property
    def output(self) -> Path:
        """Appears whole, when training is over."""
        return self.folder / "model"

    @property
    def checkpoints(self) -> Path:
        """ZeRO's shards fit only the layout that wrote them."""
        devices, launch = self.launch.devices, self.launch
        layout = [devices, launch.zero, launch.offload, self.stage.at_a_time(devices)]
        return self.folder / "checkpoints" / fingerprint(layout)

    def last_checkpoint(self) -> tuple[int, Path | None]:
        whole = (mark.parent for mark in self.checkpoints.glob(f"checkpoint-*/{WHOLE}"))
        return max(((int(path.name.rpartition("-")[2]), path) for path in whole), default=(0, None))

    def clear_up(self) -> None:
        """Only the output, the metrics and the log outlast the work."""
        shutil.rmtree(self.checkpoints.parent, ignore_errors=True)
        self.examples.unlink(missing_ok=True)
