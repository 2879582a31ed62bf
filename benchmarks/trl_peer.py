"""Fine-tune on a job's examples with plain trl, as the `training` benchmark's baseline.

It is started like a rank, with the job's DeepSpeed configuration, order and settings, and prints
the peak memory and then the seconds of each step.

python -m torch.distributed.run ... trl_peer.py JOB_FOLDER BATCH_SIZE
"""

import os
import sys
import time
from pathlib import Path

import datasets
import torch
import transformers
import trl

from peerscope.core.attention import without_cudnn_attention
from peerscope.models.neural.examples import ExampleFile, shuffled_order
from peerscope.models.neural.hardware import get_dtype, gpu_count, peak_memory_gb, select_gpu
from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.trainer import init_distributed, training_arguments


class Stopwatch(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.seconds: list[float] = []

    def on_step_begin(self, *_: object, **__: object) -> None:
        self._start = time.perf_counter()

    def on_step_end(self, *_: object, **__: object) -> None:
        if gpu_count():
            torch.cuda.synchronize()
        self.seconds.append(time.perf_counter() - self._start)


def fine_tune(job: DistributedJob, batch_size: int) -> list[float]:
    """Return the seconds of each step. As in peerscope, only the answer has logits and a loss."""
    select_gpu()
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
        transformers.AutoModelForCausalLM.from_pretrained(
            job.weights, dtype=dtype, use_kernels=False
        ),
        config,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
        callbacks=[watch := Stopwatch()],
    )
    with without_cudnn_attention():
        trainer.train()
    return watch.seconds


if __name__ == "__main__":
    job = DistributedJob.read(Path(sys.argv[1]))
    seconds = fine_tune(job, int(sys.argv[2]))
    print(peak_memory_gb(), *seconds, flush=True)
    os._exit(0)
