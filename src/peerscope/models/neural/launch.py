"""Running a job on its ranks with `torch.distributed.run`, and following it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
import psutil

from peerscope.core import atomic, progress
from peerscope.core.errors import InputError
from peerscope.models.neural.failure import failure_of
from peerscope.models.neural.job import WHOLE, Job

Follow = Callable[[list[dict[str, float]]], None]
"""Takes the steps that are new, each with its `step` and its figures."""

LIFELINE = "PEERSCOPE_LIFELINE"
"""Where it is set, a rank ends itself when its standard input closes."""
_RANK = "peerscope.models.neural.rank"
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_TO_END = 10


def launch(job: Job, follow: Follow) -> None:
    """It goes on from the last checkpoint, and `follow` hears of the steps before that too."""
    _rewind(job)
    job.write()
    with job.metrics.open("rb") as metrics, _ranks(job) as process:
        unread = b""
        while True:
            over = process.poll() is not None
            *lines, unread = (unread + metrics.read()).split(b"\n")
            if lines:
                follow([orjson.loads(line) for line in lines])
            if over:
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    if process.returncode:
        raise failure_of(job, process.returncode)


def _rewind(job: Job) -> None:
    """Forget what came after the last whole checkpoint."""
    shutil.rmtree(job.errors, ignore_errors=True)
    for folder in job.checkpoints.glob("checkpoint-*"):
        if not (folder / WHOLE).exists():
            shutil.rmtree(folder)
    step, _ = job.last_checkpoint()
    if step:
        progress.say(f"Resuming from the checkpoint of step {step:,}")
    elif any(job.checkpoints.parent.glob(f"*/*/{WHOLE}")):
        progress.say("Starting afresh: the checkpoints are of other ranks, ZeRO or batch size")
    lines = job.metrics.read_bytes().split(b"\n")[:-1] if job.metrics.exists() else []
    kept = {at: line for line in lines if (at := orjson.loads(line)["step"]) <= step}
    atomic.write_bytes(job.metrics, b"".join(line + b"\n" for line in kept.values()))


@contextmanager
def _ranks(job: Job) -> Iterator["subprocess.Popen[bytes]"]:
    command = _command(job)
    with job.log.open("wb") as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=job.folder,
                env=environment(job),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(
                f"Several nodes are started by {command[0]}, which can't be run: {error.strerror}. "
                "Start peerscope inside a Slurm job, or set launch.starter."
            ) from None
    try:
        yield process
    finally:
        _end(process)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Each rank leads a session of its own, so no signal to a group would reach them."""
    family: list[psutil.Process] = []
    if process.poll() is None:
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
    assert process.stdin is not None
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_END)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.kill()
    process.wait()


def _command(job: Job) -> list[str]:
    settings = job.launch
    words = [sys.executable, "-P", "-m", "torch.distributed.run", "--rdzv-backend=c10d"]
    words += [f"--nnodes={settings.nodes}", f"--nproc-per-node={max(settings.ranks, 1)}"]
    words += [f"--log-dir={job.errors}"]
    if settings.nodes == 1:
        words += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    else:
        meeting = settings.rendezvous or f"{socket.gethostname()}:{free_port()}"
        words = [*settings.starter, *words, f"--rdzv-endpoint={meeting}"]
        words += [f"--rdzv-id={job.folder.name}"]
        words += ["--local-addr=127.0.0.1"] * meeting.startswith("127.0.0.1:")
    return [*words, "-m", _RANK, str(job.folder)]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def environment(job: Job) -> dict[str, str]:
    """The user's own settings win."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    built = job.folder.parent / "compiled"
    defaults = {
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Large pages: tensors fault far less often.
        "OMP_NUM_THREADS": str(max((cores or 1) // max(job.launch.ranks, 1), 1)),
        "TOKENIZERS_PARALLELISM": "false",
        "TORCH_EXTENSIONS_DIR": str(built / "extensions"),
        "TRITON_CACHE_DIR": str(built / "triton"),
    }
    if job.launch.nodes == 1:
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        defaults |= {LIFELINE: "1", "GLOO_SOCKET_IFNAME": loopback}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return defaults | dict(os.environ) | {"PATH": path}
