"""Run and time a command, and print a measurement beside its target."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PEERSCOPE = Path(sys.executable).with_name("peerscope")


# A child's peak memory starts from its parent's, so a small process stands in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
if done.returncode:
    sys.stderr.buffer.write(done.stderr)
    sys.exit(done.returncode)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak / 1e9)
"""


@dataclass(frozen=True)
class Cost:
    """A `Cost` holds a command's wall time, processor time and peak resident memory."""

    seconds: float
    cpu_seconds: float
    gigabytes: float


def isolated_environment() -> dict[str, str]:
    """Return the environment without the user's own account, servers and workspace."""
    prefixes = ("OPENREVIEW_", "PREFECT_", "MLFLOW_", "PEERSCOPE_")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def run(*args: object, env: dict[str, str] | None = None) -> Cost:
    printed = subprocess.check_output([sys.executable, "-c", _WATCHER, *map(str, args)], env=env)
    return Cost(*map(float, printed.split()))


def report(figure: str, target: str, met: bool) -> None:
    print(f"{figure}\n    target: {target}: {'met' if met else 'MISSED'}", flush=True)
