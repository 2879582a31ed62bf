"""Compute only what the decision slot needs of a Llama, Qwen2 or Qwen3, for prediction on a CPU."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from peerscope.models.neural.attention import chunked_attention
from peerscope.models.neural.examples import Tokens

_BLOCK = 512
"""The MLP takes this many tokens at a time, so that its wide tensors stay in the cache."""


def slot_states(decoder: Any, texts: Sequence[Tokens]) -> Tensor:
    """Return the final hidden state of each text's last token, as the decoder's `forward` would.

    The texts lie in one row, after a single copy of the tokens that they all start with. The last
    layer computes keys and values for every token, and all else for the last tokens alone.
    """
    shared = _shared_length(texts)
    parts = [texts[0][:shared], *(text[shared:] for text in texts)]
    spans = [slice(*ends) for ends in pairwise(accumulate(map(len, parts), initial=0))]
    positions = torch.cat([torch.arange(shared), *(torch.arange(shared, len(t)) for t in texts)])
    states = decoder.embed_tokens(torch.from_numpy(np.concatenate(parts)))
    cos, sin = (part[0, :, None] for part in decoder.rotary_emb(states, positions[None]))
    states = states.float()  # In bf16, the running sum would be rounded twice in each layer.
    query_spans = spans
    for layer in decoder.layers:
        attention, normed = layer.self_attn, _rms_norm(layer.input_layernorm, states)
        heads = (-1, attention.head_dim)
        keys = attention.k_proj(normed).unflatten(1, heads)
        keys = _rotate(getattr(attention, "k_norm", None), keys, cos, sin)
        values = attention.v_proj(normed).unflatten(1, heads)
        if layer is decoder.layers[-1]:
            slots = [span.stop - 1 for span in spans[1:]]
            states, normed, cos, sin = (part[slots] for part in (states, normed, cos, sin))
            query_spans = [slice(0, 0), *(slice(row, row + 1) for row in range(len(slots)))]
        queries = attention.q_proj(normed).unflatten(1, heads)
        queries = _rotate(getattr(attention, "q_norm", None), queries, cos, sin)
        for own, rows in zip(spans, query_spans, strict=True):
            if rows.start == rows.stop:
                continue
            prefix = slice(min(shared, own.start))
            visible = (torch.cat([part[prefix], part[own]]) for part in (keys, values))
            q, k, v = (part.transpose(0, 1)[None] for part in (queries[rows], *visible))
            q.copy_(chunked_attention(q, k, v, attention.scaling))  # It replaces the queries.
        for block, attended in zip(states.split(_BLOCK), queries.split(_BLOCK), strict=True):
            block += attention.o_proj(attended.flatten(1))
            mlp, normed = layer.mlp, _rms_norm(layer.post_attention_layernorm, block)
            block += mlp.down_proj(mlp.act_fn(mlp.gate_proj(normed)).mul_(mlp.up_proj(normed)))
    return _rms_norm(decoder.norm, states)


def _shared_length(texts: Sequence[Tokens]) -> int:
    """Return how many tokens all the texts start with, leaving each at least its last token."""
    limit = min(map(len, texts)) - 1
    starts = np.stack([text[:limit] for text in texts])
    return int((starts == starts[0]).all(0).cumprod().sum())


def _rms_norm(norm: Any, states: Tensor) -> Tensor:
    """Return `norm(states)` in the weights' precision, with fewer temporary tensors."""
    length = torch.linalg.vector_norm(states, dim=-1, keepdim=True, dtype=torch.float32)
    scale = (length.square() / states.shape[-1] + norm.variance_epsilon).rsqrt()
    scaled: Tensor = (states * scale).to(norm.weight)
    return scaled.mul_(norm.weight)


def _rotate(norm: Any, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Apply Qwen3's `norm`, if any, and the rotary embedding to (tokens, heads, width)."""
    heads = _rms_norm(norm, heads) if norm else heads
    first, second = heads.chunk(2, -1)
    return torch.cat([-second, first], -1).mul_(sin).addcmul_(heads, cos)
