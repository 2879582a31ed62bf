"""Why a job failed: the error of the rank that failed first, not those of the ranks that waited."""

import re
import signal
import time
from collections.abc import Iterator

import orjson

from peerscope.core import atomic
from peerscope.core.errors import PeerscopeError, TrainingError
from peerscope.core.text import to_encodable
from peerscope.models.neural.job import Job

_DOING = {"pretrain": "Pre-training", "finetune": "Fine-tuning", "predict": "Prediction"}
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|^MemoryError|bad_alloc", re.I)
_LOST_A_PEER = re.compile(r"gloo|NCCL|Connection (closed|reset)|DistNetworkError|DistStoreError")
_SIGNALLED = re.compile(r"rank +: (\d+) \(local_rank: \d+\)\s+exitcode +: -(\d+) \(pid: (\d+)\)")


def record_error(job: Job, rank: int, error: BaseException) -> None:
    """For a rank to call before it ends."""
    kind = "" if isinstance(error, PeerscopeError) else f"{type(error).__name__}: "
    message = to_encodable(f"{kind}{' '.join(str(error).split())[:600]}")
    record = {"at": time.time(), "rank": rank, "message": message}
    atomic.write_bytes(job.errors / f"{rank}.json", orjson.dumps(record))


def failure_of(job: Job, status: int) -> TrainingError:
    cause, killed = _cause(job, status)
    said = [f"{_DOING[job.work]} failed. {cause.rstrip('.')}."]
    if _OUT_OF_MEMORY.search(cause):
        said.append(f"It ran out of memory. Try, in this order: {memory_advice(job)}.")
    elif killed:
        said.append(f"If the system killed it for want of memory, try: {memory_advice(job)}.")
    elif step := job.last_checkpoint()[0]:
        said.append(f"The same command resumes from step {step:,}.")
    if killed and (step := job.last_checkpoint()[0]):
        said.append(f"Unchanged, the command resumes from step {step:,}.")
    return TrainingError(" ".join([*said, f"The ranks' log is {job.log}"]))


def memory_advice(job: Job) -> str:
    """What is left to change; first what leaves the result as it is."""
    settings, launch, stage = job.settings, job.launch, job.stage
    trains, key = job.work != "predict", "pretrain" if job.work == "pretrain" else "finetune"
    smaller = f"--set {key}.batch_size=1"
    if trains and not stage.examples_per_step:
        smaller += f" --set {key}.accumulation={stage.batch_size * stage.accumulation}"
    length = f"max_tokens={settings.max_tokens // 2}"
    if job.work == "pretrain":
        length = f"pretrain.block={settings.pretrain.block // 2}"
    options = {
        smaller: stage.batch_size > 1,
        "--set launch.gradient_checkpointing=true": trains and not launch.gradient_checkpointing,
        "--zero 3 on several GPUs": trains and launch.zero < 3,
        "--set launch.offload=optimizer": trains and launch.offload == "none",
        "--set launch.offload=all": trains and launch.offload == "optimizer",
        "--set precision=bf16": settings.precision == "fp32",
        f"--set lora.rank=16 --set {key}.learning_rate=1e-4": trains
        and not 0 < settings.lora.rank <= 16,
        f"--set {length}": settings.text != "none",
        f"--set image_size={settings.image_size // 2}": settings.images != "none",
    }
    return "; ".join(option for option, applies in options.items() if applies)


def _cause(job: Job, status: int) -> tuple[str, bool]:
    """The sentence, and whether it tells of a SIGKILL."""
    records = [orjson.loads(path.read_bytes()) for path in job.errors.glob("*.json")]
    records.sort(key=lambda record: (bool(_LOST_A_PEER.search(record["message"])), record["at"]))
    told = [f"Rank {record['rank']}: {record['message']}" for record in records]
    if told and not _LOST_A_PEER.search(told[0]):
        return told[0], False
    log = job.log.read_text("utf-8", "replace")
    for rank, name in _signalled(log):
        return f"Rank {rank} was ended by {name}", name == "SIGKILL"
    last = next((line for line in reversed(log.splitlines()) if re.search(r"\w", line)), "")
    return (told or [f"The launcher ended with status {status}: {last[:300]}"])[0], False


def _signalled(log: str) -> Iterator[tuple[str, str]]:
    """The ranks that a signal ended, other than one from the launcher, with the signal's name.

    It reads the launcher's closing list of all failures. The launcher's own choice of a first
    failure is arbitrary among ranks that ended between two of its looks.
    """
    ended = [(rank, signal.Signals(int(n)).name, pid) for rank, n, pid in _SIGNALLED.findall(log)]
    # NCCL aborts a rank whose peer is gone.
    for rank, name, pid in sorted(ended, key=lambda death: death[1] == "SIGABRT"):
        sent = rf"Sending process {pid} closing signal {name}|shutdown process {pid} via"
        if not re.search(sent, log):
            yield rank, name
