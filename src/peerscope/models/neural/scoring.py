"""Predict with a saved model, in this process or as one rank of a job."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence

import orjson
import torch

from peerscope.core.chunks import chunks
from peerscope.core.errors import TrainingError
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.examples import Example, ExampleFile
from peerscope.models.neural.hardware import get_dtype, gpu_count, peak_memory_gb
from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.network import Classifier, class_probabilities
from peerscope.models.neural.settings import ModelSettings


class InferenceEngine:
    """An `InferenceEngine` holds a saved classifier on one device, ready to predict."""

    def __init__(
        self, collator: Collator, settings: ModelSettings, attention: str = "sdpa"
    ) -> None:
        self._collator = collator
        self._device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if gpu_count() else "cpu"
        dtype = get_dtype("auto" if settings.precision == "bf16" else settings.precision)
        self._network = Classifier(collator, settings, dtype, attention)
        self._network.load_head()
        self._network.to(self._device).eval()
        self.batch_size = settings.finetune.batch_size

    def predict_proba(self, examples: Sequence[Example]) -> Iterator[list[float]]:
        """Yield each example's class probabilities, in order."""
        classes = torch.tensor(self._network.classes)
        for batch in chunks(examples, self._collator.max_batch_size(self.batch_size)):
            inputs = {
                name: value.to(self._device) if isinstance(value, torch.Tensor) else value
                for name, value in self._collator(batch).items()
                if name != "labels"
            }
            with torch.inference_mode():
                logits = self._network(**inputs).cpu()
            if not logits.isfinite().all():
                raise TrainingError("The model's logits are not numbers: its training diverged.")
            yield from class_probabilities(logits, classes).tolist()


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
