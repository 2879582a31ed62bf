"""Fine-tune on a job's examples with plain trl, as the `training` benchmark's baseline.

It is started like a rank, with the job's DeepSpeed configuration, order and settings, and prints
the seconds that the work took after loading, and the peak memory.

python -m torch.distributed.run ... trl_peer.py JOB_FOLDER BATCH_SIZE
"""

import os
import resource
import sys
import time
from pathlib import Path

import datasets
import torch
import transformers
import trl

from peerscope.models.neural.examples import ExampleFile, shuffled_order
from peerscope.models.neural.hardware import get_dtype, gpu_count
from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.trainer import init_distributed, training_arguments


class Stopwatch(transformers.TrainerCallback):
    seconds = 0.0

    def on_step_begin(self, *_: object, **__: object) -> None:
        self._start = time.perf_counter()

    def on_step_end(self, *_: object, **__: object) -> None:
        if gpu_count():
            torch.cuda.synchronize()
        self.seconds += time.perf_counter() - self._start


def fine_tune(job: DistributedJob, batch_size: int) -> float:
    """Return the seconds of training. As in peerscope, only the answer has logits and a loss."""
    init_distributed()
    file, stage = ExampleFile(job.examples), job.stage_settings
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.weights)
    answers = [tokenizer.encode(word) for word in (" no", " yes")]
    order = shuffled_order(
        len(file), stage.steps(len(file), 1), stage.global_batch_size(1), job.settings.seed
    )
    rows = [
        {
            "input_ids": [*file[at].tokens.tolist(), *answers[file[at].label]],
            "completion_mask": [0] * len(file[at].tokens) + [1],
        }
        for at in order
    ]
    options = training_arguments(job, len(file), batch_size) | {"save_strategy": "no"}
    options["activation_checkpointing"] = job.launch.gradient_checkpointing
    config = trl.SFTConfig(**options, max_length=None, completion_only_loss=True)
    dtype = get_dtype(job.settings.precision)
    trainer = trl.SFTTrainer(
        transformers.AutoModelForCausalLM.from_pretrained(job.weights, dtype=dtype),
        config,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
        callbacks=[watch := Stopwatch()],
    )
    trainer.train()
    return watch.seconds


if __name__ == "__main__":
    job = DistributedJob.read(Path(sys.argv[1]))
    seconds = fine_tune(job, int(sys.argv[2]))
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        seconds, (torch.cuda.max_memory_reserved() if gpu_count() else resident) / 1e9, flush=True
    )
    os._exit(0)
