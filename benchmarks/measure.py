"""Timing a command, and printing a figure beside its target."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PEERSCOPE = Path(sys.executable).with_name("peerscope")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    """Peak resident memory."""


def run(*words: object, env: dict[str, str] | None = None) -> Cost:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([str(word) for word in words], stdout=quiet, stderr=quiet, env=env)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    unit = 1e9 if sys.platform == "darwin" else 1e9 / 1024
    return Cost(time.perf_counter() - start, usage.ru_maxrss / unit)


def report(figure: str, target: str, met: bool) -> None:
    print(f"{figure}\n    target: {target}: {'met' if met else 'MISSED'}", flush=True)
