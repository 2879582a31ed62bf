"""Causal attention for a row of several texts, each of which sees only itself."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

BY_TEXT = "peerscope_by_text"
_QUERIES_AT_ONCE = 128


def attend_by_text(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    text_lengths: tuple[int, ...] | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """No mask is built or read, and the cost is each text's own. A row is one text by default."""
    if query.is_cuda and query.dtype == torch.float32:  # Its lean kernel needs as many keys.
        groups = query.shape[1] // key.shape[1]
        key, value = (part.repeat_interleave(groups, dim=1) for part in (key, value))
    lengths = list(text_lengths or [query.shape[2]])
    texts = zip(*(torch.split(part, lengths, dim=2) for part in (query, key, value)), strict=True)
    if query.device.type == "cpu" and not options.get("dropout"):
        each = [in_strips(q, k, v, options["scaling"]).transpose(1, 2) for q, k, v in texts]
    else:
        each = [sdpa_attention_forward(module, q, k, v, None, **options)[0] for q, k, v in texts]
    return torch.cat(each, dim=1), None


def in_strips(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """What causal SDPA gives for (rows, heads, tokens, width), with fewer heads of keys.

    On a CPU it is the faster: SDPA's kernel there skips only large parts of the masked half, and
    its backward pass is slow. Like SDPA, this keeps no attention weights for that pass.
    """
    with torch.autocast("cpu", enabled=False):
        apply: Callable[..., Tensor] = _InStrips.apply
        return apply(query, key.to(query), value.to(query), scale)


class _InStrips(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.scale, output, values = scale, torch.empty_like(query), value.flatten(0, 1)
        for strip, _, weights in _strips(query, key, scale):
            _put(output, strip, weights @ values[:, : strip.stop])
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        query, key, value = ctx.saved_tensors
        keys, values = key.flatten(0, 1), value.flatten(0, 1)
        of_query = torch.empty_like(query)
        of_keys, of_values = (torch.zeros(part.shape) for part in (keys, values))
        for strip, queries, weights in _strips(query, key, ctx.scale):
            seen, own = slice(strip.stop), gradient[:, :, strip].reshape(queries.shape)
            of_values[:, seen] += weights.mT @ own
            of_weights = own @ values[:, seen].mT
            of_scores = torch._softmax_backward_data(of_weights, weights, -1, weights.dtype)
            of_keys[:, seen] += of_scores.mT @ queries
            _put(of_query, strip, of_scores @ keys[:, seen] * ctx.scale)
        return of_query, of_keys.to(key).view(key.shape), of_values.to(key).view(value.shape), None


def _strips(query: Tensor, key: Tensor, scale: float) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Some tokens, their scaled queries by head of keys, and their weights up to the last one."""
    keys, length = key.flatten(0, 1), query.shape[2]
    later = query.new_full((_QUERIES_AT_ONCE, _QUERIES_AT_ONCE), -torch.inf).triu(1)
    for start in range(0, length, _QUERIES_AT_ONCE):
        end = min(start + _QUERIES_AT_ONCE, length)
        queries = query[:, :, start:end].reshape(len(keys), -1, query.shape[3]) * scale
        scores, size = queries @ keys[:, :end].mT, end - start
        scores.view(-1, size, end)[:, :, start:] += later[:size, :size]
        yield slice(start, end), queries, scores.softmax(-1)


def _put(target: Tensor, strip: slice, values: Tensor) -> None:
    target[:, :, strip] = values.view(*target.shape[:2], -1, target.shape[3])


AttentionInterface.register(BY_TEXT, attend_by_text)
