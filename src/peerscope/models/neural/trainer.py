"""Run one rank of pre-training or fine-tuning, with transformers' `Trainer` on DeepSpeed."""

import math
import os
import time
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import torch
import transformers
from safetensors.torch import load_file
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from peerscope.core import atomic
from peerscope.core.errors import TrainingError
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.best_checkpoint import Validator, gather_trained_weights, read_best
from peerscope.models.neural.examples import Example, ExampleFile, pooled_order, shuffled_order
from peerscope.models.neural.fine_tuner import FineTuner
from peerscope.models.neural.hardware import gather_from_ranks, get_dtype, gpu_count, peak_memory_gb
from peerscope.models.neural.job import TRAINING_METADATA, DistributedJob
from peerscope.models.neural.lora import save_with_lora
from peerscope.models.neural.network import (
    Classifier,
    enable_gradient_checkpointing,
    load_model,
    set_trainable,
)
from peerscope.models.neural.probe import fit_probe

_IGNORE_INDEX = -100


def train(job: DistributedJob) -> None:
    init_distributed()
    collator = Collator(job.weights, job.settings)
    callback = MetricsCallback(job)
    make_trainer = _make_pretrainer if job.stage == "pretrain" else _make_fine_tuner
    trainer = make_trainer(job, collator, callback)
    trainer.add_callback(callback)
    _omit_frozen_weights(trainer.model)
    if job.validation_examples.exists():
        callback.validate = Validator(job, collator, trainer)
    _, checkpoint = job.last_checkpoint()
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    engine = trainer.model_wrapped
    trained = {} if callback.validate else gather_trained_weights(engine)
    if trainer.is_world_process_zero():
        if callback.validate:
            trained = load_file(job.best_weights)
            atomic.write_bytes(job.validation, read_best(job).model_dump_json().encode())
        metadata = {"ranks": engine.world_size, "zero": int(engine.zero_optimization_stage())}
        metadata |= {"device": trainer.args.device.type, "id": uuid.uuid4().hex}
        _save_model(job, collator, trained, metadata)
    # NCCL's calls return before they have run, so a rank that left early could strand rank 0.
    torch.distributed.barrier()


def import_deepspeed() -> Any:
    if not gpu_count():
        os.environ.setdefault("DS_ACCELERATOR", "cpu")
    import deepspeed

    # This op for CPUs serves inference alone, and would take most of a minute to compile.
    deepspeed.ops.__compatible_ops__ = {}
    return deepspeed


def init_distributed() -> None:
    """Join the other ranks. Call this first, so that ZeRO-3 can shard a model as it loads."""
    import_deepspeed().init_distributed("nccl" if gpu_count() else "gloo")


def training_arguments(job: DistributedJob, examples: int, batch_size: int) -> dict[str, Any]:
    """Return the trainer's options. The examples come shuffled, as one epoch of full steps."""
    stage, devices = job.stage_settings, job.launch.devices
    steps = stage.steps(examples, devices)
    return {
        "output_dir": str(job.checkpoints),
        "deepspeed": job.deepspeed,
        "use_cpu": not gpu_count(),
        "bf16": job.settings.precision == "bf16",
        "seed": job.settings.seed,
        "max_steps": steps,
        "train_sampling_strategy": "sequential",
        "per_device_train_batch_size": batch_size,
        "gradient_accumulation_steps": stage.global_batch_size(devices) // devices // batch_size,
        "activation_checkpointing": False,  # `_load_network` enables it.
        "optim": "adamw_torch_fused",
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "cosine",
        "warmup_steps": round(stage.warmup_ratio * steps),
        "weight_decay": stage.weight_decay,
        "max_grad_norm": stage.max_grad_norm,
        "save_steps": stage.checkpoint_steps,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "remove_unused_columns": False,
        "dataloader_pin_memory": bool(gpu_count()),
        "disable_tqdm": True,
        "report_to": [],
    }


class MetricsCallback(transformers.TrainerCallback):
    """A `MetricsCallback` logs each step and marks each complete checkpoint, on rank 0."""

    def __init__(self, job: DistributedJob) -> None:
        self._job, self._tokens, self._step_start = job, 0, time.perf_counter()
        self.validate: Validator | None = None

    def count_tokens(self, tokens: int) -> None:
        self._tokens += tokens

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        state.save_steps = args.save_steps  # A resumed run would keep its checkpoint's interval.
        if self.validate and not state.global_step and (metrics := self.validate(0)):
            torch.distributed.barrier()
            self._write(state, metrics)

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._tokens, self._step_start = 0, time.perf_counter()

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        logs = kwargs["logs"]
        if "loss" not in logs:
            return
        # Weights that have overflowed can give a finite loss, that of random guesses.
        if not math.isfinite(logs["loss"] + (logs.get("grad_norm") or 0)):
            raise TrainingError(
                f"The loss or its gradient is not a number at step {state.global_step}. Lower "
                f"{self._job.stage}.learning_rate."
            )
        local = torch.tensor([self._tokens, peak_memory_gb()], device=args.device)
        tokens, gigabytes = gather_from_ranks(local).T
        metrics = {
            "loss": logs["loss"],
            "learning_rate": logs["learning_rate"],
            "grad_norm": logs.get("grad_norm") or 0,
            "tokens": tokens.sum(),
            "tokens_per_second": tokens.sum() / (seconds := time.perf_counter() - self._step_start),
            "seconds": seconds,
            "memory_gb": gigabytes.max(),
        }
        if self.validate:
            metrics |= self.validate(state.global_step)
            # Rank 0 may be writing the best weights, and DeepSpeed's group waits only 10 minutes.
            torch.distributed.barrier()
        self._write(state, metrics)

    def _write(self, state: Any, metrics: dict[str, Any]) -> None:
        if state.is_world_process_zero:
            finite = {k: float(value) for k, value in metrics.items() if math.isfinite(value)}
            with self._job.metrics.open("ab") as file:
                file.write(orjson.dumps({"step": state.global_step, **finite}) + b"\n")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step == state.max_steps:
            control.should_save = False  # The model itself is saved next.

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        torch.distributed.barrier()
        if state.is_world_process_zero:
            # The trainer's own limit would delete the old one before the new one is complete.
            self._job.complete_checkpoint(state.global_step)
        torch.distributed.barrier()


class _SmallCheckpoints:
    """This mixin keeps a checkpoint to DeepSpeed's state of the parameters that are trained."""

    model_wrapped: Any

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        engine = self.model_wrapped  # The trainer asks for this only of a `PeftModel`.
        engine.save_checkpoint = partial(engine.save_checkpoint, exclude_frozen_parameters=True)
        try:
            super()._save_optimizer_and_scheduler(output_dir)  # type: ignore[misc]
        finally:
            del engine.save_checkpoint

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        Path(str(output_dir)).mkdir(parents=True, exist_ok=True)


def _omit_frozen_weights(network: torch.nn.Module) -> None:
    """Leave frozen weights out of the network's state. A resumed run reads them from the base."""
    parameters = network.named_parameters(remove_duplicate=False)  # Tied weights have two names.
    frozen = {name for name, parameter in parameters if not parameter.requires_grad}

    def omit(module: Any, state: dict[str, Any], *_: Any) -> None:
        for name in frozen:
            state.pop(name, None)

    def excuse(module: Any, keys: Any) -> None:
        keys.missing_keys[:] = [name for name in keys.missing_keys if name not in frozen]

    network.register_state_dict_post_hook(omit)
    network.register_load_state_dict_post_hook(excuse)


def _load_network(job: DistributedJob, collator: Collator, attention: str) -> Any:
    transformers.set_seed(job.settings.seed)
    dtype, architecture = get_dtype(job.settings.precision), collator.architecture
    if job.stage == "pretrain":
        network = model = load_model(architecture, dtype, attention)
    else:
        network = Classifier(collator, job.settings, dtype, attention)
        model = network.model
    set_trainable(model, architecture.family, job.settings)
    if job.launch.gradient_checkpointing:
        enable_gradient_checkpointing(model, architecture.family, job.settings, job.launch.zero)
    return network


def _read_examples(job: DistributedJob) -> tuple[ExampleFile, int]:
    """Return the examples in training order for all epochs, and how many one epoch has."""
    file, stage, seed = ExampleFile(job.examples), job.stage_settings, job.settings.seed
    steps = stage.steps(len(file), job.launch.devices)
    step_size = stage.global_batch_size(job.launch.devices)
    if job.stage == "finetune" and job.settings.loss == "ranking":
        order = pooled_order(file.pools, steps, step_size, seed)
    else:
        order = shuffled_order(len(file), steps, step_size, seed)
    return ExampleFile(job.examples, order), len(file)


def _make_pretrainer(job: DistributedJob, collator: Collator, callback: MetricsCallback) -> Any:
    import datasets
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer

    class Pretrainer(_SmallCheckpoints, SFTTrainer):
        def training_step(self, model: Any, inputs: dict[str, Any], *args: Any, **_: Any) -> Any:
            callback.count_tokens(int((inputs["labels"] != _IGNORE_INDEX).sum()))
            step: Callable[..., Any] = super().training_step
            return step(model, inputs, *args)

    blocks, examples = _read_examples(job)
    options = training_arguments(job, examples, job.micro_batch_size)
    config = SFTConfig(**options, max_length=None, dataset_kwargs={"skip_prepare_dataset": True})
    assert collator.prompter is not None
    return Pretrainer(
        _load_network(job, collator, job.launch.attention),
        config,
        data_collator=lambda rows: _next_token_batch([blocks[row["at"]] for row in rows]),
        train_dataset=datasets.Dataset.from_dict({"at": range(len(blocks))}),
        processing_class=collator.prompter.tokenizer,
    )


def _next_token_batch(blocks: Sequence[Example]) -> dict[str, torch.Tensor]:
    """Return a batch of blocks. A short last block is padded, and padding is never a target."""
    rows = [torch.tensor(block.tokens, dtype=torch.long) for block in blocks]
    labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=_IGNORE_INDEX)
    return {
        "input_ids": labels.clamp(min=0),
        "attention_mask": torch.ones_like(labels),
        "labels": labels,
    }


def _make_fine_tuner(job: DistributedJob, collator: Collator, callback: MetricsCallback) -> Any:
    class ShardedFineTuner(_SmallCheckpoints, FineTuner):
        pass

    ordered, examples = _read_examples(job)
    options = training_arguments(job, examples, collator.max_batch_size(job.micro_batch_size))
    starts_with_probe = job.settings.head == "probe" and not job.last_checkpoint()[1]
    probe = fit_probe(job, collator) if starts_with_probe else None
    config = transformers.TrainingArguments(**options)
    network = _load_network(job, collator, job.launch.attention)
    if probe:
        network.head.load_state_dict(probe)
    return ShardedFineTuner(network, config, job.settings, collator, ordered, callback.count_tokens)


def _save_model(
    job: DistributedJob, collator: Collator, trained: dict[str, Any], metadata: dict[str, Any]
) -> None:
    """Save through a second, unsharded copy on the CPU, which works for every ZeRO stage."""
    unset_hf_deepspeed_config()
    network = _load_network(job, collator, "sdpa")
    for name, weights in trained.items():
        network.get_parameter(name).data.copy_(weights)
    with atomic.new_folder(job.output) as folder:
        if isinstance(network, Classifier):
            network.save(folder)
        else:
            save_with_lora(network, folder)
        collator.save(folder)
        (folder / TRAINING_METADATA).write_bytes(orjson.dumps(metadata))
