"""Run a model's linear layers through oneDNN, for prediction on an x86 processor.

PyTorch multiplies fp32 matrices with MKL, which runs at half of oneDNN's speed on AMD processors
with AVX-512. In bf16 it uses oneDNN, but rearranges the weights anew for every product.
"""

from functools import partial

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 512


def supports_onednn(dtype: torch.dtype) -> bool:
    """Return whether this build of PyTorch has oneDNN, and this processor its kernels."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (is_x86 and torch.backends.mkldnn.is_available()):
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def use_onednn(model: nn.Module, *, prepack: bool) -> None:
    """Make the linear layers use oneDNN, where it is supported. The model can then only predict.

    `prepack` replaces their weights with copies in oneDNN's layout, which nothing else can read.
    """
    for layer in model.modules():
        # A layer with its own `forward` is a head, which reads single rows of its weight.
        if type(layer) is not nn.Linear or "forward" in vars(layer):
            continue
        if supports_onednn(layer.weight.dtype):
            layer.weight.data = layer.weight.contiguous()  # Other strides get a very slow kernel.
            if prepack:
                packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, _TYPICAL_ROWS)
                layer.weight = nn.Parameter(packed, requires_grad=False)
            layer.forward = partial(_linear, layer.weight, layer.bias)  # type: ignore[method-assign]


def _linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return output
