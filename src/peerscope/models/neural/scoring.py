"""Predict with a saved model, in this process or as one rank of a job."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence

import orjson
import torch
from torch import Tensor

from peerscope.core.attention import without_cudnn_attention
from peerscope.core.chunks import chunks
from peerscope.core.errors import TrainingError
from peerscope.models.neural.architecture import Family
from peerscope.models.neural.batches import CPU_ROW_TOKENS, GPU_ROW_TOKENS, Collator
from peerscope.models.neural.decoder import slot_states
from peerscope.models.neural.examples import Example, ExampleFile
from peerscope.models.neural.hardware import get_dtype, gpu_count, peak_memory_gb
from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.network import Classifier, class_probabilities
from peerscope.models.neural.onednn import use_onednn
from peerscope.models.neural.preflight import check_weights_fit
from peerscope.models.neural.settings import ModelSettings

_SORTED_BATCHES = 16
"""An encoder's texts are sorted by length within this many batches, to need less padding."""


class InferenceEngine:
    """An `InferenceEngine` holds a saved classifier on one device, ready to predict."""

    def __init__(
        self, collator: Collator, settings: ModelSettings, attention: str = "sdpa"
    ) -> None:
        self._collator = collator
        self._device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if gpu_count() else "cpu"
        dtype = get_dtype("auto" if settings.precision == "bf16" else settings.precision)
        check_weights_fit(collator.architecture, dtype)
        self._network = Classifier(collator, settings, dtype, attention)
        self._network.load_head()
        self._network.to(self._device).eval()
        self.batch_size = settings.finetune.batch_size
        """A decoder with sequence packing ignores this, and batches by tokens."""
        self._slots_only = self._device == "cpu" and collator.architecture.supports_packing
        if self._device == "cpu":
            use_onednn(self._network.model.base_model, prepack=self._slots_only)

    def predict_proba(self, examples: Sequence[Example]) -> Iterator[list[float]]:
        """Yield each example's class probabilities, in order."""
        classes = torch.tensor(self._network.classes)
        for logits in self._logits(examples):
            if not logits.isfinite().all():
                raise TrainingError("The model's logits are not numbers: its training diverged.")
            yield from class_probabilities(logits, classes).tolist()

    def _logits(self, examples: Sequence[Example]) -> Iterator[Tensor]:
        """Yield the logits of consecutive groups of examples."""
        size = self._collator.max_batch_size(self.batch_size)
        if self._slots_only:
            yield from map(self._forward_slots, _fill_rows(examples, CPU_ROW_TOKENS))
        elif self._collator.architecture.supports_packing:
            yield from map(self._forward, _fill_rows(examples, GPU_ROW_TOKENS))
        elif self._collator.architecture.family == Family.ENCODER:
            for group in chunks(examples, size * _SORTED_BATCHES):
                order = torch.tensor([len(e.tokens) for e in group]).argsort(stable=True)
                batches = chunks([group[index] for index in order], size)
                yield torch.cat([self._forward(batch) for batch in batches])[order.argsort()]
        else:
            yield from map(self._forward, chunks(examples, size))

    @torch.inference_mode()
    def _forward(self, batch: Sequence[Example]) -> Tensor:
        inputs = {
            name: value.to(self._device) if isinstance(value, Tensor) else value
            for name, value in self._collator(batch).items()
        }
        with without_cudnn_attention():
            logits: Tensor = self._network(**inputs)
        return logits.cpu()

    @torch.inference_mode()
    def _forward_slots(self, batch: Sequence[Example]) -> Tensor:
        model = self._network.model
        head = self._network.head or model.get_output_embeddings()
        logits: Tensor = head(slot_states(model.base_model, [e.tokens for e in batch]))
        return logits


def _fill_rows(examples: Sequence[Example], tokens: int) -> Iterator[list[Example]]:
    row: list[Example] = []
    for example in examples:
        if row and sum(len(e.tokens) for e in (*row, example)) > tokens:
            yield row
            row = []
        row.append(example)
    if row:
        yield row


def predict_shard(job: DistributedJob, rank: int) -> None:
    """Predict this rank's examples, writing each at once so that an interruption loses none."""
    file = ExampleFile(job.examples)
    shard = [file[index] for index in range(rank, len(file), job.launch.devices)]
    collator = Collator(job.weights, job.settings)
    predictions = InferenceEngine(collator, job.settings, job.launch.attention).predict_proba(shard)
    start = time.perf_counter()
    with (job.folder / f"scores-{uuid.uuid4().hex}.jsonl").open("wb", buffering=0) as scores:
        for done, (example, score) in enumerate(zip(shard, predictions, strict=True), 1):
            scores.write(orjson.dumps([example.key(), score]) + b"\n")
            if rank == 0:
                with job.metrics.open("ab") as metrics:
                    step = min(done * job.launch.devices, len(file))
                    cost = {"seconds": time.perf_counter() - start, "memory_gb": peak_memory_gb()}
                    metrics.write(orjson.dumps({"step": step, **cost}) + b"\n")


def read_predictions(job: DistributedJob) -> dict[str, list[float]]:
    """Return the class probabilities that the job has written, by example key."""
    files = job.folder.glob("scores-*.jsonl")
    return dict(orjson.loads(line) for f in files for line in f.read_bytes().split(b"\n")[:-1])
