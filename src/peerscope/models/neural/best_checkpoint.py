"""Validate a network in the ranks that train it, and keep the weights that did best."""

import math
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from peerscope.core import atomic
from peerscope.core.chunks import chunks
from peerscope.evaluation.metrics import plain_auc
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.examples import ExampleFile
from peerscope.models.neural.hardware import gather_from_ranks
from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.losses import compute_loss, compute_scores
from peerscope.models.neural.validation import Validation


class Validator:
    """A `Validator` scores the validation set at even intervals, and after the last step.

    The best checkpoint has the highest rank correlation with the targets. With two classes as the
    targets, that is the one with the highest AUC.
    """

    def __init__(self, job: DistributedJob, collator: Collator, trainer: Any) -> None:
        self._job, self._collator, self._trainer = job, collator, trainer
        file = ExampleFile(job.validation_examples)
        self._examples = [file[index] for index in range(len(file))]
        last_step, checks = trainer.args.max_steps, job.settings.validation.checks
        self._steps = {math.ceil(last_step * (n + 1) / checks) for n in range(checks)}
        if job.settings.head == "probe":  # It predicts already, and training may not improve it.
            self._steps.add(0)
        self._best = read_best(job).spearman if job.best_weights.exists() else -math.inf

    def __call__(self, step: int) -> dict[str, float]:
        """Return the validation metrics if they are due at this step. Every rank must call this."""
        if step not in self._steps:
            return {}
        engine, settings = self._trainer.model_wrapped, self._job.settings
        logits, classes = self._predict(engine), torch.tensor(engine.module.classes)
        labels, targets, pools = (
            torch.tensor([getattr(example, name) for example in self._examples])
            for name in ("label", "target", "pool")
        )
        scores = compute_scores(logits, classes).double().numpy()
        result = Validation.measure(step, scores, targets.numpy(), len(self._steps))
        if result.spearman >= self._best:
            self._best = result.spearman
            if weights := gather_trained_weights(engine):
                with atomic.replacing(self._job.best_weights) as scratch:
                    save_file(weights, scratch, {"validation": result.model_dump_json()})
        loss = compute_loss(settings.loss, logits, classes, targets, pools)
        metrics = {"validation_loss": float(loss), "validation_spearman": result.spearman}
        if set(labels.tolist()) == {0, 1}:
            metrics["validation_auc"] = plain_auc(labels.double().numpy(), scores)
        return metrics

    def _predict(self, engine: Any) -> Tensor:
        """Return all logits on every rank. ZeRO-3 needs each rank to make as many passes."""
        total, ranks = len(self._examples), engine.world_size
        indices = range(engine.global_rank, math.ceil(total / ranks) * ranks, ranks)
        shard = [self._examples[index % total] for index in indices]
        outputs = []
        engine.eval()
        with torch.no_grad():
            for batch in chunks(shard, self._collator.max_batch_size(self._job.micro_batch_size)):
                inputs = self._trainer._prepare_inputs(self._collator(batch))
                outputs.append(engine(**inputs).float())
        engine.train()
        return gather_from_ranks(torch.cat(outputs)).transpose(0, 1).flatten(0, 1)[:total].cpu()


def read_best(job: DistributedJob) -> Validation:
    with safe_open(job.best_weights, "pt") as file:
        return Validation.model_validate_json(file.metadata()["validation"])


def gather_trained_weights(engine: Any) -> dict[str, Tensor]:
    """Return the parameters that are trained on rank 0, and none elsewhere. All ranks must call."""
    trained = {name: p for name, p in engine.module.named_parameters() if p.requires_grad}
    is_sharded = engine.zero_optimization_stage() == 3
    whole = engine._zero3_consolidated_16bit_state_dict(True) if is_sharded else trained
    if engine.global_rank:
        return {}
    # ZeRO-1 and ZeRO-2 hold the parameters as views of one buffer, which safetensors refuses.
    return {name: whole[name].detach().to("cpu", copy=not is_sharded) for name in trained}
