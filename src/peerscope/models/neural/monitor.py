"""What the ranks report while they train."""

import math
import time
from pathlib import Path
from typing import Any

import orjson
import torch
from transformers import TrainerCallback

from peerscope.core.errors import TrainingError
from peerscope.models.neural.hardware import peak_gigabytes
from peerscope.models.neural.job import WHOLE, Job


class Monitor(TrainerCallback):
    """Rank 0 appends each step to the job's metrics, and marks each checkpoint once it is whole."""

    def __init__(self, job: Job) -> None:
        self._job, self._tokens, self._since = job, 0, time.perf_counter()

    def count(self, tokens: int) -> None:
        self._tokens += tokens

    def on_step_begin(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        self._tokens, self._since = 0, time.perf_counter()

    def on_log(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        logs = more["logs"]
        if "loss" not in logs:
            return
        # Weights that have overflowed can give a loss that looks like that of a coin.
        if not math.isfinite(logs["loss"] + (logs.get("grad_norm") or 0)):
            raise TrainingError(
                f"The loss or its gradient is not a number at step {state.global_step}. Lower "
                f"{self._job.work}.learning_rate."
            )
        own = torch.tensor([self._tokens, peak_gigabytes()], device=args.device)
        ranks = [torch.empty_like(own) for _ in range(args.world_size)]
        torch.distributed.all_gather(ranks, own)
        tokens, gigabytes = torch.stack(ranks).T
        figures = {
            "loss": logs["loss"],
            "learning_rate": logs["learning_rate"],
            "grad_norm": logs.get("grad_norm") or 0,
            "tokens": tokens.sum(),
            "tokens_per_second": tokens.sum() / (seconds := time.perf_counter() - self._since),
            "seconds": seconds,
            "memory_gb": gigabytes.max(),
        }
        if state.is_world_process_zero:
            finite = {k: float(value) for k, value in figures.items() if math.isfinite(value)}
            with self._job.metrics.open("ab") as file:
                file.write(orjson.dumps({"step": state.global_step, **finite}) + b"\n")

    def on_step_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        if state.global_step == state.max_steps:
            control.should_save = False  # The model itself is saved next.

    def on_save(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        torch.distributed.barrier()
        if state.is_world_process_zero:
            (Path(args.output_dir) / f"checkpoint-{state.global_step}" / WHOLE).touch()
