"""What `torch.distributed.run` starts on each rank: `python -m ...rank JOB_FOLDER`."""

import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from peerscope.models.neural.failure import record_error
from peerscope.models.neural.job import Job
from peerscope.models.neural.launch import LIFELINE


def main(folder: Path) -> None:
    if os.environ.get(LIFELINE):
        threading.Thread(target=_end_with_the_parent, daemon=True).start()
    job, status = Job.read(folder), 0
    try:
        _imported(job)(job)
    except Exception as error:
        record_error(job, int(os.environ["RANK"]), error)
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # DeepSpeed's destructors wait for ranks that may be gone.


def hide_unused_libraries() -> None:
    """DeepSpeed, TRL and transformers import these if they can, though no rank uses them."""
    for name in ("mlflow", "sklearn"):
        sys.modules[name] = None  # type: ignore[assignment]


def _imported(job: Job) -> Callable[[Job], None]:
    """The imports make a million lasting objects, which the collector need never look at."""
    hide_unused_libraries()
    gc.disable()
    try:
        if job.work == "predict":
            from peerscope.models.neural.scoring import score_share

            rank = int(os.environ["RANK"])
            return lambda job: score_share(job, rank)
        from peerscope.models.neural.trainer import import_deepspeed, train

        import_deepspeed()
        return train
    finally:
        gc.freeze()
        gc.enable()


def _end_with_the_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
