"""Detect this machine's GPUs, and resolve the settings that depend on them."""

import resource
import sys
from importlib.util import find_spec

import torch

from peerscope.core.errors import InputError
from peerscope.core.text import count
from peerscope.models.neural.settings import LaunchSettings, Precision


def gpu_count() -> int:
    return torch.cuda.device_count()


def resolve_precision(requested: Precision) -> Precision:
    """Resolve `auto` to bf16 where it is fast, and to fp32 where it would be emulated."""
    if requested != "auto":
        return requested
    if gpu_count():
        return "bf16" if torch.cuda.get_device_capability()[0] >= 8 else "fp32"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


def get_dtype(precision: Precision) -> torch.dtype:
    return torch.bfloat16 if resolve_precision(precision) == "bf16" else torch.float32


def peak_memory_gb() -> float:
    """Return the peak memory of the GPU, or of this process if there is no GPU."""
    if torch.cuda.is_available():
        return torch.cuda.max_memory_reserved() / 1e9
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def check_launch(launch: LaunchSettings, precision: Precision) -> None:
    gpus = gpu_count()
    if 0 < gpus < launch.ranks:
        raise InputError(
            f"{launch.ranks} ranks need as many GPUs, and there are {count(gpus, 'GPU')}. For "
            'ranks on the CPU, set CUDA_VISIBLE_DEVICES="".'
        )
    if launch.attention != "sdpa" and not (
        gpus and find_spec("flash_attn") and resolve_precision(precision) == "bf16"
    ):
        raise InputError(
            "FlashAttention needs a GPU, bf16 and the package flash-attn. Without them, set "
            "launch.attention = sdpa."
        )
