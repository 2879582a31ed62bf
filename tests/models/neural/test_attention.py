import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from peerscope.models.neural.attention import in_strips


@pytest.mark.parametrize("length", [1, 128, 300])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.08)])
def test_strips_give_the_values_and_gradients_of_sdpa(length, dtype, tolerance):
    torch.manual_seed(0)
    parts = [torch.randn(2, length, heads, 16).transpose(1, 2) for heads in (6, 2, 2)]
    ours, theirs = ([p.to(kind).clone().requires_grad_() for p in parts] for kind in (dtype, None))
    found = in_strips(*ours, 0.25)
    wanted = scaled_dot_product_attention(*theirs, is_causal=True, scale=0.25, enable_gqa=True)
    push = torch.randn_like(wanted)
    found.backward(push.to(dtype))
    wanted.backward(push)
    pairs = [(found, wanted), *((a.grad, b.grad) for a, b in zip(ours, theirs, strict=True))]
    for one, other in pairs:
        torch.testing.assert_close(one.float(), other, atol=tolerance, rtol=tolerance)
