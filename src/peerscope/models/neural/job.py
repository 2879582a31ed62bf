"""Describe a job (one stage, run by torchrun's ranks): its settings, files and DeepSpeed config."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import orjson
from pydantic import ConfigDict, Field

from peerscope.core import atomic
from peerscope.core.config import Config, deep_merge
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.core.text import decode
from peerscope.models.neural.settings import LaunchSettings, ModelSettings, StageSettings

StageName = Literal["pretrain", "finetune", "predict"]
TRAINING_METADATA = "training.json"
"""This file gives trained weights an id, and names the ranks, ZeRO stage and device used."""
COMPLETE_MARKER = "whole"
"""A checkpoint gets a file of this name once every rank has written its part."""
BUCKET_SIZE = 50_000_000
"""Ranks exchange this many elements at once. DeepSpeed's default takes ten times the memory."""


class DistributedJob(Config):
    """A `DistributedJob` runs one stage, starting from `weights`. Ranks read it from `folder`."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    stage: StageName = Field(alias="work")
    folder: Path
    weights: Path
    settings: ModelSettings
    launch: LaunchSettings
    deepspeed: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "job.json").read_bytes())

    def write(self) -> None:
        atomic.write_bytes(self.folder / "job.json", self.model_dump_json(indent=2).encode())

    @property
    def stage_settings(self) -> StageSettings:
        return self.settings.pretrain if self.stage == "pretrain" else self.settings.finetune

    @property
    def micro_batch_size(self) -> int:
        return self.stage_settings.micro_batch_size(self.launch.devices)

    @property
    def examples(self) -> Path:
        return self.folder / "examples.arrow"

    @property
    def validation_examples(self) -> Path:
        return self.folder / "validation.arrow"

    @property
    def validation(self) -> Path:
        """Return the file that describes the kept checkpoint, if the job has a validation set."""
        return self.folder / "validation.json"

    @property
    def best_weights(self) -> Path:
        """Return the file with the trained parameters that have done best in validation so far."""
        return self.checkpoints / "best.safetensors"

    @property
    def metrics(self) -> Path:
        """Return the file that has a line of JSON for each step."""
        return self.folder / "metrics.jsonl"

    @property
    def log(self) -> Path:
        return self.folder / "ranks.log"

    @property
    def errors(self) -> Path:
        return self.folder / "errors"

    @property
    def output(self) -> Path:
        """Return the trained model's folder, which appears atomically when training ends."""
        return self.folder / "model"

    @property
    def checkpoints(self) -> Path:
        """Return this layout's checkpoint folder, since ZeRO's shards fit no other rank layout."""
        layout = [self.launch.devices, self.launch.zero, self.launch.offload, self.micro_batch_size]
        return self.folder / "checkpoints" / fingerprint(layout)

    def last_checkpoint(self) -> tuple[int, Path | None]:
        """Return the step and folder of the latest complete checkpoint, or (0, None)."""
        folders = [file.parent for file in self.checkpoints.glob(f"checkpoint-*/{COMPLETE_MARKER}")]
        return max(((int(f.name.rpartition("-")[2]), f) for f in folders), default=(0, None))

    def complete_checkpoint(self, step: int) -> None:
        """Mark a checkpoint as complete once it would survive a crash, and delete older ones."""
        folder = self.checkpoints / f"checkpoint-{step}"
        for path in folder.rglob("*"):
            if path.is_file():
                with path.open("ab") as file:
                    os.fsync(file.fileno())
        atomic.write_bytes(folder / COMPLETE_MARKER, b"", durable=True)
        self.prune_checkpoints()

    def prune_checkpoints(self) -> None:
        """Delete every checkpoint but the latest complete one."""
        _, last = self.last_checkpoint()
        for folder in set(self.checkpoints.glob("checkpoint-*")) - {last}:
            shutil.rmtree(folder)

    def clean_up(self) -> None:
        """Delete the checkpoints and examples. The output, the metrics and the log stay."""
        shutil.rmtree(self.checkpoints.parent, ignore_errors=True)
        self.examples.unlink(missing_ok=True)
        self.validation_examples.unlink(missing_ok=True)


def deepspeed_config(launch: LaunchSettings, parameters: int) -> dict[str, Any]:
    """Return the configuration for a model of this size. transformers fills in each `auto`."""
    bucket = max(min(BUCKET_SIZE, parameters // 8 * 8), 8)
    zero: dict[str, Any] = {
        "stage": launch.zero,
        "reduce_bucket_size": bucket,
        "allgather_bucket_size": bucket,
    }
    if launch.zero == 3:
        zero |= {
            "stage3_prefetch_bucket_size": bucket,
            "stage3_param_persistence_threshold": min(100_000, parameters // 10_000),
            "stage3_gather_16bit_weights_on_model_save": True,
        }
    # torch rounds pinned memory up to a power of two, which can double the need on the host.
    to_host = {"device": "cpu", "pin_memory": False}
    if launch.offload != "none":
        zero["offload_optimizer"] = to_host
    if launch.offload == "all":
        zero["offload_param"] = to_host
    config = {
        "train_batch_size": "auto",
        "train_micro_batch_size_per_gpu": "auto",
        "gradient_accumulation_steps": "auto",
        "gradient_clipping": "auto",
        "bf16": {"enabled": "auto"},
        "zero_optimization": zero,
        # torch's fused AdamW runs on the CPU too, and needs no compiler.
        "zero_force_ds_cpu_optimizer": False,
    }
    return deep_merge(config, read_deepspeed_overrides(launch))


def read_deepspeed_overrides(launch: LaunchSettings) -> Mapping[str, Any]:
    if launch.deepspeed is None:
        return {}
    try:
        overrides = orjson.loads(decode(launch.deepspeed.read_bytes()))
    except OSError as error:
        raise InputError(f"launch.deepspeed: {launch.deepspeed}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{launch.deepspeed} is not valid JSON: {error}") from None
    if not isinstance(overrides, dict):
        raise InputError(f"{launch.deepspeed} must hold a JSON object.")
    return overrides
