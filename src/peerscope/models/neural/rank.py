"""What `torch.distributed.run` starts on each rank: `python -m ...rank JOB_FOLDER`."""

import os
import sys
import threading
import traceback
from pathlib import Path

from peerscope.models.neural.failure import record_error
from peerscope.models.neural.job import Job
from peerscope.models.neural.launch import LIFELINE


def main(folder: Path) -> None:
    if os.environ.get(LIFELINE):
        threading.Thread(target=_end_with_the_parent, daemon=True).start()
    job, status = Job.read(folder), 0
    try:
        if job.work == "predict":
            from peerscope.models.neural.scoring import score_share

            score_share(job)
        else:
            from peerscope.models.neural.trainer import train

            train(job)
    except Exception as error:
        record_error(job, int(os.environ["RANK"]), error)
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # DeepSpeed's destructors wait for ranks that may be gone.


def _end_with_the_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
