"""Choose torch's attention kernels. Importing this module needs the `train` extra."""

from contextlib import AbstractContextManager

from torch.nn.attention import SDPBackend, sdpa_kernel


def without_cudnn_attention() -> AbstractContextManager[object]:
    """Keep SDPA from cuDNN, which plans anew for each length, while every text has another."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    context: AbstractContextManager[object] = sdpa_kernel(others)
    return context
