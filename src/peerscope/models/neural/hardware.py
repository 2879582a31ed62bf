"""What this machine has, and the settings that follow from it."""

import resource
import sys
from importlib.util import find_spec

import torch

from peerscope.core.errors import InputError
from peerscope.core.text import count
from peerscope.models.neural.settings import Launch, Precision


def gpus() -> int:
    return torch.cuda.device_count()


def precision_here(asked: Precision) -> Precision:
    """`auto` is bf16 wherever it is fast. A CPU without the instructions would emulate it."""
    if asked != "auto":
        return asked
    if gpus():
        return "bf16" if torch.cuda.get_device_capability()[0] >= 8 else "fp32"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


def dtype_of(precision: Precision) -> torch.dtype:
    return torch.bfloat16 if precision_here(precision) == "bf16" else torch.float32


def peak_gigabytes() -> float:
    """Of the GPU, or of this process where there is none."""
    if torch.cuda.is_available():
        return torch.cuda.max_memory_reserved() / 1e9
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def with_ranks(launch: Launch) -> Launch:
    return launch.model_copy(update={"ranks": launch.ranks or gpus() or 1})


def check_launch(launch: Launch, precision: Precision) -> None:
    if 0 < gpus() < launch.ranks:
        raise InputError(
            f"{launch.ranks} ranks need as many GPUs, and there are {count(gpus(), 'GPU')}. For "
            'ranks on the CPU, set CUDA_VISIBLE_DEVICES="".'
        )
    if launch.attention != "sdpa" and not (
        gpus() and find_spec("flash_attn") and precision_here(precision) == "bf16"
    ):
        raise InputError(
            "FlashAttention needs a GPU, bf16 and the package flash-attn. Without them, set "
            "launch.attention = sdpa."
        )
