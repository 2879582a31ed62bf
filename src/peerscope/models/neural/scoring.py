"""Prediction: in this process, or as one rank's share of a job."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence

import orjson
import torch

from peerscope.core.chunks import chunks
from peerscope.core.errors import TrainingError
from peerscope.models.neural.batches import Batcher
from peerscope.models.neural.examples import Example, ExampleFile
from peerscope.models.neural.hardware import dtype_of, gpus, peak_gigabytes
from peerscope.models.neural.job import Job
from peerscope.models.neural.loss import class_chances
from peerscope.models.neural.network import Decider
from peerscope.models.neural.settings import ModelSettings


class Scorer:
    def __init__(self, batcher: Batcher, settings: ModelSettings, attention: str = "sdpa") -> None:
        self.batcher = batcher
        self._device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if gpus() else "cpu"
        dtype = dtype_of("auto" if settings.precision == "bf16" else settings.precision)
        self._network = Decider(self.batcher, settings, dtype, attention)
        self._network.load_head()
        self._network.to(self._device).eval()
        self.batch_size = settings.finetune.batch_size

    def chances(self, examples: Sequence[Example]) -> Iterator[list[float]]:
        """Each example's chance of each class, in their order."""
        classes = torch.tensor(self._network.classes)
        for some in chunks(examples, self.batcher.most(self.batch_size)):
            inputs = {
                name: value.to(self._device) if isinstance(value, torch.Tensor) else value
                for name, value in self.batcher(some).items()
                if name != "labels"
            }
            with torch.inference_mode():
                logits = self._network(**inputs).cpu()
            if not logits.isfinite().all():
                raise TrainingError("The model's logits are not numbers: its training diverged.")
            yield from class_chances(logits, classes).tolist()


def score_share(job: Job, rank: int) -> None:
    """Each score is kept as it comes, so a job that is cut off loses none."""
    file = ExampleFile(job.examples)
    own = [file[at] for at in range(rank, len(file), job.launch.devices)]
    scorer = Scorer(Batcher(job.weights, job.settings), job.settings, job.launch.attention)
    start = time.perf_counter()
    with (job.folder / f"scores-{uuid.uuid4().hex}.jsonl").open("wb", buffering=0) as scores:
        for done, (example, score) in enumerate(zip(own, scorer.chances(own), strict=True), 1):
            scores.write(orjson.dumps([example.key(), score]) + b"\n")
            if rank == 0:
                with job.metrics.open("ab") as metrics:
                    step = min(done * job.launch.devices, len(file))
                    cost = {"seconds": time.perf_counter() - start, "memory_gb": peak_gigabytes()}
                    metrics.write(orjson.dumps({"step": step, **cost}) + b"\n")


def stored_scores(job: Job) -> dict[str, list[float]]:
    """By the examples' keys."""
    files = job.folder.glob("scores-*.jsonl")
    return dict(orjson.loads(line) for f in files for line in f.read_bytes().split(b"\n")[:-1])
