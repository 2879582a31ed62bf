"""Find the GPUs that torch can use, and resolve the settings that depend on them."""

import os
import re
import resource
import sys

import torch

from peerscope.models.neural.settings import Precision


def gpu_count() -> int:
    """Count the usable GPUs. torch also counts those that the driver or its own build can't run."""
    if not torch.cuda.is_available():
        return 0
    gpus = torch.cuda.device_count()
    return gpus if all(map(has_kernels, range(gpus))) else 0


def has_kernels(gpu: int) -> bool:
    """Return whether torch has code for a GPU: binaries of its generation, or PTX that is older."""
    major, minor = torch.cuda.get_device_capability(gpu)
    targets = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not targets or any(
        (int(high), int(low)) <= (major, minor) and (kind == "compute" or int(high) == major)
        for kind, high, low in targets
    )


def select_gpu() -> None:
    """Make this rank's GPU the current one."""
    if gpu_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))


def gather_from_ranks(local: torch.Tensor) -> torch.Tensor:
    """Return every rank's tensor, stacked in the order of the ranks. All ranks must call this."""
    shards = [torch.empty_like(local) for _ in range(torch.distributed.get_world_size())]
    torch.distributed.all_gather(shards, local)
    return torch.stack(shards)


def resolve_precision(requested: Precision) -> Precision:
    """Resolve `auto` to bf16 where it is fast, and to fp32 where it would be emulated."""
    if requested != "auto":
        return requested
    if gpus := gpu_count():
        oldest = min(torch.cuda.get_device_capability(gpu)[0] for gpu in range(gpus))
        return "bf16" if oldest >= 8 else "fp32"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


def get_dtype(precision: Precision) -> torch.dtype:
    return torch.bfloat16 if resolve_precision(precision) == "bf16" else torch.float32


def peak_memory_gb() -> float:
    """Return the peak memory of the GPU, or of this process if there is no GPU."""
    if gpu_count():
        return torch.cuda.max_memory_reserved() / 1e9
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9
