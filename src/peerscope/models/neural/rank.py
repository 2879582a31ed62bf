"""Run one rank of a job. torchrun starts this as `python -m ...rank JOB_FOLDER`."""

import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.launch import EXIT_WITH_PARENT, record_error


def main(folder: Path) -> None:
    if os.environ.get(EXIT_WITH_PARENT):
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    job, status = DistributedJob.read(folder), 0
    try:
        run = _import_entry_point(job)
        from peerscope.core.attention import without_cudnn_attention

        with without_cudnn_attention():
            run(job)
    except Exception as error:
        record_error(job, int(os.environ["RANK"]), error)
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # DeepSpeed's destructors wait for ranks that may be gone.


def hide_unused_libraries() -> None:
    """Block MLflow and scikit-learn, which DeepSpeed, trl and transformers import needlessly."""
    for name in ("mlflow", "sklearn"):
        sys.modules[name] = None  # type: ignore[assignment]


def _import_entry_point(job: DistributedJob) -> Callable[[DistributedJob], None]:
    """Import the job's function, and exempt the imports' million long-lived objects from `gc`."""
    hide_unused_libraries()
    gc.disable()
    try:
        from peerscope.models.neural.hardware import select_gpu

        select_gpu()
        if job.stage == "predict":
            from peerscope.models.neural.scoring import predict_shard

            rank = int(os.environ["RANK"])
            return lambda job: predict_shard(job, rank)
        from peerscope.models.neural.trainer import import_deepspeed, train

        import_deepspeed()
        return train
    finally:
        gc.freeze()
        gc.enable()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
