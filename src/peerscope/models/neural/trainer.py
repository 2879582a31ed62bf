"""One rank's part in pre-training or fine-tuning, on DeepSpeed."""

import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import orjson
import torch
import transformers
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from peerscope.core import atomic
from peerscope.models.neural.batches import Batcher
from peerscope.models.neural.examples import Example, ExampleFile, order_of
from peerscope.models.neural.hardware import dtype_of, gpus
from peerscope.models.neural.job import RECEIPT, Job
from peerscope.models.neural.lora import save_with_lora
from peerscope.models.neural.loss import decoupled_label_loss
from peerscope.models.neural.monitor import Monitor
from peerscope.models.neural.network import Decider, choose_learners, load_model, save_activations

_IGNORED = -100


def train(job: Job) -> None:
    join_ranks()
    batcher = Batcher(job.weights, job.settings)
    monitor = Monitor(job)
    trainer = (_pretrainer if job.work == "pretrain" else _fine_tuner)(job, batcher, monitor)
    trainer.add_callback(monitor)
    _, checkpoint = job.last_checkpoint()
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    engine = trainer.model_wrapped
    if engine.zero_optimization_stage() == 3:
        learnt = engine._zero3_consolidated_16bit_state_dict()
    else:
        learnt = engine.module.state_dict()
    if trainer.is_world_process_zero():
        ran = {"ranks": engine.world_size, "zero": int(engine.zero_optimization_stage())}
        _export(
            job, batcher, learnt, ran | {"device": trainer.args.device.type, "id": uuid.uuid4().hex}
        )


def import_deepspeed() -> Any:
    if not gpus():
        os.environ.setdefault("DS_ACCELERATOR", "cpu")
    import deepspeed

    # It serves inference alone, and would take a compiler and most of a minute to build.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    return deepspeed


def join_ranks() -> None:
    """Before any model is loaded, so that ZeRO-3 can shard it as it loads."""
    import_deepspeed().init_distributed("nccl" if gpus() else "gloo")


def arguments(job: Job, examples: int, at_a_time: int) -> dict[str, Any]:
    """The examples come in their final order, so the trainer sees one epoch of whole steps."""
    stage, devices = job.stage, job.launch.devices
    steps = stage.steps(examples, devices)
    return {
        "output_dir": str(job.checkpoints),
        "deepspeed": job.deepspeed,
        "use_cpu": not gpus(),
        "bf16": job.settings.precision == "bf16",
        "seed": job.settings.seed,
        "max_steps": steps,
        "train_sampling_strategy": "sequential",
        "per_device_train_batch_size": at_a_time,
        "gradient_accumulation_steps": stage.per_step(devices) // devices // at_a_time,
        "activation_checkpointing": False,  # `_network` sees to it.
        "optim": "adamw_torch_fused",
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "cosine",
        "warmup_steps": round(stage.warmup_ratio * steps),
        "weight_decay": stage.weight_decay,
        "max_grad_norm": stage.max_grad_norm,
        "save_steps": stage.checkpoint_steps,
        "save_total_limit": 2,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "remove_unused_columns": False,
        "dataloader_pin_memory": bool(gpus()),
        "disable_tqdm": True,
        "report_to": [],
    }


class _OnlyShards:
    """DeepSpeed's own checkpoint holds the weights, so the trainer needn't write them again."""

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        Path(str(output_dir)).mkdir(parents=True, exist_ok=True)


def _network(job: Job, batcher: Batcher, attention: str) -> Any:
    transformers.set_seed(job.settings.seed)
    dtype, architecture = dtype_of(job.settings.precision), batcher.architecture
    if job.work == "pretrain":
        network = model = load_model(architecture, dtype, attention)
    else:
        network = Decider(batcher, job.settings, dtype, attention)
        model = network.model
    choose_learners(model, architecture.family, job.settings)
    if job.launch.gradient_checkpointing:
        save_activations(model, architecture.family, job.settings, job.launch.zero)
    return network


def _in_order(job: Job) -> tuple[ExampleFile, int]:
    examples, stage, devices = len(ExampleFile(job.examples)), job.stage, job.launch.devices
    order = order_of(
        examples, stage.steps(examples, devices), stage.per_step(devices), job.settings.seed
    )
    return ExampleFile(job.examples, order), examples


def _pretrainer(job: Job, batcher: Batcher, monitor: Monitor) -> Any:
    import datasets
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer

    class Pretrainer(_OnlyShards, SFTTrainer):
        def training_step(self, model: Any, inputs: dict[str, Any], *more: Any, **_: Any) -> Any:
            monitor.count(int((inputs["labels"] != _IGNORED).sum()))
            step: Callable[..., Any] = super().training_step
            return step(model, inputs, *more)

    blocks, examples = _in_order(job)
    options = arguments(job, examples, job.stage.at_a_time(job.launch.devices))
    config = SFTConfig(**options, max_length=None, dataset_kwargs={"skip_prepare_dataset": True})
    assert batcher.prompter is not None
    return Pretrainer(
        _network(job, batcher, job.launch.attention),
        config,
        data_collator=lambda rows: _next_token_batch([blocks[row["at"]] for row in rows]),
        train_dataset=datasets.Dataset.from_dict({"at": range(len(blocks))}),
        processing_class=batcher.prompter.tokenizer,
    )


def _next_token_batch(blocks: Sequence[Example]) -> dict[str, torch.Tensor]:
    """Only the corpus's last block is short. What pads it comes after it, and is never a target."""
    rows = [torch.tensor(block.tokens, dtype=torch.long) for block in blocks]
    labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=_IGNORED)
    return {
        "input_ids": labels.clamp(min=0),
        "attention_mask": torch.ones_like(labels),
        "labels": labels,
    }


def _fine_tuner(job: Job, batcher: Batcher, monitor: Monitor) -> Any:
    class FineTuner(_OnlyShards, transformers.Trainer):
        def compute_loss(self, model: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> Any:
            labels = inputs.pop("labels")
            monitor.count(sum(inputs.get("lengths", ())))
            return decoupled_label_loss(model(**inputs), labels.new_tensor(classes), labels)

    ordered, examples = _in_order(job)
    at_a_time = batcher.most(job.stage.at_a_time(job.launch.devices))
    config = transformers.TrainingArguments(**arguments(job, examples, at_a_time))
    network = _network(job, batcher, job.launch.attention)
    classes = network.classes
    trainer = FineTuner(network, config, data_collator=batcher, train_dataset=ordered)
    trainer.model_accepts_loss_kwargs = False  # The loss is a mean over the batch.
    return trainer


def _export(job: Job, batcher: Batcher, learnt: dict[str, Any], ran: dict[str, Any]) -> None:
    """Through a second, unsharded copy on the CPU, which is the same for every stage of ZeRO."""
    unset_hf_deepspeed_config()
    network = _network(job, batcher, "sdpa")
    network.load_state_dict(learnt)
    with atomic.new_folder(job.output) as folder:
        if isinstance(network, Decider):
            network.save(folder)
        else:
            save_with_lora(network, folder)
        batcher.save(folder)
        (folder / RECEIPT).write_bytes(orjson.dumps(ran))
