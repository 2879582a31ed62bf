"""Check that a plan can run on this machine, and name the flags under which it would."""

import os
import shutil
import sysconfig
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import torch

from peerscope.core.config import Config
from peerscope.core.errors import InputError
from peerscope.core.text import count
from peerscope.models.neural import machine
from peerscope.models.neural.architecture import Architecture
from peerscope.models.neural.flags import Changes
from peerscope.models.neural.hardware import gpu_count, resolve_precision
from peerscope.models.neural.memory import Estimator, Memory, Plan
from peerscope.models.neural.remedies import list_remedies
from peerscope.models.neural.weights import hub_cache

SKIP_VARIABLE = "PEERSCOPE_SKIP_CHECKS"
"""If this environment variable is 1, a run starts whatever the estimates say."""
_SKIP_HINT = f"If this check is wrong, set {SKIP_VARIABLE}=1."
_Settings = TypeVar("_Settings", bound=Config)
_REGISTRY_COPIES = 2
"""MLflow copies a trained model to a scratch folder, and from there into its store."""


class Preflight:
    """A `Preflight` holds what a plan has left to do against what this machine has free."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._download = plan, plan.download_bytes
        self._gpus: list[machine.Gpu] = []
        self._cuda_error: InputError | None = None
        try:
            self._gpus = machine.find_gpus()
        except InputError as error:
            self._cuda_error = error
        self._host = machine.free_host_bytes()
        self._disks = {
            folder: machine.free_disk_bytes(folder) for folder in (plan.root, hub_cache())
        }
        self._one_disk = machine.share_a_disk(plan.root, hub_cache())
        self._estimator = Estimator(plan, plan.settings, plan.launch, bool(self._gpus))
        self._unfinished = plan.unfinished_stages
        self._resumed = {
            name: (job.last_checkpoint()[0], _folder_bytes(job.checkpoints))
            for name, job in ((name, plan.stages[name].job) for name in self._unfinished)
        }

    def check(self) -> None:
        """Raise `InputError` if the plan can't run here, with the flags that would let it."""
        self._check_gpus()
        if os.environ.get(SKIP_VARIABLE) != "1":
            self._check_room()

    def summarize(self) -> dict[str, object]:
        """Return what a dry run says about this machine, where `refusal` is a real run's error."""
        refusal, devices = None, "no usable GPU"
        try:
            self._check_gpus()
            self._check_room()
        except InputError as error:
            refusal = str(error)
        if self._gpus:
            gpu = self._smallest_gpu(len(self._gpus))
            devices = f"{count(len(self._gpus), 'GPU')} ({gpu.name}, {_gb(gpu.free_bytes)} free)"
        return {
            "download_gb": round(self._download / 1e9, 1),
            "disk_gb": round(self._count_needs({})[1] / 1e9, 1),
            "machine": f"This machine has {devices}, {_gb(self._host)} of free memory and "
            f"{_gb(self._disks[self._plan.root])} of free disk.",
            "fits": refusal is None,
            "refusal": refusal,
        }

    def _check_room(self) -> None:
        if self._gpus and "pretrain" in self._unfinished and _triton_lacks_a_compiler():
            raise InputError(
                "Pre-training on a GPU compiles its loss with Triton, which needs a C compiler and "
                "Python's headers. Install them (gcc and python3-dev on Debian), or add "
                f"--set pretrain.epochs=0. {_SKIP_HINT}"
            )
        if shortages := self._find_shortages({}):
            raise InputError(" ".join([*shortages, self._advise(), _SKIP_HINT]))

    def _count_needs(self, changes: Changes) -> tuple[list[Memory], int]:
        """Return the memory of each job that is left, and the peak of what they add to the disk."""
        estimator = self._estimate(changes)
        resumed = self._resumed if all("checkpoint_steps" in key for key in changes) else {}
        # Other settings are another job, so a finished stage may have to run again.
        repeated = {"finetune"} if changes else set()
        if {"lora.rank", "precision", "launch.ranks"} & set(changes):
            repeated.add("pretrain")
        stages = [name for name in self._plan.stages if name in {*self._unfinished, *repeated}]
        memories, disk, kept = [estimator.prediction_memory()], 0, 0
        for name in stages:
            step, written = resumed.get(name, (0, 0))
            memories.append(estimator.training_memory(name, resumes=bool(step)))
            disk = max(disk, kept + estimator.disk(name, step) - written)
            kept += estimator.model_bytes - written
        if stages:
            disk = max(disk, kept + _REGISTRY_COPIES * estimator.model_bytes)
        return memories, disk

    def _find_shortages(self, changes: Changes) -> list[str]:
        """Return a sentence on each resource that would run out, with the recipe so changed."""
        memories, disk = self._count_needs(changes)
        root, cache = self._plan.root, hub_cache()
        needs: list[tuple[float, int, str]] = []
        if self._gpus:
            gpu = self._smallest_gpu(changes.get("launch.ranks", self._plan.launch.ranks))
            device = max(memory.device for memory in memories)
            needs.append((device, gpu.free_bytes, f"on each GPU, and the {gpu.name} has"))
        host = "the host" if self._gpus else "this machine, which has no GPU,"
        needs.append((max(m.host for m in memories), self._host, f"of memory, and {host} has"))
        if self._one_disk:
            disk += self._download
        else:
            where = f"of disk for the download, and {cache} has"
            needs.append((self._download, self._disks[cache], where))
        needs.append((disk, self._disks[root], f"of disk, and {root} has"))
        return [
            f"The run needs about {_gb(needed)} {where} {_gb(free)} free."
            for needed, free, where in needs
            if needed > free
        ]

    def _advise(self) -> str:
        flags = self._plan.flags
        for changes in list_remedies(self._estimator, len(self._gpus)):
            if flags.can_set(changes) and not self._find_shortages(changes):
                return f"It would fit with `{flags.format(changes)}`."
        if self._download > self._disks[hub_cache()]:
            return "Free that disk, or set HF_HOME to a folder on a larger one."
        return (
            f"No setting makes this model fit. Choose a smaller one, such as {flags.small_model}, "
            "or a machine or --workspace with more room."
        )

    def _check_gpus(self) -> None:
        if self._cuda_error:
            raise self._cuda_error
        plan, gpus = self._plan, len(self._gpus)
        launch, in_bf16 = plan.launch, plan.settings.precision == "bf16"
        if 0 < gpus < launch.ranks:
            raise InputError(
                f"{launch.ranks} ranks need as many GPUs, and this machine has {gpus}. Add --ranks "
                f'{gpus}, or for ranks on the CPU set CUDA_VISIBLE_DEVICES="".'
            )
        if gpus and in_bf16 and resolve_precision("auto") != "bf16":
            raise InputError(
                "A GPU from before Ampere has no fused attention in bf16, so long texts would "
                "exhaust its memory. Add --set precision=fp32."
            )
        if launch.attention != "sdpa":
            if not (gpus and in_bf16 and find_spec("flash_attn")):
                raise InputError(
                    "FlashAttention needs a GPU, bf16 and the package flash-attn. Without them, "
                    "set launch.attention = sdpa."
                )
            if not plan.collator.architecture.meta_model()._supports_flash_attn:
                raise InputError(
                    f"{plan.settings.model} has no FlashAttention. Set launch.attention = sdpa."
                )

    def _smallest_gpu(self, ranks: int) -> machine.Gpu:
        return min(self._gpus[:ranks], key=lambda gpu: gpu.free_bytes)

    def _estimate(self, changes: Changes) -> Estimator:
        launch = {
            k.removeprefix("launch."): v for k, v in changes.items() if k.startswith("launch.")
        }
        settings = {key: value for key, value in changes.items() if not key.startswith("launch.")}
        return replace(
            self._estimator,
            settings=_update(self._plan.settings, settings),
            launch=_update(self._plan.launch, launch),
        )


def check_weights_fit(architecture: Architecture, dtype: torch.dtype) -> None:
    """Raise `InputError` if this process has no room to load a saved model for prediction."""
    if os.environ.get(SKIP_VARIABLE) == "1":
        return
    needed = architecture.meta_model().num_parameters() * dtype.itemsize
    rooms = {"of memory, and this machine has": machine.free_host_bytes()}
    if gpu_count():
        torch.cuda.empty_cache()  # torch keeps the memory of models that are gone.
        rooms["on the GPU, which has"] = torch.cuda.mem_get_info()[0]
    for where, free in rooms.items():
        if needed > free:
            raise InputError(
                f"The model in {architecture.folder} needs {_gb(needed)} {where} {_gb(free)} free. "
                f"Free that memory, or use a larger machine. {_SKIP_HINT}"
            )


def _update(settings: _Settings, changes: Mapping[str, Any]) -> _Settings:
    for key, value in changes.items():
        field, _, rest = key.partition(".")
        new = _update(getattr(settings, field), {rest: value}) if rest else value
        settings = settings.model_copy(update={field: new})
    return settings


def _triton_lacks_a_compiler() -> bool:
    has_compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    has_headers = Path(sysconfig.get_path("include", "posix_prefix"), "Python.h").exists()
    return bool(find_spec("triton")) and not (has_compiler and has_headers)


def _folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _gb(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"
