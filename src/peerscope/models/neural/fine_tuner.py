"""Extend transformers' `Trainer` with the losses of fine-tuning. This runs in each rank."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from peerscope.models.neural.batches import Collator
from peerscope.models.neural.examples import Example, ExampleFile
from peerscope.models.neural.hardware import gather_from_ranks
from peerscope.models.neural.losses import compute_loss, compute_scores, ranking_loss
from peerscope.models.neural.network import Classifier
from peerscope.models.neural.settings import ModelSettings


class FineTuner(transformers.Trainer):
    """A `FineTuner` trains a `Classifier`. Its losses don't depend on how a step is divided."""

    def __init__(
        self,
        network: Classifier,
        arguments: transformers.TrainingArguments,
        settings: ModelSettings,
        collator: Collator,
        examples: ExampleFile,
        count_tokens: Callable[[int], None],
    ) -> None:
        super().__init__(network, arguments, data_collator=self._collate, train_dataset=examples)
        self.model_accepts_loss_kwargs = False  # The loss is a mean over the batch.
        self._network, self._settings, self._collator = network, settings, collator
        self._classes = torch.tensor(network.classes, device=arguments.device)
        self._count_tokens = count_tokens

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        optimizer: Any = super().create_optimizer(*args, **kwargs)
        if self._network.head and (rate := self._settings.finetune.head_learning_rate):
            head = list(self._network.head.parameters())
            for group in optimizer.param_groups:
                group["params"] = [p for p in group["params"] if p not in set(head)]
            optimizer.add_param_group({"params": head, "lr": rate, "weight_decay": 0.0})
        return optimizer

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> Any:
        """Return a step's batches. To rank papers across batches, score them all beforehand."""
        batches, n_items = super().get_batch_samples(*args, **kwargs)
        if self._settings.loss == "ranking" and len(batches) * self.args.world_size > 1:
            local = torch.cat([self._score_without_gradient(batch) for batch in batches])
            self._step = gather_from_ranks(local).flatten(0, 1)
            for number, batch in enumerate(batches):
                start = self.args.process_index * len(local) + number * len(batch["targets"])
                batch["rows"] = slice(start, start + len(batch["targets"]))
        return batches, n_items

    def compute_loss(self, model: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> Any:
        self._count_tokens(sum(inputs["model"].get("lengths", ())))
        logits = model(**inputs["model"])
        if "rows" not in inputs:
            return compute_loss(self._settings.loss, logits, self._classes, *self._targets(inputs))
        scores, targets, pools = (column.clone() for column in self._step.T)
        scores[inputs["rows"]] = compute_scores(logits, self._classes)
        loss = ranking_loss(scores, targets, pools)
        # The trainer averages over the batches, but each has only its own part of the gradient.
        return loss.detach() + (loss - loss.detach()) * len(scores) / len(logits)

    def _collate(self, examples: Sequence[Example]) -> dict[str, Any]:
        return {
            "model": self._collator(examples),
            # These are lists, because the trainer would round a tensor of floats to bf16.
            "targets": [example.target for example in examples],
            "pools": [example.pool for example in examples],
        }

    def _targets(self, batch: dict[str, Any]) -> list[Tensor]:
        device = self.args.device
        return [torch.tensor(batch[name], device=device).float() for name in ("targets", "pools")]

    def _score_without_gradient(self, batch: dict[str, Any]) -> Tensor:
        """Return a row of score, target and pool for each example."""
        engine: Any = self.model_wrapped
        with torch.no_grad():
            logits = engine(**self._prepare_inputs(batch["model"]))
        return torch.stack([compute_scores(logits, self._classes), *self._targets(batch)], 1)
