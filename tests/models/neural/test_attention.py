import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from peerscope.models.neural.attention import chunked_attention


@pytest.mark.parametrize(
    ("length", "queries"), [(1, 1), (128, 128), (300, 300), (300, 1), (300, 172), (300, 280)]
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.08)])
def test_chunks_give_the_values_and_gradients_of_sdpa(length, queries, dtype, tolerance):
    torch.manual_seed(0)
    parts = [torch.randn(2, length, heads, 16).transpose(1, 2) for heads in (6, 2, 2)]
    ours, theirs = ([p.to(kind).clone().requires_grad_() for p in parts] for kind in (dtype, None))
    actual = chunked_attention(ours[0][:, :, -queries:], *ours[1:], 0.25)
    expected = scaled_dot_product_attention(*theirs, is_causal=True, scale=0.25, enable_gqa=True)
    expected = expected[:, :, -queries:]
    gradient = torch.randn_like(expected)
    actual.backward(gradient.to(dtype))
    expected.backward(gradient)
    pairs = [(actual, expected), *((a.grad, b.grad) for a, b in zip(ours, theirs, strict=True))]
    for value, reference in pairs:
        torch.testing.assert_close(value.float(), reference, atol=tolerance, rtol=tolerance)
