"""Run a job's ranks with torchrun, stream their metrics, and explain why a job failed."""

import os
import re
import shutil
import signal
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
from peerscope.core.errors import InputError, PeerscopeError, TrainingError
from peerscope.core.text import to_encodable
from peerscope.models.neural.job import COMPLETE_MARKER, DistributedJob

OnSteps = Callable[[list[dict[str, float]]], None]
"""A callback that receives the new steps, each as a dictionary of `step` and its metrics."""

EXIT_WITH_PARENT = "PEERSCOPE_LIFELINE"
"""If this environment variable is set, a rank exits when its standard input closes."""
_POLL_SECONDS = 0.5
_SHUTDOWN_SECONDS = 10
_STAGE_LABELS = {"pretrain": "Pre-training", "finetune": "Fine-tuning", "predict": "Prediction"}
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|^MemoryError|bad_alloc", re.I)
_LOST_A_PEER = re.compile(r"gloo|NCCL|Connection (closed|reset)|DistNetworkError|DistStoreError")
_SIGNALLED = re.compile(r"rank +: (\d+) \(local_rank: \d+\)\s+exitcode +: -(\d+) \(pid: (\d+)\)")


def run_ranks(job: DistributedJob, on_steps: OnSteps) -> None:
    """Run the job from its last checkpoint. Earlier steps are replayed to `on_steps` first."""
    _rewind(job)
    job.write()
    with job.metrics.open("rb") as metrics, _start_ranks(job) as process:
        unread = b""
        while True:
            finished = process.poll() is not None
            *lines, unread = (unread + metrics.read()).split(b"\n")
            if lines:
                on_steps([orjson.loads(line) for line in lines])
            if finished:
                break
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise diagnose_failure(job, process.returncode)


def _rewind(job: DistributedJob) -> None:
    """Delete the errors, all but the last complete checkpoint, and the metrics after it."""
    shutil.rmtree(job.errors, ignore_errors=True)
    job.prune_checkpoints()
    step, _ = job.last_checkpoint()
    if step:
        progress.say(f"Resuming from the checkpoint of step {step:,}")
    elif any(job.checkpoints.parent.glob(f"*/*/{COMPLETE_MARKER}")):
        progress.say("Starting afresh: the checkpoints are of other ranks, ZeRO or batch size")
    lines = job.metrics.read_bytes().split(b"\n")[:-1] if step and job.metrics.exists() else []
    kept = {number: line for line in lines if (number := orjson.loads(line)["step"]) <= step}
    atomic.write_bytes(job.metrics, b"".join(line + b"\n" for line in kept.values()))


@contextmanager
def _start_ranks(job: DistributedJob) -> Iterator["subprocess.Popen[bytes]"]:
    command = _torchrun_command(job)
    with job.log.open("wb") as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=job.folder,
                env=rank_environment(job),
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
        _stop_ranks(process)


def _stop_ranks(process: "subprocess.Popen[bytes]") -> None:
    """Stop torchrun and each child. A rank has its own session, so a group signal misses it."""
    children: list[psutil.Process] = []
    if process.poll() is None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
    assert process.stdin is not None
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SHUTDOWN_SECONDS)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    process.kill()
    process.wait()


def _torchrun_command(job: DistributedJob) -> list[str]:
    settings = job.launch
    command = [sys.executable, "-P", "-m", "torch.distributed.run", "--rdzv-backend=c10d"]
    command += [f"--nnodes={settings.nodes}", f"--nproc-per-node={max(settings.ranks, 1)}"]
    command.append(f"--log-dir={job.errors}")
    if settings.nodes == 1:
        command += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    else:
        endpoint = settings.rendezvous or f"{socket.gethostname()}:{free_port()}"
        command = [*settings.starter, *command, f"--rdzv-endpoint={endpoint}"]
        command.append(f"--rdzv-id={job.folder.name}")
        if endpoint.startswith("127.0.0.1:"):
            command.append("--local-addr=127.0.0.1")
    return [*command, "-m", "peerscope.models.neural.rank", str(job.folder)]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def rank_environment(job: DistributedJob) -> dict[str, str]:
    """Return the ranks' environment variables. Those that the user has set take precedence."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    build_folder = job.folder.parent / "compiled"
    defaults = {
        "DEEPSPEED_TIMEOUT": "60",  # Ranks wait this many minutes while one loads or saves.
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Large pages: tensors fault far less often.
        # oneDNN and torch keep a kernel for each length of row. With their default of 1,024, a
        # run of SmolLM2 in bf16 grows from 3 GB to over 7.
        "LRU_CACHE_CAPACITY": "128",
        "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
        "OMP_NUM_THREADS": str(max((cores or 1) // max(job.launch.ranks, 1), 1)),
        "TOKENIZERS_PARALLELISM": "false",
        "TORCH_EXTENSIONS_DIR": str(build_folder / "extensions"),
        "TRITON_CACHE_DIR": str(build_folder / "triton"),
    }
    if job.launch.nodes == 1:
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        defaults |= {EXIT_WITH_PARENT: "1", "GLOO_SOCKET_IFNAME": loopback}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return defaults | dict(os.environ) | {"PATH": path}


def record_error(job: DistributedJob, rank: int, error: BaseException) -> None:
    """Write a rank's error into the job's folder, for `diagnose_failure` to read."""
    kind = "" if isinstance(error, PeerscopeError) else f"{type(error).__name__}: "
    message = to_encodable(f"{kind}{' '.join(str(error).split())[:600]}")
    record = {"at": time.time(), "rank": rank, "message": message}
    atomic.write_bytes(job.errors / f"{rank}.json", orjson.dumps(record))


def diagnose_failure(job: DistributedJob, status: int) -> TrainingError:
    """Return an error that names the rank that failed first, and says how to go on."""
    cause, killed = _find_cause(job, status)
    step, _ = job.last_checkpoint()
    sentences = [f"{_STAGE_LABELS[job.stage]} failed. {cause.rstrip('.')}."]
    if _OUT_OF_MEMORY.search(cause):
        sentences.append(f"It ran out of memory. Try, in this order: {memory_advice(job)}.")
    elif killed:
        sentences.append(f"If the system killed it for lack of memory, try: {memory_advice(job)}.")
    elif step:
        sentences.append(f"The same command resumes from step {step:,}.")
    if killed and step:
        sentences.append(f"Unchanged, the command resumes from step {step:,}.")
    return TrainingError(" ".join([*sentences, f"The ranks' log is {job.log}"]))


def memory_advice(job: DistributedJob) -> str:
    """List the flags that would save memory, starting with those that don't change the result."""
    settings, launch, stage = job.settings, job.launch, job.stage_settings
    trains, key = job.stage != "predict", "pretrain" if job.stage == "pretrain" else "finetune"
    smaller = f"--set {key}.batch_size=1"
    if trains and not stage.examples_per_step:
        smaller += f" --set {key}.accumulation={stage.batch_size * stage.accumulation}"
    length = f"max_tokens={settings.max_tokens // 2}"
    if job.stage == "pretrain":
        length = f"pretrain.block={settings.pretrain.block // 2}"
    has_small_lora = 0 < settings.lora.rank <= 16
    options = {
        smaller: stage.batch_size > 1,
        "--set launch.gradient_checkpointing=true": trains and not launch.gradient_checkpointing,
        "--zero 3 on several GPUs": trains and launch.zero < 3,
        "--set launch.offload=optimizer": trains and launch.offload == "none",
        "--set launch.offload=all": trains and launch.offload == "optimizer",
        "--set precision=bf16": settings.precision == "fp32",
        f"--set lora.rank=16 --set {key}.learning_rate=1e-4": trains and not has_small_lora,
        f"--set {length}": settings.text != "none",
        f"--set image_size={settings.image_size // 2}": settings.images != "none",
    }
    return "; ".join(option for option, applies in options.items() if applies)


def _find_cause(job: DistributedJob, status: int) -> tuple[str, bool]:
    """Return a sentence on the first failure, and whether it was a SIGKILL."""
    records = [orjson.loads(path.read_bytes()) for path in job.errors.glob("*.json")]
    records.sort(key=lambda record: (bool(_LOST_A_PEER.search(record["message"])), record["at"]))
    messages = [f"Rank {record['rank']}: {record['message']}" for record in records]
    if messages and not _LOST_A_PEER.search(messages[0]):
        return messages[0], False
    log = job.log.read_text("utf-8", "replace")
    for rank, name in _killed_ranks(log):
        return f"Rank {rank} was ended by {name}", name == "SIGKILL"
    last = next((line for line in reversed(log.splitlines()) if re.search(r"\w", line)), "")
    return (messages or [f"The launcher ended with status {status}: {last[:300]}"])[0], False


def _killed_ranks(log: str) -> Iterator[tuple[str, str]]:
    """Yield the rank and the signal's name for each rank ended by a signal not from torchrun.

    This reads torchrun's closing list of all failures, because its own choice of the first
    failure is arbitrary among ranks that ended between two polls.
    """
    ended = [(rank, signal.Signals(int(n)).name, pid) for rank, n, pid in _SIGNALLED.findall(log)]
    # NCCL aborts a rank whose peer is gone.
    for rank, name, pid in sorted(ended, key=lambda death: death[1] == "SIGABRT"):
        sent = rf"Sending process {pid} closing signal {name}|shutdown process {pid} via"
        if not re.search(sent, log):
            yield rank, name
