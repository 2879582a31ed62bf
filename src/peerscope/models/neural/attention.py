"""Compute causal attention over texts packed into one row, each attending only to itself."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import pad
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

PACKED_ATTENTION = "peerscope_by_text"
_CHUNK_SIZE = 128
_ALIGNMENT = 32
"""A softmax in bf16 is several times as fast over a multiple of this many keys."""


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
    lengths = text_lengths or (query.shape[2],)
    suits_flash = query.is_cuda and query.dtype == torch.bfloat16 and query.shape[3] % 8 == 0
    # A kernel for each of a row's many texts would leave the GPU waiting for Python.
    at_once = suits_flash and len(lengths) > 1 and not module.training
    if at_once or (query.is_cuda and query.dtype == torch.float32):
        groups = query.shape[1] // key.shape[1]  # These two kernels need a key head for each head.
        key, value = (part.repeat_interleave(groups, dim=1) for part in (key, value))
    if at_once:
        return _flash_attention(query, key, value, lengths, options["scaling"]), None
    parts = (torch.split(part, list(lengths), dim=2) for part in (query, key, value))
    texts = zip(*parts, strict=True)
    if query.device.type == "cpu" and not options.get("dropout"):
        scale = options["scaling"]
        outputs = [chunked_attention(q, k, v, scale).transpose(1, 2) for q, k, v in texts]
    else:
        outputs = [sdpa_attention_forward(module, q, k, v, None, **options)[0] for q, k, v in texts]
    return torch.cat(outputs, dim=1), None


def _flash_attention(
    query: Tensor, key: Tensor, value: Tensor, lengths: tuple[int, ...], scale: float
) -> Tensor:
    """Attend within all the texts of a row in one kernel. Return (1, tokens, heads, width)."""
    offsets, longest = _text_offsets(lengths, query.device), max(lengths)
    q, k, v = (part[0].transpose(0, 1) for part in (query, key, value))
    causal = (-1, 0)
    output = varlen_attn(
        q, k, v, offsets, offsets, longest, longest, scale=scale, window_size=causal
    )
    return cast(Tensor, output)[None]


@lru_cache(maxsize=1)
def _text_offsets(lengths: tuple[int, ...], device: torch.device) -> Tensor:
    return torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device=device)


def chunked_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """Return what causal SDPA gives for (rows, heads, tokens, width), with grouped key heads.

    This is faster on a CPU, where SDPA's kernel skips only large parts of the masked half, and
    has a slow backward pass. Like SDPA, it keeps no attention weights for that pass. If there
    are fewer queries than keys, they are those of the last tokens.
    """
    padding = (0, 0, 0, -key.shape[2] % _ALIGNMENT)  # No real token can attend to these.
    parts = [pad(part.to(query), padding) for part in (query, key, value)]
    with torch.autocast("cpu", enabled=False):
        apply: Callable[..., Tensor] = _ChunkedAttention.apply
        return apply(*parts, scale)[:, :, : query.shape[2]]


class _ChunkedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.scale, output, values = scale, torch.empty_like(query), value.flatten(0, 1)
        for chunk, _, weights in _chunks(query, key, scale):
            _write_chunk(output, chunk, weights @ values[:, : weights.shape[2]])
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        query, key, value = ctx.saved_tensors
        keys, values = key.flatten(0, 1), value.flatten(0, 1)
        grad_query = torch.empty_like(query)
        grad_keys, grad_values = (torch.zeros(part.shape) for part in (keys, values))
        for chunk, queries, weights in _chunks(query, key, ctx.scale):
            visible = slice(weights.shape[2])
            grad_chunk = gradient[:, :, chunk].reshape(queries.shape)
            grad_values[:, visible] += weights.mT @ grad_chunk
            grad_weights = grad_chunk @ values[:, visible].mT
            grad_scores = torch._softmax_backward_data(grad_weights, weights, -1, weights.dtype)
            grad_keys[:, visible] += grad_scores.mT @ queries
            _write_chunk(grad_query, chunk, grad_scores @ keys[:, visible] * ctx.scale)
        grad_keys, grad_values = grad_keys.to(key), grad_values.to(key)
        return grad_query, grad_keys.view(key.shape), grad_values.view(value.shape), None


def _chunks(query: Tensor, key: Tensor, scale: float) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Yield each chunk's slice, its scaled queries by key head, and its attention weights."""
    keys, length = key.flatten(0, 1), key.shape[2]
    first = length - query.shape[2]
    ends = [end for end in range(0, length, _CHUNK_SIZE) if end > first]
    for start, end in pairwise([first, *ends, length]):
        chunk, size = slice(start - first, end - first), end - start
        queries = query[:, :, chunk].reshape(len(keys), -1, query.shape[3]) * scale
        scores = queries @ keys[:, :end].mT
        scores.view(-1, size, end)[:, :, start:] += _causal_mask(query.dtype)[:size, :size]
        yield chunk, queries, scores.softmax(-1)


@cache
def _causal_mask(dtype: torch.dtype) -> Tensor:
    return torch.full((_CHUNK_SIZE, _CHUNK_SIZE), -torch.inf, dtype=dtype).triu(1)


def _write_chunk(target: Tensor, chunk: slice, values: Tensor) -> None:
    target[:, :, chunk] = values.view(*target.shape[:2], -1, target.shape[3])


AttentionInterface.register(PACKED_ATTENTION, packed_attention)
