"""Compute causal attention over texts packed into one row, each attending only to itself."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

PACKED_ATTENTION = "peerscope_by_text"
_CHUNK_SIZE = 128


def packed_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    text_lengths: tuple[int, ...] | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """Attend within each of `text_lengths`, with no mask. By default a row is one text."""
    if query.is_cuda and query.dtype == torch.float32:  # The fp32 kernel can't group key heads.
        groups = query.shape[1] // key.shape[1]
        key, value = (part.repeat_interleave(groups, dim=1) for part in (key, value))
    lengths = list(text_lengths or [query.shape[2]])
    texts = zip(*(torch.split(part, lengths, dim=2) for part in (query, key, value)), strict=True)
    if query.device.type == "cpu" and not options.get("dropout"):
        scale = options["scaling"]
        outputs = [chunked_attention(q, k, v, scale).transpose(1, 2) for q, k, v in texts]
    else:
        outputs = [sdpa_attention_forward(module, q, k, v, None, **options)[0] for q, k, v in texts]
    return torch.cat(outputs, dim=1), None


def chunked_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """Return what causal SDPA gives for (rows, heads, tokens, width), with grouped key heads.

    This is faster on a CPU, where SDPA's kernel skips only large parts of the masked half, and
    has a slow backward pass. Like SDPA, it keeps no attention weights for that pass.
    """
    with torch.autocast("cpu", enabled=False):
        apply: Callable[..., Tensor] = _ChunkedAttention.apply
        return apply(query, key.to(query), value.to(query), scale)


class _ChunkedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.scale, output, values = scale, torch.empty_like(query), value.flatten(0, 1)
        for chunk, _, weights in _chunks(query, key, scale):
            _write_chunk(output, chunk, weights @ values[:, : chunk.stop])
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        query, key, value = ctx.saved_tensors
        keys, values = key.flatten(0, 1), value.flatten(0, 1)
        grad_query = torch.empty_like(query)
        grad_keys, grad_values = (torch.zeros(part.shape) for part in (keys, values))
        for chunk, queries, weights in _chunks(query, key, ctx.scale):
            visible, grad_chunk = slice(chunk.stop), gradient[:, :, chunk].reshape(queries.shape)
            grad_values[:, visible] += weights.mT @ grad_chunk
            grad_weights = grad_chunk @ values[:, visible].mT
            grad_scores = torch._softmax_backward_data(grad_weights, weights, -1, weights.dtype)
            grad_keys[:, visible] += grad_scores.mT @ queries
            _write_chunk(grad_query, chunk, grad_scores @ keys[:, visible] * ctx.scale)
        grad_keys, grad_values = grad_keys.to(key), grad_values.to(key)
        return grad_query, grad_keys.view(key.shape), grad_values.view(value.shape), None


def _chunks(query: Tensor, key: Tensor, scale: float) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Yield each chunk's slice, its scaled queries by key head, and its attention weights."""
    keys, length = key.flatten(0, 1), query.shape[2]
    causal_mask = query.new_full((_CHUNK_SIZE, _CHUNK_SIZE), -torch.inf).triu(1)
    for start in range(0, length, _CHUNK_SIZE):
        end = min(start + _CHUNK_SIZE, length)
        queries = query[:, :, start:end].reshape(len(keys), -1, query.shape[3]) * scale
        scores, size = queries @ keys[:, :end].mT, end - start
        scores.view(-1, size, end)[:, :, start:] += causal_mask[:size, :size]
        yield slice(start, end), queries, scores.softmax(-1)


def _write_chunk(target: Tensor, chunk: slice, values: Tensor) -> None:
    target[:, :, chunk] = values.view(*target.shape[:2], -1, target.shape[3])


AttentionInterface.register(PACKED_ATTENTION, packed_attention)
