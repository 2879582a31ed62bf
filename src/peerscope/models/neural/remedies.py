"""List the changes of settings that save memory or disk, the mildest first."""

import math
from collections.abc import Iterator
from itertools import product

from peerscope.models.neural.flags import Changes
from peerscope.models.neural.hardware import resolve_precision
from peerscope.models.neural.job import StageName
from peerscope.models.neural.lora import read_lora
from peerscope.models.neural.memory import Estimator

_Options = list[tuple[float, Changes]]
"""These are changes that exclude each other. Each has a price, so that the mildest is named."""
_SHORTEST_TEXT = 512
_LORA_RANK = 16


def list_remedies(estimator: Estimator, gpus: int) -> Iterator[Changes]:
    """Yield every combination of the ways to save, in order of its total price."""
    choices = product(*([(0.0, {}), *options] for options in _list_options(estimator, gpus)))
    for choice in sorted(choices, key=lambda choice: sum(price for price, _ in choice)):
        yield {key: value for _, option in choice for key, value in option.items()}


def _list_options(estimator: Estimator, gpus: int) -> Iterator[_Options]:
    """Yield the ways to save. Those that change what is learnt have the highest prices."""
    plan, settings, launch = estimator.plan, estimator.settings, estimator.launch
    yield _smaller_batches(estimator)
    yield _shorter_texts(estimator)
    fewer = (launch.ranks >> halvings for halvings in range(1, launch.ranks.bit_length()))
    ranks: _Options = [(9 + 1 / number, {"launch.ranks": number}) for number in fewer]
    yield ranks + [(3, {"launch.ranks": gpus})] * (gpus > launch.ranks)
    if settings.precision == "fp32" and resolve_precision("auto") == "bf16":
        yield [(8, {"precision": "bf16"})]
    if not plan.stages:
        return
    if not launch.gradient_checkpointing:
        yield [(2, {"launch.gradient_checkpointing": True})]
    layouts = [(2, "none", 2), (3, "none", 3)]
    if gpus:
        layouts += [(2, "optimizer", 5), (3, "optimizer", 6), (3, "all", 7)]
    current = {"launch.zero": launch.zero, "launch.offload": launch.offload}
    yield [
        (price, {k: v for k, v in zip(current, layout, strict=True) if v != current[k]})
        for *layout, price in layouts
        if layout != list(current.values())
    ]
    steps = {name: estimator.steps(name) for name in plan.unfinished_stages}
    yield [  # These leave one checkpoint halfway, or none.
        (price, {f"{name}.checkpoint_steps": math.ceil(n / parts) for name, n in steps.items()})
        for price, parts in ((4, 2), (25, 1))
    ]
    if not 0 < settings.lora.rank <= _LORA_RANK and not read_lora(plan.base.folder):
        rates = {f"{name}.learning_rate": 1e-4 for name in plan.stages if not settings.lora.rank}
        yield [(20, {"lora.rank": _LORA_RANK} | rates)]


def _smaller_batches(estimator: Estimator) -> _Options:
    """Halve the batches again and again. The steps keep their size, and so their losses."""
    options: _Options = []
    names: list[StageName] = estimator.plan.unfinished_stages or ["finetune"]
    stages = {name: estimator.stage(name) for name in names}
    for halvings in range(1, max(s.batch_size for s in stages.values()).bit_length()):
        changes: Changes = {}
        for name, stage in stages.items():
            if stage.batch_size > 1:
                changes[f"{name}.batch_size"] = max(stage.batch_size >> halvings, 1)
                if not stage.examples_per_step:
                    step_size = stage.global_batch_size(estimator.launch.devices)
                    changes[f"{name}.examples_per_step"] = step_size
        options.append((1 + halvings / 10, changes))
    return options


def _shorter_texts(estimator: Estimator) -> _Options:
    settings = estimator.settings
    if settings.text == "none":
        return []
    options: _Options = []
    for halvings in range(1, (settings.max_tokens // _SHORTEST_TEXT).bit_length()):
        changes = {"max_tokens": (tokens := settings.max_tokens >> halvings)}
        if "pretrain" in estimator.plan.unfinished_stages and settings.pretrain.block > tokens:
            changes["pretrain.block"] = tokens
        options.append((30 * halvings, changes))
    return options
